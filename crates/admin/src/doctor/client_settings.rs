//! Checks that the client accepts its settings files, and that they let hooks run.

use std::path::Path;

use alfred_base::json_file::JsonFile;
use alfred_base::{files, text};
use alfred_clients::claude::validity;
use alfred_protocol::EventName;

use super::{Finding, Patient, or_ok};
use crate::setup::Scope;

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub(super) fn check(patient: &Patient) -> Vec<Finding> {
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
        for event in source.settings["hooks"].as_object().into_iter().flat_map(|hooks| hooks.keys()) {
            if EventName::parse(event).is_none() {
                let nearest = text::nearest(event, EventName::ALL.iter().map(|name| name.as_str()));
                let fix = nearest
                    .map_or("remove it, unless your client is newer".into(), |name| format!("rename it to {name}"));
                findings.push(Finding::warning(format!("{}: unknown event {event}", patient.shown(&source.path)), fix));
            } else if let Err(malformed) = validity::check_event(&source.settings, event) {
                let message = format!("Claude Code skips a malformed hook: {}", malformed.describe(&source.path));
                findings.push(Finding::fault(message, "correct that line"));
            }
        }
    }
    if let Some(source) = registration.disabled_by() {
        let message = format!("hooks are disabled: {} sets disableAllHooks", patient.shown(&source.path));
        findings.push(Finding::fault(message, "remove disableAllHooks from that file"));
    }
    let environment = &patient.run.environment;
    if let Some(value) = registration.variable("ALFRED_HOME", Scope::Local)
        && environment
            .clone()
            .with_variable("ALFRED_HOME", &value)
            .path("ALFRED_HOME")
            .is_some_and(|home| files::resolve(&home) != files::resolve(&environment.state_home))
    {
        let message = format!(
            "the hooks keep their state in {value}, but commands in this shell use {}",
            environment.state_home.display()
        );
        findings.push(Finding::fault(message, "set ALFRED_HOME in your shell as `env` in Claude Code's settings does"));
    }
    let managed = JsonFile::read(Path::new(MANAGED_SETTINGS)).ok().flatten();
    for key in ["disableAllHooks", "allowManagedHooksOnly"] {
        if managed.as_ref().is_some_and(|file| file.value[key] == true) {
            findings.push(Finding::fault(
                format!("hooks are disabled: {MANAGED_SETTINGS} sets {key}"),
                "ask your administrator to allow them",
            ));
        }
    }
    or_ok(findings, "Claude Code's settings files are well formed, and hooks are on")
}
