//! Recognises changes to settings files that would switch the hooks, the checkpoints or the guard off.

use std::path::{Path, PathBuf};

use alfred_base::files::{read_text, resolve};
use serde_json::Value;

use crate::context::Context;
use crate::effects::Hazard;
use crate::settings::{Decision, Rule, Settings};

/// The client's files, which register our hooks.
const CLIENT_FILES: [&str; 2] = ["settings.json", "settings.local.json"];
/// Variables that move our state away or cut our time short.
const VARIABLES: [&str; 2] = ["ALFRED_HOME", "HOOK_EXECUTION_TIMEOUT"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Client,
    Ours,
}

/// What a file will hold.
#[derive(Clone, Copy)]
pub(super) enum After<'a> {
    Text(&'a str),
    Nothing,
    Unknown,
}

/// The settings files at or beneath `path`.
pub(super) fn settings_files(path: &Path, context: &Context<'_>) -> Vec<(PathBuf, Owner)> {
    // Most paths are ruled out by their last name, without a system call.
    let is_candidate = |name: &str| {
        name.ends_with(".json") && (name.contains("settings") || name.contains("config") || name == "alfred.json")
            || name == ".claude"
    };
    if !path.file_name().is_some_and(|name| is_candidate(&name.to_string_lossy())) {
        return Vec::new();
    }
    let environment = context.environment;
    let own = context.project.join(".claude");
    let users = &environment.agent.user_folder;
    let started = environment.agent.project_folder.clone().map(|folder| folder.join(".claude"));
    let client = [Some(own.clone()), Some(users.clone()), started]
        .into_iter()
        .flatten()
        .flat_map(|folder| CLIENT_FILES.map(|name| (folder.join(name), Owner::Client)));
    let ours = [
        own.join("alfred.json"),
        own.join("hooks/_orchestration/chain-config.json"),
        environment.state_home.join("config.json"),
    ];
    let all = client.chain(ours.map(|file| (file, Owner::Ours)));
    all.filter(|(file, _)| file.starts_with(path) || resolve(file).starts_with(path)).collect()
}

/// Whether the change lowers the protection that the file gives now. `source` is the command that makes it.
pub(super) fn is_lowered(file: &Path, owner: Owner, after: After<'_>, source: &str) -> bool {
    // The client reads strict JSON, and we allow comments.
    let parse = |text: &str| match (owner, text.trim_start_matches('\u{feff}')) {
        (Owner::Client, text) => serde_json::from_str(text).unwrap_or_default(),
        (Owner::Ours, text) => alfred_base::json_file::value_of(text).unwrap_or_default(),
    };
    let text = file.is_file().then(|| read_text(file).ok()).flatten().unwrap_or_default();
    let before: Value = parse(&text);
    let after = match after {
        After::Text(text) => parse(text),
        After::Nothing => Value::Null,
        After::Unknown => {
            return owner == Owner::Ours || !our_entries(&before).is_empty() || source.contains("disableAllHooks");
        }
    };
    match owner {
        Owner::Client => {
            let remaining = our_entries(&after);
            (after["disableAllHooks"] == true && before["disableAllHooks"] != true)
                || our_entries(&before).iter().any(|entry| !remaining.contains(entry))
                || VARIABLES.iter().any(|name| after["env"][name] != before["env"][name])
        }
        Owner::Ours => is_loosened(&before, &after),
    }
}

/// Each registration of ours, with its event and matcher, and our plugin if it is on.
fn our_entries(settings: &Value) -> Vec<String> {
    let mut entries = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            let ours = group["hooks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|hook| hook["command"].as_str().is_some_and(|command| command.contains("alfred-")));
            entries.extend(ours.map(|hook| {
                format!(
                    "{event} {} {}",
                    group["matcher"],
                    ["command", "args", "async", "if", "timeout"].map(|key| hook[key].to_string()).concat()
                )
            }));
        }
    }
    let plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    entries.extend(
        plugins
            .filter(|(name, enabled)| name.starts_with("alfred@") && **enabled == true)
            .map(|(name, _)| name.clone()),
    );
    entries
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
    let safety_chains: Value =
        serde_json::from_str(include_str!("../../../../templates/config/safety-chains.json")).unwrap_or_default();
    let changes_safety_chain = ["chains", "hook_metadata"].iter().any(|section| {
        safety_chains[section].as_object().into_iter().flatten().any(|(name, _)| changes(&format!("/{section}/{name}")))
    });
    names.any(|name| new.decision_for(name) < old.decision_for(name) && !is_new_rule(name))
        || old.rules.iter().any(drops_commands)
        || new.scratch_folders.iter().any(|folder| !old.scratch_folders.contains(folder))
        || old.shared_branches.iter().any(|branch| !new.shared_branches.contains(branch))
        || (changes("/checkpoints/enabled") && after["checkpoints"]["enabled"] == false)
        || changes("/execution_settings/timeout_ms")
        || changes_safety_chain
}

pub(super) fn lowers_protection(file: &str, instead: &str) -> Hazard {
    let does = format!("changes {file} in a way that may switch off or loosen the hooks, the checkpoints or the guard");
    Hazard::new("protection", does, instead)
}

pub(super) fn changes_store() -> Hazard {
    Hazard::new(
        "protection",
        "changes the store that holds the checkpoints themselves",
        "Use the `alfred-hooks` commands, or ask the user.",
    )
}
