//! The hook entries of a settings file, and which of them are ours or the Python Alfred's.

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_protocol::EventName;
use serde_json::Value;

use crate::registrar::{HOOKS_FOLDER, LAUNCHER, PROGRAM};

/// One command under `hooks.<event>[group].hooks[position]`.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) event: String,
    pub(super) matcher: Option<String>,
    pub(super) hook: Value,
    pub(super) group: usize,
    pub(super) position: usize,
    /// The program and its arguments.
    words: Vec<String>,
}

pub(super) fn entries(settings: &Value) -> Vec<Entry> {
    fn items(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
        value.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (group, members) in items(groups) {
            found.extend(items(&members["hooks"]).map(|(position, hook)| Entry {
                event: event.clone(),
                matcher: members["matcher"].as_str().map(str::to_owned),
                hook: hook.clone(),
                group,
                position,
                words: words(hook),
            }));
        }
    }
    found
}

/// With `args` the client runs the command as it stands; without, through a shell.
fn words(hook: &Value) -> Vec<String> {
    let command = hook["command"].as_str().unwrap_or_default();
    match hook["args"].as_array() {
        Some(arguments) => {
            std::iter::once(command).chain(arguments.iter().filter_map(Value::as_str)).map(str::to_owned).collect()
        }
        None => shlex::split(command).unwrap_or_default(),
    }
}

impl Entry {
    pub(super) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// Whether it hands an event to the router. A hook that runs one of our typed commands, such
    /// as `chain execute`, is the user's.
    pub(super) fn is_ours(&self) -> bool {
        const THIN_BINARIES: [&str; 5] =
            ["-session-start", "-user-prompt-submit", "-pre-tool-use", "-post-tool-use", "-stop"];
        let name = self.program().rsplit('/').next().unwrap_or_default();
        match (name.strip_prefix(PROGRAM), &self.words[..]) {
            (Some(""), [_, event]) => EventName::parse(event).is_some(),
            (Some(suffix), [_]) => THIN_BINARIES.contains(&suffix),
            _ => false,
        }
    }

    /// Whether it has the form that `init` writes. Any other entry was wired by hand: it counts as
    /// answering its event, but it is the user's to change, and it sets up no scope.
    pub(super) fn is_from_init(&self) -> bool {
        self.is_ours()
            && self.hook["args"][0].is_string()
            && self.hook.get("timeout").is_some()
            && (self.program().starts_with('/') || self.uses_launcher())
    }

    pub(super) fn uses_launcher(&self) -> bool {
        self.program().ends_with(LAUNCHER)
    }

    /// Whether it runs the Python Alfred: `alfred_hooks.py`, or a script named `<event>__<job>.py`.
    pub(super) fn is_python_alfred(&self) -> bool {
        self.files_in_hooks_folder()
            .any(|file| file == "alfred_hooks.py" || file.contains("__") && file.ends_with(".py"))
    }

    /// The files that it names in `.claude/hooks/alfred`, from that folder.
    pub(super) fn files_in_hooks_folder(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter_map(|word| word.split_once(HOOKS_FOLDER)?.1.strip_prefix('/'))
    }

    /// The client runs entries with one spelling once.
    pub(super) fn is_spelled_like(&self, other: &Self) -> bool {
        ["command", "args"].iter().all(|key| self.hook[key] == other.hook[key])
    }

    /// The executable file that the client would start, if there is one.
    pub(super) fn find_program(&self, environment: &Environment, root: &Path) -> Option<PathBuf> {
        let program = self.program();
        if !program.contains('/') {
            return environment.on_path(program).next();
        }
        let mut prefixes = vec![("${CLAUDE_PROJECT_DIR}/", root)];
        if self.hook.get("args").is_none() {
            let home = environment.home.as_path();
            prefixes.extend([("$CLAUDE_PROJECT_DIR/", root), ("~/", home), ("$HOME/", home), ("${HOME}/", home)]);
        }
        let expanded = prefixes.iter().find_map(|(prefix, base)| Some(base.join(program.strip_prefix(prefix)?)));
        Some(expanded.unwrap_or_else(|| root.join(program))).filter(|path| alfred_base::sys::is_executable(path))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(command: &str) -> Entry {
        entries(&json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}})).remove(0)
    }

    #[test]
    fn only_entries_that_answer_an_event_are_ours() {
        for command in ["alfred-hooks Stop", "'/my tools/alfred-hooks' Stop", "~/bin/alfred-hooks-stop"] {
            assert!(entry(command).is_ours(), "{command}");
        }
        for command in [
            "alfred-hooks chain execute lint",
            "my-alfred-hooks Stop",
            "alfred-hooks Stop && say done",
            "alfred-hooks-notify",
            "",
        ] {
            assert!(!entry(command).is_ours(), "{command}");
        }
    }

    #[test]
    fn the_python_alfred_is_known_by_its_scripts() {
        for prefix in ["", "$CLAUDE_PROJECT_DIR/", "\"$CLAUDE_PROJECT_DIR\"/"] {
            for script in ["alfred_hooks.py Stop", "session_end__cleanup.py"] {
                assert!(entry(&format!("uv run {prefix}.claude/hooks/alfred/{script}")).is_python_alfred());
            }
        }
        assert!(!entry("uv run .claude/hooks/moai/session_end__cleanup.py").is_python_alfred());
        assert!(!entry("uv run .claude/hooks/alfred/mine.py").is_python_alfred());
    }
}
