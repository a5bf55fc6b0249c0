//! Checks of what the client is told: settings files, hook entries, the MCP server and templates.

use std::collections::BTreeSet;
use std::path::Path;

use alfred_core::{files, text};
use alfred_protocol::EventName;

use super::{Finding, Patient, Repair, or_ok};
use crate::setup::entry::{self, Entry};
use crate::setup::mcp::ServerList;
use crate::setup::places::{self, HOOKS_FOLDER};
use crate::setup::registration::Source;
use crate::setup::{Scope, hooks_folder, needs, validity};

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub(super) fn check_settings_files(patient: &Patient) -> Vec<Finding> {
    let Patient { registration, .. } = patient;
    let mut findings = Vec::new();
    for source in &registration.sources {
        if let Some(cause) = &source.rejection {
            findings.push(Finding::fault(
                format!("Claude Code rejects a settings file, hooks and all: {cause}"),
                "correct that line",
            ));
            continue;
        }
        for event in source.settings["hooks"]
            .as_object()
            .into_iter()
            .flat_map(|hooks| hooks.keys())
        {
            if EventName::parse(event).is_none() {
                let nearest = text::nearest(event, EventName::ALL.iter().map(|name| name.as_str()));
                let fix = nearest.map_or("remove it, unless your client is newer".into(), |name| {
                    format!("rename it to {name}")
                });
                findings.push(Finding::warning(
                    format!("{}: unknown event {event}", patient.shown(&source.path)),
                    fix,
                ));
            } else if let Err(malformed) = validity::check_event(&source.settings, event) {
                let message = format!(
                    "Claude Code skips a malformed hook: {}",
                    malformed.describe(&source.path)
                );
                findings.push(Finding::fault(message, "correct that line"));
            }
        }
    }
    if let Some(source) = registration.disabled_by() {
        let message = format!(
            "hooks are disabled: {} sets disableAllHooks",
            patient.shown(&source.path)
        );
        findings.push(Finding::fault(
            message,
            "remove disableAllHooks from that file",
        ));
    }
    let managed = alfred_core::json_file::JsonFile::read(Path::new(MANAGED_SETTINGS))
        .ok()
        .flatten();
    for key in ["disableAllHooks", "allowManagedHooksOnly"] {
        if managed.as_ref().is_some_and(|file| file.value[key] == true) {
            findings.push(Finding::fault(
                format!("hooks are disabled: {MANAGED_SETTINGS} sets {key}"),
                "ask your administrator to allow them",
            ));
        }
    }
    or_ok(
        findings,
        "Claude Code's settings files are well formed, and hooks are on",
    )
}

pub(super) fn check_entries(patient: &Patient) -> Vec<Finding> {
    let Patient { run, registration } = patient;
    if registration.is_empty() {
        let finding = if places::is_above_projects(&run.environment, &run.project) {
            Finding::fault(
                "the hooks are not registered in user scope",
                "run `alfred-hooks init` in a project, or `alfred-hooks init --scope user`",
            )
        } else {
            Finding::fault(
                "the hooks are not registered in any scope",
                "run `alfred-hooks init`",
            )
            .repaired_by(Repair::Register(Scope::Local))
        };
        return vec![finding];
    }
    let mut findings: Vec<Finding> = registration
        .sources
        .iter()
        .flat_map(|source| check_programs(patient, source))
        .collect();
    findings.extend(check_doubles(patient));
    findings.extend(check_python_alfred(patient));
    let missing = registration.missing(&needs::needs(run.settings()));
    // A rejected file has been named already, and may hold just what seems to be missing.
    if !missing.is_empty()
        && registration
            .sources
            .iter()
            .all(|source| source.rejection.is_none())
    {
        let events: Vec<&str> = missing.iter().map(|need| need.event.as_str()).collect();
        let message = format!(
            "an entry is missing, or its matcher or timeout is too narrow for the bound chains: {}",
            events.join(", ")
        );
        findings.push(needs_sync(message));
    }
    let scopes = registration
        .sources
        .iter()
        .filter(|source| !source.ours.is_empty());
    let mut places: Vec<String> = scopes
        .map(|source| format!("{} scope ({})", source.scope, patient.shown(&source.path)))
        .collect();
    places.extend(registration.has_plugin().then(|| "the plugin".to_owned()));
    or_ok(
        findings,
        format!("each event runs once, from {}", places.join(" and ")),
    )
}

fn check_programs(patient: &Patient, source: &Source) -> Option<Finding> {
    let Patient { run, .. } = patient;
    let file = patient.shown(&source.path);
    let found = |entry: &Entry| entry.find_program(&run.environment, &run.project.root);
    if let Some(entry) = source.ours.iter().find(|entry| found(entry).is_none()) {
        let message = format!(
            "stale path: {file} runs {}, which is missing or not executable",
            entry.program()
        );
        return Some(if source.is_inherited {
            Finding::fault(message, "run `alfred-hooks init` in the main checkout")
        } else {
            needs_init(message, source.scope)
        });
    }
    let running = files::resolve(&std::env::current_exe().ok()?);
    let mut programs = source
        .ours
        .iter()
        .filter(|entry| !entry.uses_launcher())
        .filter_map(found);
    let other = programs.find(|program| files::resolve(program).parent() != running.parent())?;
    let message = format!(
        "{file} runs another copy of this program, {}",
        other.display()
    );
    Some(Finding::warning(
        message,
        format!(
            "run `alfred-hooks init --scope {}` with the copy that you want",
            source.scope
        ),
    ))
}

/// A launcher gives way to a direct entry, and the client merges entries that are spelled alike.
fn check_doubles(patient: &Patient) -> Option<Finding> {
    let all: Vec<(&Source, &Entry)> = patient
        .registration
        .accepted()
        .flat_map(|source| source.ours.iter().map(move |entry| (source, entry)))
        .collect();
    let (mut events, mut files) = (BTreeSet::new(), BTreeSet::new());
    for (position, (source, entry)) in all.iter().enumerate() {
        for (other_source, other) in &all[..position] {
            if entry.event == other.event
                && entry.uses_launcher() == other.uses_launcher()
                && !entry.is_spelled_like(other)
            {
                events.insert(entry.event.as_str());
                files.extend([
                    patient.shown(&source.path),
                    patient.shown(&other_source.path),
                ]);
            }
        }
    }
    let (events, files) = (Vec::from_iter(events), Vec::from_iter(files));
    (!events.is_empty()).then(|| {
        needs_sync(format!(
            "doubled: {} would run twice, from {}",
            text::list(&events, 4),
            files.join(" and ")
        ))
    })
}

fn check_python_alfred(patient: &Patient) -> Option<Finding> {
    let entries = patient
        .registration
        .accepted()
        .flat_map(|source| entry::entries(&source.settings));
    let python: Vec<Entry> = entries.filter(Entry::is_python_alfred).collect();
    let folder = patient.run.project.root.join(HOOKS_FOLDER);
    let fix = "run `alfred-hooks init --scope project`, which replaces it";
    match python
        .iter()
        .flat_map(Entry::files_in_hooks_folder)
        .find(|script| !folder.join(script).exists())
    {
        Some(script) => Some(Finding::fault(
            format!("the Python Alfred is registered, but its script {script} is missing"),
            fix,
        )),
        None => (!python.is_empty()).then(|| Finding::warning("the Python Alfred runs too", fix)),
    }
}

pub(super) fn check_mcp_server(patient: &Patient) -> Vec<Finding> {
    let Patient { run, registration } = patient;
    // The client takes the first of these that lists the name.
    let scopes = [Scope::Local, Scope::Project, Scope::User];
    for scope in scopes {
        let list = ServerList::of(&run.environment, &run.project, scope);
        let command = match list.command() {
            Ok(Some(command)) => command,
            Ok(None) => continue,
            Err(error) => {
                return vec![Finding::fault(
                    format!("{error:#}"),
                    "correct that file, then run `alfred-hooks init`",
                )];
            }
        };
        let exists = places::is_executable(&run.project.root.join(&command))
            || places::on_path(&run.environment, &command).next().is_some();
        let server = alfred_core::process::sibling("alfred-hooks-mcp").unwrap_or_default();
        return vec![if !exists {
            needs_init(
                format!(
                    "stale path: {} starts the MCP server with {command}, which is missing",
                    patient.shown(&list.path)
                ),
                scope,
            )
        } else if !places::is_executable(&server) {
            Finding::warning(
                format!("the MCP server cannot start without {}", server.display()),
                "install all the programs of the package side by side",
            )
        } else {
            Finding::ok(format!("the `alfred` server is listed in {scope} scope"))
        }];
    }
    let unlisted = |scope| {
        let message =
            "the `alfred` MCP server is not listed, so the model cannot search memories itself";
        Finding::warning(message, format!("run `alfred-hooks init --scope {scope}`"))
            .repaired_by(Repair::Register(scope))
    };
    scopes
        .into_iter()
        .find(|&scope| registration.has(scope))
        .map(unlisted)
        .into_iter()
        .collect()
}

pub(super) fn check_templates(patient: &Patient) -> Vec<Finding> {
    let templates = hooks_folder::templates(&patient.run.project.root);
    let is_expected = patient.registration.has(Scope::Project)
        || templates.iter().any(|template| template.path.exists());
    if !is_expected {
        return Vec::new();
    }
    let differing = templates.iter().filter(|template| !template.is_in_place());
    let differing: Vec<String> = differing
        .map(|template| patient.shown(&template.path))
        .collect();
    let version = env!("CARGO_PKG_VERSION");
    vec![if differing.is_empty() {
        Finding::ok(format!("{HOOKS_FOLDER} matches version {version}"))
    } else {
        needs_sync(format!(
            "missing, or different from the templates of version {version}: {}",
            text::list(&differing, 4)
        ))
    }]
}

fn needs_sync(message: String) -> Finding {
    Finding::fault(message, "run `alfred-hooks sync`").repaired_by(Repair::Sync)
}

fn needs_init(message: String, scope: Scope) -> Finding {
    Finding::fault(message, format!("run `alfred-hooks init --scope {scope}`"))
        .repaired_by(Repair::Register(scope))
}
