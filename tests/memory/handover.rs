//! Where the work stands: after a compaction, and for a new conversation that asks to go on.

use serde_json::json;

use super::recall::entries;
use super::{ANSWER, QUESTION, of};
use crate::support::Sandbox;

const RETRIES: &str = "The exporter retries with a backoff. The Grafana alert is still missing.";

/// An older conversation, then "a", which has changed a file and left something open.
fn after_some_work() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("old", "1", "Repaint the login banner", "The login banner is teal, like the navbar.");
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    sandbox.prompt_in("a", "2", "Give the exporter retries");
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": sandbox.project.join("export.rs")}});
    sandbox.hook("PostToolUse", &of("a", "2", edit));
    sandbox.stop_with("a", "2", RETRIES);
    assert_eq!(sandbox.memories().len(), 3);
    sandbox
}

#[test]
fn a_new_conversation_that_asks_is_told_where_the_last_one_ended() {
    let sandbox = after_some_work();
    for prompt in ["where were we?", "continue", "What's left to do?", "继续"] {
        let injected = sandbox.prompt_in(prompt, "1", prompt);
        assert!(entries(&injected).len() == 2 && injected.len() < 900, "{injected}");
        assert!(injected.contains(RETRIES) && injected.contains("Asked: Why does the invoice"), "{injected}");
        assert!(injected.contains("Changed: export.rs\n  Open: The Grafana alert is still missing."), "{injected}");
        sandbox.stop_with(prompt, "1", "We were adding the Grafana alert to the invoice exporter.");
    }
    let named = sandbox.prompt_in("b", "1", "Let's continue with the banner");
    assert!(named.contains("teal") && !named.contains("exporter"), "{named}");
}

#[test]
fn a_subject_that_no_conversation_has_gets_no_other() {
    let sandbox = after_some_work();
    for prompt in [
        "continue with the kubernetes upgrade",
        "Resume upgrading kubernetes",
        "pick up where we left off on kubernetes",
        "继续 kubernetes 升级",
    ] {
        assert_eq!(sandbox.prompt_in(prompt, "1", prompt), "", "{prompt}");
    }
    for prompt in ["Where were we? I was on vacation", "continue with the implementation", "Wo waren wir gestern?"] {
        assert!(sandbox.prompt_in(prompt, "1", prompt).contains(RETRIES), "{prompt}");
    }
}

#[test]
fn a_conversation_that_has_begun_goes_on_with_its_own_work() {
    let sandbox = after_some_work();
    assert_eq!(sandbox.prompt_in("b", "1", "run the tests"), "");
    assert_eq!(sandbox.prompt_in("b", "2", "continue"), "");
    assert_eq!(sandbox.prompt_in("c", "1", "hello"), "");
    assert!(sandbox.prompt_in("c", "2", "where were we?").contains(RETRIES));
    assert_eq!(sandbox.prompt_in("c", "3", "go on"), "");
}

#[test]
fn a_compaction_is_followed_by_the_conversations_own_last_turns() {
    let sandbox = after_some_work();
    let compact = |session| {
        let answer = sandbox.hook("SessionStart", &of(session, "3", json!({"source": "compact"})));
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    };
    sandbox.prompt_in("a", "3", "Add the alert");
    let context = compact("a");
    assert!(
        context.contains(RETRIES) && context.contains("Open: Add the alert") && !context.contains("teal"),
        "{context}"
    );
    assert!(!compact("new").contains("past-conversations"));

    // The model has seen the end of the turn that was running.
    sandbox.stop_with("a", "3", "The pager rota hears of it through Opsgenie.");
    assert_eq!(sandbox.memories().len(), 4);
    assert_eq!(sandbox.prompt_in("a", "4", "Who is on the Opsgenie pager rota?"), "");
}
