//! Undo takes back the agent's work and nobody else's: formatters, prompts, interrupts and other calls.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{call as tool, say};
use crate::support::{Sandbox, eventually};

const LINES: &str = "a\nb\nc\nd\ne\nf\ng\n";

fn bash(command: &str) -> Value {
    Sandbox::call("Bash", &json!({"command": command}))
}

fn in_session(mut call: Value, session: &str) -> Value {
    call["session_id"] = json!(session);
    call
}

fn project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", LINES);
    sandbox.shell("git add list; git commit -qm List");
    sandbox
}

impl Sandbox {
    fn edit_of(&self, path: &str) -> Value {
        Self::call("Edit", &json!({"file_path": self.project.join(path)}))
    }

    /// The user does `meanwhile` while being asked, and approves `command` after `pause`.
    fn agent_runs_after_a_prompt(&self, command: &str, meanwhile: &str, pause: Duration) {
        let mut call = bash(command);
        self.hook("PreToolUse", &call);
        self.hook("PermissionRequest", &json!({"tool_name": "Bash"}));
        self.shell(meanwhile);
        let looks = || self.state_files_with("{\"look\":").len();
        eventually("the watcher's look", || meanwhile == "true" || looks() > 0);
        std::thread::sleep(pause);
        let started = Instant::now();
        self.shell(command);
        call["duration_ms"] = json!(started.elapsed().as_millis() as u64);
        self.hook("PostToolUse", &call);
    }

    /// The agent's `command` is interrupted, and the user then does `afterwards`.
    fn agent_is_interrupted(&self, command: &str, afterwards: &str) {
        let call = bash(&format!("{command}; sleep 99"));
        self.hook("PreToolUse", &call);
        self.shell(command);
        let row = json!({"message": {"content": [{"tool_use_id": call["tool_use_id"]}]}, "timestamp": jiff::Timestamp::now()});
        self.write(self.home.join("transcript.jsonl"), row.to_string());
        std::thread::sleep(Duration::from_millis(550));
        self.shell(afterwards);
    }
}

const THINKING: Duration = Duration::from_millis(2300);

#[test]
fn a_chains_formatting_is_part_of_the_edit() {
    let sandbox = project();
    let format = json!({"name": "format", "command": "tr x X < list > ../new && cat ../new > list"});
    sandbox.configure(
        &json!({"chains": {"format": {"on": [{"event": "PostToolUse", "matcher": "Write"}], "sequence": [format]}}}),
    );
    sandbox.agent_writes("list", &LINES.replace('a', "x"));
    assert!(sandbox.read("list").starts_with('X'));
    sandbox.write("list", sandbox.read("list").replace('g', "mine"));
    sandbox.undo();
    assert_eq!(sandbox.read("list"), LINES.replace('g', "mine"));
}

#[test]
fn a_client_hooks_formatting_is_part_of_the_edit_and_what_the_user_does_next_is_not() {
    for is_last_in_batch in [true, false] {
        let sandbox = project();
        let hook = json!({"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "format"}]}]}});
        sandbox.write(sandbox.home.join(".claude/settings.json"), hook.to_string());
        let (edit, next) = (sandbox.edit_of("list"), bash("touch src"));
        sandbox.play(&edit, || sandbox.write("list", LINES.replace('a', "x")));
        sandbox.write("list", LINES.replace('a', "X"));
        if !is_last_in_batch {
            sandbox.play(&next, || ());
        }
        sandbox.hook("PostToolBatch", &json!({"tool_calls": [edit]}));
        sandbox.write("list", sandbox.read("list").replace('g', "mine"));
        sandbox.agent_runs("touch src");
        sandbox.undo();
        assert_eq!(sandbox.read("list"), LINES.replace('g', "mine"));
    }
}

#[test]
fn without_a_hook_a_change_after_an_edit_is_the_users() {
    let sandbox = project();
    sandbox.agent_writes("list", &LINES.replace('a', "x"));
    sandbox.write("list", sandbox.read("list").replace('g', "mine"));
    sandbox.agent_runs("touch src");
    sandbox.undo();
    assert_eq!(sandbox.read("list"), LINES.replace('g', "mine"));
}

#[test]
fn a_move_that_was_approved_is_undone_exactly() {
    for command in ["mv src lib", "git mv src lib", "rm -r src && mv new src"] {
        let sandbox = project();
        sandbox.write("new/main.rs", "new");
        let before = sandbox.tree();
        sandbox.agent_runs_after_a_prompt(command, "true", THINKING);
        sandbox.undo();
        assert_eq!(sandbox.tree(), before, "{command}");
    }
}

#[test]
fn what_the_user_does_while_being_asked_stays_even_if_the_command_destroys_it() {
    let sandbox = project();
    let meanwhile = "echo 1 >> README.md; git commit -qam Mine; git branch mine; echo 2 >> list; git stash -q; echo 3 | tee -a list src/new; sleep 0.5; cp -a . ../expected";
    sandbox.agent_runs_after_a_prompt("git reset -q --hard HEAD~1; rm -r src", meanwhile, THINKING);
    assert!(!sandbox.undo().contains("left:"));
    let mut sandbox = sandbox;
    let restored = sandbox.tree();
    sandbox.project = sandbox.base.join("expected");
    assert_eq!(restored, sandbox.tree());
}

#[test]
fn if_nobody_watched_the_prompt_undo_names_what_may_be_lost() {
    let mut sandbox = project();
    // The watcher takes the client for dead.
    sandbox.set_variable("CLAUDE_PID", &i32::MAX.to_string());
    let mut call = bash("python3 tool.py");
    sandbox.hook("PreToolUse", &call);
    sandbox.hook("PermissionRequest", &json!({"tool_name": "Bash"}));
    sandbox.shell("git branch mine; echo mine | tee mine list");
    std::thread::sleep(THINKING);
    sandbox.shell("echo agent > list; git tag agents");
    call["duration_ms"] = json!(100);
    sandbox.hook("PostToolUse", &call);
    assert!(sandbox.undo().contains("if you saved list while the permission prompt waited"));
    assert_eq!(sandbox.shell("cat mine; git for-each-ref --format='%(refname:short)'"), "mine\nmain\nmine\n");
}

#[test]
fn a_watch_that_comes_only_after_the_approval_counts_as_none() {
    let mut sandbox = project();
    sandbox.set_variable("CLAUDE_PID", &i32::MAX.to_string());
    let mut call = bash("python3 tool.py");
    sandbox.hook("PreToolUse", &call);
    sandbox.hook("PermissionRequest", &json!({"tool_name": "Bash"}));
    sandbox.shell("echo mine > list; sleep 1");
    let started = std::time::Instant::now();
    sandbox.shell("echo agent > list");
    let id = sandbox.newest_checkpoint();
    sandbox.shell(&format!("CLAUDE_PID= alfred-hooks --background prompt \"$PWD\" {id} & sleep 1; kill $!"));
    call["duration_ms"] = json!(started.elapsed().as_millis() as u64);
    sandbox.hook("PostToolUse", &call);
    assert!(sandbox.undo().contains("if you saved list while the permission prompt waited"));
}

#[test]
fn what_the_user_does_after_an_interrupt_stays() {
    for sends_prompt in [true, false] {
        let sandbox = project();
        sandbox.agent_is_interrupted("rm list; git tag agents", "echo 1 >> README.md; git commit -qm Mine README.md; git branch mine; echo 2 >> src/lib.rs; git stash -q -- src");
        if sends_prompt {
            sandbox.hook("UserPromptSubmit", &json!({"prompt": "Stop."}));
        }
        sandbox.undo();
        let state = sandbox
            .shell("git log -1 --format=%s; git for-each-ref --format='%(refname:short)'; git status --porcelain");
        assert_eq!(state, "Mine\nmain\nmine\nstash\n");
    }
}

#[test]
fn a_call_that_may_never_have_been_approved_gets_nothing_for_sure() {
    let (sandbox, call) = (project(), bash("python3 tool.py"));
    sandbox.hook("PreToolUse", &call);
    sandbox.hook("PermissionRequest", &call);
    sandbox.shell("echo 1 >> list; git commit -qam Mine; touch notes");
    let row =
        json!({"message": {"content": [{"tool_use_id": call["tool_use_id"]}]}, "timestamp": jiff::Timestamp::now()});
    sandbox.write(sandbox.home.join("transcript.jsonl"), row.to_string());
    sandbox.hook("PostToolBatch", &json!({"tool_calls": [call]}));
    let before = sandbox.tree();
    let output = sandbox.run(&["undo"]);
    assert!(output.stdout.contains("notes: it may have changed before the call was approved"), "{}", output.stdout);
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn the_agents_version_is_named_if_the_user_has_staged_it() {
    let sandbox = project();
    sandbox.agent_runs("echo 1 >> list; echo 1 >> README.md; touch new; rm src/lib.rs");
    std::thread::sleep(Duration::from_millis(20));
    sandbox.shell("git add list new src");
    let left = sandbox.run(&["undo", "--json"]).json()["left"].clone();
    assert_eq!(
        Vec::from_iter(left.as_array().unwrap().iter().map(|left| &left["path"])),
        ["list", "new", "src/lib.rs"]
    );
}

#[test]
fn an_edits_checkpoint_names_a_file_that_may_have_been_there() {
    let sandbox = project();
    let turn = |mut call: Value, prompt: &str, script: &str| {
        call["prompt_id"] = json!(prompt);
        sandbox.play(&call, || drop(sandbox.shell(script)));
        sandbox.newest_checkpoint()
    };
    turn(bash("touch x"), "1", "touch x");
    sandbox.write("notes", "mine\n");
    let edit = turn(sandbox.edit_of("list"), "2", "echo 1 >> list");
    turn(bash("rm notes"), "3", "rm notes");
    assert!(sandbox.run(&["checkpoint", "diff", &edit]).stderr.contains("stands in for notes"));
}

#[test]
fn a_source_file_that_changes_during_tests_is_left_and_named() {
    let sandbox = project();
    sandbox.agent_writes("README.md", "agent\n");
    sandbox.play(&bash("npm test"), || sandbox.write("list", "mine\n"));
    let command = format!("alfred-hooks checkpoint restore {} list", sandbox.newest_checkpoint());
    assert!(sandbox.undo().contains(&format!("`{command}` puts it back as it was")));
    assert_eq!([sandbox.read("README.md"), sandbox.read("list")], ["# Sample\n", "mine\n"]);
    sandbox.shell(&command);
    assert_eq!(sandbox.read("list"), LINES);
}

#[test]
fn a_test_that_wipes_a_folder_is_undone() {
    let sandbox = project();
    sandbox.assert_round_trip("tests", || drop(sandbox.play(&bash("pytest"), || drop(sandbox.shell("rm -r src")))));
}

#[test]
fn a_change_goes_to_the_call_that_made_it() {
    let sandbox = project();
    sandbox.play(&bash("python3 tool.py"), || {
        for content in ["one", "two"] {
            sandbox.play(&in_session(sandbox.edit_of("new/theirs"), "other"), || sandbox.write("new/theirs", content));
        }
        let commit = "git add new; git commit -qm Theirs";
        sandbox.play(&in_session(bash(commit), "other"), || drop(sandbox.shell(commit)));
        sandbox.shell("touch ours; git tag ours");
    });
    let ours = sandbox.checkpoints().pop().unwrap();
    let expected = [json!([{"path": "ours", "change": "added"}]), json!(["tag ours created"]), json!([])];
    assert_eq!([&ours["files"], &ours["git"], &ours["doubtful"]], expected.each_ref());
}

#[test]
fn what_either_of_two_scripts_could_have_done_is_doubtful_for_both() {
    let sandbox = project();
    sandbox.agent_runs("touch good");
    let mut inner = bash("python3 other.py");
    inner["agent_id"] = json!("helper");
    sandbox.play(&bash("python3 tool.py"), || drop(sandbox.play(&inner, || sandbox.write("list", "whose?"))));
    for step in &sandbox.checkpoints()[..2] {
        assert_eq!([&step["files"], &step["doubtful"]], [&json!([]), &json!([{"path": "list", "change": "modified"}])]);
    }
    assert!(sandbox.run(&["undo"]).failure().contains("list: another call was running"));
    sandbox.run(&["undo", "list"]).success();
    assert_eq!((sandbox.read("list").as_str(), sandbox.exists("good")), (LINES, true));
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_hooks_formatting_is_undone_with_each_edit() {
    let sandbox = project();
    let format = json!({"type": "command", "command": "sleep 0.3; tr x X < list > ../new && cat ../new > list"});
    sandbox.write(
        ".claude/settings.json",
        json!({"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [format]}]}}).to_string(),
    );
    sandbox.run(&["init"]).success();
    let list = sandbox.project.join("list");
    let edit = |old: &str| tool("Edit", json!({"file_path": list, "old_string": old, "new_string": "x"}));
    sandbox
        .client()
        .converse("Edit it.", [tool("Read", json!({"file_path": list})), edit("a"), edit("c"), say("Done.")]);
    assert_eq!(sandbox.read("list"), "X\nb\nX\nd\ne\nf\ng\n");
    sandbox.write("list", sandbox.read("list").replace('g', "mine"));
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.read("list"), LINES.replace('g', "mine"));
}

#[test]
fn a_hook_that_runs_twice_makes_one_step() {
    for in_parallel in [false, true] {
        let sandbox = Sandbox::with_repository();
        let call = bash("rm -r src");
        let twice = |event| match in_parallel {
            true => std::thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(|| sandbox.hook(event, &call))))),
            false => (0..2).for_each(|_| drop(sandbox.hook(event, &call))),
        };
        twice("PreToolUse");
        sandbox.shell("rm -r src");
        twice("PostToolUse");
        sandbox.undo();
        assert!(sandbox.exists("src/lib.rs"));
    }
}

#[test]
fn undo_does_not_reach_an_earlier_turn_past_a_script_that_changed_a_busy_file() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("data/users", "ann 1");
    let run = |turn: &str, effect: &str| {
        let mut call = bash("php artisan app:task");
        call["prompt_id"] = json!(turn);
        sandbox.play(&call, || drop(sandbox.shell(effect)));
    };
    run("first", "touch model.php");
    sandbox.write("data/users", "ann 2");
    run("second", "echo 2 > data/users");
    sandbox.write("data/users", "3");
    run("second", "true");
    assert!(sandbox.run(&["undo"]).failure().contains("data/users"));
    assert!(sandbox.exists("model.php"));
    sandbox.undo();
    assert!(!sandbox.exists("model.php"));
}

#[test]
fn what_a_script_appends_to_dot_env_is_taken_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".env", "A=1\n");
    sandbox.agent_runs_unseen("echo B=2 >> .env");
    sandbox.undo();
    assert_eq!(sandbox.read(".env"), "A=1\n");
}
