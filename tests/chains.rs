//! Tests of chains.

mod changed;
mod commands;
mod events;
mod faults;
mod flow;
mod formatters;
mod formatting;
mod jobs;
mod personal;
mod processes;
mod shell_library;
mod slips;
mod stock;
mod test_tools;

use serde_json::{Value, json};

use crate::support::{Output, Sandbox};

const CONFIGURATION: &str = ".claude/hooks/_orchestration/chain-config.json";
const LOG: &str = ".claude/logs/chain-execution.log";

/// A trusted repository with `configuration` where the shell executor kept it, and these scripts.
fn project(configuration: &Value, scripts: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.write(CONFIGURATION, format!("{configuration:#}"));
    for (name, text) in scripts {
        sandbox.write(format!(".claude/hooks/skill/{name}.sh"), format!("{text}\n"));
    }
    sandbox.run(&["trust"]).success();
    sandbox
}

/// A configuration whose one chain, `main`, is `chain`.
fn only(chain: &Value) -> Value {
    json!({"chains": {"main": chain}})
}

/// A configuration whose one chain runs `sequence` on `event`.
fn bound(event: &str, sequence: &Value) -> Value {
    only(&json!({"sequence": sequence, "on": [{"event": event}]}))
}

fn execute(sandbox: &Sandbox, chain: &str, input: &Value) -> Output {
    sandbox.run_with_input(&["chain", "execute", chain], input.to_string().as_bytes())
}

fn write_call(path: &str, content: &str) -> Value {
    Sandbox::call("Write", &json!({"file_path": path, "content": content}))
}

fn bash_call(command: &str) -> Value {
    Sandbox::call("Bash", &json!({"command": command}))
}

/// `deny`, `ask` or nothing, and the reason, from a PreToolUse answer.
fn permission(answer: &Value) -> (&str, &str) {
    let field = |name| answer["hookSpecificOutput"][name].as_str().unwrap_or_default();
    (field("permissionDecision"), field("permissionDecisionReason"))
}

fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
