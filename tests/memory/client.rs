//! Memory in the real client.

use std::path::PathBuf;

use serde_json::json;

use super::{ANSWER, FOLLOW_UP, QUESTION, token};
use crate::client::{bash, call, say};
use crate::support::Sandbox;

#[test]
#[ignore = "needs the real client"]
fn a_fact_reaches_the_next_conversation_and_a_token_no_file() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let script = [say("A look first.").and(bash("echo 12 > pool-size")), say(ANSWER)];
    sandbox.client().converse(&format!("{QUESTION} Log in with {}", token()), script);
    let turn = &sandbox.only_memory()["turn"];
    assert_eq!(turn["answer"], format!("A look first.\n\n{ANSWER}"));
    assert_eq!(turn["artifacts"]["files_changed"][0], "pool-size");
    assert!(turn["model"].is_string() && turn["tokens"]["output"].as_u64() > Some(0), "{turn}");
    assert_eq!(sandbox.run(&["memory", "import", "--json"]).json()["known"], 1);

    let next = sandbox.client().converse(FOLLOW_UP, [say("Then it is the pool again.")]);
    assert!(next.model_saw("to twelve cured it"));
    assert!(!next.model_saw(&token()));
    assert_eq!(sandbox.state_files_with(&token()[4..]), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs the real client"]
fn hints_reach_the_model_and_our_own_command_is_no_turn() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.write("check", "test -f seed.txt || { echo 'error: the seed is missing' >&2; exit 1; }");
    let script = [bash("sh check"), bash("echo 7 > seed.txt"), bash("sh check"), say("It passes.")];
    sandbox.client().converse("Run the check, and never edit notes.md", script);
    sandbox.client().converse("/alfred:remember The okapi exporter needs twelve connections", [say("Stored.")]);
    assert_eq!(sandbox.memories().len(), 1);

    sandbox.shell("rm seed.txt");
    let write = call("Write", json!({"file_path": sandbox.project.join("notes.md"), "content": ""}));
    let next = sandbox.client().converse("Hello", [bash("sh check"), write, say("Done.")]);
    assert!(next.model_saw("running `echo 7 > seed.txt`") && next.model_saw("the user said: Run the check"));
    let piped = sandbox.client().converse("Hello", [bash("sh check 2>&1 | tail -5"), say("Done.")]);
    assert!(piped.model_saw("running `echo 7 > seed.txt`"));
}
