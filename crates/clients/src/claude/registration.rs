//! What the client's settings files register today.

use std::path::{self, Path, PathBuf};

use alfred_base::Environment;
use alfred_core::Project;
use serde_json::Value;

use super::entry::{self, Entry};
use super::needs::is_covered_by;
use super::{places, validity};
use crate::edit::{document, plan};
use crate::registrar::{Need, Scope};

/// The settings files that apply to a project, from the weakest to the strongest.
pub(super) struct SettingsFiles<'a> {
    pub(super) environment: &'a Environment,
    pub(super) project: &'a Project,
    pub(super) sources: Vec<Source>,
}

pub(super) struct Source {
    pub(super) scope: Scope,
    pub(super) path: PathBuf,
    /// The main checkout's local file, seen from a linked worktree.
    pub(super) is_inherited: bool,
    /// `Null` if the file is missing or does not parse.
    pub(super) settings: Value,
    /// Why the client ignores the file.
    pub(super) rejection: Option<String>,
    pub(super) ours: Vec<Entry>,
}

impl Source {
    pub(super) fn read(scope: Scope, path: PathBuf, is_inherited: bool) -> Self {
        let parsed =
            plan::read(&path).and_then(|bytes| bytes.map(|bytes| document::parse_strictly(&path, &bytes)).transpose());
        let mut source = Self { scope, path, is_inherited, settings: Value::Null, rejection: None, ours: Vec::new() };
        match parsed {
            Ok(settings) => source.set(settings.unwrap_or_default()),
            Err(error) => source.rejection = Some(format!("{error:#}")),
        }
        source
    }

    pub(super) fn is_set_up(&self) -> bool {
        self.ours.iter().any(Entry::is_from_init)
    }

    /// Why the file does not parse, so that what it registers is unknown.
    pub(super) fn unreadable(&self) -> Option<&str> {
        self.rejection.as_deref().filter(|_| self.settings.is_null())
    }

    pub(super) fn set(&mut self, settings: Value) {
        self.rejection = validity::check_file(&self.path, &settings).err();
        self.ours = entry::entries(&settings).into_iter().filter(Entry::is_ours).collect();
        self.settings = settings;
    }
}

impl<'a> SettingsFiles<'a> {
    pub(super) fn read(environment: &'a Environment, project: &'a Project) -> Self {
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
        Self { environment, project, sources }
    }

    /// Whether the project's own file for `scope` has entries that `init` wrote.
    pub(super) fn has(&self, scope: Scope) -> bool {
        self.sources.iter().any(|source| source.scope == scope && !source.is_inherited && source.is_set_up())
    }

    /// Whether `init` or the plugin registered anything.
    pub(super) fn is_set_up(&self) -> bool {
        self.sources.iter().any(Source::is_set_up) || self.has_plugin()
    }

    pub(super) fn has_plugin(&self) -> bool {
        let enabled = |source: &Source| source.settings["enabledPlugins"]["alfred@alfred-hooks"].as_bool();
        self.sources.iter().rev().find_map(enabled).unwrap_or(false)
    }

    /// The file whose `disableAllHooks` switches every hook off.
    pub(super) fn disabled_by(&self) -> Option<&Source> {
        let deciding = self.accepted().rfind(|source| source.settings["disableAllHooks"].is_boolean());
        deciding.filter(|source| source.settings["disableAllHooks"] == true)
    }

    /// The value that `env` in the files up to `strongest` gives a variable.
    pub(super) fn variable(&self, name: &str, strongest: Scope) -> Option<String> {
        let mut sources = self.accepted().filter(|source| source.scope <= strongest).rev();
        let value = sources.find_map(|source| source.settings["env"].get(name))?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// Every hook entry, ours or not, of the chosen scopes.
    pub(super) fn entries(&self, is_chosen: impl Fn(Scope) -> bool) -> impl Iterator<Item = Entry> {
        let sources = self.sources.iter().filter(move |source| is_chosen(source.scope) && !source.is_inherited);
        sources.flat_map(|source| entry::entries(&source.settings))
    }

    /// The executable file that the client would start, if there is one.
    pub(super) fn program_of(&self, entry: &Entry) -> Option<PathBuf> {
        entry.find_program(self.environment, &self.project.root)
    }

    pub(super) fn path(&self, scope: Scope) -> PathBuf {
        places::settings_file(self.environment, &self.project.root, scope)
    }

    pub(super) fn shown<'p>(&self, path: &'p Path) -> path::Display<'p> {
        self.project.relative(path).display()
    }

    pub(super) fn accepted(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.sources.iter().filter(|source| source.rejection.is_none())
    }

    /// The needs that the entries of the `counted` files leave uncovered.
    pub(super) fn uncovered(&self, needs: &[Need], counted: impl Fn(&Source) -> bool) -> Vec<Need> {
        let is_covered = |need: &Need| {
            let all = self.accepted().filter(|source| counted(source)).flat_map(|source| &source.ours);
            let (launched, direct): (Vec<&Entry>, Vec<&Entry>) =
                all.filter(|entry| entry.event == need.event.as_str()).partition(|entry| entry.uses_launcher());
            is_covered_by(need, if direct.is_empty() { &launched } else { &direct })
        };
        needs.iter().filter(|need| !is_covered(need)).cloned().collect()
    }

    /// The needs that neither a settings file nor the plugin covers.
    pub(super) fn missing(&self, needs: &[Need]) -> Vec<Need> {
        let mut missing = self.uncovered(needs, |_| true);
        if self.has_plugin() {
            // What the plugin registers: the needs of the default chains, as a test ensures.
            let shipped = serde_json::from_str(include_str!("../../../../templates/plugin/hooks/hooks.json"));
            let plugin = entry::entries(&shipped.unwrap_or_default());
            missing.retain(|need| {
                let is_for_event = |entry: &&Entry| entry.event == need.event.as_str();
                let gives_way = self.accepted().flat_map(|source| &source.ours).any(|entry| is_for_event(&entry));
                gives_way || !is_covered_by(need, &plugin.iter().filter(is_for_event).collect::<Vec<_>>())
            });
        }
        missing
    }
}
