//! `common.sh` and `chain-executor.sh`, as `sync` installs them.

use serde_json::{Value, json};

use super::{LOG, assert_has, execute, project};
use crate::support::{Output, Sandbox};

const PRELUDE: &str = r#"set -euo pipefail; source "$(dirname "$0")/../_lib/common.sh""#;

/// A project set up with the library, where jq cannot be used.
fn installed(chains: &Value, scripts: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = project(&json!({"chains": chains}), scripts);
    sandbox.run(&["init"]).success();
    sandbox.set_variable("BASH_FUNC_jq%%", "() { echo 'jq was called' >&2; exit 99; }");
    sandbox
}

fn run_hook(sandbox: &Sandbox, body: &str, stdin: &str) -> Output {
    sandbox.write(".claude/hooks/pretool/caller.sh", format!("{PRELUDE}\n{body}\n"));
    Output::of(sandbox.command("bash").arg(".claude/hooks/pretool/caller.sh"), stdin.as_bytes())
}

#[test]
fn the_six_chain_helpers_answer_as_documented() {
    let chains = json!({
        "test": {"sequence": ["file-guard", "audit-logger"], "owner": "ops"},
        "test_more": {"sequence": [{"command": "exit 1"}], "stop_on_failure": true},
        "off": {"description": "Unused", "sequence": ["file-guard"], "enabled": false},
    });
    let sandbox = installed(&chains, &[]);
    let body = r#"
        code() { "$@" 2>/dev/null && echo 0 || echo $?; }
        get_chain_status test
        code execute_chain test_more
        get_chain_status test; get_chain_status test_more
        code execute_chain test
        code execute_chain test '{}'
        get_chain_status test
        code is_chain_enabled test; code is_chain_enabled off; code is_chain_enabled absent
        get_chain_config off enabled; get_chain_config test 'sequence[1]'; get_chain_config test owner
        get_chain_config test nothing; get_chain_config absent sequence; get_chain_config off sequence
        pass_output_to_next count 3
        list_chains | head -2"#;
    let expected = [
        "no_data",
        "1",
        "unknown",
        "failed",
        "2",
        "0",
        "success",
        "0",
        "1",
        "1",
        "false",
        "audit-logger",
        "ops",
        "[",
        "  \"file-guard\"",
        "]",
        r#"{"count":"3","tool_input":{"file_path":".env"}}"#,
        "Available chains:",
        "  - off (disabled): Unused",
    ];
    let output = run_hook(&sandbox, body, r#"{"tool_input":{"file_path":".env"}}"#).success();
    assert_eq!(output.lines().collect::<Vec<_>>(), expected);
    for not_json in ["", "plain text"] {
        assert_eq!(
            run_hook(&sandbox, "pass_output_to_next a '-b \"c\"'", not_json).success(),
            "{\"a\":\"-b \\\"c\\\"\"}\n"
        );
    }
    sandbox.write(LOG, "[2026-01-08 10:00:00] [chain-executor] Chain failed: older - duration: 3s\n");
    assert_eq!(run_hook(&sandbox, "get_chain_status older; get_chain_status old", "").success(), "failed\nunknown\n");
}

#[test]
fn every_get_field_sees_the_input_of_any_size_and_so_does_the_script() {
    let sandbox = installed(&json!({}), &[]);
    let body = r#"echo "$(get_tool_name) $(get_session_id) $(get_field '.absent // "none"')"
        command_matches '^git +commit' && echo matches
        get_field .padding | wc -c; wc -c"#;
    for size in [10, 300_000] {
        let input = json!({"tool_name": "Bash", "session_id": "s", "tool_input": {"command": "git commit"}, "padding": "é".repeat(size)}).to_string();
        let output = run_hook(&sandbox, body, &input).success();
        assert_eq!(
            output.split_whitespace().collect::<Vec<_>>().join(" "),
            format!("Bash s none matches {} {}", 2 * size + 1, input.len() + 1)
        );
    }
}

#[test]
fn steps_pass_fields_on_although_the_caller_exported_its_own_input() {
    let (count, show) = (
        format!("{PRELUDE}\npass_output_to_next count 3"),
        format!("{PRELUDE}\necho $(get_tool_name) $(get_field .count) >seen"),
    );
    let chains = json!({"main": {"sequence": ["count", "show"], "pass_output_to_next": true}});
    let sandbox = installed(&chains, &[("count", &count), ("show", &show)]);
    run_hook(&sandbox, "execute_chain main", r#"{"tool_name": "Edit"}"#).success();
    assert_eq!(sandbox.read("seen"), "Edit 3\n");
}

#[test]
fn messages_logs_counters_and_branches() {
    let sandbox = installed(
        &json!({"main": {"sequence": ["stop"]}}),
        &[("stop", &format!("{PRELUDE}\nblock_with_error Title 'the reason'"))],
    );
    let body = r#"info a; success b; warn c; error d; warn_with_box Title e
        log_hook 'sent ghp_0123456789abcdefghijABCDEFGHIJ012345'
        increment_metric Bash; increment_metric Bash
        seq 1000 >big.log; rotate_log_file big.log 1; ls big.log.old.*.gz | wc -l
        get_current_branch; is_protected_branch; cat "$METRICS_FILE""#;
    let output = run_hook(&sandbox, body, "{}");
    assert_has(&output.stderr, &["ℹ a\n✓ b\n⚠ c\n✗ d\n", "WARNING: Title"]);
    assert_has(&output.success(), &["1\nmain\n", "\"Bash\": 2"]);
    assert_has(&sandbox.read(".claude/logs/hooks.log"), &["] [caller] sent [REDACTED]\n"]);
    assert!(!sandbox.shell("git status --porcelain -uall").contains("logs"));
    let blocked = execute(&sandbox, "main", &json!({}));
    assert!(blocked.code == Some(2) && blocked.stderr.contains("the reason"), "{blocked:?}");
}

#[test]
fn the_executor_script_finds_its_project_and_the_program_from_anywhere() {
    let sandbox = installed(&json!({"main": {"description": "Guard", "sequence": ["file-guard"]}}), &[]);
    let executor = |arguments: &[&str], stdin: &str| {
        let mut command = sandbox.command("bash");
        command.arg(sandbox.project.join(".claude/hooks/alfred/chain-executor.sh")).args(arguments);
        Output::of(command.current_dir(&sandbox.home).env("PATH", "/usr/bin:/bin"), stdin.as_bytes())
    };
    assert_eq!(executor(&["list"], "").success(), "Available chains:\n  - main (enabled): Guard\n");
    assert_eq!(executor(&["execute", "main"], r#"{"tool_input": {"file_path": "id_rsa"}}"#).code, Some(2));
    assert_has(&executor(&["dance"], "").failure(), &["Usage:"]);
    executor(&["execute"], "").failure();
}
