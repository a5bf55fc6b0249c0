//! The condition on changed files, and the list that steps get.

use serde_json::{Value, json};

use super::{assert_has, bash_call, execute, only, project};
use crate::support::{Sandbox, eventually};

/// Appends its files to `../seen`, each in brackets, and a line end for each run.
const RECORD: &str = "printf '[%s]' {changed_files} >> ../seen; echo >> ../seen";

fn recording(event: &str, changed: &Value) -> Sandbox {
    let sequence = json!([{"command": "printf ran >> ../seen"}, {"command": RECORD}]);
    project(&only(&json!({"on": [event], "when": {"changed": changed}, "sequence": sequence})), &[])
}

/// What has been recorded since the last look.
fn seen(sandbox: &Sandbox) -> String {
    sandbox.shell("touch ../seen; cat ../seen; rm ../seen").trim().to_owned()
}

fn stop(sandbox: &Sandbox, prompt: &str) -> String {
    sandbox.hook("Stop", &json!({"prompt_id": prompt}));
    seen(sandbox)
}

#[test]
fn a_turn_has_what_any_tool_changed_and_nothing_of_the_users() {
    let sandbox = recording("Stop", &json!(["*.rs", "*.log", "!gen/"]));
    sandbox.agent_writes("README.md", "other\n");
    sandbox.write("src/mine.rs", "the user's");
    sandbox.agent_runs("mkdir gen; touch gen/a.rs ../outside.rs");
    sandbox.play(&bash_call("./build"), || sandbox.write("ignored.log", ""));
    assert_eq!(stop(&sandbox, "prompt-1"), "");
    sandbox.agent_runs("rm src/main.rs");
    assert_eq!(stop(&sandbox, "prompt-1"), "ran");
    sandbox.agent_writes("src/new.rs", "new\n");
    let mut of_subagent = bash_call("echo more >> src/lib.rs");
    of_subagent["agent_id"] = json!("helper");
    sandbox.play(&of_subagent, || drop(sandbox.shell("echo more >> src/lib.rs")));
    assert_eq!(stop(&sandbox, "prompt-1"), "ran[src/lib.rs][src/new.rs]");
    assert_eq!(stop(&sandbox, "prompt-2"), "");
    sandbox.hook("Stop", &json!({"session_id": "another"}));
    assert_eq!(seen(&sandbox), "");
}

#[test]
fn what_was_taken_back_does_not_count() {
    let sandbox = recording("Stop", &json!(true));
    sandbox.agent_runs("touch scratch");
    sandbox.agent_runs("rm scratch");
    assert_eq!(stop(&sandbox, "prompt-1"), "");
    sandbox.agent_runs("touch a b");
    let before = sandbox.newest_checkpoint();
    sandbox.run(&["undo", "a"]).success();
    assert_eq!(stop(&sandbox, "prompt-1"), "ran[b]");
    sandbox.run(&["undo"]).success();
    assert_eq!(stop(&sandbox, "prompt-1"), "");
    sandbox.run(&["redo"]).success();
    assert_eq!(stop(&sandbox, "prompt-1"), "ran[b]");
    sandbox.run(&["checkpoint", "restore", &before]).success();
    assert_eq!(stop(&sandbox, "prompt-1"), "");
}

#[test]
fn after_a_call_it_is_that_calls_files_even_if_it_failed() {
    let sandbox = recording("PostToolUse", &json!(true));
    sandbox.agent_writes("a", "");
    sandbox.agent_runs("touch b c");
    sandbox.agent_runs("ls");
    sandbox.agent_runs("mkdir -p src");
    sandbox.play(&Sandbox::call("Read", &json!({"file_path": "a"})), || ());
    assert_eq!(seen(&sandbox), "ran[a]\nran[b][c]");

    let (sandbox, call) = (recording("PostToolUseFailure", &json!(true)), bash_call("touch d; false"));
    sandbox.hook("PreToolUse", &call);
    sandbox.write("d", "");
    sandbox.hook("PostToolUseFailure", &call);
    assert_eq!(seen(&sandbox), "ran[d]");
}

#[test]
fn what_git_puts_in_place_counts_and_is_not_handed_over() {
    let sandbox = recording("PostToolUse", &json!(true));
    sandbox.write("README.md", "mine\n");
    for command in ["git stash -q", "git stash pop -q", "git restore README.md", "git worktree add -q trees/side"] {
        sandbox.agent_runs(command);
        assert_eq!(seen(&sandbox), "ran", "{command}");
    }
    sandbox.agent_runs("git rm -q README.md && echo new > src/new.rs");
    assert_eq!(seen(&sandbox), "ran[src/new.rs]");
}

#[test]
fn a_subagent_answers_for_its_own_files() {
    let sandbox = recording("SubagentStop", &json!(true));
    sandbox.agent_writes("main", "");
    for (agent, prompt) in [("one", "prompt-0"), ("two", "prompt-1")] {
        let mut call = bash_call("./generate");
        (call["agent_id"], call["prompt_id"]) = (json!(agent), json!(prompt));
        sandbox.play(&call, || sandbox.write(agent, ""));
    }
    for agent in ["one", "reader", "two"] {
        sandbox.hook("SubagentStop", &json!({"agent_id": agent, "agent_type": "helper"}));
    }
    assert_eq!(seen(&sandbox), "ran[one]\nran[two]");
}

#[test]
fn a_background_chain_gets_them_too() {
    let chain = json!({"on": ["PostToolUse"], "background": true, "sequence": [{"command": RECORD}]});
    let sandbox = project(&only(&chain), &[]);
    sandbox.agent_runs("touch a");
    eventually("it has run", || sandbox.exists("../seen") && sandbox.read("../seen") == "[a]\n");
}

#[test]
fn work_in_a_worktree_counts_and_so_does_work_after_the_last_stop() {
    let sandbox = recording("Stop", &json!(["src/*.rs"]));
    sandbox.shell("git worktree add -q ../side");
    assert_eq!(stop(&sandbox, "prompt-1"), "");
    let (tree, mut call) = (sandbox.base.join("side"), bash_call("touch src/side.rs"));
    (call["cwd"], call["agent_id"]) = (json!(tree), json!("helper"));
    sandbox.play(&call, || sandbox.write(tree.join("src/side.rs"), ""));
    for _sent_back in 0..2 {
        assert_eq!(stop(&sandbox, "prompt-2"), format!("ran[{}/src/side.rs]", tree.display()));
    }
    assert_eq!(stop(&sandbox, "prompt-3"), "");
}

#[test]
fn what_is_unknown_is_not_taken_for_nothing() {
    let sandbox = recording("Stop", &json!(["*.rs"]));
    execute(&sandbox, "main", &json!({})).success();
    assert_eq!(seen(&sandbox), "ran");
    sandbox.configure(&json!({"checkpoints": {"enabled": false}}));
    let answer = sandbox.hook("Stop", &json!({}));
    assert_has(answer["systemMessage"].as_str().unwrap(), &["may have missed changed files", "switched off"]);
    assert_eq!(seen(&sandbox), "ran");

    let mut sandbox = recording("Stop", &json!(true));
    sandbox.set_variable("HOME", sandbox.project.clone().to_str().unwrap());
    sandbox.agent_runs("touch unseen");
    assert_eq!([stop(&sandbox, "prompt-1"), stop(&sandbox, "prompt-2")], ["ran", ""]);
}

#[test]
fn any_name_arrives_whole_and_so_do_thousands() {
    let save = |name: &str| format!("for file; do printf '%s\\0' \"$file\"; done >> ../{name}; echo >> ../runs");
    let sequence = json!([
        {"command": format!("set -- \"{{changed_files}}\"; {}", save("shell"))},
        {"command": "sh", "args": ["-c", save("program"), "sh", "{changed_files}"]},
        "script",
    ]);
    let chain = json!({"on": ["Stop"], "sequence": [{"if": {"changed": ["!*.md"]}, "then": sequence}]});
    let sandbox = project(&only(&chain), &[("script", r#"cp "$ALFRED_CHANGED_FILES" ../script"#)]);
    let odd = ["-rf", "a b", "$(touch hit)", "it's \"so\"", "line\nbreak", "*", "한글", "{changed_files}"];
    let many = (0..1200).map(|number| format!("{number:0200}"));
    let mut names: Vec<String> = odd.map(String::from).into_iter().chain(many).collect();
    names.sort();
    sandbox.play(&bash_call("./generate"), || {
        names.iter().map(String::as_str).chain(["left.md"]).for_each(|name| sandbox.write(name, ""));
    });
    assert_eq!(sandbox.hook("Stop", &json!({})), json!({"continue": true}));
    for list in ["shell", "program", "script"] {
        let text = sandbox.read(format!("../{list}"));
        assert!(text.contains("./-rf\0"), "{list}");
        assert!(text.split_terminator('\0').map(|name| name.trim_start_matches("./")).eq(&names), "{list}");
    }
    assert_eq!(sandbox.read("../runs").len(), 4);
    assert!(!sandbox.exists("hit"));
}

#[test]
fn a_branch_narrows_the_list_for_its_steps_and_nested_chains_alone() {
    let sequence = json!([{"if": {"changed": ["*.py"]}, "then": [{"chain": "inner"}]}, {"command": RECORD}]);
    let chains = json!({"main": {"on": ["Stop"], "sequence": sequence}, "inner": {"sequence": [{"command": RECORD}]}});
    let sandbox = project(&json!({"chains": chains}), &[]);
    sandbox.agent_runs("touch a.py b.go");
    assert_eq!(stop(&sandbox, "prompt-1"), "[a.py]\n[a.py][b.go]");
}

#[test]
fn mistakes_are_named() {
    for (chain, advice) in [
        (json!({"sequence": [{"command": "sh -c 'lint {changed_files}'"}]}), "a word of its own"),
        (json!({"when": {"changed": ["["]}, "sequence": ["format"]}), "is not a glob"),
        (json!({"when": {"changed": "*.py"}, "sequence": ["format"]}), "a list of globs"),
    ] {
        assert_has(&project(&only(&chain), &[]).run(&["chain", "validate"]).failure(), &[advice]);
    }
}

#[test]
fn the_stock_tests_wait_for_a_turn_that_changes_something() {
    let scripts = [("test-runner", "printf ran >> ../seen")];
    let sandbox = project(&json!({"chains": {"test_workflow": {"on": ["Stop"]}}}), &scripts);
    sandbox.agent_runs("git status; git branch topic");
    assert_eq!(stop(&sandbox, "prompt-1"), "");
    sandbox.agent_runs("rm src/lib.rs");
    assert_eq!(stop(&sandbox, "prompt-1"), "ran");
}
