//! Steps that misbehave: they hang, ignore signals, leave children or flood their output.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{assert_has, bash_call, bound, context, execute, only, permission, project};
use crate::support::{BINARY, Output, Sandbox, eventually};

/// Ignores TERM, as do its children: one in its group, and one in a group of its own.
const STUBBORN: &str =
    "trap '' TERM; sleep 120 & echo $! >>pids; set -m; sleep 120 & echo $! $$ >>pids; touch started; wait";

/// Waits for the processes that the file `pids` lists.
pub(super) fn assert_all_ended(sandbox: &Sandbox) {
    // A minimal Linux has no `ps`, and macOS no `/proc`.
    let state = if cfg!(target_os = "linux") { "cut -d' ' -f3 /proc/$pid/stat" } else { "ps -o stat= -p $pid" };
    let states = &format!("for pid in $(cat pids); do {state}; done | grep -v Z");
    eventually("the step's processes end", || {
        Output::of(sandbox.command("bash").args(["-c", states]), b"").stdout.is_empty()
    });
}

#[test]
fn a_timeout_ends_all_that_the_step_started() {
    let orphan = if cfg!(target_os = "linux") { "(setsid sleep 120 & echo $! >>pids)" } else { "" };
    let step = json!({"name": "hang", "timeout_seconds": 1, "critical": true});
    let sandbox = project(&bound("PreToolUse", &json!([step])), &[("hang", &format!("{orphan}\n{STUBBORN}"))]);
    let answer = sandbox.hook("PreToolUse", &bash_call("ls"));
    assert!(matches!(permission(&answer), ("deny", reason) if reason.contains("timed out after 1s")), "{answer}");
    assert_all_ended(&sandbox);
}

#[test]
fn a_signal_ends_them_too_on_an_event_and_under_execute() {
    for (arguments, code) in [(&["Stop"][..], 0), (&["chain", "execute", "main"], 143)] {
        let sandbox = project(&bound("Stop", &json!(["hang", {"command": "touch after"}])), &[("hang", STUBBORN)]);
        let mut command = sandbox.command(BINARY);
        let mut hook =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(b"{}").unwrap();
        eventually("the step starts", || sandbox.exists("started"));
        kill_process(Pid::from_child(&hook), Signal::TERM).unwrap();
        assert_eq!(hook.wait_with_output().unwrap().status.code(), Some(code));
        assert_all_ended(&sandbox);
        assert!(!sandbox.exists("after"));
    }
}

#[test]
fn a_script_has_its_own_time_beyond_the_default_deadline() {
    let mut sandbox = project(&bound("UserPromptSubmit", &json!([{"command": "sleep 2.2; echo worth the wait"}])), &[]);
    sandbox.set_variable("HOOK_EXECUTION_TIMEOUT", "2000");
    assert_eq!(context(&sandbox.hook("UserPromptSubmit", &json!({"prompt": "hi"}))), "worth the wait");
}

#[test]
fn a_flood_is_cut_and_the_end_of_it_kept() {
    let flood = "yes noise | head -c 30000000 >&2; echo the real reason >&2; exit 2";
    let sandbox = project(&bound("PreToolUse", &json!(["flood"])), &[("flood", flood)]);
    let answer = sandbox.hook("PreToolUse", &bash_call("ls"));
    assert!(
        matches!(permission(&answer), ("deny", reason) if reason.len() < 5000 && reason.ends_with("the real reason"))
    );
}

#[test]
fn an_answer_too_long_to_read_is_a_failure() {
    let endless = r#"printf '{"padding": "'; head -c 3000000 /dev/zero | tr '\0' x; echo '", "decision": "block"}'"#;
    let sandbox = project(&only(&json!({"sequence": ["long"], "stop_on_failure": true})), &[("long", endless)]);
    assert_has(&execute(&sandbox, "main", &json!({})).failure(), &["too much output"]);
}

#[test]
fn a_script_saved_with_crlf_fails_clearly_and_passes_nothing() {
    let sandbox =
        project(&only(&json!({"sequence": ["windows"], "stop_on_failure": true})), &[("windows", "true\r\nexit 0\r")]);
    assert_has(&execute(&sandbox, "main", &json!({})).failure(), &["windows.sh is saved with CRLF"]);
}
