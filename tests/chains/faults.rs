//! The chain log and the engine's state under kills, crowds and damage.

use std::collections::BTreeSet;

use serde_json::json;

use super::{LOG, assert_has, bash_call, bound, execute, only, project};
use crate::support::{BINARY, Killer, Sandbox};

/// Just over the size at which the log is rotated.
fn full_log(mark: u32) -> String {
    (0..9000).map(|line| format!("round {mark:06} line {line:06}\n")).collect()
}

/// The archives, which have to be whole, and then the log.
fn all_logs(sandbox: &Sandbox) -> String {
    sandbox.shell(&format!("set -e; shopt -s nullglob; for old in {LOG}.old.*; do gzip -dc $old; done; cat {LOG}"))
}

#[test]
fn a_kill_during_rotation_loses_no_line_and_leaves_no_lock() {
    let sandbox = project(&only(&json!({"sequence": ["file-guard"]})), &[]);
    let mut killer = Killer::new(4);
    for round in 0.. {
        let lines = full_log(round);
        sandbox.write(LOG, &lines);
        killer.run(sandbox.command(BINARY).args(["chain", "execute", "main"]), b"{}");
        assert!(all_logs(&sandbox).contains(&lines), "round {round}");
        if killer.is_done() {
            break;
        }
    }
    sandbox.write(LOG, full_log(0));
    assert!(!execute(&sandbox, "main", &json!({})).stderr.contains("cannot"));
    assert!(sandbox.shell("ls .claude/logs").lines().count() <= 6);
    assert_eq!(sandbox.run(&["chain", "status", "--json"]).json()["chains"][0]["last_run"]["status"], "completed");
}

#[test]
fn hooks_that_run_at_once_lose_no_line_and_no_failure() {
    const HOOKS: usize = 32;
    let mut sandbox = project(
        &bound("PostToolUse", &json!([{"name": "say", "command": r#"echo "from $ALFRED_SESSION_ID"; exit 1"#}])),
        &[],
    );
    sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "100");
    sandbox.set_variable("HOOK_EXECUTION_TIMEOUT", "60000");
    sandbox.write(LOG, &full_log(0)[..25 * 8100]);
    std::thread::scope(|scope| {
        for number in 0..HOOKS {
            let (sandbox, mut call) = (&sandbox, bash_call("ls"));
            call["session_id"] = json!(format!("session-{number}"));
            scope.spawn(move || sandbox.hook("PostToolUse", &call));
        }
    });
    let logs = all_logs(&sandbox);
    let written: Vec<&str> = logs.lines().skip(8100).collect();
    assert!(written.iter().all(|line| line.rfind("] [chain-executor] ") == Some(20)), "{written:#?}");
    let senders: BTreeSet<&str> = written.iter().filter_map(|line| Some(line.split_once("from ")?.1)).collect();
    assert_eq!((written.len(), senders.len()), (5 * HOOKS, HOOKS));
    assert_eq!(sandbox.run(&["chain", "status", "--json"]).json()["breakers"][0]["failures"], HOOKS);
}

#[test]
fn a_chain_runs_although_its_state_and_log_cannot_be_kept() {
    let sandbox = project(&only(&json!({"sequence": ["fail", "block"]})), &[("fail", "exit 1"), ("block", "exit 2")]);
    execute(&sandbox, "main", &json!({}));
    let files: Vec<_> =
        sandbox.state_files().into_iter().filter(|path| path.to_string_lossy().contains("/chains/")).collect();
    assert_eq!(files.len(), 3);
    std::fs::remove_dir_all(sandbox.project.join(".claude/logs")).unwrap();
    sandbox.write(".claude/logs", "a file in the folder's place");
    for content in ["", "{\"version\":1,\"content\":[", "{\"version\":99}"] {
        files.iter().for_each(|file| sandbox.write(file, content));
        assert_eq!(execute(&sandbox, "main", &json!({})).code, Some(2));
    }
    assert!(files.iter().all(|file| sandbox.read(file) == "{\"version\":99}"));
    assert_has(&sandbox.run(&["chain", "status"]).failure(), &["newer alfred-hooks"]);
}
