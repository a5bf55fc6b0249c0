//! What counts as a step, and whose changes are whose.

use serde_json::{Value, json};

use crate::support::Sandbox;

fn bash(command: &str) -> Value {
    Sandbox::call("Bash", &json!({"command": command}))
}

fn with(mut call: Value, key: &str, value: Value) -> Value {
    call[key] = value;
    call
}

#[test]
fn undo_returns_all_uncommitted_work_and_the_user_is_told_how() {
    let sandbox = Sandbox::with_work_in_progress();
    let before = sandbox.tree();
    let [answer, _] = sandbox.agent_runs("rm -rf src && git reset -q --hard");
    let message = answer["systemMessage"].as_str().unwrap();
    assert!(message.contains("checkpoint/before-") && message.contains("alfred-hooks undo") && !message.contains('\n'));
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn repeated_undo_goes_back_step_by_step_past_steps_that_changed_nothing() {
    let sandbox = Sandbox::with_repository();
    let mut states = vec![sandbox.tree()];
    sandbox.agent_writes("new/deep/file.txt", "one");
    states.push(sandbox.tree());
    sandbox.agent_runs("echo two >> new/deep/file.txt; mv src lib");
    states.push(sandbox.tree());
    sandbox.agent_runs("bash -c \"$(echo true)\"; touch README.md; git status");
    for expected in [1, 0] {
        sandbox.undo();
        assert_eq!(sandbox.tree(), states[expected]);
    }
    assert!(sandbox.run(&["undo"]).failure().contains("nothing to undo"));
    for expected in [1, 2] {
        sandbox.run(&["redo"]).success();
        assert_eq!(sandbox.tree(), states[expected]);
    }
    assert!(sandbox.run(&["redo"]).failure().contains("nothing to redo"));
}

#[test]
fn a_turn_is_undone_without_the_users_edits_or_other_turns() {
    let sandbox = Sandbox::with_repository();
    let in_turn = |command, prompt| {
        sandbox.play(&with(bash(command), "prompt_id", json!(prompt)), || drop(sandbox.shell(command)))
    };
    in_turn("touch earlier", "one");
    in_turn("rm README.md", "two");
    sandbox.write("mine", "user");
    let other = with(bash("touch theirs"), "session_id", json!("other"));
    sandbox.play(&other, || sandbox.write("theirs", ""));
    in_turn("echo x > README.md; touch later", "two");
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.read("README.md"), "# Sample\n");
    assert_eq!(["earlier", "mine", "theirs", "later"].map(|name| sandbox.exists(name)), [true, true, true, false]);
}

#[test]
fn the_users_edit_to_other_lines_is_merged() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "a\nb\nc\nd\ne\n");
    sandbox.agent_writes("list", "A\nb\nc\nd\ne\n");
    sandbox.write("list", "A\nb\nc\nd\nE\n");
    sandbox.undo();
    assert_eq!(sandbox.read("list"), "a\nb\nc\nd\nE\n");
}

#[test]
fn a_conflict_is_named_and_left_until_it_is_forced_or_kept() {
    for (flag, expected) in [("--force", "# Sample\n"), ("--keep", "user\n")] {
        let sandbox = Sandbox::with_repository();
        sandbox.agent_runs("touch first");
        sandbox.agent_runs("echo agent > README.md; touch second");
        sandbox.write("README.md", "user\n");
        assert!(sandbox.run(&["undo"]).failure().contains("conflict: README.md"));
        assert_eq!((sandbox.read("README.md").as_str(), sandbox.exists("second")), ("user\n", false));
        sandbox.run(&["undo", flag]).success();
        assert_eq!((sandbox.read("README.md").as_str(), sandbox.exists("first")), (expected, true));
        sandbox.undo();
        assert!(!sandbox.exists("first"));
    }
}

#[test]
fn undo_of_a_path_leaves_the_rest_of_the_step_for_later() {
    let sandbox = Sandbox::with_repository();
    let before = sandbox.tree();
    sandbox.agent_runs("rm README.md src/lib.rs");
    sandbox.agent_runs("touch later");
    assert!(sandbox.run(&["undo", "--dry-run", "src"]).success().contains("A src/lib.rs"));
    assert!(!sandbox.exists("src/lib.rs"));
    sandbox.shell("cd src && alfred-hooks undo lib.rs");
    assert_eq!(["src/lib.rs", "README.md", "later"].map(|name| sandbox.exists(name)), [true, false, true]);
    sandbox.undo();
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn failed_interrupted_subagent_and_unknown_calls_are_steps() {
    let endings: [(Value, &str); 5] = [
        (bash("rm README.md; false"), "PostToolUseFailure"),
        (bash("rm README.md; sleep 99"), "UserPromptSubmit"),
        (with(bash("rm README.md"), "agent_id", json!("helper")), "SubagentStop"),
        (Sandbox::call("mcp__files__remove", &json!({})), "PostToolUse"),
        (Sandbox::call("Futuristic", &json!(null)), "SessionEnd"),
    ];
    for (call, event) in endings {
        let sandbox = Sandbox::with_repository();
        sandbox.hook("PreToolUse", &call);
        sandbox.shell("rm README.md");
        let fields = if event.starts_with("Post") {
            call.clone()
        } else {
            json!({"agent_id": call["agent_id"], "prompt": "Stop."})
        };
        sandbox.hook(event, &fields);
        sandbox.write("mine", "user");
        sandbox.undo();
        assert!(sandbox.exists("README.md") && sandbox.exists("mine"), "{event}");
    }
}

#[test]
fn a_step_that_no_event_closed_can_be_undone() {
    let sandbox = Sandbox::with_repository();
    sandbox.hook("PreToolUse", &bash("rm -r src"));
    sandbox.shell("rm -r src");
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs"));
}

#[test]
fn a_denied_call_is_no_step_whatever_the_user_did_meanwhile() {
    let sandbox = Sandbox::with_repository();
    let [batched, prompted, recorded] = [0; 3].map(|_| bash("touch x"));
    sandbox.hook("PreToolUse", &batched);
    sandbox.write("one", "user");
    sandbox.hook("PostToolBatch", &json!({"tool_calls": [batched]}));

    sandbox.hook("PreToolUse", &prompted);
    sandbox.hook("PermissionRequest", &json!({"tool_name": "Bash", "tool_input": prompted["tool_input"]}));
    sandbox.write("two", "user");
    sandbox.hook("UserPromptSubmit", &json!({"prompt": "No."}));

    sandbox.hook("PreToolUse", &recorded);
    sandbox.write("three", "user");
    let row = json!({"message": {"content": [{"tool_use_id": recorded["tool_use_id"]}]}, "permissionDecision": {"decision": "reject"}});
    sandbox.write(sandbox.home.join("transcript.jsonl"), row.to_string());
    sandbox.hook("Stop", &json!({}));

    assert_eq!(sandbox.checkpoints(), [] as [Value; 0]);
    assert!(sandbox.run(&["undo"]).failure().contains("nothing to undo"));
}

#[test]
fn what_the_user_changes_while_being_asked_is_not_the_agents() {
    let sandbox = Sandbox::with_repository();
    let call = bash("touch agents");
    sandbox.hook("PreToolUse", &call);
    sandbox.hook("PermissionRequest", &json!({"tool_name": "Bash"}));
    sandbox.write("mine", "user");
    std::thread::sleep(std::time::Duration::from_millis(2200));
    sandbox.write("agents", "");
    sandbox.hook("PostToolUse", &with(call, "duration_ms", json!(50)));
    sandbox.undo();
    assert_eq!([sandbox.exists("mine"), sandbox.exists("agents")], [true, false]);
}

#[test]
fn another_conversations_edit_during_a_long_command_is_not_that_commands() {
    let sandbox = Sandbox::with_repository();
    let edit = Sandbox::call("Write", &json!({"file_path": sandbox.project.join("theirs")}));
    sandbox.play(&bash("make"), || {
        sandbox.play(&with(edit, "session_id", json!("other")), || sandbox.write("theirs", "x"));
        sandbox.write("built", "x");
    });
    let files: Vec<Value> = sandbox.checkpoints().iter().map(|step| step["files"].clone()).collect();
    assert_eq!(files, [json!([{"path": "theirs", "change": "added"}]), json!([{"path": "built", "change": "added"}])]);
}

#[test]
fn an_edit_stays_its_own_while_another_conversations_command_comes_and_goes() {
    let sandbox = Sandbox::with_repository();
    let edit = Sandbox::call("Write", &json!({"file_path": sandbox.project.join("ours")}));
    let command = with(bash("make"), "session_id", json!("other"));
    sandbox.play(&edit, || drop(sandbox.play(&command, || sandbox.write("ours", "x"))));
    let files: Vec<Value> = sandbox.checkpoints().iter().map(|step| step["files"].clone()).collect();
    assert_eq!(files, [json!([]), json!([{"path": "ours", "change": "added"}])]);
}

#[test]
fn background_work_is_answerable_for_the_paths_that_it_named() {
    let sandbox = Sandbox::with_repository();
    let call = bash("sleep 5; rm -r src");
    sandbox.hook("PreToolUse", &call);
    sandbox.hook("PostToolUse", &with(call.clone(), "tool_response", json!({"backgroundTaskId": "b1"})));
    sandbox.hook("Stop", &json!({}));
    sandbox.shell("rm -r src; touch mine");
    let notice = format!("<task-notification>\n<tool-use-id>{}</tool-use-id>", call["tool_use_id"].as_str().unwrap());
    sandbox.hook("UserPromptSubmit", &json!({"prompt": notice}));
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs") && sandbox.exists("mine"));
}

#[test]
fn the_agents_own_undo_is_no_step_and_the_model_is_told_once() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch one");
    sandbox.agent_runs("touch two");
    let [_, after] = sandbox.agent_runs("alfred-hooks undo");
    assert!(after["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("\"two\" (deleted)"));
    assert!(sandbox.hook("UserPromptSubmit", &json!({"prompt": "Go on."}))["hookSpecificOutput"].is_null());
    sandbox.undo();
    assert!(!sandbox.exists("one") && !sandbox.exists("two"));
}
