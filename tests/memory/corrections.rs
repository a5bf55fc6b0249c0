//! What was changed or denied later does not come back first, or alone.

use serde_json::json;

use super::recall::entries;
use super::{ANSWER, FOLLOW_UP, QUESTION};
use crate::support::Sandbox;

#[track_caller]
fn assert_first_or_alone(injected: &str, new: &str, old: &str) {
    assert!(injected.find(new).is_some_and(|new| injected.find(old).is_none_or(|old| new < old)), "{injected}");
}

#[test]
fn a_later_note_comes_before_the_one_that_it_changes() {
    let cases = [
        (
            "Staging Postgres listens on port 5544",
            "Staging Postgres listens on port 6001",
            "Which port has staging Postgres?",
        ),
        ("Sessions are cached in Redis", "We no longer run Redis, only Memcached", "Where are sessions cached?"),
        ("Deploy with Capistrano", "We dropped Capistrano for Kamal", "How do I deploy?"),
    ];
    for (old, new, prompt) in cases {
        let mut sandbox = Sandbox::new();
        let ids = [old, new].map(|text| sandbox.remember(text));
        assert_first_or_alone(&sandbox.prompt_in("a", "1", prompt), new, old);
        sandbox.set_variable("CONTEXT_MAX_MEMORIES", "1");
        assert_eq!(entries(&sandbox.prompt_in("b", "1", prompt)), [&ids[1]]);
    }
}

#[test]
fn a_later_turn_comes_before_the_one_that_it_denies() {
    let cases = [
        ("a", "No, look at the firewall", "The firewall drops idle sockets, so I turned on keepalive."),
        ("a", "Make it forty", "The firewall and `max_pool_size` both allow forty."),
        (
            "b",
            "The warehouse still hangs",
            "I was wrong about the pool. The firewall drops the exporter's idle sockets.",
        ),
        ("b", "Raise max_pool_size to forty instead, the warehouse allows it", "The firewall lets forty through."),
    ];
    for (session, prompt, answer) in cases {
        let sandbox = Sandbox::new();
        sandbox.whole_turn("a", "1", QUESTION, ANSWER);
        sandbox.whole_turn(session, "2", prompt, answer);
        assert_eq!(sandbox.memories().len(), 2);
        assert_first_or_alone(&sandbox.prompt_in("c", "1", FOLLOW_UP), answer, ANSWER);
    }
}

#[test]
fn a_later_turn_that_changes_nothing_stays_out() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    sandbox.whole_turn("a", "2", "Actually, repaint the login banner", "The banner is now teal.");
    sandbox.whole_turn("b", "1", "Rename the warehouse icon", "Renamed the sprite to depot.svg, in the navbar too.");
    let injected = sandbox.prompt_in("c", "1", FOLLOW_UP);
    assert!(injected.contains(ANSWER) && !injected.contains("depot.svg") && !injected.contains("teal"), "{injected}");
}

#[test]
fn what_this_conversation_has_corrected_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", "Set up the ledger queue", "The ledger queue runs on RabbitMQ, with three consumers.");
    sandbox.whole_turn("b", "1", "We no longer use RabbitMQ, only Kafka", "I moved the ledger consumers to Kafka.");
    assert_eq!(sandbox.memories().len(), 2);
    assert_eq!(sandbox.prompt_in("b", "2", "How many consumers has the ledger queue?"), "");
}

#[test]
fn a_brief_correction_in_the_next_turn_comes_with_what_it_corrects() {
    const FACT: &str = "The reporting service uses MySQL.";
    for (prompt, answer) in [
        ("Actually it is Postgres.", "Understood."),
        ("No, it is 6390.", "OK."),
        ("No, we upgraded to 22.", "Understood."),
        ("Actually no, we moved it to Postgres last week.", "Understood, it is Postgres now."),
        ("We switched to Postgres", "Noted."),
    ] {
        let sandbox = Sandbox::new();
        sandbox.whole_turn("a", "1", "Which database does the reporting service use?", FACT);
        sandbox.whole_turn("a", "2", prompt, answer);
        sandbox.whole_turn("a", "3", "No, thanks", "OK.");
        assert_eq!(sandbox.memories().len(), 2, "{prompt}");
        assert_first_or_alone(
            &sandbox.prompt_in("b", "1", "which database does the reporting service use?"),
            prompt,
            FACT,
        );
    }
}

#[test]
fn undone_work_is_marked_for_the_model_and_the_user() {
    for (state, mark) in [("undone", "undone"), ("partly-undone", "partly undone")] {
        let sandbox = Sandbox::new();
        let turn = json!({"prompt": QUESTION, "answer": ANSWER, "outcome": "completed", "undone": state});
        sandbox.import_lines(&[json!({"id": "m", "text": "-", "turn": turn})]);
        let answer = sandbox.hook("UserPromptSubmit", &json!({"prompt": FOLLOW_UP})).to_string();
        assert!(answer.contains(&format!("[m] 1 minute ago, {mark} by the user: Asked")), "{answer}");
        assert!(answer.contains(&format!("(1 minute ago, {mark}).")), "{answer}");
        assert!(sandbox.run(&["memory", "list"]).success().contains(&format!("({mark})")));
    }
}
