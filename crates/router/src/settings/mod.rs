//! The layered configuration: embedded defaults, then files, then variables.

mod defaults;
mod layer;
mod numbers;
mod trust;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use alfred_base::Environment;
use alfred_base::json_file::JsonFile;
use alfred_chain::{Chain, ExecutionSettings, HookMetadata};
use alfred_core::Project;
pub(crate) use defaults::safety_template_chains;
pub use defaults::shipped;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where a project keeps configuration, in the order in which it is layered.
pub const PROJECT_FILES: [&str; 2] = [".claude/hooks/_orchestration/chain-config.json", ".claude/alfred.json"];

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
        let project_files = PROJECT_FILES.map(|file| (project.root.join(file), true));
        let project_files = project_files.into_iter().filter(|_| authority != Authority::None);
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

    /// Whether the project's own files, scripts included, are followed in full.
    pub fn trusts(&self, project: &Project) -> bool {
        self.authority == Authority::Typed || project.is_trusted()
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
