//! A client's tools as Claude Code's.

use std::path::{Path, PathBuf};

use alfred_base::fields::{Fields, text_of};
use alfred_protocol::patch::{self, Action, Section};
use alfred_protocol::{Replacement, ToolCall};
use serde_json::{Map, Value, json};

use super::json::Object;
use crate::claude;

const FILE_TOOLS: [&str; 3] = ["Read", "Write", "Edit"];
/// Where an edit tool has its patch, unless that is its whole input.
const PATCH_KEYS: [&str; 4] = ["command", "patchText", "patch", "input"];

pub(crate) struct Tools {
    /// Its name for a tool, and Claude Code's for the one most like it. `Delete` is a `Write` of nothing.
    pub(crate) names: &'static [(&'static str, &'static str)],
    /// The same for the members of a file tool's input.
    pub(crate) keys: &'static [(&'static str, &'static str)],
    /// The member that moves a command to another folder, or nothing.
    pub(crate) folder_key: &'static str,
}

/// Where a call's paths start.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) cwd: &'a Path,
    pub(super) home: &'a Path,
    /// Whether the call has yet to run.
    pub(super) is_ahead: bool,
}

/// A call in Claude Code's words.
pub(crate) struct Call {
    pub(super) name: String,
    pub(super) input: String,
    pub(crate) made_up_id: String,
    /// Where it runs, if not in the event's folder.
    pub(super) folder: Option<PathBuf>,
}

impl Call {
    pub(crate) fn parsed(&self, id: Option<String>) -> ToolCall<'_> {
        claude::call(self.name.clone(), id, Fields::parse(&self.input).unwrap_or_default())
    }
}

impl Tools {
    /// A call that a transcript tells of. `input` is JSON.
    pub(crate) fn recorded(&self, name: &str, input: &str, cwd: Option<&Path>) -> Call {
        self.translate(name, input, Place { cwd: cwd.unwrap_or(Path::new("")), home: Path::new("~"), is_ahead: false })
    }

    pub(super) fn translate(&self, name: &str, input: &str, place: Place<'_>) -> Call {
        let mut name = self.names.iter().find(|(own, _)| *own == name).map_or(name, |(_, ours)| ours);
        // Some models' inputs come as a string of JSON.
        let text = input.starts_with('"').then(|| text_of(input)).flatten();
        let mut object = Object::of(&Fields::parse(text.as_deref().unwrap_or(input)).unwrap_or_default());
        if name == "Delete" {
            name = "Write";
            object.set("content", "");
            object.set("deletes", true);
        }
        if FILE_TOOLS.contains(&name) {
            self.keys.iter().for_each(|(own, ours)| object.rename(own, ours));
        }
        match object.text("file_path").filter(|_| FILE_TOOLS.contains(&name)) {
            Some(path) => {
                let needs_file = object.text("old_string").is_some_and(|old| !old.is_empty());
                let is_unsure = name != "Read" && place.may_mean_another(&path, needs_file);
                object.set("file_path", place.of(&path).to_string_lossy());
                object.set("may_write_elsewhere", is_unsure.then_some(true));
            }
            None if name == "Edit"
                && let Some(patch) = PATCH_KEYS.iter().find_map(|key| object.text(key)).or_else(|| text.clone()) =>
            {
                object = patch_input(&patch, place);
            }
            None => {}
        }
        let folder = object.text(self.folder_key).filter(|_| name == "Bash").map(|folder| place.of(&folder));
        Call {
            name: name.to_owned(),
            input: object.to_string(),
            made_up_id: claude::made_up_id(name, object.members()),
            folder,
        }
    }

    /// A rewritten input of Claude Code's `tool`, as the client takes it.
    pub(super) fn own_input(&self, tool: &str, input: Map<String, Value>) -> Map<String, Value> {
        let own = |key: &str| {
            self.keys.iter().find(|(_, ours)| *ours == key && FILE_TOOLS.contains(&tool)).map(|(own, _)| *own)
        };
        let members = input.into_iter().filter(|(key, _)| !matches!(key.as_str(), "may_write_elsewhere" | "deletes"));
        members.map(|(key, value)| (own(&key).map_or(key, str::to_owned), value)).collect()
    }
}

pub(crate) fn mcp_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

impl Place<'_> {
    fn of(self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.cwd.join(path), |rest| self.home.join(rest))
    }

    /// Whether a client may take `path` for another file: some decode, expand or shorten it and some do not, and some
    /// search the project for a file of that name.
    fn may_mean_another(self, path: &str, needs_file: bool) -> bool {
        let is_odd =
            path.starts_with('@') || path.starts_with("file:") || path.contains(['\\', '\0']) || path.trim() != path;
        self.is_ahead
            && (path.contains('%')
                || path.contains("/../")
                || path.starts_with('~')
                || (is_odd || needs_file) && !self.of(path).exists())
    }
}

/// It has under `patch` the input of Write or Edit that stands for each section.
fn patch_input(text: &str, place: Place<'_>) -> Object<'static> {
    let sections = patch::read(text);
    let is_unsure = |section: &Section<'_>| section.is_ambiguous || place.may_mean_another(section.path, false);
    let mut input = Object::default();
    input.set("may_write_elsewhere", sections.iter().any(is_unsure));
    let file = |section: Section<'_>| {
        let mut input = match section.action {
            Action::Add(content) => Value::from_iter([("content", content)]),
            Action::Delete => json!({"content": "", "deletes": true}),
            Action::Update(hunks) => edit(&hunks),
            // The hunks are not about the text that is at this path now.
            Action::Arrive(hunks) => json!({"new_string": edit(&hunks)["new_string"]}),
        };
        input["file_path"] = place.of(section.path).to_string_lossy().into();
        input
    };
    input.set("patch", Vec::from_iter(sections.into_iter().map(file)));
    input
}

/// Scripts that know only Edit get all the hunks' text as that of one.
fn edit(hunks: &[Replacement]) -> Value {
    let old = String::from_iter(hunks.iter().filter_map(|hunk| hunk.old.as_deref()));
    let mut input = json!({"old_string": old, "new_string": String::from_iter(hunks.iter().map(|hunk| &*hunk.new))});
    if hunks.len() > 1 {
        input["edits"] = hunks.iter().map(|hunk| json!({"old_string": hunk.old, "new_string": hunk.new})).collect();
    }
    input
}
