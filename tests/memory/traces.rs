//! What must leave no trace: blocked prompts, forgotten turns, and turns that nobody stores.

use std::path::PathBuf;

use serde_json::json;

use super::{ANSWER, FOLLOW_UP, QUESTION, of, token};
use crate::support::Sandbox;

const NOWHERE: [PathBuf; 0] = [];

#[test]
fn a_blocked_prompt_is_not_stored_and_uses_up_no_memory_or_document() {
    let sandbox = Sandbox::new();
    sandbox.write("pool.md", "# Pool");
    sandbox.configure(&json!({
        "chains": {"gate": {"on": ["UserPromptSubmit"], "sequence": [{"command": "if grep -q okapi; then exit 2; fi"}]}},
        "context": {"rules": [{"words": ["warehouse"], "documents": ["pool.md"]}]},
    }));
    let id = sandbox.remember(FOLLOW_UP);
    let prompt = json!({"prompt": format!("{QUESTION} okapi {}", token())});
    assert_eq!(sandbox.hook("UserPromptSubmit", &of("a", "1", prompt))["decision"], "block");
    assert_eq!(sandbox.state_files_with(&token()), NOWHERE);
    let context = sandbox.prompt_in("a", "2", QUESTION);
    assert!(context.contains(&id) && context.contains("pool.md"), "{context}");
    assert_eq!(sandbox.only_memory()["id"], id);
}

#[test]
fn forget_clears_the_audit_log_and_the_replay_input() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"chains": {"audit": {
        "on": ["PostToolUse"], "sequence": ["audit-logger", {"command": "exit 2"}],
    }}}));
    let run = |turn, command: &str| {
        sandbox.play(&of("a", turn, Sandbox::call("Bash", &json!({"command": command}))), || ());
    };
    run("0", "echo another turn");
    sandbox.prompt_in("a", "1", QUESTION);
    run("1", "echo okapi");
    run("1", "echo the okapi is a shy animal");
    sandbox.stop_with("a", "1", ANSWER);
    assert!(sandbox.read(".claude/logs/audit.log").contains("okapi"));
    let memory = sandbox.only_memory();
    sandbox.run(&["memory", "forget", memory["id"].as_str().unwrap()]).success();
    let log = sandbox.read(".claude/logs/audit.log");
    assert!(log.contains("another turn") && !log.contains("okapi"), "{log}");
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
}

#[test]
fn nothing_is_written_that_nobody_will_store() {
    for settings in [json!({"memory": {"enabled": false}}), json!({"chains": {"memory_capture": {"enabled": false}}})] {
        let sandbox = Sandbox::new();
        sandbox.configure(&settings);
        sandbox.remember(FOLLOW_UP);
        let is_recalled = !sandbox.prompt_in("a", "1", QUESTION).is_empty();
        assert_eq!(is_recalled, settings["memory"].is_null());
        let chunk = json!({"message_id": "m", "index": 0, "delta": ANSWER});
        sandbox.hook("MessageDisplay", &of("a", "1", chunk));
        sandbox.stop_with("a", "1", ANSWER);
        let mut journals = sandbox.state_files();
        journals.retain(|path| path.extension().is_some_and(|extension| extension == "journal1"));
        assert_eq!(journals, NOWHERE);
        assert_eq!(sandbox.memories().len(), 1);
    }
}

#[test]
fn forgetting_reaches_the_logs_that_uninstall_has_moved() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let note = "The staging door code is plum seven";
    let id = sandbox.run(&["memory", "add", note, "--json"]).json()["id"].as_str().unwrap().to_owned();
    sandbox.write(".claude/logs/audit.log", format!("Bash | echo {note}\nBash | make\n"));
    sandbox.run(&["uninstall"]).success();
    sandbox.run(&["memory", "forget", &id]).success();
    assert_eq!((sandbox.state_files_with("plum seven").len(), sandbox.state_files_with("| make").len()), (0, 1));
}

#[test]
fn forgetting_a_turn_leaves_what_another_conversation_did_in_the_same_words() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"chains": {"audit": {
        "on": ["PostToolUse"], "sequence": ["audit-logger", {"command": "exit 2"}],
    }}}));
    let (same, longer) = ("touch one two three four five", "touch one two three four five six");
    let run = |session: &str, command: &str| {
        let mut call = Sandbox::call("Bash", &json!({"command": command}));
        // Some clients number each conversation's turns from one.
        (call["session_id"], call["prompt_id"]) = (session.into(), "a-1".into());
        sandbox.play(&call, || sandbox.write("one", format!("{session} {}", command.len())));
    };
    sandbox.prompt_in("a", "1", QUESTION);
    for (session, command) in
        [("b", "make"), ("b", longer), ("a", same), ("a", "make"), ("a", "echo okapi >one"), ("b", same)]
    {
        run(session, command);
    }
    sandbox.stop_with("a", "1", &format!("{ANSWER} I ran `{same}`."));
    sandbox.run(&["memory", "forget", sandbox.only_memory()["id"].as_str().unwrap()]).success();

    let log = sandbox.read(".claude/logs/audit.log");
    let mut audited = Vec::from_iter(log.lines().map(|line| line.split_once(" | ").unwrap().1));
    // Two lines of one second and one command cannot be told apart.
    audited.sort_unstable();
    assert_eq!(audited, ["make", same, longer]);
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
    let calls = sandbox.run(&["log", "--json", "--event", "PreToolUse"]).json();
    let subjects = calls.as_array().unwrap().iter().filter(|call| call["session"] == "b");
    assert_eq!(Vec::from_iter(subjects.map(|call| &call["notes"]["subject"])), ["make", longer, same]);
    assert_eq!(sandbox.checkpoints().iter().filter(|checkpoint| checkpoint["summary"] == same).count(), 1);
    assert!(sandbox.state_files_with(same).iter().any(|path| path.parent().unwrap().ends_with("failed")));
}
