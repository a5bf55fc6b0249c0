//! What a shell knows at one point of one path through a command.

use std::collections::BTreeMap;
use std::rc::Rc;

use alfred_base::Environment;

use super::Origin;
use super::status::Status;
use crate::value::{self, NAME, UNSET, UNSET_TEMPORARY, is_listed};

/// More paths than this are merged, and what differs between them becomes unknown.
const MAX_STATES: usize = 12;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) folder: String,
    pub(crate) machine: Machine,
    pub(super) folder_stack: Vec<String>,
    /// `$0`, `$1` and so on.
    pub(crate) arguments: Rc<[String]>,
    pub(super) status: Status,
    /// What `trap` has set to run when the shell ends.
    pub(super) traps: Vec<(Rc<str>, Option<Origin>)>,
    pub(super) options: Options,
    variables: Rc<BTreeMap<String, Variable>>,
    /// What the running functions' `local`s hide.
    hidden: Vec<(String, Option<Variable>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Options {
    pub(super) exits_on_error: bool,
    pub(super) exits_on_unset: bool,
    pub(super) exports_all: bool,
    pub(super) matches_hidden: bool,
    /// A file was sourced, so that any variable may have been set.
    pub(super) sourced: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Machine {
    Local,
    /// Another host, or a container that outlives the command.
    Remote(Rc<str>),
    /// A new container, where only the mounts matter: their sources and their paths inside.
    NewContainer(Rc<[(String, String)]>),
}

#[derive(Clone, PartialEq, Eq)]
struct Variable {
    /// One value, or the elements of an array. None after `unset`.
    values: Rc<[String]>,
    exported: bool,
}

impl State {
    pub(crate) fn new(folder: String, machine: Machine) -> Self {
        Self {
            folder,
            machine,
            folder_stack: Vec::new(),
            arguments: Rc::new(["bash".into()]),
            status: Status::Succeeded,
            traps: Vec::new(),
            options: Options::default(),
            variables: Rc::default(),
            hidden: Vec::new(),
        }
    }

    /// The state of a shell that this one starts.
    pub(crate) fn child(&self, arguments: &[String]) -> Self {
        let mut child = Self::new(self.folder.clone(), self.machine.clone());
        let exported = self.variables.iter().filter(|(name, variable)| variable.exported || *name == "HOME");
        child.variables = Rc::new(exported.map(|(name, variable)| (name.clone(), variable.clone())).collect());
        child.options.sourced = self.options.sourced;
        if !arguments.is_empty() {
            child.arguments = arguments.into();
        }
        child
    }

    pub(crate) fn path(&self, path: &str) -> String {
        value::absolute(&self.folder, path)
    }

    pub(crate) fn in_folder(&self, folder: &str) -> Self {
        Self { folder: value::normalised(&self.path(folder)), ..self.clone() }
    }

    /// The state after a `cd` to each of `folders` in turn.
    pub(crate) fn in_folders<'a>(&self, folders: impl Iterator<Item = &'a str>) -> Self {
        folders.fold(self.clone(), |state, folder| state.in_folder(folder))
    }

    pub(super) fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn set(&mut self, name: &str, values: Vec<String>, export: bool) {
        let exported =
            export || self.options.exports_all || self.variables.get(name).is_some_and(|variable| variable.exported);
        Rc::make_mut(&mut self.variables).insert(name.into(), Variable { values: values.into(), exported });
    }

    /// Notes, if `may_be_set`, that something which was not read may have set any variable.
    pub(crate) fn allow_any_variable(&mut self, may_be_set: bool) {
        self.options.sourced |= may_be_set;
    }

    /// Sets `$1` and so on.
    pub(crate) fn set_arguments(&mut self, arguments: &[String]) {
        self.arguments = self.arguments.iter().take(1).chain(arguments).cloned().collect();
    }

    /// Applies options such as `-eu` and `+o errexit`, and returns the words after them.
    pub(crate) fn set_options<'a>(&mut self, mut words: &'a [String]) -> &'a [String] {
        while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.starts_with(['-', '+'])) {
            if word.starts_with("--") {
                break;
            }
            words = rest;
            let long = if word.contains('o') { words.split_off_first().map_or("", String::as_str) } else { "" };
            let Options { exits_on_error, exits_on_unset, exports_all, .. } = &mut self.options;
            let known =
                [('e', "errexit", exits_on_error), ('u', "nounset", exits_on_unset), ('a', "allexport", exports_all)];
            for (_, _, option) in known.into_iter().filter(|(letter, name, _)| word.contains(*letter) || long == *name)
            {
                *option = word.starts_with('-');
            }
        }
        words
    }

    pub(super) fn make_local(&mut self, name: &str) {
        self.hidden.push((name.into(), self.variables.get(name).cloned()));
    }

    /// The state after a function or a sourced file, which was entered from `caller`.
    pub(super) fn returned_to(mut self, caller: &Self) -> Self {
        for (name, outer) in self.hidden.split_off(caller.hidden.len().min(self.hidden.len())).into_iter().rev() {
            let variables = Rc::make_mut(&mut self.variables);
            match outer {
                Some(outer) => variables.insert(name, outer),
                None => variables.remove(&name),
            };
        }
        if let Status::Returned(succeeded) = self.status {
            self.status = Status::of(succeeded);
        }
        Self { arguments: Rc::clone(&caller.arguments), ..self }
    }

    pub(super) fn variable_count(&self) -> usize {
        self.variables.len() + self.hidden.len()
    }

    /// A variable's values, or `None` if it is not set.
    pub(crate) fn get(&self, name: &str, environment: &Environment) -> Option<Vec<String>> {
        if let Some(variable) = self.variables.get(name) {
            return Some(variable.values.to_vec());
        }
        if let Ok(position) = name.parse::<usize>() {
            return self.arguments.get(position).map(|argument| vec![argument.clone()]);
        }
        let local = self.machine == Machine::Local;
        let value = match name {
            "@" | "*" => return Some(self.arguments.get(1..).unwrap_or_default().to_vec()),
            "PWD" => self.folder.clone(),
            "HOME" if local => environment.home.to_string_lossy().into_owned(),
            "HOME" => "~".into(),
            "$" => String::from_iter([NAME, value::SERIAL]),
            "!" | "?" | "#" | "-" | "RANDOM" | "SECONDS" | "LINENO" | "PPID" | "BASHPID" | "UID" | "EUID"
            | "HOSTNAME" => NAME.into(),
            // A package manager sets these for its scripts.
            _ if !local || name.starts_with("npm_") => value::unknown(),
            "OSTYPE" | "BASH_VERSION" | "BASH_REMATCH" | "PIPESTATUS" | "FUNCNAME" | "REPLY" => value::unknown(),
            _ => match environment.variable(name).filter(|_| !is_for_hooks(name)) {
                Some(value) => value.into(),
                None if self.options.sourced && name != "TMPDIR" => value::LOADED.into(),
                None => return None,
            },
        };
        Some(vec![value])
    }

    /// A variable's value, if it is set and known.
    pub(crate) fn known(&self, name: &str, environment: &Environment) -> Option<String> {
        self.get(name, environment)?.into_iter().next().filter(|text| value::is_known(text))
    }

    /// A variable as one word, marked if it is not set.
    pub(crate) fn text(&self, name: &str, environment: &Environment) -> String {
        match self.get(name, environment) {
            Some(values) => values.into_iter().next().unwrap_or_default(),
            None if name == "TMPDIR" => UNSET_TEMPORARY.into(),
            None => UNSET.into(),
        }
    }

    fn absorb(&mut self, other: &Self) {
        if self.folder != other.folder {
            self.folder = value::unknown();
        }
        let differs = |name: &&String| self.variables.get(*name) != other.variables.get(*name);
        let names: Vec<String> = self.variables.keys().chain(other.variables.keys()).filter(differs).cloned().collect();
        for name in names {
            self.set(&name, vec![value::unknown()], false);
        }
        if self.arguments != other.arguments {
            self.set_arguments(&vec![value::unknown(); self.arguments.len().max(other.arguments.len()) - 1]);
        }
        self.status = self.status.joined(other.status);
    }
}

/// Whether a client adds this variable to a hook's environment, so that the agent's shell lacks it.
fn is_for_hooks(name: &str) -> bool {
    let own =
        ["CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "CURSOR_"].iter().find_map(|client| name.strip_prefix(client));
    matches!(name, "PLUGIN_ROOT" | "PLUGIN_DATA")
        || own.is_some_and(|name| {
            name.starts_with("PLUGIN_")
                || is_listed(name, "PROJECT_DIR ENV_FILE SESSION_ID CODE_SESSION_ID PID CWD PLANS_DIR TRANSCRIPT_PATH")
        })
}

/// Joins states that differ only in their status, and keeps their number within bounds.
pub(super) fn merged(states: Vec<State>) -> Vec<State> {
    if states.len() < 2 {
        return states;
    }
    let mut kept: Vec<State> = Vec::new();
    for mut state in states {
        let status = state.status;
        // States that have left are on their way to different places.
        let goes_along = |other: &State| other.status == status || !(status.has_left() || other.status.has_left());
        let twin = kept.iter().position(|other| {
            state.status = other.status;
            goes_along(other) && *other == state
        });
        state.status = status;
        match (twin, kept.iter().rposition(goes_along)) {
            (Some(index), _) => kept[index].status = kept[index].status.joined(status),
            (None, Some(last)) if kept.len() >= MAX_STATES => kept[last].absorb(&state),
            (None, _) => kept.push(state),
        }
    }
    kept
}
