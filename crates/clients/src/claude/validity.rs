//! What makes the client ignore a settings file that is valid JSON.
//!
//! These are the rules seen to void a file in the tested client; `claude doctor` knows them all.

use std::path::Path;

use alfred_base::json_file::JsonFile;
use serde_json::Value;

type Shape = (fn(&Value) -> bool, &'static str);

const OBJECT: Shape = (Value::is_object, "an object");
const ARRAY: Shape = (Value::is_array, "an array");
const TEXT: Shape = (Value::is_string, "a string");
const FLAG: Shape = (Value::is_boolean, "true or false");
const TEXTS: Shape =
    (|value| value.as_array().is_some_and(|items| items.iter().all(Value::is_string)), "an array of strings");
const SECONDS: Shape = (|value| value.as_f64().is_some_and(|seconds| seconds > 0.0), "a positive number of seconds");

/// Fails if the client would ignore the whole file.
pub(super) fn check_file(path: &Path, settings: &Value) -> Result<(), String> {
    for (key, shape) in
        [("hooks", OBJECT), ("env", OBJECT), ("permissions", OBJECT), ("model", TEXT), ("disableAllHooks", FLAG)]
    {
        check(path, settings.get(key), &[key], shape)?;
    }
    for key in ["allow", "ask", "deny"] {
        check(path, settings["permissions"].get(key), &["permissions", key], ARRAY)?;
    }
    check_event(path, settings, "PreToolUse")
}

/// Fails if one of an event's entries is malformed.
pub(super) fn check_event(path: &Path, settings: &Value, event: &str) -> Result<(), String> {
    let groups = settings["hooks"].get(event);
    check(path, groups, &["hooks", event], ARRAY)?;
    for (position, group) in items(groups) {
        let place = ["hooks", event, &position];
        check(path, Some(group), &place, OBJECT)?;
        check(path, group.get("matcher"), &[&place[..], &["matcher"]].concat(), TEXT)?;
        check(path, Some(&group["hooks"]), &[&place[..], &["hooks"]].concat(), ARRAY)?;
        for (position, hook) in items(group.get("hooks")) {
            let place = ["hooks", event, place[2], "hooks", &position];
            let field = |value, key, shape| check(path, value, &[&place[..], &[key]].concat(), shape);
            field(Some(&hook["type"]), "type", TEXT)?;
            field((hook["type"] == "command").then_some(&hook["command"]), "command", TEXT)?;
            field(hook.get("args"), "args", TEXTS)?;
            field(hook.get("timeout"), "timeout", SECONDS)?;
        }
    }
    Ok(())
}

fn items(array: Option<&Value>) -> impl Iterator<Item = (String, &Value)> {
    let items = array.and_then(Value::as_array).into_iter().flatten();
    items.enumerate().map(|(position, item)| (position.to_string(), item))
}

/// The error is `file:line: key: expected …`.
fn check(path: &Path, value: Option<&Value>, keys: &[&str], (fits, expected): Shape) -> Result<(), String> {
    if value.is_none_or(fits) {
        return Ok(());
    }
    let file = JsonFile::read(path).ok().flatten();
    let place = file.map_or_else(|| format!("{}: {}", path.display(), keys.join(".")), |file| file.locate(keys));
    Err(format!("{place}: expected {expected}"))
}
