//! Undo among several conversations: whose steps go, who is told, and what stands.

use serde_json::{Value, json};

use crate::client::{bash, say};
use crate::support::{BINARY, Output, Sandbox};

impl Sandbox {
    /// A turn of `session` with one call. Returns what the model was told with the prompt.
    fn turn_of(&self, session: &str, prompt: &str, command: &str) -> String {
        let mut fields = Self::call("Bash", &json!({"command": command}));
        (fields["session_id"], fields["prompt_id"]) = (json!(session), json!(prompt.len().to_string()));
        let answer = self.hook(
            "UserPromptSubmit",
            &json!({"session_id": session, "prompt_id": fields["prompt_id"], "prompt": prompt}),
        );
        self.play(&fields, || drop(self.shell(command)));
        context(&answer)
    }

    fn news_for(&self, session: &str) -> String {
        self.turn_of(session, "Go on", "true")
    }

    fn run_in_conversation(&self, session: &str, arguments: &[&str]) -> Output {
        Output::of(self.command(BINARY).args(arguments).env("CLAUDE_CODE_SESSION_ID", session), b"")
    }
}

fn context(answer: &Value) -> String {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

fn two_conversations() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.turn_of("aaaa-1", "Add the parser", "touch parser");
    sandbox.turn_of("aabb-2", "Add the lexer now", "touch lexer");
    sandbox
}

#[test]
fn a_conversation_undoes_and_redoes_only_its_own() {
    let sandbox = two_conversations();
    sandbox.run_in_conversation("aaaa-1", &["undo"]).success();
    assert!(!sandbox.exists("parser") && sandbox.exists("lexer"));
    assert!(sandbox.run_in_conversation("aaaa-1", &["undo"]).failure().contains("--session"));
    sandbox.run_in_conversation("aabb-2", &["redo"]).failure();
    sandbox.run_in_conversation("aaaa-1", &["redo"]).success();
    assert!(sandbox.exists("parser") && sandbox.exists("lexer"));
}

#[test]
fn a_conversation_can_take_back_the_restore_that_it_just_ran() {
    let sandbox = two_conversations();
    sandbox.run_in_conversation("aaaa-1", &["checkpoint", "restore", &sandbox.newest_checkpoint()]).success();
    sandbox.run_in_conversation("aaaa-1", &["undo"]).success();
    assert!(sandbox.exists("parser") && sandbox.exists("lexer"));
}

#[test]
fn a_typed_undo_names_the_turn_and_can_choose_the_conversation() {
    let sandbox = two_conversations();
    for prefix in ["aa", "zz"] {
        let error = sandbox.run(&["undo", "--session", prefix]).failure();
        assert!(error.contains("aaaa-1  \"Add the parser\"") && error.contains("aabb-2"), "{error}");
    }
    let report = sandbox.run(&["undo", "--dry-run"]).success();
    assert!(report.contains("aabb-2: \"Add the lexer now\", ") && report.contains(" ago"), "{report}");
    sandbox.run(&["undo", "--session", "aaa"]).success();
    assert!(!sandbox.exists("parser") && sandbox.exists("lexer"));
}

#[test]
fn the_model_hears_once_of_the_net_change_that_concerns_it() {
    let sandbox = two_conversations();
    sandbox.turn_of("cccc-3", "Fill it in", "echo a > parser; touch own; git branch side");
    sandbox.undo();
    sandbox.run(&["redo"]).success();
    assert_eq!(["aaaa-1", "aabb-2", "cccc-3"].map(|session| sandbox.news_for(session)), ["", "", ""]);

    sandbox.undo();
    let [first, second, third] = ["aaaa-1", "aabb-2", "cccc-3"].map(|session| sandbox.news_for(session));
    assert!(first.contains("\"parser\" (modified)") && !first.contains("own") && !first.contains("side"), "{first}");
    assert_eq!(second, "");
    assert!(third.contains("\"own\" (deleted)") && third.contains("side"), "{third}");

    sandbox.run(&["redo"]).success();
    sandbox.undo();
    assert_eq!(sandbox.news_for("cccc-3"), "");
}

#[test]
fn undo_says_what_stands_and_stops_at_a_step_that_did_nothing_else() {
    let sandbox = Sandbox::with_repository();
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "npm i left-pad"})), || sandbox.write("package.json", "{}"));
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "cargo publish"})), || {});
    let output = sandbox.command(BINARY).arg("undo").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stdout).contains("stands: What it published"));
    assert!(sandbox.exists("package.json"));
    let report = sandbox.undo();
    assert!(report.contains("in part") && report.contains("run `npm install`"), "{report}");
}

#[test]
fn only_the_step_of_which_something_stands_is_undone_in_part() {
    let sandbox = Sandbox::with_repository();
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "npm i left-pad"})), || sandbox.write("package.json", "{}"));
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "touch notes"})), || sandbox.write("notes", ""));
    let output = sandbox.command(BINARY).args(["undo", "--turn"]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("in part: npm i") && report.contains(": touch notes"), "{report}");
    assert_eq!(report.matches("in part").count(), 1, "{report}");
}

#[test]
fn undo_does_not_claim_to_have_taken_back_what_the_user_has_stashed() {
    let sandbox = Sandbox::with_repository();
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "touch notes"})), || sandbox.write("notes", ""));
    sandbox.shell("git stash --include-untracked");
    let report = sandbox.undo();
    assert!(report.contains("Nothing is left of") && !report.contains("Undid"), "{report}");
}

#[test]
fn an_older_slash_command_file_is_left_to_run_the_undo_itself() {
    let sandbox = two_conversations();
    let typed = json!({"session_id": "aaaa-1", "command_name": "alfred:undo", "command_args": ""});
    sandbox.write(".claude/commands/alfred/undo.md", "!`alfred-hooks slash undo`");
    sandbox.hook("UserPromptExpansion", &typed);
    assert!(sandbox.exists("parser"));
    sandbox.shell("rm -r .claude");
    assert!(context(&sandbox.hook("UserPromptExpansion", &typed)).contains("D parser"));
    assert_eq!(sandbox.news_for("aaaa-1"), "");
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_conversation_undoes_its_own() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let first = sandbox.client().converse("Make two", [bash("touch one"), bash("touch two"), say("Done.")]);
    sandbox.client().converse("Make another", [bash("touch other"), say("Done.")]);
    let resumed = || sandbox.client().with(|claude| claude.args(["--resume", &first.session_id()]));
    assert!(resumed().converse("/alfred:undo", [say("Back.")]).model_saw("D two"));
    resumed().converse("And the first", [bash("alfred-hooks undo"), say("Back.")]);
    assert_eq!(["one", "two", "other"].map(|name| sandbox.exists(name)), [false, false, true]);
    assert!(sandbox.undo().contains("\"Make another\""));
}

#[test]
#[ignore = "needs the real client, bubblewrap and socat"]
fn in_the_real_clients_sandbox_slash_commands_work_and_our_state_stays_closed() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/settings.json", r#"{"sandbox": {"enabled": true, "failIfUnavailable": true}}"#);
    sandbox.run(&["init"]).success();
    let first = sandbox.client().converse("Go", [bash("touch made"), bash("alfred-hooks undo"), say("Done.")]);
    assert!(first.model_saw("/alfred:undo") && sandbox.exists("made"), "{:?}", first.tool_results());
    for (prompt, seen) in
        [("/alfred:checkpoints", "touch made"), ("/alfred:status", "First commit"), ("/alfred:undo", "D made")]
    {
        let client = sandbox.client().with(|claude| claude.args(["--resume", &first.session_id()]));
        assert!(client.converse(prompt, [say("Yes.")]).model_saw(seen), "{prompt}");
    }
    assert!(!sandbox.exists("made"));
}

#[test]
fn doctor_knows_of_the_sandbox() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.write(".claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    assert!(sandbox.run(&["doctor"]).success().contains("the sandbox is on"));
    let open = json!({"sandbox": {"enabled": true, "filesystem": {"allowWrite": [sandbox.state]}}});
    sandbox.write(".claude/settings.json", open.to_string());
    assert!(sandbox.run(&["doctor"]).success().contains("allowWrite"));
}
