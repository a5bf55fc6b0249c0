//! Sends arbitrary text as a patch, in each of its three shapes, and checks that no file that it names is missed.

#![no_main]

use std::path::Path;

use alfred_base::Environment;
use alfred_protocol::{EventName, ToolAction};
use serde_json::json;

const HEADERS: [&str; 4] = ["*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"];

libfuzzer_sys::fuzz_target!(|patch: &str| {
    let (home, project) = (Path::new("/nonexistent/home"), Path::new("/nonexistent/project"));
    let names = patch.lines().filter_map(|line| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)));
    let place = |name: &str| name.strip_prefix("~/").map_or_else(|| project.join(name), |rest| home.join(rest));
    let expected = Vec::from_iter(names.map(str::trim).filter(|name| !name.is_empty()).map(place));
    for (client, tool, input) in [
        ("codex", "apply_patch", json!({"command": patch})),
        ("copilot", "Edit", json!(patch)),
        ("opencode", "apply_patch", json!({"patchText": patch})),
    ] {
        let payload = json!({"cwd": project, "tool_name": tool, "tool_input": input}).to_string();
        let translated = alfred_clients::named(client).translate(
            &Environment::isolated(home, project),
            EventName::PreToolUse,
            &payload,
        );
        let (name, json) = translated.unwrap().unwrap();
        let event = alfred_clients::PARSE_SCRIPT_INPUT(name, &json).unwrap();
        // Text that is JSON stands for an input, and has no header.
        if patch.trim_start().starts_with('{') && expected.is_empty() {
            continue;
        }
        let call = event.tool.as_ref().unwrap();
        assert_eq!(Vec::from_iter(call.paths()), expected);
        assert_eq!(call.action, if expected.is_empty() { ToolAction::Unknown } else { ToolAction::Edit });
        for (part, file) in alfred_clients::parts_of_patch(&event).unwrap().zip(&call.files) {
            assert_eq!(
                alfred_clients::PARSE_SCRIPT_INPUT(name, &part).unwrap().tool.unwrap().files,
                std::slice::from_ref(file)
            );
        }
    }
});
