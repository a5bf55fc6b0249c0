//! What makes the client ignore a settings file that is valid JSON.
//!
//! These are the rules seen to void a file in the tested client; `claude doctor` knows them all.

use serde_json::Value;

/// A value of the wrong shape.
pub struct Malformed {
    pub keys: Vec<String>,
    pub expected: &'static str,
}

type Shape = (fn(&Value) -> bool, &'static str);

const OBJECT: Shape = (Value::is_object, "an object");
const ARRAY: Shape = (Value::is_array, "an array");
const TEXT: Shape = (Value::is_string, "a string");
const FLAG: Shape = (Value::is_boolean, "true or false");
const TEXTS: Shape =
    (|value| value.as_array().is_some_and(|items| items.iter().all(Value::is_string)), "an array of strings");
const SECONDS: Shape = (|value| value.as_f64().is_some_and(|seconds| seconds > 0.0), "a positive number of seconds");

/// Fails if the client would ignore the whole file.
pub fn check_file(settings: &Value) -> Result<(), Malformed> {
    for (key, shape) in
        [("hooks", OBJECT), ("env", OBJECT), ("permissions", OBJECT), ("model", TEXT), ("disableAllHooks", FLAG)]
    {
        check(settings.get(key), &[key], shape)?;
    }
    for key in ["allow", "ask", "deny"] {
        check(settings["permissions"].get(key), &["permissions", key], ARRAY)?;
    }
    check_event(settings, "PreToolUse")
}

/// Fails if one of an event's entries is malformed.
pub fn check_event(settings: &Value, event: &str) -> Result<(), Malformed> {
    let groups = settings["hooks"].get(event);
    check(groups, &["hooks", event], ARRAY)?;
    for (position, group) in items(groups) {
        let place = ["hooks", event, &position];
        check(Some(group), &place, OBJECT)?;
        check(group.get("matcher"), &[&place[..], &["matcher"]].concat(), TEXT)?;
        check(Some(&group["hooks"]), &[&place[..], &["hooks"]].concat(), ARRAY)?;
        for (position, hook) in items(group.get("hooks")) {
            let field = |value, key, shape| check(value, &[&place[..], &["hooks", &position, key]].concat(), shape);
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

fn check(value: Option<&Value>, keys: &[&str], (fits, expected): Shape) -> Result<(), Malformed> {
    if value.is_none_or(fits) {
        return Ok(());
    }
    Err(Malformed { keys: keys.iter().map(|&key| key.to_owned()).collect(), expected })
}

impl Malformed {
    /// `file:line: key: expected …`.
    pub fn describe(&self, path: &std::path::Path) -> String {
        let keys: Vec<&str> = self.keys.iter().map(String::as_str).collect();
        let file = alfred_base::json_file::JsonFile::read(path).ok().flatten();
        let place = file.map_or_else(|| format!("{}: {}", path.display(), keys.join(".")), |file| file.locate(&keys));
        format!("{place}: expected {}", self.expected)
    }
}
