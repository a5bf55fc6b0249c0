//! What a stock hook is given, and what several make of it.

use std::path::PathBuf;
use std::time::Instant;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_core::changed_files::ChangedFiles;
use alfred_protocol::{Event, GitCall, Outcome};
use serde_json::{Map, Value};

pub struct Input<'a> {
    pub environment: &'a Environment,
    pub project: &'a Project,
    /// Whether the project's own programs may run.
    pub is_trusted: bool,
    /// The client's name, for people.
    pub client: &'a str,
    pub event: &'a Event<'a>,
    /// The folder that the event's relative paths start from.
    pub cwd: PathBuf,
    /// What earlier steps passed on.
    pub data: &'a Map<String, Value>,
    /// What the agent has changed, as far as the chain's conditions are about it.
    pub changed: &'a dyn Fn() -> ChangedFiles,
    pub deadline: Instant,
    /// Every run of git in a shell command.
    pub git_calls: &'a dyn Fn(&str) -> Vec<GitCall>,
}

/// The file that the call names or, failing that, the one in the shell executor's `variable`.
pub(crate) fn named_file(input: &Input<'_>, variable: &str) -> Option<PathBuf> {
    let in_payload = input.event.file().map(|path| input.cwd.join(path));
    in_payload.or_else(|| input.environment.path(variable))
}

/// A warning for both the model and the user.
pub(crate) fn warning(text: &str) -> Outcome {
    Outcome { messages: vec![text.to_owned()], ..Outcome::context(text) }
}

/// The members of a `json!` object, less those that are null.
pub(crate) fn fields(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else {
        return Map::new();
    };
    members.retain(|_, value| !value.is_null());
    members
}
