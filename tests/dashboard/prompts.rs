//! The guard's questions in the real client, approved and refused.

use serde_json::json;

use super::column;
use crate::client::{bash, say};
use crate::support::Sandbox;

/// An MCP server that stands in for the user, and approves what names the branch `wanted`.
const USER: &str = r#"
while read -r line; do
    id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"user","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"answer","inputSchema":{"type":"object"}}]}' ;;
    *wanted*) result='{"content":[{"type":"text","text":"{\"behavior\":\"allow\",\"updatedInput\":{}}"}]}' ;;
    *) result='{"content":[{"type":"text","text":"{\"behavior\":\"deny\",\"message\":\"No.\"}"}]}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
"#;

#[test]
#[ignore = "needs the real client"]
fn an_approved_push_counts_as_run_and_a_refused_one_does_not() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.shell("git init -q --bare ../remote.git && git remote add origin ../remote.git");
    let servers = json!({"mcpServers": {"user": {"command": "sh", "args": ["-c", "exec sh ../user.sh"]}}}).to_string();
    sandbox.write("../user.sh", USER);
    let push = |branch| bash(&format!("git push --force origin HEAD:refs/heads/{branch}"));
    sandbox
        .client()
        .with(|claude| claude.args(["--mcp-config", &servers, "--permission-prompt-tool", "mcp__user__answer"]))
        .converse("Publish it", [push("other"), push("wanted"), push("third").and(bash("ls")), say("Done.")]);
    assert_eq!(sandbox.shell("git -C ../remote.git branch").trim(), "wanted");

    let data = sandbox.dashboard_data(&[]);
    let turn = &data["timeline"]["turns"][0];
    assert_eq!(turn["prompt"], "Publish it");
    assert_eq!(column(&turn["moments"], "fate")[1..], ["not_run", "ran", "not_run", "ran"], "{turn}");
    let fates = json!({"asked": 3, "ran": 1, "not_run": 2, "blocked": 0});
    assert_eq!(data["stats"]["objections"]["sources"]["git-force-push"], fates);
}
