//! Recognises changes to settings files that would switch the hooks, the checkpoints or the guard off.

use std::path::{Path, PathBuf};

use alfred_base::{files, json_file, text};
use alfred_guard::{Decision, Protected, Rule, Settings};
use serde_json::Value;

use crate::run::Run;
use crate::settings::{Configuration, PROJECT_FILES, safety_template_chains};

impl Protected for Run {
    fn files_at(&self, path: &Path) -> Vec<PathBuf> {
        let mut all = self.client.settings_files(&self.environment, &self.project.root);
        all.extend(own_files(self));
        // Most paths are ruled out by their last name, without a system call. A symlink's target may have another.
        let name = path.file_name().unwrap_or_default();
        let is_alike = name
            .to_str()
            .is_some_and(|name| name.ends_with(".json") && (name.contains("settings") || name.contains("config")));
        let is_candidate = is_alike || all.iter().any(|file| file.iter().rev().take(2).any(|part| part == name));
        all.retain(|file| is_candidate && (file.starts_with(path) || files::resolve(file).starts_with(path)));
        all
    }

    fn is_lowered(&self, file: &Path, after: Option<&str>, command: &str) -> bool {
        // A file that cannot be read protects nothing.
        let before = file.is_file().then(|| files::read_text(file).ok()).flatten().unwrap_or_default();
        let after = after.map(|after| text::decode(after.as_bytes()));
        let value = |text: &str| json_file::value_of(text).unwrap_or_default();
        match own_files(self).any(|own| own == file) {
            true => after.is_none_or(|after| is_loosened(&value(&before), &value(&after))),
            false => self.client.is_protection_lowered(&before, after.as_deref(), command),
        }
    }
}

fn own_files(run: &Run) -> impl Iterator<Item = PathBuf> {
    PROJECT_FILES.iter().map(|file| run.project.root.join(file)).chain([Configuration::user_file(&run.environment)])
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
    let changes_safety_chain = safety_template_chains().any(|name| changes(&format!("/chains/{name}")));
    names.any(|name| new.decision_for(name) < old.decision_for(name) && !is_new_rule(name))
        || old.rules.iter().any(drops_commands)
        || new.scratch_folders.iter().any(|folder| !old.scratch_folders.contains(folder))
        || old.shared_branches.iter().any(|branch| !new.shared_branches.contains(branch))
        || (changes("/checkpoints/enabled") && after["checkpoints"]["enabled"] == false)
        || changes("/execution_settings/timeout_ms")
        || changes_safety_chain
}
