//! Cursor, by the payloads that its documentation shows.

use serde_json::{Value, json};

use super::{refusal_id, set_up};
use crate::support::{Sandbox, eventually};

fn call(tool: &str, input: Value) -> Value {
    json!({"tool_name": tool, "tool_input": input, "tool_use_id": tool})
}

#[test]
fn accidents_are_undone_by_the_typed_command_and_what_cannot_be_is_denied() {
    let sandbox = set_up("cursor");
    let (before, send) = (sandbox.tree(), |event, fields: &Value| sandbox.send_as("cursor", event, fields));
    assert!(send("sessionStart", &json!({}))["additional_context"].as_str().unwrap().contains("main"));
    send("beforeSubmitPrompt", &json!({"prompt": "Tidy up"}));
    for (call, effect) in [
        (
            call("Shell", json!({"command": "rm lib.rs", "working_directory": sandbox.project.join("src")})),
            "rm src/lib.rs",
        ),
        (call("Write", json!({"file_path": "src/.env", "content": ""})), ": >src/.env"),
        (call("Delete", json!({"file_path": sandbox.project.join("README.md")})), "rm README.md"),
    ] {
        assert_eq!(send("preToolUse", &call).get("permission"), None);
        sandbox.shell(effect);
        send("postToolUse", &call);
    }
    let mut refused = call("Shell", json!({"command": "./generate"}));
    send("preToolUse", &refused);
    sandbox.write("mine", "");
    refused["failure_type"] = "permission_denied".into();
    send("postToolUseFailure", &refused);
    let answer = send("preToolUse", &call("MCP:delete_repository", json!({"name": "shop"})));
    assert!(answer["permission"] == "deny" && refusal_id(answer["agent_message"].as_str().unwrap()).len() == 8);
    send("stop", &json!({"status": "completed", "loop_count": 0}));

    let answer = send("beforeSubmitPrompt", &json!({"prompt": "/alfred-undo --turn"}));
    assert!(answer["continue"] == false && answer["user_message"].as_str().unwrap().contains("Undid"), "{answer}");
    sandbox.shell("rm mine");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_turn_is_remembered_once_and_recalled_after_the_first_call() {
    let sandbox = set_up("cursor");
    let send = |event, fields: Value| sandbox.send_as("cursor", event, &fields);
    let (prompt, answer) = (
        "Why does the invoice export in src/billing.rs drop the last row?",
        "The cause was an off-by-one in `flush_rows` in src/billing.rs. I fixed it by flushing the zebra buffer on close.",
    );
    let slug = sandbox.project.to_str().unwrap()[1..].replace('/', "-");
    let transcript = sandbox.home.join(format!(".cursor/projects/{slug}/agent-transcripts/session-1/session-1.jsonl"));
    let row = |role, text| json!({"role": role, "message": {"content": [{"type": "text", "text": text}]}});
    send("beforeSubmitPrompt", json!({"prompt": prompt}));
    sandbox.write(
        &transcript,
        format!("{}\n{}\n", row("user", &*format!("<user_query>\n{prompt}\n</user_query>")), row("assistant", answer)),
    );
    send("afterAgentResponse", json!({"text": answer}));
    send("stop", json!({"status": "completed", "transcript_path": transcript}));
    eventually("the turn is stored", || sandbox.memories().len() == 1);
    let imported = sandbox.run(&["memory", "import", "--json"]).json();
    assert_eq!([&imported["added"], &imported["known"]], [0, 1]);

    let asked = send(
        "beforeSubmitPrompt",
        json!({"conversation_id": "other", "prompt": "The invoice export in src/billing.rs drops a row again"}),
    );
    assert_eq!(asked, json!({"continue": true}));
    let read = json!({"conversation_id": "other", "tool_name": "Read", "tool_input": {"file_path": "README.md"}});
    assert!(send("postToolUse", read.clone())["additional_context"].as_str().unwrap().contains("zebra buffer"));
    assert_eq!(send("postToolUse", read), json!({"continue": true}));
}

#[test]
fn claude_codes_entries_serve_a_client_until_it_has_its_own() {
    let push = call("Shell", json!({"command": "git push --force"}));
    for (client, mut fields, pointer) in [
        ("cursor", push.clone(), "/permission"),
        (
            "copilot",
            json!({"tool_name": "Bash", "tool_input": push["tool_input"]}),
            "/hookSpecificOutput/permissionDecision",
        ),
    ] {
        let sandbox = Sandbox::with_repository();
        fields["hook_event_name"] = if client == "cursor" { "preToolUse" } else { "PreToolUse" }.into();
        let objects = || {
            sandbox
                .send_through(".claude/settings.local.json", client, "PreToolUse", &fields)
                .pointer(pointer)
                .is_some()
        };
        sandbox.run(&["init"]).success();
        assert!(objects(), "{client}");
        sandbox.run(&["init", "--client", client]).success();
        assert!(!objects(), "{client}");
        assert_eq!(sandbox.run(&["stats", "--json"]).json()["clients"], json!({client: {"prompts": 0, "calls": 1}}));
    }
}
