//! Permission prompts and interruptions, as the other clients' terminal interfaces report them.
//!
//! The test process plays the client, so no other test may give a child of its own the mark of a client's command.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::set_up;
use crate::support::{Sandbox, eventually};

/// Longer than the margin around a call's start.
const THINKING: Duration = Duration::from_millis(2500);

impl Sandbox {
    /// The user adds a line to `README.md` and makes `mine`, and then thinks.
    fn user_works_during_prompt(&self) {
        self.shell("echo precious >>README.md; touch mine");
        eventually("the watcher's look", || !self.state_files_with("{\"look\":").is_empty());
        sleep(THINKING);
    }

    #[track_caller]
    fn assert_users_work_stands(&self) {
        assert!(self.read("README.md").ends_with("precious\n") && self.exists("mine"));
    }

    /// Sends Codex's event about `call`, whose transcript has `rows`.
    fn codex_tells(&self, event: &str, call: &Value, rows: &[Value]) -> Value {
        let (transcript, mut fields) = (self.home.join("rollout.jsonl"), call.clone());
        self.write(&transcript, String::from_iter(rows.iter().map(|row| format!("{row}\n"))));
        fields["transcript_path"] = json!(transcript);
        self.send_as("codex", event, &fields)
    }
}

fn codex_call(tool: &str, command: &str) -> Value {
    json!({"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": "call"})
}

#[test]
fn in_codex_a_call_starts_when_it_is_approved() {
    let patch = "*** Begin Patch\n*** Delete File: README.md\n*** End Patch\n";
    let duration = json!({"secs": 0, "nanos": 20_000});
    for (call, duration) in [(codex_call("Bash", "./tidy"), duration), (codex_call("apply_patch", patch), Value::Null)]
    {
        let (sandbox, asked) = (set_up("codex"), Timestamp::now().as_millisecond());
        sandbox.codex_tells("PreToolUse", &call, &[]);
        sandbox.codex_tells("PermissionRequest", &call, &[]);
        sandbox.user_works_during_prompt();
        sandbox.shell("rm README.md");
        let item = json!({"id": "call", "status": "completed", "duration": duration});
        let row = json!({"item": item, "started_at_ms": asked, "completed_at_ms": Timestamp::now().as_millisecond()});
        sandbox.codex_tells("PostToolUse", &call, &[json!({"payload": row})]);
        sandbox.undo();
        sandbox.assert_users_work_stands();
    }
}

#[test]
fn of_two_questions_without_ids_each_goes_to_its_call() {
    let sandbox = set_up("codex");
    let mut calls = ["./one", "./two"].map(|command| codex_call("Bash", command));
    calls[1]["tool_use_id"] = "other".into();
    calls.iter().for_each(|call| drop(sandbox.codex_tells("PreToolUse", call, &[])));
    for call in &calls {
        sandbox.codex_tells("PermissionRequest", &json!({"tool_name": "Bash", "tool_input": call["tool_input"]}), &[]);
    }
    sandbox.user_works_during_prompt();
    sandbox.shell("rm README.md");
    for call in &calls {
        let item = json!({"id": call["tool_use_id"], "status": "completed"});
        let row = json!({"item": item, "completed_at_ms": Timestamp::now().as_millisecond()});
        sandbox.codex_tells("PostToolUse", call, &[json!({"payload": row})]);
    }
    sandbox.undo();
    sandbox.assert_users_work_stands();
}

#[test]
fn what_a_first_try_in_the_sandbox_changed_is_a_step_whatever_the_user_answers() {
    for status in ["completed", "declined"] {
        let (sandbox, call) = (set_up("codex"), codex_call("Bash", "./tidy"));
        sandbox.codex_tells("PreToolUse", &call, &[]);
        sandbox.shell("rm src/lib.rs");
        sandbox.codex_tells("PermissionRequest", &call, &[]);
        sandbox.user_works_during_prompt();
        if status == "completed" {
            sandbox.shell("rm README.md");
        }
        let row =
            json!({"item": {"id": "call", "status": status}, "completed_at_ms": Timestamp::now().as_millisecond()});
        let end = if status == "completed" { "PostToolUse" } else { "Interrupt" };
        sandbox.codex_tells(end, &call, &[json!({"payload": row})]);
        sandbox.run(&["undo", "--turn"]).success();
        sandbox.assert_users_work_stands();
        assert!(sandbox.exists("src/lib.rs"), "{status}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_approved_command_that_outlives_an_interruption_is_undone_as_far_as_it_got() {
    let (sandbox, call) = (set_up("codex"), codex_call("Bash", "./tidy"));
    sandbox.codex_tells("PreToolUse", &call, &[]);
    sandbox.codex_tells("PermissionRequest", &call, &[]);
    sandbox.user_works_during_prompt();
    sandbox.shell("export CODEX_THREAD_ID=1; exec sh -c 'rm README.md; mkdir .agents; sleep 2.5'");
    let output = json!({"call_id": "call", "output": "Wall time: 5.8 seconds\naborted by user"});
    assert_eq!(sandbox.codex_tells("Interrupt", &json!({}), &[json!({"payload": output})]), json!({}));
    assert_eq!(sandbox.history(&[])[0]["steps"][0]["changes"].as_array().unwrap().len(), 1);
    assert!(sandbox.undo().contains("was still running"));
    sandbox.assert_users_work_stands();
}

#[test]
fn in_gemini_an_edit_and_a_command_start_when_they_are_approved() {
    let write = json!({"tool_name": "write_file", "tool_input": {"file_path": "README.md", "content": ""}});
    let shell = json!({"tool_name": "run_shell_command", "tool_input": {"command": "./tidy"}});
    let commands = [(&shell, ": >README.md"), (&shell, "GEMINI_CLI=1 exec sh -c ': >README.md; sleep 2.5'")];
    let commands = commands.into_iter().filter(|_| cfg!(target_os = "linux"));
    for (call, work) in commands.chain([(&write, ": >README.md")]) {
        let sandbox = set_up("gemini");
        sandbox.send_as("gemini", "BeforeTool", call);
        sandbox.send_as(
            "gemini",
            "Notification",
            &json!({"notification_type": "ToolPermission", "message": "Confirm"}),
        );
        sandbox.user_works_during_prompt();
        sandbox.shell(work);
        sandbox.send_as("gemini", "AfterTool", call);
        sandbox.undo();
        sandbox.assert_users_work_stands();
    }
}

#[test]
fn the_end_of_an_approved_call_counts_when_it_comes_after_the_interruption() {
    let sandbox = set_up("opencode");
    let before = sandbox.tree();
    let send = |event| {
        let payload = json!({"session_id": "s", "prompt_id": "p", "cwd": sandbox.project, "duration_ms": 60_000,
            "tool_name": "bash", "tool_input": {"command": "rm README.md; sleep 20"}, "tool_use_id": "call"});
        sandbox.run_with_input(&[event, "--client", "opencode"], payload.to_string().as_bytes()).success();
    };
    send("PreToolUse");
    send("PermissionRequest");
    sandbox.shell("rm README.md");
    send("Interrupt");
    send("PostToolUse");
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn in_copilot_an_interrupted_command_ends_there_and_the_expanded_skill_undoes() {
    let sandbox = set_up("copilot");
    let row = |kind, data| format!("{}\n", json!({"type": kind, "data": data, "timestamp": Timestamp::now()}));
    let input = json!({"command": "./tidy"});
    sandbox.send_as("copilot", "UserPromptSubmit", &json!({"prompt": "Tidy"}));
    let earlier = row("abort", json!({}));
    sandbox.send_as("copilot", "PreToolUse", &json!({"tool_name": "Bash", "tool_input": input}));
    let start = row("tool.execution_start", json!({"toolCallId": "c1", "toolName": "bash", "arguments": input}));
    sandbox.shell("echo agent >>README.md");
    sandbox.write("../home/.copilot/session-state/session-1/events.jsonl", earlier + &start + &row("abort", json!({})));
    sleep(Duration::from_millis(600));
    sandbox.write("mine", "");

    let prompt = "The user explicitly invoked the \"/alfred-undo\" skill. Follow its instructions now.\n\n\
        <skill-context name=\"alfred-undo\">\nText.\n\nARGUMENTS: --turn\n</skill-context>";
    let answer = sandbox.send_as("copilot", "UserPromptSubmit", &json!({"prompt": prompt}));
    assert!(!sandbox.read("README.md").contains("agent") && sandbox.exists("mine"), "{answer}");
    assert!(!answer.to_string().contains("never reported"), "{answer}");
}

#[test]
#[cfg(target_os = "linux")]
fn an_approved_command_is_a_step_although_its_client_was_killed() {
    let (sandbox, call) = (set_up("codex"), codex_call("Bash", "./tidy"));
    sandbox.codex_tells("PreToolUse", &call, &[]);
    sandbox.codex_tells("PermissionRequest", &call, &[]);
    sandbox.user_works_during_prompt();
    sandbox.shell("export CODEX_THREAD_ID=1; exec sh -c 'rm README.md; sleep 2.5'");
    sleep(THINKING);
    sandbox.write("later", "");
    sandbox.undo();
    sandbox.assert_users_work_stands();
    assert!(sandbox.exists("later"));
}

#[test]
fn in_copilot_a_subagents_call_a_repeated_one_and_an_mcp_tools_start_when_they_are_approved() {
    let shell = json!({"tool_name": "Bash", "tool_input": {"command": "./tidy"}});
    let start = json!({"toolCallId": "c", "toolName": "bash", "arguments": {"command": "./tidy"}});
    let mut subagents = shell.clone();
    (subagents["agent_id"], subagents["parent_agent_id"]) = ("sub".into(), "session-1".into());
    let mcp = json!({"tool_name": "db-export", "tool_input": {}});
    let mcp_start = json!({"toolCallId": "c", "toolName": "db-export", "arguments": {}, "mcpServerName": "db", "mcpToolName": "export"});
    for (call, start) in [(&shell, &start), (&subagents, &start), (&mcp, &mcp_start)] {
        let sandbox = set_up("copilot");
        let record = |rows: &[(&str, &Value)]| {
            let row = |(kind, data): &(&str, &Value)| {
                format!("{}\n", json!({"type": kind, "data": data, "timestamp": Timestamp::now()}))
            };
            sandbox.write(
                "../home/.copilot/session-state/session-1/events.jsonl",
                String::from_iter(rows.iter().map(row)),
            );
        };
        record(&[("tool.execution_start", start), ("tool.execution_complete", &json!({"toolCallId": "c"}))]);
        sandbox.send_as("copilot", "PreToolUse", call);
        let other = json!({"tool_name": "Bash", "tool_input": {"command": "touch other"}});
        sandbox.send_as("copilot", "PreToolUse", &other);
        sandbox.send_as(
            "copilot",
            "Notification",
            &json!({"notification_type": "permission_prompt", "message": "Run?"}),
        );
        sandbox.user_works_during_prompt();
        let approval = json!({"toolCallId": "c", "result": {"kind": "approved"}});
        record(&[("tool.execution_start", start), ("permission.completed", &approval)]);
        sandbox.shell("rm README.md");
        sandbox.send_as("copilot", "PostToolUse", call);
        sandbox.undo();
        sandbox.assert_users_work_stands();
    }
}
