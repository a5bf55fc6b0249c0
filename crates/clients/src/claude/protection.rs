//! Changes to the client's settings that would keep our hooks from running as they do.

use std::path::{Path, PathBuf};

use alfred_base::{Environment, files};
use serde_json::Value;

use super::{entry, places, validity};
use crate::registrar::{LAUNCHER, Scope};

/// Variables that move our state away or cut our time short.
const VARIABLES: [&str; 2] = ["ALFRED_HOME", "HOOK_EXECUTION_TIMEOUT"];

pub(super) fn settings_files(environment: &Environment, root: &Path) -> Vec<PathBuf> {
    let roots = [root].into_iter().chain(environment.agent.project_folder.as_deref().filter(|start| *start != root));
    let shared = roots.flat_map(|root| [(root, Scope::Project), (root, Scope::Local)]).chain([(root, Scope::User)]);
    shared.map(|(root, scope)| places::settings_file(environment, root, scope)).collect()
}

pub(super) fn files_in_project(environment: &Environment, root: &Path) -> Vec<PathBuf> {
    let text = |file: &PathBuf| files::read_text(file).unwrap_or_default();
    let mut registrations = settings_files(environment, root);
    registrations.retain(|file| is_lowered(&text(file), Some(""), ""));
    if registrations.iter().any(|file| !file.starts_with(root)) {
        return Vec::new();
    }
    let launcher = registrations.iter().any(|file| text(file).contains(LAUNCHER)).then(|| root.join(LAUNCHER));
    registrations.into_iter().chain(launcher).collect()
}

pub(super) fn is_lowered(before: &str, after: Option<&str>, command: &str) -> bool {
    // The client ignores a file that is not strict JSON.
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let before = parse(before);
    let Some(after) = after.map(parse) else {
        return !ours(&before).is_empty() || command.contains("disableAllHooks");
    };
    // It runs nothing from a file with a value of the wrong shape.
    let remaining = if validity::check_file(Path::new(""), &after).is_ok() { ours(&after) } else { Vec::new() };
    (after["disableAllHooks"] == true && before["disableAllHooks"] != true)
        || ours(&before).iter().any(|entry| !remaining.contains(entry))
        || VARIABLES.iter().any(|name| after["env"][name] != before["env"][name])
}

/// Each registration of ours, with all that decides when it runs, and our plugin if it is on.
fn ours(settings: &Value) -> Vec<String> {
    let entries = entry::entries(settings).into_iter().filter(entry::Entry::is_ours).map(|entry| {
        let terms = ["command", "args", "async", "if", "timeout"].map(|key| &entry.hook[key]);
        format!("{} {:?} {terms:?}", entry.event, entry.matcher)
    });
    let plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    let plugins = plugins.filter(|(name, is_on)| name.starts_with("alfred@") && **is_on == true);
    entries.chain(plugins.map(|(name, _)| name.clone())).collect()
}
