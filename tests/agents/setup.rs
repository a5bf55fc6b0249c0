//! `init`, `sync`, `doctor` and `uninstall` for the other clients.

use serde_json::json;

use super::HOOK_FILES;
use crate::support::{Output, Sandbox};

const ALL: &str = "codex,gemini,copilot,opencode,cursor";

/// Files as people keep them, by their paths in the home folder and in a project.
const OWN_FILES: [([&str; 2], &str); 7] = [
    (
        [".codex/hooks.json"; 2],
        "{\"hooks\":{\"Stop\":[{\"hooks\":[{\"type\":\"command\",\"command\":\"say done\"}]}],\"PreToolUse\":[ ]}}",
    ),
    ([".codex/config.toml"; 2], "# Mine\r\nmodel = 'x'   # aligned\r\n\r\n[mcp_servers.notes]\r\ncommand = \"notes\""),
    (
        [".gemini/settings.json"; 2],
        "// Mine\n{\n\t\"ui\": {\"theme\": \"dark\"}, /* kept */\n\t\"mcpServers\": {\n\t\t// none yet\n\t} // last\n}\n",
    ),
    ([".copilot/mcp-config.json", ".github/mcp.json"], "\u{feff}{\r\n    \"mcpServers\": {}\r\n}\r\n"),
    ([".cursor/hooks.json"; 2], "{\n  \"version\": 1,\n  \"hooks\": {}\n}\n"),
    ([".cursor/mcp.json"; 2], ""),
    ([".config/opencode/plugins/mine.js", ".opencode/plugins/mine.js"], "export const Mine = async () => ({})\n"),
];

fn saves_a_call(sandbox: &Sandbox, file: &str) -> bool {
    let before = sandbox.checkpoints().len();
    let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": "touch x"}});
    for event in ["BeforeTool", "AfterTool"] {
        sandbox.send_through(file, "gemini", event, &call);
    }
    sandbox.checkpoints().len() > before
}

#[test]
fn every_byte_comes_back_in_any_order_of_scopes() {
    for has_files in [false, true] {
        for (scopes, back) in [
            (&["local"][..], &["local"][..]),
            (&["user", "project"], &["user", "project"]),
            (&["local", "user"], &["user", "local"]),
            (&["local", "user", "project"], &["local", "project", "user"]),
        ] {
            let sandbox = Sandbox::with_repository();
            for ([in_home, in_project], text) in OWN_FILES.iter().filter(|_| has_files) {
                sandbox.write(sandbox.home.join(in_home), text);
                sandbox.write(in_project, text);
            }
            let before = (sandbox.tree(), sandbox.home_tree());
            for scope in scopes {
                let report = sandbox.run(&["init", "--json", "--scope", scope, "--client", ALL]).json();
                assert!(!report["warnings"].to_string().contains("left as it is"), "{report}");
                assert_eq!(
                    sandbox.run(&["init", "--json", "--scope", scope, "--client", ALL]).json()["changes"],
                    json!([])
                );
            }
            assert!(
                !has_files
                    || ["// Mine", "/* kept */", "// none yet", "// last"]
                        .iter()
                        .all(|comment| sandbox.read("../home/.gemini/settings.json").contains(comment))
            );
            back.iter().for_each(|scope| drop(sandbox.run(&["uninstall", "--scope", scope]).success()));
            assert_eq!((sandbox.tree(), sandbox.home_tree()), before, "{scopes:?}");
        }
    }
}

#[test]
fn a_server_that_the_user_has_listed_stays_theirs() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(
        "../home/.cursor/mcp.json",
        r#"{"mcpServers": {"alfred": {"command": "alfred-hooks", "args": ["mcp"]}}}"#,
    );
    let before = sandbox.home_tree();
    for command in ["uninstall --scope user", "init --client cursor", "sync", "uninstall"] {
        sandbox.run(&Vec::from_iter(command.split(' '))).success();
    }
    assert_eq!(sandbox.home_tree(), before);
}

#[test]
fn init_finds_clients_and_one_broken_file_stops_only_its_own() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("../home/.codex/auth.json", "{}");
    sandbox.write("../home/.gemini/settings.json", "{\n  \"ui\": {},\n}");
    let report = sandbox.run(&["init", "--json"]).json();
    assert_eq!(report["clients"], json!(["claude", "codex"]));
    assert!(report["warnings"].to_string().contains("settings.json:3: not valid JSON"), "{report}");
    assert!(report["changes"].to_string().contains(".codex/hooks.json") && !sandbox.exists("../home/.cursor"));
    assert_eq!(sandbox.git_status(), "");
    assert!(sandbox.run(&["init", "--client", "gemini"]).failure().contains("Nothing was changed"));
    assert!(sandbox.run(&["init", "--client", "aider"]).failure().contains("opencode"));
    assert!(sandbox.run(&["doctor"]).failure().contains("Gemini CLI is installed, and does not have the hooks"));
}

#[test]
fn local_scope_serves_only_the_projects_that_are_set_up_and_lasts_while_one_is() {
    const FILE: &str = "../home/.gemini/settings.json";
    let mut sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--client", "gemini"]).success();
    sandbox.shell("git worktree add -q ../tree && git init -q ../other && rm -r ../state");
    for (folder, is_served) in [("tree", true), ("other", false), ("project", true)] {
        sandbox.project = sandbox.base.join(folder);
        assert_eq!(saves_a_call(&sandbox, FILE), is_served, "{folder}");
    }
    sandbox.shell("cd ../other && alfred-hooks init --client gemini && alfred-hooks uninstall");
    assert!(saves_a_call(&sandbox, FILE));
    sandbox.run(&["uninstall"]).success();
    assert!(!sandbox.exists(FILE));
}

#[test]
fn a_projects_entry_gives_way_to_the_users_and_a_missing_program_blocks_nothing() {
    let mut sandbox = Sandbox::with_repository();
    let program = sandbox.install_elsewhere();
    let init =
        |scope| Output::of(sandbox.command(&program).args(["init", "--scope", scope, "--client", ALL]), b"").success();
    init("project");
    assert!(saves_a_call(&sandbox, ".gemini/settings.json"));
    init("user");
    assert!(!saves_a_call(&sandbox, ".gemini/settings.json"));

    sandbox.shell("rm -r '../my tools'");
    assert!(saves_a_call(&sandbox, ".gemini/settings.json"));
    assert!(sandbox.run(&["doctor"]).failure().contains("stale path"));
    sandbox.set_variable("PATH", "/usr/bin:/bin");
    let push = json!({"tool_name": "Bash", "tool_input": {"command": "git push --force"}});
    for (client, file) in &HOOK_FILES[1..] {
        let event = ["BeforeTool", "PreToolUse", "preToolUse"]
            [["gemini", "copilot", "cursor"].iter().position(|name| name == client).unwrap()];
        assert_eq!(sandbox.send_as(client, event, &push), json!({}));
        let answer = sandbox.send_through(&file.replace(".copilot", ".github"), client, event, &push);
        assert_eq!(answer, if *client == "cursor" { json!({}) } else { json!(null) });
    }
}

#[test]
fn sync_and_doctor_mend_entries_in_place_and_name_a_switch() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--scope", "user", "--client", "gemini,copilot,opencode,cursor"]).success();
    let whole = sandbox.home_tree();
    assert!(sandbox.run(&["doctor"]).success().contains("OpenCode runs each event once"));
    sandbox.shell("cd ../home && rm .copilot/mcp-config.json && sed -i.old 's|/[^ ]*/alfred-hooks|/gone/alfred-hooks|g' .cursor/hooks.json && rm .cursor/*.old");
    let found = sandbox.run(&["doctor"]).failure();
    assert!(
        found.contains("runs /gone/alfred-hooks")
            && found.contains("Copilot CLI does not have the `alfred` MCP server"),
        "{found}"
    );
    sandbox.run(&["doctor", "--fix"]).success();
    assert_eq!(sandbox.home_tree(), whole);

    sandbox.write(".claude/hooks/skill/slow.sh", "true");
    let slow = json!({"sequence": [{"name": "slow", "timeout_seconds": 600}], "on": [{"event": "Stop"}]});
    sandbox.write(".claude/alfred.json", json!({"chains": {"slow": slow}}).to_string());
    assert!(sandbox.run(&["doctor"]).failure().contains("too little time: Stop"));
    sandbox.run(&["sync"]).success();
    assert!(
        sandbox.read_json("../home/.gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"].as_u64()
            > Some(600_000)
    );
    sandbox.write(".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    assert!(sandbox.run(&["doctor"]).failure().contains("hooksConfig.enabled"));
}

/// Another text would cost every user of Codex their trust in it.
#[test]
fn codexs_entries_are_the_same_in_every_version() {
    let sandbox = Sandbox::with_repository();
    for scope in ["user", "project"] {
        sandbox.run(&["init", "--scope", scope, "--client", "codex"]).success();
    }
    let entry = |file| sandbox.read_json(file)["hooks"]["PreToolUse"].clone();
    let expected = |command: String| json!([{"hooks": [{"type": "command", "command": command, "timeout": 600}]}]);
    let program = shlex::try_quote(crate::support::BINARY).unwrap();
    assert_eq!(
        entry("../home/.codex/hooks.json"),
        expected(format!("{program} PreToolUse --client codex --scope user"))
    );
    let search = r#"until [ -x .claude/hooks/alfred/alfred-hooks ]; do [ "$PWD" != / ] && cd .. || exit 0; done"#;
    let launch = r#"exec ./.claude/hooks/alfred/alfred-hooks "$@""#;
    assert_eq!(
        entry(".codex/hooks.json"),
        expected(format!("sh -c '{search}; {launch}' sh PreToolUse --client codex --scope project"))
    );
}
