//! What of an outcome an event can carry, whichever the client.

use alfred_protocol::{Decision, EventName, Outcome};
use serde_json::{Map, Value};

/// Longer context, in UTF-16 units, reaches the model only as the path of a file.
pub(crate) const CONTEXT_LIMIT: usize = 10_000;

#[derive(Debug, Default)]
pub(crate) struct Said {
    pub(crate) message: Option<String>,
    pub(crate) context: Option<String>,
    /// It is a question only before a call.
    pub(crate) decision: Option<Decision>,
    pub(crate) input: Option<Map<String, Value>>,
}

impl Said {
    /// `event` is `None` if unknown. An objection that it cannot carry becomes a message.
    pub(crate) fn on(event: Option<EventName>, outcome: Outcome) -> Self {
        use EventName as E;

        let Outcome { mut context, mut messages, mut decision, updated_input, .. } = outcome;
        let can_carry = |decision: &Decision| match event {
            Some(event) if event.precedes_tool() => true,
            Some(
                E::PermissionRequest
                | E::UserPromptSubmit
                | E::UserPromptExpansion
                | E::PostToolUse
                | E::Stop
                | E::SubagentStop
                | E::ConfigChange,
            ) => matches!(decision, Decision::Deny(_)),
            _ => false,
        };
        if let Some(Decision::Ask(reason) | Decision::Deny(reason)) = decision.take_if(|found| !can_carry(found)) {
            context.insert(0, reason.clone());
            messages.push(reason);
        }
        Self {
            message: joined(messages, "\n"),
            context: joined(context, "\n\n").filter(|_| event.is_some_and(E::takes_context)).map(within_limit),
            decision,
            input: updated_input.filter(|_| event == Some(E::PreToolUse)),
        }
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        self.decision.as_ref().map(Decision::reason)
    }
}

fn joined(mut parts: Vec<String>, separator: &str) -> Option<String> {
    parts.retain(|part| !part.trim().is_empty());
    (!parts.is_empty()).then(|| parts.join(separator))
}

fn within_limit(mut text: String) -> String {
    if text.encode_utf16().nth(CONTEXT_LIMIT).is_some() {
        let mut units = 0;
        text.retain(|character| {
            units += character.len_utf16();
            units < CONTEXT_LIMIT
        });
        text.push('…');
    }
    text
}
