//! Whose words are kept: the user's remarks and the agent's conclusion, but no notice and no command of ours.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::transcript::{calls, rejection, result, says, user};
use super::{ANSWER, FOLLOW_UP, QUESTION, of};
use crate::support::Sandbox;

const NOWHERE: [PathBuf; 0] = [];

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({"type": "queue-operation", "sessionId": "a", "operation": operation, "content": content})
}

#[test]
fn remarks_and_the_conclusion_are_the_same_live_and_imported() {
    let mut answered = result("q", false, "Answered.");
    answered["toolUseResult"] = json!({
        "questions": [], "answers": {"Which pool?": "Reports"}, "annotations": {"Which pool?": {"notes": "not billing"}},
    });
    let approval =
        json!([{"type": "tool_result", "tool_use_id": "p"}, {"type": "text", "text": "Yes, and add a test"}]);
    let told = json!({"type": "queued_command", "commandMode": "prompt", "prompt": "Keep it under twenty"});
    let conclusion = format!("{ANSWER}\n```toml\n[pool]\nsize = 12\n```");
    let last = format!("Perfect! Let me sum up.\n\n{conclusion}");
    let rows = [
        user("1", QUESTION),
        says("e", "First the pool."),
        calls("e", "Edit", json!({"file_path": "pool.rs"})),
        result("e", true, &rejection("Change the settings instead")),
        calls("q", "AskUserQuestion", json!({})),
        queue("enqueue", Some("Half a thought")),
        queue("popAll", Some("Half a thought")),
        queue("enqueue", Some("<task-notification>Built</task-notification>")),
        queue("enqueue", Some("Staging only")),
        answered,
        queue("remove", None),
        calls("p", "ExitPlanMode", json!({})),
        user("1", approval),
        json!({"type": "attachment", "sessionId": "a", "attachment": told}),
        calls("w", "Write", json!({"file_path": "pool.toml"})),
        result("w", false, "Written"),
        queue("enqueue", Some("This waits for the next turn")),
        says("m", &last),
    ];
    let (live, imported) = (Sandbox::new(), Sandbox::new());
    live.prompt_in("a", "1", QUESTION);
    live.write_transcript(&rows);
    live.stop_with("a", "1", &last);
    imported.import_lines(&rows);
    for sandbox in [live, imported] {
        let turn = &sandbox.only_memory()["turn"];
        let remarks = json!([
            {"kind": "rejection", "about": "Edit pool.rs", "text": "Change the settings instead"},
            {"kind": "answer", "about": "Which pool?", "text": "Reports\nnot billing"},
            {"kind": "aside", "text": "Staging only"},
            {"kind": "aside", "about": "ExitPlanMode", "text": "Yes, and add a test"},
            {"kind": "aside", "text": "Keep it under twenty"},
        ]);
        assert_eq!([&turn["remarks"], &turn["conclusion"]], [&remarks, &json!(conclusion)]);
        assert_eq!(turn["artifacts"]["files_changed"], json!(["pool.toml"]));
        assert_eq!(turn["artifacts"]["failures"], json!([]));
    }
}

#[test]
fn events_alone_give_the_remarks_and_a_blocked_one_is_left_out() {
    let sandbox = Sandbox::new();
    let gate = json!({"on": ["UserPromptSubmit"], "sequence": [{"command": "if grep -q okapi; then exit 2; fi"}]});
    sandbox.configure(&json!({"chains": {"gate": gate}}));
    sandbox.prompt_in("a", "1", "go on");
    let mut call = Sandbox::call("Bash", &json!({"command": "npm install"}));
    call["tool_response"] = rejection("We use pnpm").into();
    sandbox.hook("PostToolBatch", &of("a", "1", json!({"tool_calls": [call]})));
    sandbox.prompt_in("a", "1", "Feed the okapi");
    sandbox.prompt_in("a", "1", "And be quick");
    sandbox.stop_with("a", "1", "Done.");
    let memory = sandbox.only_memory();
    assert_eq!(memory["text"], "go on\n\nWe use pnpm\n\nAnd be quick\n\nDone.");
    assert_eq!(memory["turn"]["remarks"][0]["about"], "Bash npm install");
}

fn answered(question: &str, answer: &str) -> Value {
    json!({"questions": [], "answers": {question: answer}})
}

#[test]
fn a_secret_that_the_agent_asked_for_reaches_no_file() {
    const ASKING: &str = "What is the password for the staging database?";
    let (live, imported) = (Sandbox::new(), Sandbox::new());
    let mut call = Sandbox::call("AskUserQuestion", &json!({}));
    call["tool_response"] = answered(ASKING, "okapi-x9Qz");
    live.prompt_in("a", "1", QUESTION);
    live.hook("PostToolUse", &of("a", "1", call));
    assert_eq!(live.state_files_with("okapi"), NOWHERE);
    let closing = format!("{ANSWER}\n\nCould you paste the admin password?");
    live.stop_with("a", "1", &closing);
    live.whole_turn("a", "2", "okapis", "The reports job now reaches the warehouse.");
    live.whole_turn("a", "3", "Ship Summer2024", "The release is tagged and on the registry.");

    let mut row = result("q", false, "Answered.");
    row["toolUseResult"] = answered(ASKING, "okapi-x9Qz");
    imported.import_lines(&[
        user("1", QUESTION),
        calls("q", "AskUserQuestion", json!({})),
        row,
        says("m", &closing),
        user("2", "okapis"),
        says("n", "The reports job now reaches the warehouse."),
        user("3", "Ship Summer2024"),
        says("o", "The release is tagged and on the registry."),
    ]);
    for sandbox in [live, imported] {
        let memories = sandbox.memories();
        let prompts = Vec::from_iter(memories.iter().map(|memory| &memory["turn"]["prompt"]));
        assert_eq!(prompts, ["Ship Summer2024", r#"[REDACTED] (to "Could you paste the admin password?")"#, QUESTION]);
        assert_eq!(memories[2]["turn"]["remarks"][0]["text"], "[REDACTED]");
        assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
    }
}

#[test]
fn an_answer_is_found_and_shown_with_its_question() {
    const ASKING: &str = "Which timezone should receipts use?";
    let sandbox = Sandbox::new();
    let mut call = Sandbox::call("AskUserQuestion", &json!({}));
    call["tool_response"] = answered(ASKING, "Europe/Lisbon");
    sandbox.prompt_in("a", "1", "Add a printed date");
    sandbox.hook("PostToolUse", &of("a", "1", call));
    sandbox.stop_with("a", "1", "The date is printed.");
    let [id] = sandbox.found_ids("timezone").try_into().unwrap();
    for shown in [
        sandbox.run(&["memory", "search", "timezone"]).success(),
        sandbox.run(&["memory", "show", &id]).success(),
        sandbox.prompt_in("b", "1", ASKING),
    ] {
        assert!(shown.contains(&format!("Europe/Lisbon (to \"{ASKING}\")")), "{shown}");
    }
}

#[test]
fn a_notice_is_no_prompt() {
    for start in ["<teammate-message teammate_id=\"b\">", "Operation stopped by hook: ", "[Request interrupted] "] {
        let (sandbox, notice) = (Sandbox::new(), format!("{start}{FOLLOW_UP}"));
        sandbox.remember(&format!("{QUESTION} {ANSWER}"));
        assert_eq!(sandbox.prompt_in("a", "1", &notice), "");
        sandbox.stop_with("a", "1", ANSWER);
        sandbox.import_lines(&[user("2", notice), says("m", ANSWER)]);
        assert_eq!(sandbox.only_memory()["source"], "added", "{start}");
    }
}

#[test]
fn a_note_made_by_the_slash_command_is_stored_once_and_can_be_forgotten() {
    const NOTE: &str = "The okapi warehouse exporter needs twelve connections";
    let (sandbox, answer) = (Sandbox::new(), format!("Stored: {NOTE}"));
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    sandbox.prompt_in("a", "2", &format!("/alfred:remember {NOTE}"));
    let id = sandbox.remember(NOTE);
    sandbox.hook("MessageDisplay", &of("a", "2", json!({"message_id": "m", "index": 0, "delta": answer})));
    sandbox.stop_with("a", "2", &answer);
    let command = format!("<command-name>/alfred:remember</command-name><command-args>{NOTE}</command-args>");
    sandbox.import_lines(&[user("0", FOLLOW_UP), says("l", ANSWER), user("2", command), says("m", &answer)]);
    sandbox.run(&["memory", "forget", &id]).success();
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);

    sandbox.prompt_in("b", "1", "/alfred:status");
    sandbox.whole_turn("b", "2", FOLLOW_UP, "The pool has shrunk again.");
    assert_eq!(sandbox.memories().len(), 3);
}

#[test]
fn a_private_passage_reaches_no_file() {
    const PRIVATE: &str = "<private>\nerror: the okapi is shy\n</private>";
    let with = |text: &str| format!("{text} {PRIVATE}");
    let sandbox = Sandbox::with_repository();
    let send = |event, fields: Value| {
        sandbox.hook(event, &of("a", "1", fields));
        assert_eq!(sandbox.state_files_with("okapi"), NOWHERE, "{event}");
    };
    let call = |command: &str, key: &str, value: Value| {
        let mut call = Sandbox::call("Bash", &json!({"command": with(command)}));
        call[key] = value;
        call
    };
    let rows = |turn| {
        [
            user(turn, with(QUESTION)),
            calls("c", "Bash", json!({"command": with("make #")})),
            result("c", true, &rejection(&with("No"))),
            queue("enqueue", Some(&with("Also"))),
            queue("remove", None),
            says("m", &with(ANSWER)),
        ]
    };
    send("UserPromptSubmit", json!({"prompt": with(QUESTION)}));
    send("UserPromptSubmit", json!({"prompt": with("Also")}));
    send("PostToolUseFailure", call("make #", "error", with("Exit code 2\nerror: no rule for it\n").into()));
    send("PostToolUse", call("make rules #", "tool_response", json!({"stdout": ""})));
    send("PostToolBatch", json!({"tool_calls": [call("make #", "tool_response", rejection(&with("No")).into())]}));
    for (index, delta) in PRIVATE.split_inclusive('\n').enumerate() {
        send("MessageDisplay", json!({"message_id": "m", "index": index, "delta": delta}));
    }
    sandbox.write_transcript(&rows("1"));
    send("Stop", json!({"last_assistant_message": with(ANSWER)}));
    sandbox.whole_turn("a", "2", PRIVATE, &format!("{ANSWER} The okapi is shy."));
    sandbox.import_lines(&rows("3"));
    sandbox.import_lines(&[user("4", PRIVATE), says("m", &format!("{ANSWER} The okapi is shy."))]);
    sandbox.import_lines(&[json!({"text": with("A line")})]);
    sandbox.remember(&with("A note"));
    assert_eq!(sandbox.memories().len(), 4);
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
}
