//! The variables that tell a script about its input and its chain.

use alfred_protocol::Event;
use serde::Serialize;
use serde_json::Value;

use crate::{History, Status};

/// Linux refuses a variable over 128 KB, and macOS an environment over 1 MB.
const LONGEST_VALUE: usize = 96 << 10;

/// How many earlier steps `ALFRED_CONTEXT` lists, so that a step costs the same in any chain.
const STEPS_IN_CONTEXT: usize = 100;

/// Counts chains that run inside others, across the processes of `execute_chain` too.
pub(crate) const DEPTH: &str = "ALFRED_CHAIN_DEPTH";

pub(crate) type Variables = Vec<(&'static str, String)>;

/// A fact that the payload lacks is left out, so a value from the caller's environment stands.
pub(crate) fn of_input(event: &Event<'_>) -> Variables {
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

/// The JSON in `ALFRED_CONTEXT`.
pub(crate) fn shared_context(workspace: &str, event: &Event<'_>, history: &History) -> String {
    #[derive(Serialize)]
    struct Context<'a> {
        workspace: &'a str,
        session_id: &'a str,
        prompt_id: &'a str,
        memories_captured: &'a Value,
        memories_injected: &'a Value,
        steps: Vec<Step<'a>>,
    }
    #[derive(Serialize)]
    struct Step<'a> {
        chain: &'a str,
        step: &'a str,
        status: Status,
        duration_ms: f64,
    }
    let none = &Value::Array(Vec::new());
    let latest = &history.steps[history.steps.len().saturating_sub(STEPS_IN_CONTEXT)..];
    let context = Context {
        workspace,
        session_id: &event.session_id,
        prompt_id: event.prompt_id.as_deref().unwrap_or_default(),
        memories_captured: history.data.get("memories_captured").unwrap_or(none),
        memories_injected: history.data.get("memories_injected").unwrap_or(none),
        steps: latest
            .iter()
            .map(|step| Step {
                chain: &step.chain,
                step: &step.step,
                status: step.status,
                duration_ms: step.duration_ms,
            })
            .collect(),
    };
    serde_json::to_string(&context).expect("strings and numbers always serialise")
}
