//! Checks of what the client is told: hook entries, the MCP server and templates.

use std::collections::BTreeSet;

use alfred_base::{files, text};
use alfred_clients::claude::entry::{self, Entry};
use alfred_clients::claude::places::{self, HOOKS_FOLDER};
use alfred_clients::claude::registration::Source;
use alfred_router::needs;

use super::{Finding, Patient, Repair, Status, or_ok};
use crate::setup::mcp::ServerList;
use crate::setup::{Scope, hooks_folder, stamped};

pub(super) fn check_entries(patient: &Patient) -> Vec<Finding> {
    let Patient { run, registration } = patient;
    if registration.is_empty() {
        if patient.has_unreadable_settings() {
            return Vec::new();
        }
        let finding = if run.environment.is_home_or_above(&run.project.root) {
            Finding::fault(
                "the hooks are not registered in user scope",
                "run `alfred-hooks init` in a project, or `alfred-hooks init --scope user`",
            )
        } else {
            Finding::fault("the hooks are not registered in any scope", "run `alfred-hooks init`")
                .repaired_by(Repair::Register(Scope::Local))
        };
        return vec![finding];
    }
    let mut findings: Vec<Finding> =
        registration.sources.iter().flat_map(|source| check_programs(patient, source)).collect();
    findings.extend(check_doubles(patient));
    findings.extend(check_python_alfred(patient));
    let missing = registration.missing(&needs::needs(run.settings()));
    // A rejected file has been named already, and may hold just what seems to be missing.
    if !missing.is_empty() && registration.sources.iter().all(|source| source.rejection.is_none()) {
        let events: Vec<&str> = missing.iter().map(|need| need.event.as_str()).collect();
        let message = format!(
            "an entry is missing, or its matcher or timeout is too narrow for the bound chains: {}",
            events.join(", ")
        );
        findings.push(if registration.is_set_up() {
            needs_sync(message)
        } else {
            Finding::warning(
                format!("only the entries that you wrote run, and they leave out {}", text::list(&events, 4)),
                "run `alfred-hooks init` to add the rest",
            )
        });
    }
    if registration.scopes_with_commands() == [Scope::Project]
        && !registration.has_plugin()
        && run.environment.cwd != run.project.root
    {
        findings.push(Finding::warning(
            "Claude Code skips project scope when it starts in a subfolder such as this one",
            "start it in the project's root, or run `alfred-hooks init --scope user`",
        ));
    }
    let scopes = registration.sources.iter().filter(|source| !source.ours.is_empty());
    let mut places: Vec<String> =
        scopes.map(|source| format!("{} scope ({})", source.scope, patient.shown(&source.path))).collect();
    places.extend(registration.has_plugin().then(|| "the plugin".to_owned()));
    or_ok(findings, format!("each event runs once, from {}", places.join(" and ")))
}

fn check_programs(patient: &Patient, source: &Source) -> Option<Finding> {
    let Patient { run, .. } = patient;
    let file = patient.shown(&source.path);
    let found = |entry: &Entry| entry.find_program(&run.environment, &run.project.root);
    if let Some(entry) = source.ours.iter().find(|entry| found(entry).is_none()) {
        let message = format!("stale path: {file} runs {}, which is missing or not executable", entry.program());
        return Some(if !entry.is_from_init() {
            Finding::fault(message, "correct or remove that entry, which you wrote")
        } else if source.is_inherited {
            Finding::fault(message, "run `alfred-hooks init` in the main checkout")
        } else {
            needs_init(message, source.scope)
        });
    }
    let running = files::resolve(&std::env::current_exe().ok()?);
    let mut programs = source.ours.iter().filter(|entry| !entry.uses_launcher()).filter_map(found);
    let other = programs.find(|program| files::resolve(program).parent() != running.parent())?;
    let message = format!("{file} runs another copy of this program, {}", other.display());
    Some(Finding::warning(
        message,
        format!("run `alfred-hooks init --scope {}` with the copy that you want", source.scope),
    ))
}

fn check_doubles(patient: &Patient) -> Option<Finding> {
    // A launcher gives way to a direct entry, and the client merges entries that are spelled alike.
    let runs_twice = |a: &Entry, b: &Entry| a.uses_launcher() == b.uses_launcher() && !a.is_spelled_like(b);
    let needs = needs::needs(patient.run.settings());
    // `sync` takes our entry out only for one of the user's that does its whole job wherever ours runs.
    let gives_way = |(source, entry): Placed<'_>, (other_source, other): Placed<'_>| {
        entry.is_from_init()
            && (other.is_from_init()
                || other_source.scope <= source.scope && needs.iter().any(|need| need.is_answered_by(other)))
    };
    if let Some((events, files)) = pairs(patient, |a, b| runs_twice(a.1, b.1) && !gives_way(a, b) && !gives_way(b, a)) {
        return Some(Finding::fault(
            format!("doubled: {events} would run twice, from {files}"),
            "remove the entry that you wrote",
        ));
    }
    if let Some((events, files)) = pairs(patient, |(_, a), (_, b)| runs_twice(a, b)) {
        return Some(needs_sync(format!("doubled: {events} would run twice, from {files}")));
    }
    let (events, files) =
        pairs(patient, |(_, a), (_, b)| a.is_from_init() && a.hook == b.hook && a.matcher == b.matcher)?;
    let message = format!("doubled: {events} in {files}; the entries are alike, so each runs once");
    Some(Finding { status: Status::Warning, ..needs_sync(message) })
}

/// An entry and its file.
type Placed<'a> = (&'a Source, &'a Entry);

/// The events and files in which two of our entries for one event make a pair.
fn pairs(patient: &Patient, is_pair: impl Fn(Placed<'_>, Placed<'_>) -> bool) -> Option<(String, String)> {
    let sources = patient.registration.accepted();
    let all: Vec<Placed<'_>> =
        sources.flat_map(|source| source.ours.iter().map(move |entry| (source, entry))).collect();
    let (mut events, mut files) = (BTreeSet::new(), BTreeSet::new());
    for (position, (source, entry)) in all.iter().enumerate() {
        for (other_source, other) in &all[..position] {
            // A linked worktree may repeat the main checkout's entries, to do without them one day.
            let is_own_copy = other_source.is_inherited && entry.is_spelled_like(other);
            if entry.event == other.event && !is_own_copy && is_pair((source, entry), (other_source, other)) {
                events.insert(entry.event.as_str());
                files.extend([patient.shown(&source.path), patient.shown(&other_source.path)]);
            }
        }
    }
    (!events.is_empty()).then(|| (text::list(&Vec::from_iter(events), 4), Vec::from_iter(files).join(" and ")))
}

fn check_python_alfred(patient: &Patient) -> Option<Finding> {
    let entries = patient.registration.accepted().flat_map(|source| entry::entries(&source.settings));
    let python: Vec<Entry> = entries.filter(Entry::is_python_alfred).collect();
    let folder = patient.run.project.root.join(HOOKS_FOLDER);
    let fix = "run `alfred-hooks init --scope project`, which replaces it";
    match python.iter().flat_map(Entry::files_in_hooks_folder).find(|script| !folder.join(script).exists()) {
        Some(script) => {
            Some(Finding::fault(format!("the Python Alfred is registered, but its script {script} is missing"), fix))
        }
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
                return vec![Finding::fault(format!("{error:#}"), "correct that file, then run `alfred-hooks init`")];
            }
        };
        let exists = alfred_base::sys::is_executable(&run.project.root.join(&command))
            || run.environment.on_path(&command).next().is_some();
        let server = alfred_base::process::sibling("alfred-hooks-mcp").unwrap_or_default();
        return vec![if !exists {
            needs_init(
                format!(
                    "stale path: {} starts the MCP server with {command}, which is missing",
                    patient.shown(&list.path)
                ),
                scope,
            )
        } else if !alfred_base::sys::is_executable(&server) {
            Finding::warning(
                format!("the MCP server cannot start without {}", server.display()),
                "install all the programs of the package side by side",
            )
        } else {
            Finding::ok(format!("the `alfred` server is listed in {scope} scope"))
        }];
    }
    let unlisted = |scope| {
        let message = "the `alfred` MCP server is not listed, so the model cannot search memories itself";
        Finding::warning(message, format!("run `alfred-hooks init --scope {scope}`"))
            .repaired_by(Repair::Register(scope))
    };
    scopes.into_iter().find(|&scope| registration.has(scope)).map(unlisted).into_iter().collect()
}

pub(super) fn check_templates(patient: &Patient) -> Vec<Finding> {
    let templates = hooks_folder::templates(&patient.run.project.root);
    let is_expected =
        patient.registration.has(Scope::Project) || templates.iter().any(|template| template.path.exists());
    if !is_expected {
        return Vec::new();
    }
    let differing = templates.iter().filter(|template| !template.is_in_place());
    let differing: Vec<String> = differing.map(|template| patient.shown(&template.path)).collect();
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

pub(super) fn check_commands(patient: &Patient) -> Vec<Finding> {
    let Patient { run, registration } = patient;
    let finding = |scope| {
        let folder = places::client_folder(&run.environment, &run.project.root, scope);
        let missing: Vec<String> = stamped::missing_commands(&folder).map(|path| patient.shown(&path)).collect();
        let message = format!("a slash command is missing: {}", text::list(&missing, 4));
        match scope {
            _ if missing.is_empty() => Finding::ok(format!("the slash commands are in {scope} scope")),
            Scope::User => needs_init(message, scope),
            Scope::Project | Scope::Local => needs_sync(message),
        }
    };
    registration.scopes_with_commands().into_iter().map(finding).collect()
}

fn needs_sync(message: String) -> Finding {
    Finding::fault(message, "run `alfred-hooks sync`").repaired_by(Repair::Sync)
}

fn needs_init(message: String, scope: Scope) -> Finding {
    Finding::fault(message, format!("run `alfred-hooks init --scope {scope}`")).repaired_by(Repair::Register(scope))
}
