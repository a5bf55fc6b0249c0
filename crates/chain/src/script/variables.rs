//! The variables that tell a script about its input and its chain.

use alfred_protocol::Event;
use serde_json::json;

use crate::report::History;

/// Linux refuses a variable over 128 KB, and macOS an environment over 1 MB.
const LONGEST_VALUE: usize = 96 << 10;

/// How many earlier steps `ALFRED_CONTEXT` lists, so that a step costs the same in any chain.
const STEPS_IN_CONTEXT: usize = 100;

/// Counts chains that run inside others, across the processes of `execute_chain` too.
pub(crate) const DEPTH: &str = "ALFRED_CHAIN_DEPTH";

/// A fact that the payload lacks is left out, so a value from the caller's environment stands.
pub(crate) fn of_input(event: &Event<'_>) -> Vec<(&'static str, String)> {
    let name = Some(event.tool_name().to_owned()).filter(|name| !name.is_empty());
    let path = event.file().map(|path| path.display().to_string());
    let all = [
        ("TOOL_NAME", name.clone()),
        ("CC_TOOL_NAME", name),
        ("TOOL_INPUT_FILE_PATH", path.clone()),
        ("CC_TOOL_FILE_PATH", path),
        ("TOOL_INPUT_COMMAND", event.command().map(str::to_owned)),
        ("TOOL_OUTPUT_CONTENT", event.new_text()),
        ("CC_TOOL_OUTPUT", event.output()),
        ("CC_LAST_EXIT_CODE", event.result.exit_code.map(|code| code.to_string())),
    ];
    let known = || all.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
    let cut: Vec<&str> = known().filter(|(_, value)| value.len() > LONGEST_VALUE).map(|(name, _)| name).collect();
    known().map(|(name, value)| (name, fitted(value))).chain([("ALFRED_TRUNCATED", cut.join(" "))]).collect()
}

/// `value` as a variable can hold it.
pub(crate) fn fitted(value: &str) -> String {
    value[..value.floor_char_boundary(LONGEST_VALUE)].replace('\0', "")
}

/// The JSON in `ALFRED_CONTEXT`, with the `lists` that steps have passed on or else empty ones.
pub(crate) fn shared_context(workspace: &str, event: &Event<'_>, history: &History, lists: &[&str]) -> String {
    let prompt_id = event.prompt_id.as_deref().unwrap_or_default();
    let mut context = json!({"workspace": workspace, "session_id": event.session_id, "prompt_id": prompt_id});
    for &key in lists {
        context[key] = history.data.get(key).cloned().unwrap_or_else(|| json!([]));
    }
    let latest = history.steps[history.steps.len().saturating_sub(STEPS_IN_CONTEXT)..].iter();
    context["steps"] = latest
        .map(|ran| json!({"chain": ran.chain, "step": ran.step, "status": ran.status, "duration_ms": ran.duration_ms}))
        .collect();
    context.to_string()
}
