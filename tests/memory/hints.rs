//! What a tool event is told.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::transcript::{calls, rejection, result, says, user};
use super::{of, token};
use crate::support::Sandbox;

const REFUSED: &str = "Exit code 1\nError: connect ECONNREFUSED 127.0.0.1:5432 after 31ms";
const START: &str = "docker compose up -d db";

fn context(answer: &Value) -> String {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

impl Sandbox {
    /// The end of a command that printed `output`, and failed if that starts with its exit code.
    fn command_ends(&self, session: &str, command: &str, output: &str) -> Value {
        let mut call = of(session, "1", Self::call("Bash", &json!({"command": command})));
        if output.starts_with("Exit code") {
            call["error"] = output.into();
            return self.hook("PostToolUseFailure", &call);
        }
        call["tool_response"] = json!({"stdout": output, "stderr": ""});
        self.hook("PostToolUse", &call)
    }

    /// A whole turn with these commands and their outputs, stored.
    fn turn_of_commands(&self, session: &str, commands: &[(&str, &str)], answer: &str) {
        self.prompt_in(session, "1", "run the tests");
        for (command, output) in commands {
            self.command_ends(session, command, output);
        }
        self.stop_with(session, "1", answer);
        self.memories();
    }

    fn before_edit(&self, session: &str, path: &str) -> String {
        let call = Self::call("Write", &json!({"file_path": self.project.join(path), "content": ""}));
        context(&self.hook("PreToolUse", &of(session, "9", call)))
    }
}

#[test]
fn an_error_that_comes_again_gets_its_fix_once_until_it_is_forgotten() {
    let sandbox = Sandbox::new();
    let login = format!("{START} --env TOKEN={}", token());
    let commands = [("npm test", REFUSED), ("cat compose.yml", "db"), (&login, ""), ("npm test | tail", "3 passed")];
    sandbox.turn_of_commands("a", &commands, "The database was down.");
    assert_eq!(sandbox.state_files_with(&token()), [] as [PathBuf; 0]);
    let id = sandbox.only_memory()["id"].as_str().unwrap().to_owned();

    let again = REFUSED.replace("31ms", "7ms");
    let answer = sandbox.command_ends("b", "npm run seed", &again);
    let hint = context(&answer);
    assert!(hint.contains(START) && hint.contains("was down") && hint.contains(&id) && !hint.contains("cat"), "{hint}");
    assert!(answer["systemMessage"].as_str().unwrap().contains("recalled how this error was fixed"));
    assert!(sandbox.run(&["log"]).success().contains(&format!("memories: {id}")));
    assert_eq!(context(&sandbox.command_ends("b", "npm test", &again)), "");
    sandbox.hook("SessionStart", &of("b", "1", json!({"source": "compact"})));
    assert_eq!(context(&sandbox.command_ends("b", "npm test", &again)), hint);

    let printed = again.replace("Exit code 1\n", "");
    assert_eq!(context(&sandbox.command_ends("c", "cat old.log", &printed)), "");
    assert_eq!(context(&sandbox.command_ends("c", "npm test", &REFUSED.replace("5432", "6379"))), "");
    assert_eq!(context(&sandbox.command_ends("c", "npm test 2>&1 | tail", &printed)), hint);

    sandbox.run(&["memory", "forget", &id]).success();
    assert_eq!(context(&sandbox.command_ends("d", "npm test", REFUSED)), "");
    assert_eq!(sandbox.state_files_with(START), [] as [PathBuf; 0]);
}

#[test]
fn an_error_that_was_not_solved_gets_nothing() {
    for commands in [
        &[("npm test", REFUSED), (START, ""), ("npm test", REFUSED)][..],
        &[("npm test", REFUSED), (START, ""), ("npm run lint", "")],
        &[("npm test", REFUSED), ("ls", ""), ("npm test", "")],
    ] {
        let sandbox = Sandbox::new();
        sandbox.turn_of_commands("a", commands, "The ECONNREFUSED on connect to the warehouse database is not fixed.");
        assert_eq!(context(&sandbox.command_ends("b", "npm test", REFUSED)), "", "{commands:?}");
    }
}

#[test]
fn an_imported_fix_of_a_folder_holds_for_that_kind_of_error_in_it_and_not_for_the_noise() {
    let sandbox = Sandbox::new();
    let noise = "error: the queue is full\nerror: the disk is full\nerror: the cart is full";
    let failure = |error: &str| format!("Exit code 1\n{noise}\n{error}");
    let bash = |id, command| calls(id, "Bash", json!({"command": command}));
    sandbox.import_lines(&[
        user("1", "commit"),
        bash("1", "make check"),
        result("1", true, &failure("error: Cannot load 'left' from 'out/copies/aXq/a.js'")),
        bash("2", "make lint"),
        result("2", false, ""),
        bash("3", "rm -r out/copies/aXq"),
        result("3", false, ""),
        bash("4", "make check"),
        result("4", false, noise.replace("error", "expected").as_str()),
        says("5", "Done."),
    ]);
    let hint = |error: &str| context(&sandbox.command_ends("b", "make check", &failure(error)));
    assert_eq!(hint("error: Cannot load 'left' from 'src/shop/a.js'"), "");
    let hint = hint(&format!("error: Cannot load 'pad' from '{}/out/copies/Zkw/b.js'", sandbox.project.display()));
    assert!(hint.contains("`rm -r out/copies/aXq`") && !hint.contains("lint"), "{hint}");
}

#[test]
fn an_edit_is_a_fix_unless_it_mends_the_agents_own_slip() {
    for is_slip in [false, true] {
        let sandbox = Sandbox::new();
        let edit = of("a", "1", Sandbox::call("Edit", &json!({"file_path": sandbox.project.join("app.toml")})));
        sandbox.prompt_in("a", "1", "run the tests");
        is_slip.then(|| sandbox.hook("PostToolUse", &edit));
        sandbox.command_ends("a", "npm test", REFUSED);
        sandbox.hook("PostToolUse", &edit);
        sandbox.command_ends("a", "npm test", "");
        sandbox.stop_with("a", "1", "The host was wrong.");
        sandbox.memories();
        let hint = context(&sandbox.command_ends("b", "npm test", REFUSED));
        assert_eq!(hint.contains("editing app.toml. The host was wrong."), !is_slip, "{hint}");
    }
}

#[test]
fn what_the_agent_always_fixes_at_once_is_left_to_it() {
    let sandbox = Sandbox::new();
    let turn = |number: usize| {
        let bash = |command| calls("c", "Bash", json!({"command": command}));
        let ends = [(bash("npm test"), true, REFUSED), (bash(START), false, ""), (bash("npm test"), false, "")];
        let rows = ends.into_iter().flat_map(|(call, is_error, text)| [call, result("c", is_error, text)]);
        [user(&number.to_string(), "test it")].into_iter().chain(rows)
    };
    sandbox.import_lines(&Vec::from_iter((0..9).flat_map(turn)));
    assert!(context(&sandbox.command_ends("b", "npm test", REFUSED)).contains(START));
    sandbox.import_lines(&Vec::from_iter(turn(9)));
    assert_eq!(context(&sandbox.command_ends("c", "npm test", REFUSED)), "");
}

#[test]
fn the_first_edit_of_a_file_gets_the_users_warning() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", "Fix app.rs but leave vendor/ alone", "Never edit app.rs again.");
    let note = sandbox.remember("Run make types after editing db/schema.sql");
    let edit = calls("e", "Edit", json!({"file_path": "live.toml"}));
    sandbox.import_lines(&[user("2", "go on"), edit, result("e", true, &rejection("no, never touch this file"))]);
    for (path, words) in
        [("vendor/a/b.c", "leave vendor/ alone"), ("db/schema.sql", "make types"), ("live.toml", "never")]
    {
        assert!(sandbox.before_edit("b", path).contains(words), "{path}");
        assert_eq!(sandbox.before_edit("b", path), "");
    }
    for path in ["app.rs", "old/schema.sql"] {
        assert_eq!(sandbox.before_edit("c", path), "", "{path}");
    }

    sandbox.run(&["memory", "forget", &note]).success();
    sandbox.whole_turn("c", "1", "You may edit vendor/ from today", "Noted.");
    sandbox.memories();
    assert_eq!([sandbox.before_edit("d", "db/schema.sql"), sandbox.before_edit("d", "vendor/c.c")], ["", ""]);
}
