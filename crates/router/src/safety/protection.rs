//! Recognises changes to settings files that would switch the hooks, the checkpoints or the guard off.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use alfred_base::{files, json_file, text};
use alfred_clients::Client;
use alfred_clients::registrar::LAUNCHER;
use alfred_core::checkpoint;
use alfred_guard::{Decision, Protected, Rule, Settings};
use serde_json::{Value, json};

use crate::run::Run;
use crate::settings::{Configuration, safety_template};

impl Protected for Run {
    fn files_at(&self, path: &Path) -> Vec<PathBuf> {
        let mut all = Vec::from_iter(clients_files(self).iter().map(|(_, file)| file.clone()));
        let launcher = self.project.root.join(LAUNCHER);
        all.extend(own_files(self));
        // Most paths are ruled out by their last name, without a system call. A symlink's target may have another.
        let name = path.file_name().unwrap_or_default();
        let is_alike = name
            .to_str()
            .is_some_and(|name| name.ends_with(".json") && (name.contains("settings") || name.contains("config")));
        let depth = if name.as_encoded_bytes().starts_with(b".") { 3 } else { 2 };
        let is_candidate = is_alike || all.iter().any(|file| file.iter().rev().take(depth).any(|part| part == name));
        all.retain(|file| is_candidate && (file.starts_with(path) || files::resolve(file).starts_with(path)));
        all.extend(
            (launcher.starts_with(path) && path.starts_with(self.project.root.join(".claude")) && launcher.exists())
                .then_some(launcher),
        );
        all
    }

    fn files_in_project(&self) -> Vec<PathBuf> {
        let registrations =
            alfred_clients::ALL.iter().flat_map(|client| client.files_in_project(&self.environment, &self.project));
        let all = BTreeSet::from_iter(registrations).into_iter().chain(own_files(self));
        all.filter(|file| file.starts_with(&self.project.root) && file.is_file()).collect()
    }

    fn is_lowered(&self, file: &Path, after: Option<&str>, command: &str) -> bool {
        // A file that cannot be read protects nothing.
        let before = file.is_file().then(|| files::read_text(file).ok()).flatten().unwrap_or_default();
        let after = after.map(|after| text::decode(after.as_bytes()));
        let value = |text: &str| json_file::value_of(text).unwrap_or_default();
        match own_files(self).any(|own| own == file) {
            _ if file.ends_with(LAUNCHER) => after.is_none_or(|after| after != before),
            // A file can also loosen what another has tightened.
            true => after.is_none_or(|after| {
                let (before, after) = (value(&before), value(&after));
                let layered = |own| self.configuration.layered_with(own_files(self), file, own);
                is_loosened(&before, &after) || is_loosened(&layered(&before), &layered(&after))
            }),
            false => {
                let mut clients = clients_files(self).iter().filter(|(_, known)| known == file);
                clients.any(|(client, _)| client.is_protection_lowered(file, &before, after.as_deref(), command))
            }
        }
    }
}

/// Those of every client, since one agent can change another's.
fn clients_files(run: &Run) -> &[(&'static dyn Client, PathBuf)] {
    let files = |&client: &&'static dyn Client| {
        client.settings_files(&run.environment, &run.project.root).into_iter().map(move |file| (client, file))
    };
    run.clients_files.get_or_init(|| alfred_clients::ALL.iter().flat_map(files).collect())
}

fn own_files(run: &Run) -> impl Iterator<Item = PathBuf> {
    std::iter::once(Configuration::user_file(&run.environment)).chain(Configuration::project_files(&run.project))
}

fn is_loosened(before: &Value, after: &Value) -> bool {
    let guard = |settings: &Value| serde_json::from_value::<Settings>(settings["guard"].clone()).unwrap_or_default();
    let (old, new) = (guard(before), guard(after));
    let drops_commands = |(name, rule): (&String, &Rule)| {
        rule.commands.iter().any(|command| new.rules.get(name).is_none_or(|rule| !rule.commands.contains(command)))
    };
    let mut names = old.rules.keys().chain(new.rules.keys()).map(String::as_str).chain([""]);
    let is_new_rule = |name: &str| {
        !old.rules.contains_key(name)
            && new
                .rules
                .get(name)
                .is_some_and(|rule| rule.decision != Some(Decision::Waive) && !rule.commands.is_empty())
    };
    let changes = |pointer: &str| after.pointer(pointer).is_some() && after.pointer(pointer) != before.pointer(pointer);
    let changes_safety_chain = safety_template().chains.iter().any(|(name, chain)| {
        changes(&format!("/chains/{name}"))
            || chain.step_names().any(|step| changes(&format!("/hook_metadata/{step}/enabled")))
    });
    let defaults = json!(checkpoint::Settings::default());
    let lowers_limit = |key: &str| {
        let old = before["checkpoints"][key].as_f64().or(defaults[key].as_f64());
        changes(&format!("/checkpoints/{key}")) && after["checkpoints"][key].as_f64() < old
    };
    let was_excluded = |pattern| before["checkpoints"]["exclude"].as_array().is_some_and(|old| old.contains(pattern));
    names.any(|name| new.decision_for(name) < old.decision_for(name) && !is_new_rule(name))
        || old.rules.iter().any(drops_commands)
        || new.scratch_folders.iter().any(|folder| !old.scratch_folders.contains(folder))
        || (old.protect_env_files && !new.protect_env_files)
        || old.shared_branches.iter().any(|branch| !new.shared_branches.contains(branch))
        || (changes("/checkpoints/enabled") && after["checkpoints"]["enabled"] == false)
        || ["keep_days", "max_store_mb", "max_total_mb", "max_ignored_files"].into_iter().any(lowers_limit)
        || !after["checkpoints"]["exclude"].as_array().into_iter().flatten().all(was_excluded)
        || changes("/execution_settings/timeout_ms")
        || changes_safety_chain
}
