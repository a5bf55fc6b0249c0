//! The layered configuration: embedded defaults, then files, then variables.

mod defaults;
mod layer;
mod numbers;
mod trust;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_base::json_file::JsonFile;
use alfred_chain::{Chain, ExecutionSettings, HookMetadata};
use alfred_core::Project;
pub(crate) use defaults::safety_template;
pub use defaults::shipped;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a project keeps configuration, in the order in which it is layered.
pub const PROJECT_FILES: [&str; 3] =
    [".claude/hooks/_orchestration/chain-config.json", ".claude/alfred.json", PERSONAL_FILE];
/// One person's settings for a project, which stay out of git.
pub const PERSONAL_FILE: &str = ".claude/alfred.local.json";

/// The configuration of alfred-hooks.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Chains of steps, by name.
    pub chains: BTreeMap<String, Chain>,
    /// How each step runs, by name.
    pub hook_metadata: BTreeMap<String, HookMetadata>,
    pub execution_settings: ExecutionSettings,
    pub checkpoints: alfred_core::checkpoint::Settings,
    pub guard: alfred_guard::Settings,
    pub memory: alfred_memory::Settings,
    pub context: alfred_core::context::Settings,
}

/// On whose word a project's own files are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// Nobody asked for them, so until the project is trusted they can set only what is harmless.
    Event,
    /// The user typed a command that names them, such as `chain execute`.
    Typed,
    /// As `Typed`, less the personal file, for what is written to files that the team shares.
    Team,
    /// They are left out, as when setting up every project at once.
    None,
}

/// The merged settings, and what went into them.
#[derive(Debug)]
pub struct Configuration {
    pub settings: Settings,
    /// The files that were applied, in order.
    pub files: Vec<JsonFile>,
    /// Files and variables that were left out whole, each with its place and cause.
    pub errors: Vec<String>,
    /// Unknown keys, each with its place.
    pub warnings: Vec<String>,
    /// The keys that were left out because the project is not trusted.
    pub untrusted: Vec<String>,
    pub authority: Authority,
}

impl Configuration {
    /// Never fails: a layer with an error is left out and named in `errors`, so a broken file cannot
    /// switch anything off.
    pub fn load(environment: &Environment, project: &Project, authority: Authority) -> Self {
        let mut configuration = Self {
            settings: shipped().clone(),
            files: Vec::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
            untrusted: Vec::new(),
            authority,
        };
        let mut merged = None;
        let project_files = Self::project_files(project).filter(|file| match authority {
            Authority::Event | Authority::Typed => true,
            Authority::Team => !file.ends_with(PERSONAL_FILE),
            Authority::None => false,
        });
        let project_files = project_files.map(|file| (file, true));
        for (path, is_projects) in std::iter::once((Self::user_file(environment), false)).chain(project_files) {
            let applied = JsonFile::read(&path).and_then(|file| {
                let Some(file) = file else { return Ok(()) };
                let trusted = !is_projects || configuration.trusts(project);
                configuration.apply(file, trusted, merged.get_or_insert_with(defaults::first_layer))
            });
            if let Err(error) = applied {
                configuration.errors.push(format!("{error:#}"));
            }
        }
        configuration.errors.extend(variables::apply(environment, &mut configuration.settings));
        configuration
    }

    /// The user's own file, which applies to every project.
    pub fn user_file(environment: &Environment) -> PathBuf {
        environment.state_home.join("config.json")
    }

    /// In the order in which they are layered. Git brings no personal file into a worktree, so the main checkout's counts.
    pub(crate) fn project_files(project: &Project) -> impl Iterator<Item = PathBuf> {
        let main = project.git.as_ref().filter(|git| git.is_linked()).map(|git| git.main_worktree());
        let [legacy, team, personal] = PROJECT_FILES.map(|file| project.root.join(file));
        [legacy, team].into_iter().chain(main.map(|main| main.join(PERSONAL_FILE))).chain([personal])
    }

    /// What the files say together, if the one at `path` says `value`.
    pub(crate) fn layered_with(&self, paths: impl Iterator<Item = PathBuf>, path: &Path, value: &Value) -> Value {
        let mut merged = Value::Null;
        for known in paths {
            let present = self.files.iter().find(|file| file.path == known).map(|file| &file.value);
            if let Some(layer) = if known == path { Some(value) } else { present }.filter(|layer| layer.is_object()) {
                layer::merge(&mut merged, layer.clone());
            }
        }
        merged
    }

    /// Whether the project's own files, scripts included, are followed in full.
    pub fn trusts(&self, project: &Project) -> bool {
        matches!(self.authority, Authority::Typed | Authority::Team) || project.is_trusted()
    }

    /// `file:line: a.b` for the last file that sets the value at `keys`.
    pub fn locate(&self, keys: &[&str]) -> Option<String> {
        self.files.iter().rfind(|file| file.has(keys)).map(|file| file.locate(keys))
    }

    fn apply(&mut self, file: JsonFile, trusted: bool, merged: &mut Value) -> anyhow::Result<()> {
        let mut value = file.value.clone();
        let mut candidate = merged.clone();
        layer::merge(&mut candidate, value.clone());
        let (mut settings, warnings) = layer::check(&file, &candidate)?;
        if !trusted {
            self.untrusted.extend(trust::restrict(&mut value));
            candidate = merged.clone();
            layer::merge(&mut candidate, value);
            settings = layer::check(&file, &candidate)?.0;
        }
        *merged = candidate;
        self.settings = settings;
        self.warnings.extend(warnings);
        self.files.push(file);
        Ok(())
    }
}
