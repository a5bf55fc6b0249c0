//! What the client's settings files register today.

use std::path::PathBuf;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::EventName;
use serde_json::Value;

use super::entry::{self, Entry};
use super::places::{self, LAUNCHER};
use super::validity;
use crate::edit::{document, plan};
use crate::registrar::{Need, Scope};

/// The settings files that apply to a project, from the weakest to the strongest.
pub struct Registration {
    pub sources: Vec<Source>,
}

pub struct Source {
    pub scope: Scope,
    pub path: PathBuf,
    /// The main checkout's local file, seen from a linked worktree.
    pub is_inherited: bool,
    /// `Null` if the file is missing or does not parse.
    pub settings: Value,
    /// Why the client ignores the file.
    pub rejection: Option<String>,
    pub ours: Vec<Entry>,
}

impl Source {
    fn read(scope: Scope, path: PathBuf, is_inherited: bool) -> Self {
        let parsed =
            plan::read(&path).and_then(|bytes| bytes.map(|bytes| document::parse_strictly(&path, &bytes)).transpose());
        let mut source = Self { scope, path, is_inherited, settings: Value::Null, rejection: None, ours: Vec::new() };
        match parsed {
            Ok(settings) => source.set(settings.unwrap_or_default()),
            Err(error) => source.rejection = Some(format!("{error:#}")),
        }
        source
    }

    pub fn is_set_up(&self) -> bool {
        self.ours.iter().any(Entry::is_from_init)
    }

    /// Why the file does not parse, so that what it registers is unknown.
    pub fn unreadable(&self) -> Option<&str> {
        self.rejection.as_deref().filter(|_| self.settings.is_null())
    }

    pub fn set(&mut self, settings: Value) {
        self.rejection = validity::check_file(&settings).err().map(|malformed| malformed.describe(&self.path));
        self.ours = entry::entries(&settings).into_iter().filter(Entry::is_ours).collect();
        self.settings = settings;
    }
}

impl Registration {
    pub fn read(environment: &Environment, project: &Project) -> Self {
        let main_root = places::main_root(project);
        let mut sources: Vec<Source> = Vec::new();
        for (scope, root) in [
            (Scope::User, &*project.root),
            (Scope::Project, &project.root),
            (Scope::Local, main_root),
            (Scope::Local, &project.root),
        ] {
            let path = places::settings_file(environment, root, scope);
            if sources.iter().all(|source| source.path != path) {
                sources.push(Source::read(scope, path, root != project.root));
            }
        }
        Self { sources }
    }

    /// Whether the project's own file for `scope` has entries that `init` wrote.
    pub fn has(&self, scope: Scope) -> bool {
        self.sources.iter().any(|source| source.scope == scope && !source.is_inherited && source.is_set_up())
    }

    pub fn is_empty(&self) -> bool {
        self.sources.iter().all(|source| source.ours.is_empty()) && !self.has_plugin()
    }

    /// Whether `init` or the plugin registered anything.
    pub fn is_set_up(&self) -> bool {
        self.sources.iter().any(Source::is_set_up) || self.has_plugin()
    }

    /// The scopes whose folder should hold the slash commands.
    pub fn scopes_with_commands(&self) -> Vec<Scope> {
        let mut scopes = vec![Scope::User, Scope::Project];
        scopes.retain(|&scope| self.has(scope));
        if scopes.is_empty() && self.has(Scope::Local) {
            scopes.push(Scope::Local);
        }
        scopes
    }

    pub fn has_plugin(&self) -> bool {
        let enabled = |source: &Source| source.settings["enabledPlugins"]["alfred@alfred-hooks"].as_bool();
        self.sources.iter().rev().find_map(enabled).unwrap_or(false)
    }

    /// The file whose `disableAllHooks` switches every hook off.
    pub fn disabled_by(&self) -> Option<&Source> {
        let deciding = self.accepted().rfind(|source| source.settings["disableAllHooks"].is_boolean());
        deciding.filter(|source| source.settings["disableAllHooks"] == true)
    }

    /// The value that `env` in the files up to `strongest` gives a variable.
    pub fn variable(&self, name: &str, strongest: Scope) -> Option<String> {
        let mut sources = self.accepted().filter(|source| source.scope <= strongest).rev();
        let value = sources.find_map(|source| source.settings["env"].get(name))?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// `environment` with the variables behind our timeouts as hooks get them, which the user's
    /// shell may not.
    pub fn as_hooks_get(&self, environment: &Environment, strongest: Scope) -> Environment {
        let names = ["HOOK_EXECUTION_TIMEOUT", "HOOK_MAX_RETRIES"].into_iter();
        let set = names.filter_map(|name| Some((name, self.variable(name, strongest)?)));
        set.fold(environment.clone(), |environment, (name, value)| environment.with_variable(name, value))
    }

    pub fn accepted(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.sources.iter().filter(|source| source.rejection.is_none())
    }

    /// The needs that the entries of the `counted` files leave uncovered.
    pub fn uncovered(&self, needs: &[Need], counted: impl Fn(&Source) -> bool) -> Vec<Need> {
        let is_covered = |need: &Need| {
            let all = self.accepted().filter(|source| counted(source)).flat_map(|source| &source.ours);
            let (launched, direct): (Vec<&Entry>, Vec<&Entry>) =
                all.filter(|entry| entry.event == need.event.as_str()).partition(|entry| entry.uses_launcher());
            need.is_covered_by(if direct.is_empty() { &launched } else { &direct })
        };
        needs.iter().filter(|need| !is_covered(need)).cloned().collect()
    }

    /// The needs that neither a settings file nor the plugin covers.
    pub fn missing(&self, needs: &[Need]) -> Vec<Need> {
        let mut missing = self.uncovered(needs, |_| true);
        if self.has_plugin() {
            let plugin = entry::entries(&shipped_plugin_hooks());
            missing.retain(|need| {
                let is_for_event = |entry: &&Entry| entry.event == need.event.as_str();
                let gives_way = self.accepted().flat_map(|source| &source.ours).any(|entry| is_for_event(&entry));
                gives_way || !need.is_covered_by(&plugin.iter().filter(is_for_event).collect::<Vec<_>>())
            });
        }
        missing
    }
}

/// What the plugin registers: the needs of the default chains, as a test ensures.
fn shipped_plugin_hooks() -> Value {
    serde_json::from_str(include_str!("../../../../templates/plugin/hooks/hooks.json")).unwrap_or_default()
}

/// Whether a launcher started this process for an event that a stronger registration answers too.
pub(super) fn is_superseded(
    environment: &Environment,
    project: &Project,
    event: EventName,
    reads_user_file: bool,
) -> bool {
    let launcher = environment.variable("ALFRED_LAUNCHER").and_then(|value| value.split_once(':'));
    let Some((_, launcher)) = launcher.filter(|(process, _)| process.parse() == Ok(std::process::id())) else {
        return false;
    };
    // The client read its files where it started, wherever the conversation has moved since.
    let start = environment.agent.project_folder.clone().unwrap_or_else(|| project.root.clone());
    let started_in = if start == project.root { project.clone() } else { Project::locate(environment, &start) };
    let is_read = |scope| match scope {
        Scope::User => reads_user_file,
        Scope::Project => alfred_base::files::resolve(&start) == started_in.root,
        Scope::Local => true,
    };
    Registration::read(environment, &started_in).accepted().any(|source| {
        let answers = |entry: &Entry| {
            entry.event == event.as_str()
                && !(entry.uses_launcher() && launcher.ends_with(LAUNCHER))
                && entry.find_program(environment, &start).is_some()
        };
        source.ours.iter().any(answers) && is_read(source.scope)
    })
}
