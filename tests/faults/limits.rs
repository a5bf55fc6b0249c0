//! Input at and past the limits, under a cap on memory and processor time.

use serde_json::{Value, json};

use crate::support::{Output, Sandbox};

/// macOS does not enforce the cap on memory.
fn capped(sandbox: &Sandbox, event: &str, payload: &str) -> Value {
    let script = format!("ulimit -d 400000; ulimit -t 20; exec alfred-hooks {event}");
    Output::of(sandbox.command("bash").args(["-c", &script]), payload.as_bytes()).json()
}

fn on_command(sandbox: &Sandbox, command: &str) -> Value {
    let payload = sandbox.payload("PreToolUse", &Sandbox::call("Bash", &json!({"command": command})));
    capped(sandbox, "PreToolUse", &payload.to_string())["hookSpecificOutput"]["permissionDecision"].clone()
}

#[test]
fn an_endless_payload_is_refused() {
    let sandbox = Sandbox::new();
    let answer = sandbox.shell("ulimit -d 400000; ulimit -t 20; yes | alfred-hooks Stop");
    assert!(answer.contains("over the limit of 64 MB"), "{answer}");
}

#[test]
fn deep_nesting_is_no_crash() {
    let sandbox = Sandbox::with_repository();
    let deep = |open: &str, close: &str| open.repeat(200_000) + &close.repeat(200_000);
    let payload = format!(r#"{{"tool_name": "Bash", "tool_input": {{"command": "ls", "extra": {}}}}}"#, deep("[", "]"));
    assert_eq!(capped(&sandbox, "PreToolUse", &payload), json!({"continue": true}));
    assert_eq!(on_command(&sandbox, &format!("rm -r src {}", deep("$(", ")"))), "ask");

    sandbox.write(".claude/alfred.json", deep("[", "]"));
    let answer = capped(&sandbox, "UserPromptSubmit", r#"{"prompt": "Hello."}"#);
    assert!(answer["systemMessage"].as_str().unwrap().contains("alfred.json:1"), "{answer}");
}

#[test]
fn a_command_past_the_size_limit_is_asked_about_if_it_may_destroy() {
    let sandbox = Sandbox::with_repository();
    assert_eq!(on_command(&sandbox, &format!("rm -r src # {}", "x".repeat(17 << 20))), "ask");
}

#[test]
fn an_oversized_settings_file_is_named() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/alfred.json", " ".repeat(5 << 20));
    let answer = capped(&sandbox, "UserPromptSubmit", r#"{"prompt": "Hello."}"#);
    assert!(answer["systemMessage"].as_str().unwrap().contains("at most 4 MB"), "{answer}");
}

#[test]
fn folders_nested_too_deep_are_named_and_not_deleted_unasked() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("d/".repeat(300) + "file", "x");
    assert_eq!(on_command(&sandbox, "rm -r d"), "ask");
    assert_eq!(on_command(&sandbox, "rm -r src"), Value::Null);
}

#[test]
fn a_script_that_floods_its_output_fills_no_memory() {
    let sandbox = Sandbox::with_repository();
    let step = json!({"name": "flood", "command": "head -c 600000000 /dev/zero; echo refused >&2; exit 2"});
    sandbox.configure(&json!({"chains": {"check": {"on": [{"event": "PreToolUse"}], "sequence": [step]}}}));
    assert_eq!(on_command(&sandbox, "ls"), "deny");
}
