//! Reads a script's stdout as the client would, and takes the fields that are left as data.

use alfred_base::fields::Fields;
use alfred_protocol::{EventName, Outcome};
use serde_json::value::RawValue;

use crate::payload::raw_members;

/// The members that speak to the client.
const ANSWER_KEYS: [&str; 7] =
    ["continue", "stopReason", "suppressOutput", "systemMessage", "decision", "reason", "hookSpecificOutput"];

/// Output with this many lines that only start like an object is plain text.
const MOST_FALSE_STARTS: usize = 16;

/// What `stdout` says. `input` is the script's stdin, whose fields it may have repeated.
pub(crate) fn read(event: EventName, stdout: &str, input: &str) -> Outcome {
    let stdout = stdout.trim();
    let (objects, has_text) = objects_in(stdout);
    let mut outcome = Outcome::default();
    for object in &objects {
        outcome.merge(answer_in(event, &Fields::parse(object).unwrap_or_default()));
    }
    let text_is_context = matches!(event, EventName::SessionStart | EventName::UserPromptSubmit);
    if has_text && text_is_context && outcome == Outcome::default() {
        outcome.context.push(stdout.to_owned());
    }
    let given = if objects.is_empty() { Default::default() } else { raw_members(input) };
    for (name, value) in objects.into_iter().flat_map(raw_members) {
        let is_repeated = given.get(&name).is_some_and(|given| given.get() == value.get());
        // `reason` alone is no answer, and is a natural name for data.
        let is_answer = ANSWER_KEYS.contains(&name.as_str()) && (name != "reason" || outcome.decision.is_some());
        if !is_repeated
            && !is_answer
            && let Ok(value) = serde_json::from_str(value.get())
        {
            outcome.data.insert(name, value);
        }
    }
    outcome
}

/// The objects that start a line, and whether there is other text. Scripts print several, and
/// print them between lines of progress.
fn objects_in(mut rest: &str) -> (Vec<&str>, bool) {
    let (mut objects, mut has_text, mut false_starts) = (Vec::new(), false, 0);
    while !rest.is_empty() && false_starts < MOST_FALSE_STARTS {
        if rest.starts_with('{') {
            if let Some(Ok(object)) = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
                objects.push(object.get());
                rest = rest[object.get().len()..].trim_start();
                continue;
            }
            false_starts += 1;
        }
        has_text = true;
        rest = rest.find("\n{").map_or("", |end| &rest[end + 1..]);
    }
    (objects, has_text)
}

fn answer_in(event: EventName, answer: &Fields<'_>) -> Outcome {
    let specific = answer.object("hookSpecificOutput");
    let request = specific.object("decision");
    let mut outcome = Outcome::default();
    for (verdict, reason) in [
        (answer.text("decision"), answer.text("reason")),
        (specific.text("permissionDecision"), specific.text("permissionDecisionReason")),
        (request.text("behavior"), request.text("message")),
    ] {
        let reason = reason.unwrap_or_default();
        // An `allow` is dropped: it would skip the user's permission rules for every other step too.
        match verdict.as_deref() {
            Some("block" | "deny") => outcome.merge(Outcome::deny(reason)),
            Some("ask") => outcome.merge(Outcome::ask(reason)),
            _ => {}
        }
    }
    let is_stop = |event| matches!(event, EventName::Stop | EventName::SubagentStop);
    if answer.raw("continue") == Some("false") {
        let reason = answer.text("stopReason").unwrap_or_default();
        // On Stop, a block would mean the opposite.
        outcome.merge(if is_stop(event) { Outcome::message(reason) } else { Outcome::deny(reason) });
    }
    if let Some(context) = specific.text("additionalContext").filter(|context| !context.trim().is_empty()) {
        // Context that is addressed to Stop asks for another turn.
        let is_for_stop = specific.text("hookEventName").as_deref().and_then(EventName::parse).is_some_and(is_stop);
        outcome.merge(if is_for_stop && is_stop(event) { Outcome::deny(context) } else { Outcome::context(context) });
    }
    outcome.messages.extend(answer.text("systemMessage"));
    outcome.updated_input = specific.raw("updatedInput").and_then(|json| serde_json::from_str(json).ok());
    outcome
}

#[cfg(test)]
mod tests {
    use alfred_protocol::Decision;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn before_tool(stdout: &str) -> Outcome {
        read(EventName::PreToolUse, stdout, r#"{"tool_name": "Bash"}"#)
    }

    #[test]
    fn every_way_to_object_is_understood() {
        for answer in [
            json!({"decision": "block", "reason": "no"}),
            json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}}),
            json!({"hookSpecificOutput": {"decision": {"behavior": "deny", "message": "no"}}}),
            json!({"continue": false, "stopReason": "no", "systemMessage": null}),
        ] {
            assert_eq!(before_tool(&format!("checking…\r\n{answer:#}\r\ndone")), Outcome::deny("no"), "{answer}");
        }
        assert_eq!(before_tool(r#"{"hookSpecificOutput": {"permissionDecision": "allow"}}"#), Outcome::default());
    }

    #[test]
    fn only_new_fields_are_data() {
        let outcome = before_tool("{\"tool_name\":\"Bash\",\"a\":1}{\"reason\":2}\n{\"systemMessage\":\"ran\"}");
        assert_eq!(Value::from(outcome.data), json!({"a": 1, "reason": 2}));
        assert_eq!(outcome.messages, ["ran"]);
    }

    #[test]
    fn plain_text_is_context_only_where_the_client_takes_it() {
        assert_eq!(read(EventName::SessionStart, "hello\n", "{}"), Outcome::context("hello"));
        assert_eq!(before_tool("hello\n"), Outcome::default());
    }

    #[test]
    fn only_context_addressed_to_stop_asks_for_another_turn() {
        let on_stop = |name| {
            let answer = json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": "more"}});
            read(EventName::Stop, &answer.to_string(), "{}").decision
        };
        assert_eq!(on_stop("Stop"), Some(Decision::Deny("more".into())));
        assert_eq!(on_stop("PostToolUse"), None);
    }

    proptest! {
        #[test]
        fn a_denial_is_found_among_any_text(before in "[^{]{0,40}", after in ".{0,40}") {
            let stdout = format!("{before}\n{}\n{after}", json!({"decision": "block"}));
            prop_assert!(before_tool(&stdout).is_denied());
        }
    }
}
