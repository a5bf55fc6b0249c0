//! What a chain does to the agent's files is undone with the agent's work.

use proptest::prelude::*;
use serde_json::json;

use super::{bound, project};
use crate::client::{call as tool, say};
use crate::support::Sandbox;

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n";
const SHOUT: &str = "do tr x X < $file > ../new && cat ../new > $file; done";

/// Files `a`, `b` and `c`, and a formatter on `event` that is given the changed ones, or takes all three.
fn formatting_on(event: &str, takes_files: bool) -> Sandbox {
    let files = if takes_files { "{changed_files}" } else { "a b c" };
    let step = json!({"name": "shout", "command": format!("for file in {files}; {SHOUT}")});
    let sandbox = project(&bound(event, &json!([step])), &[]);
    ["a", "b", "c"].iter().for_each(|name| sandbox.write(name, LINES));
    sandbox
}

fn replace(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    sandbox.write(file, sandbox.read(file).replace(old, new));
}

#[test]
fn one_undo_takes_back_a_command_and_its_formatting() {
    for (event, takes_files) in [("PostToolUse", true), ("PostToolUse", false), ("Stop", true), ("Stop", false)] {
        let sandbox = formatting_on(event, takes_files);
        sandbox.agent_runs("sed s/1/x/ a > new; cat new > a");
        sandbox.hook("Stop", &json!({}));
        let formatted = LINES.replace('1', "X");
        assert_eq!(sandbox.read("a"), formatted);
        assert_eq!(sandbox.run(&["checkpoint", "list", "--json"]).json().as_array().unwrap().len(), 1);
        replace(&sandbox, "a", "8", "mine");
        sandbox.undo();
        assert_eq!((sandbox.read("a"), sandbox.exists("new")), (LINES.replace('8', "mine"), false), "{event}");
        sandbox.run(&["redo"]).success();
        assert_eq!(sandbox.read("a"), formatted.replace('8', "mine"));
    }
}

#[test]
fn formatting_a_whole_turn_is_a_step_that_leaves_the_users_edits() {
    let sandbox = formatting_on("Stop", false);
    sandbox.agent_writes("a", &LINES.replace('1', "x"));
    sandbox.agent_runs("sed s/1/x/ a > b");
    replace(&sandbox, "a", "8", "mine");
    replace(&sandbox, "c", "1", "x");
    sandbox.hook("Stop", &json!({}));
    assert_eq!(sandbox.run(&["checkpoint", "list", "--json"]).json()[0]["summary"], "shout: a b");
    assert_eq!(sandbox.run(&["history", "--json"]).json()[0]["steps"][2]["summary"], "shout: a b");
    let diff = sandbox.run(&["diff"]).success();
    assert!(diff.matches("-1\n+X\n").count() == 2 && !diff.contains("+mine"), "{diff}");
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(
        ["a", "b", "c"].map(|name| sandbox.read(name)),
        [&LINES.replace('8', "mine"), LINES, &LINES.replace('1', "X")]
    );
}

#[test]
fn the_formatting_of_one_turn_is_no_change_of_the_next() {
    let sequence = json!([{"command": format!("echo >> ../runs; for file in {{changed_files}}; {SHOUT}")}]);
    let sandbox = project(&bound("Stop", &sequence), &[]);
    sandbox.agent_writes("a", "x");
    sandbox.agent_writes("b", "x");
    for prompt in ["prompt-1", "prompt-2"] {
        sandbox.hook("Stop", &json!({"prompt_id": prompt}));
    }
    assert_eq!([sandbox.read("a"), sandbox.read("../runs")], ["X", "\n"]);
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_formatted_turn_is_undone() {
    for event in ["PostToolUse", "Stop"] {
        let sandbox = formatting_on(event, true);
        sandbox.run(&["init"]).success();
        let write = tool("Write", json!({"file_path": sandbox.project.join("new"), "content": "x\n"}));
        sandbox
            .client()
            .converse("Change them.", [write, tool("Bash", json!({"command": "echo x >> a"})), say("Done.")]);
        assert_eq!([sandbox.read("new"), sandbox.read("a")], ["X\n".to_owned(), format!("{LINES}X\n")]);
        sandbox.run(&["undo", "--turn"]).success();
        assert_eq!((sandbox.exists("new"), &*sandbox.read("a")), (false, LINES));
    }
}

#[test]
fn what_changes_while_a_chain_runs_tests_is_the_users() {
    let mut sandbox = project(&bound("Stop", &json!([{"command": "pytest"}])), &[]);
    sandbox.write("../bin/pytest", "#!/bin/sh\necho mine >> a\n");
    sandbox.shell("chmod +x ../bin/pytest");
    let path = sandbox.shell(r#"printf %s "$PWD/../bin:$PATH""#);
    sandbox.set_variable("PATH", &path);
    sandbox.write("a", LINES);
    sandbox.agent_writes("a", &LINES.replace('1', "x"));
    sandbox.hook("Stop", &json!({}));
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.read("a"), format!("{LINES}mine\n"));
}

#[test]
fn a_linter_that_fixes_counts_as_a_formatter() {
    for command in
        ["eslint --fix", "ruff check --fix", "ruff format", "npm run format", "npm run lint -- --fix", "cargo fmt"]
    {
        let mut sandbox = project(&bound("Stop", &json!([{"command": command}])), &[]);
        let program = format!("../bin/{}", command.split(' ').next().unwrap());
        sandbox.write(&program, "#!/bin/sh\necho fixed > README.md\n");
        let path = sandbox.shell(&format!(r#"chmod +x {program}; printf %s "$PWD/../bin:$PATH""#));
        sandbox.set_variable("PATH", &path);
        sandbox.agent_writes("README.md", "x\n");
        sandbox.hook("Stop", &json!({}));
        assert_eq!(sandbox.read("README.md"), "fixed\n");
        assert_eq!((sandbox.run(&["undo"]).code, &*sandbox.read("README.md")), (Some(0), "# Sample\n"), "{command}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn undoing_a_formatted_turn_leaves_exactly_the_users_work(
        event in prop::sample::select(&["PostToolUse", "PostToolBatch", "Stop"]),
        calls in prop::collection::vec((0..3usize, any::<bool>(), any::<bool>()), 1..5),
    ) {
        let sandbox = formatting_on(event, true);
        let mut expected = [LINES; 3].map(String::from);
        for (number, (file, is_edit, user_follows)) in calls.into_iter().enumerate() {
            let (name, line) = (["a", "b", "c"][file], (number + 1).to_string());
            match is_edit {
                true => sandbox.agent_writes(name, &sandbox.read(name).replace(&line, "x")),
                false => sandbox.agent_runs(&format!("sed s/{line}/x/ {name} > next; mv next {name}")),
            };
            sandbox.hook("PostToolBatch", &json!({"tool_calls": []}));
            if user_follows {
                sandbox.write(name, sandbox.read(name) + "mine\n");
                expected[file] += "mine\n";
            }
        }
        sandbox.hook("Stop", &json!({}));
        prop_assert!(["a", "b", "c"].iter().all(|name| !sandbox.read(name).contains('x')));
        sandbox.run(&["undo", "--turn"]).success();
        prop_assert_eq!(["a", "b", "c"].map(|name| sandbox.read(name)), expected);
    }
}
