//! Memory in the real client.

use std::path::PathBuf;

use super::{ANSWER, FOLLOW_UP, QUESTION, token};
use crate::client::{bash, say};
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
