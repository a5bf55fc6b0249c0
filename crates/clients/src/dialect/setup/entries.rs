//! Reads and writes the entries of a file of hooks.

use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_protocol::EventName;
use anyhow::Result;
use serde_json::{Value, json};

use super::{Dialect, Hooks, command};
use crate::edit::document::Syntax;
use crate::edit::edited_file::EditedFile;
use crate::edit::plan::Plan;
use crate::edit::stamp;
use crate::registrar::{LAUNCHER, Need, PROGRAM, Scope};

/// Longer than any chain but a rare one, so that binding a chain changes no entry.
const TIMEOUT_SECONDS: u64 = 600;
/// Starts the line of a plugin that holds its program and scope.
const PLUGIN_SETUP: &str = "const SETUP = ";

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Json {
        syntax: Syntax,
        /// Whether an event has groups of hooks, as in Claude Code. Otherwise it has hooks, and the file a `version`.
        has_groups: bool,
        /// The name of the timeout, and how many of its units make a second.
        timeout: (&'static str, u64),
        /// The events that get at most three seconds.
        hurried: &'static [EventName],
        /// Whether a hook has a `name`, without which the user is shown its whole command.
        has_names: bool,
    },
    /// A module of our own, with this text.
    Plugin(&'static str),
}

/// A hook, ours or not.
pub(crate) struct Entry {
    /// In the client's words.
    pub(crate) event: String,
    /// Its place in the event's array and, where that has groups, in its group.
    pub(crate) position: (usize, Option<usize>),
    pub(crate) matcher: Value,
    pub(crate) hook: Value,
    /// `None` unless `init` wrote it.
    pub(super) scope: Option<Scope>,
    /// It may start at the project's root.
    pub(super) program: String,
}

impl Entry {
    /// All that decides whether and how it runs.
    pub(super) fn into_terms(self) -> (String, Value, Value) {
        (self.event, self.matcher, self.hook)
    }

    fn keys(&self) -> Vec<String> {
        let inner = self.position.1.map(|position| ["hooks".to_owned(), position.to_string()]);
        ["hooks".to_owned(), self.event.clone(), self.position.0.to_string()]
            .into_iter()
            .chain(inner.into_iter().flatten())
            .collect()
    }
}

pub(super) fn read(dialect: &Dialect, plan: &Plan, path: PathBuf, is_projects: bool) -> Hooks {
    let bytes = plan.result(&path).ok().flatten().unwrap_or_default();
    let (entries, unreadable) = match parse(dialect, &path, &bytes) {
        Ok(entries) => (entries, None),
        Err(error) => (Vec::new(), text::decode(&bytes).contains(PROGRAM).then(|| format!("{error:#}"))),
    };
    Hooks { path, is_projects, entries, unreadable }
}

pub(super) fn parse(dialect: &Dialect, path: &Path, bytes: &[u8]) -> Result<Vec<Entry>> {
    match dialect.files.form {
        Form::Json { syntax, .. } => Ok(in_json(dialect, &syntax.parse(path, bytes)?)),
        Form::Plugin(_) => Ok(in_plugin(dialect, &text::decode(bytes)).unwrap_or_default()),
    }
}

fn in_json(dialect: &Dialect, settings: &Value) -> Vec<Entry> {
    let mut found = Vec::new();
    for (event, items) in settings["hooks"].as_object().into_iter().flatten() {
        for (outer, item) in items.as_array().into_iter().flatten().enumerate() {
            let hooks = match item["hooks"].as_array() {
                Some(hooks) => hooks.iter().enumerate().map(|(inner, hook)| (Some(inner), hook)).collect(),
                None => vec![(None, item)],
            };
            found.extend(hooks.into_iter().map(|(inner, hook)| {
                let (program, scope) =
                    hook["command"].as_str().and_then(|text| command::read(text, dialect.name)).unzip();
                let (matcher, program) = (item["matcher"].clone(), program.unwrap_or_default());
                Entry { event: event.clone(), position: (outer, inner), matcher, hook: hook.clone(), scope, program }
            }));
        }
    }
    found
}

fn in_plugin(dialect: &Dialect, text: &str) -> Option<Vec<Entry>> {
    let setup: Value = serde_json::from_str(text.lines().find_map(|line| line.strip_prefix(PLUGIN_SETUP))?).ok()?;
    let (program, scope) = (setup["program"].as_str()?, Scope::named(setup["scope"].as_str()?));
    let hook = json!(crc32fast::hash(text.as_bytes()));
    let entry = |(_, event): &(EventName, &str)| Entry {
        event: (*event).to_owned(),
        position: (0, None),
        matcher: Value::Null,
        hook: hook.clone(),
        scope,
        program: program.to_owned(),
    };
    Some(dialect.events.iter().map(entry).collect())
}

pub(super) fn plugin_text(template: &str, program: &str, scope: Scope) -> String {
    let setup = json!({"program": if scope == Scope::Project { LAUNCHER } else { program }, "scope": scope});
    stamp::stamp(&template.replacen(&format!("{PLUGIN_SETUP}{{}}"), &format!("{PLUGIN_SETUP}{setup}"), 1))
}

/// The timeout's name and least value for `event`, unless the client has none.
pub(super) fn timeout(form: Form, event: EventName, needs: &[Need]) -> Option<(&'static str, u64)> {
    let Form::Json { timeout: (key, unit), hurried, .. } = form else { return None };
    let needed = needs.iter().filter(|need| need.event == event).map(Need::timeout_seconds);
    Some((key, unit * if hurried.contains(&event) { 3 } else { needed.fold(TIMEOUT_SECONDS, u64::max) }))
}

/// Gives `file` one entry for each event. One that is there keeps its place, and what the user has added to it.
pub(super) fn write(
    dialect: &Dialect,
    file: &mut EditedFile<'_>,
    program: &str,
    scope: Scope,
    needs: &[Need],
) -> Result<()> {
    let has_groups = matches!(dialect.files.form, Form::Json { has_groups: true, .. });
    if !has_groups && file.value().get("version").is_none() {
        file.insert(&[], "version", json!(1))?;
    }
    let mut obsolete = in_json(dialect, file.value());
    obsolete.retain(|entry| entry.scope.is_some());
    for &(event, name) in dialect.events {
        let command = command::write(dialect.files.launch, dialect.name, program, scope, event);
        let (key, timeout) = timeout(dialect.files.form, event, needs).unwrap_or_default();
        let Some(position) = obsolete.iter().position(|entry| entry.event == name && entry.hook[key].is_number())
        else {
            let mut hook = json!({"type": "command", "command": command, key: timeout});
            if matches!(dialect.files.form, Form::Json { has_names: true, .. }) {
                hook["name"] = PROGRAM.into();
            }
            file.push(&["hooks", name], if has_groups { json!({"hooks": [hook]}) } else { hook })?;
            continue;
        };
        let entry = obsolete.remove(position);
        let timeout = entry.hook[key].as_u64().unwrap_or_default().max(timeout);
        for (member, value) in [("command", json!(command)), (key, json!(timeout))] {
            if entry.hook[member] != value {
                let keys = entry.keys();
                file.document.set_text_at(
                    &Vec::from_iter(keys.iter().map(String::as_str).chain([member])),
                    &value.to_string(),
                )?;
            }
        }
    }
    remove_these(file, &obsolete)
}

/// `had_version` says that the file had one before we wrote to it.
pub(super) fn remove(dialect: &Dialect, file: &mut EditedFile<'_>, had_version: bool) -> Result<()> {
    let mut ours = in_json(dialect, file.value());
    ours.retain(|entry| entry.scope.is_some());
    remove_these(file, &ours)?;
    let is_left = !ours.is_empty() && file.value()["version"] == 1 && in_json(dialect, file.value()).is_empty();
    if is_left && !had_version { file.remove(&["version"]) } else { Ok(()) }
}

fn remove_these(file: &mut EditedFile<'_>, entries: &[Entry]) -> Result<()> {
    entries
        .iter()
        .rev()
        .try_for_each(|entry| file.remove_hook(&Vec::from_iter(entry.keys().iter().map(String::as_str))))
}
