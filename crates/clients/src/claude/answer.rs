//! The JSON that goes back to the client.

use alfred_protocol::{Decision, EventName};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::said::Said;

/// An answer that the client accepts for its event.
///
/// The fields are private and [`Answer::new`] is the only constructor, so an answer cannot hold
/// `null`, `allow`, `"continue": false`, another event's name or a field that its event refuses.
#[derive(Debug)]
pub(crate) struct Answer(Option<Wire>);

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    r#continue: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(flatten)]
    block: Option<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific>,
}

#[derive(Debug, Serialize)]
struct Block {
    decision: &'static str,
    reason: String,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific {
    hook_event_name: &'static str,
    #[serde(flatten)]
    permission: Option<Permission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Permission {
    permission_decision: &'static str,
    permission_decision_reason: String,
}

#[derive(Debug, PartialEq, Serialize)]
struct Refusal {
    behavior: &'static str,
    message: String,
}

impl Answer {
    /// `event` is `None` if unknown.
    pub(crate) fn new(event: Option<EventName>, said: Said) -> Self {
        if event.is_some_and(misreads_stdout) {
            return Self(None);
        }
        let mut wire = Wire { r#continue: true, system_message: said.message, ..Wire::default() };
        let mut specific =
            Specific { updated_input: said.input, additional_context: said.context, ..Specific::default() };
        let permission =
            |permission_decision, reason| Some(Permission { permission_decision, permission_decision_reason: reason });
        match said.decision {
            None => {}
            Some(Decision::Ask(reason)) => specific.permission = permission("ask", reason),
            Some(Decision::Deny(reason)) if event.is_some_and(EventName::precedes_tool) => {
                specific.permission = permission("deny", reason)
            }
            Some(Decision::Deny(message)) if event == Some(EventName::PermissionRequest) => {
                specific.decision = Some(Refusal { behavior: "deny", message });
            }
            Some(Decision::Deny(reason)) => wire.block = Some(Block { decision: "block", reason }),
        }
        wire.hook_specific_output = event
            .filter(|_| specific != Specific::default())
            .map(|event| Specific { hook_event_name: event.as_str(), ..specific });
        Self(Some(wire))
    }

    /// What to write to stdout: one line, or nothing.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let Some(wire) = &self.0 else {
            return Vec::new();
        };
        let mut line = serde_json::to_vec(wire).expect("strings and maps always serialise");
        line.push(b'\n');
        line
    }
}

/// Whether the client takes stdout for data: instructions to the summariser, a worktree's path.
fn misreads_stdout(event: EventName) -> bool {
    matches!(event, EventName::PreCompact | EventName::WorktreeCreate)
}

#[cfg(test)]
mod tests {
    use alfred_protocol::Outcome;
    use serde_json::json;

    use super::*;
    use crate::said::CONTEXT_LIMIT;

    fn json_of(event: EventName, outcome: Outcome) -> Value {
        serde_json::from_slice(&Answer::new(Some(event), Said::on(Some(event), outcome)).to_bytes()).unwrap()
    }

    #[test]
    fn a_denial_takes_the_form_of_its_event() {
        assert_eq!(
            json_of(EventName::PreToolUse, Outcome::deny("no")),
            json!({"continue": true, "hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no"}})
        );
        assert_eq!(
            json_of(EventName::Stop, Outcome::deny("no")),
            json!({"continue": true, "decision": "block", "reason": "no"})
        );
        assert_eq!(
            json_of(EventName::SessionEnd, Outcome::deny("no")),
            json!({"continue": true, "systemMessage": "no"})
        );
    }

    #[test]
    fn context_never_forces_another_turn() {
        assert_eq!(json_of(EventName::Stop, Outcome::context("x")), json!({"continue": true}));
    }

    #[test]
    fn context_is_cut_at_the_clients_limit() {
        let answer = json_of(EventName::SessionStart, Outcome::context("😀".repeat(6000)));
        let context = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert_eq!(context.encode_utf16().count(), CONTEXT_LIMIT - 1);
    }

    #[test]
    fn every_event_gets_a_valid_answer_for_every_outcome() {
        for &event in EventName::ALL {
            for decision in [None, Some(Decision::Ask("a".into())), Some(Decision::Deny("d".into()))] {
                let outcome = Outcome { decision, messages: vec!["m".into()], ..Outcome::context("c") };
                if misreads_stdout(event) {
                    assert!(Answer::new(Some(event), Said::on(Some(event), outcome)).to_bytes().is_empty());
                    continue;
                }
                let answer = json_of(event, outcome);
                assert_eq!(answer["continue"], true);
                assert!(!answer.to_string().contains("null") && !answer.to_string().contains("allow"));
                if let Some(specific) = answer.get("hookSpecificOutput") {
                    assert_eq!(specific["hookEventName"], event.as_str());
                }
            }
        }
    }
}
