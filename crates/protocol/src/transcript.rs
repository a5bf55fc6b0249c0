//! What the client's transcript says of a tool call whose end no event reported.

use crate::Fields;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallFate {
    Denied,
    /// With the time of its result in RFC 3339, if it has one.
    Ran {
        started: Option<String>,
        ended: Option<String>,
    },
}

impl CallFate {
    /// `rows` is the transcript, or its end.
    pub fn find(rows: &str, tool_use_id: &str) -> Option<Self> {
        let mut fate = None;
        let mentions =
            rows.lines().filter(|row| memchr::memmem::find(row.as_bytes(), tool_use_id.as_bytes()).is_some());
        for row in mentions.filter_map(|row| Fields::parse(row).ok()) {
            let is_for_call = |fields: &Fields<'_>, key| fields.text(key).as_deref() == Some(tool_use_id);
            if row.text("type").as_deref() == Some("call-started") && is_for_call(&row, "toolUseId") {
                fate = fate
                    .filter(|fate| *fate != Self::Denied)
                    .or(Some(Self::Ran { started: row.text("timestamp"), ended: None }));
            } else if row.object("message").objects("content").iter().any(|block| is_for_call(block, "tool_use_id")) {
                let was_rejected = row.object("permissionDecision").text("decision").as_deref() == Some("reject");
                fate = Some(if was_rejected && fate.is_none() {
                    Self::Denied
                } else {
                    let started = if let Some(Self::Ran { started, .. }) = fate { started } else { None };
                    Self::Ran { started, ended: row.text("timestamp") }
                });
            }
        }
        fate
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_row_tells_a_refusal_from_a_run() {
        let row = |id, decision| json!({"message": {"content": [{"tool_use_id": id}]}, "timestamp": "T", "permissionDecision": {"decision": decision}});
        let rows = format!("cut off\"}}\n{}\n{}\n", row("one", "reject"), row("two", "accept"));
        assert_eq!(CallFate::find(&rows, "one"), Some(CallFate::Denied));
        assert_eq!(CallFate::find(&rows, "two"), Some(CallFate::Ran { started: None, ended: Some("T".into()) }));
        assert_eq!(CallFate::find(&rows, "three"), None);
    }
}
