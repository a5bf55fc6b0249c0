//! Checks that the client accepts its settings files, that they let hooks run, and that its sandbox
//! keeps commands from our state.

use std::path::Path;

use alfred_base::json_file::JsonFile;
use alfred_base::{files, text};
use alfred_protocol::EventName;
use serde_json::Value;

use super::registration::SettingsFiles;
use super::validity;
use crate::registrar::{Finding, Scope, or_ok};

/// On Linux and on macOS.
const MANAGED_SETTINGS: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

impl SettingsFiles<'_> {
    pub(super) fn check_settings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let malformed = |what, cause: &str| Finding::fault(format!("Claude Code {what}: {cause}"), "correct that line");
        for source in &self.sources {
            if let Some(cause) = &source.rejection {
                findings.push(malformed("rejects a settings file, hooks and all", cause));
                continue;
            }
            for (event, _) in source.settings["hooks"].as_object().into_iter().flatten() {
                if EventName::parse(event).is_none() {
                    let nearest = text::nearest(event, EventName::ALL.iter().map(|name| name.as_str()));
                    let rename = nearest.map(|name| format!("rename it to {name}"));
                    let fix = rename.as_deref().unwrap_or("remove it, unless your client is newer");
                    findings
                        .push(Finding::warning(format!("{}: unknown event {event}", self.shown(&source.path)), fix));
                } else if let Err(cause) = validity::check_event(&source.path, &source.settings, event) {
                    findings.push(malformed("skips a malformed hook", &cause));
                }
            }
        }
        if let Some(source) = self.disabled_by() {
            let message = format!("hooks are disabled: {} sets disableAllHooks", self.shown(&source.path));
            findings.push(Finding::fault(message, "remove disableAllHooks from that file"));
        }
        findings.extend(self.check_state_folder());
        for file in MANAGED_SETTINGS.iter().filter_map(|path| JsonFile::read(Path::new(path)).ok()?) {
            for key in ["disableAllHooks", "allowManagedHooksOnly"].into_iter().filter(|key| file.value[key] == true) {
                let message = format!("hooks are disabled: {} sets {key}", file.path.display());
                findings.push(Finding::fault(message, "ask your administrator to allow them"));
            }
        }
        or_ok(findings, "Claude Code's settings files are well formed, and hooks are on")
    }

    fn check_state_folder(&self) -> Option<Finding> {
        let (theirs, ours) = (self.variable("ALFRED_HOME", Scope::Local)?, &self.environment.state_home);
        let folder = self.environment.clone().with_variable("ALFRED_HOME", &theirs).path("ALFRED_HOME")?;
        let message =
            format!("the hooks keep their state in {theirs}, but commands in this shell use {}", ours.display());
        let fix = "set ALFRED_HOME in your shell as `env` in Claude Code's settings does";
        (files::resolve(&folder) != files::resolve(ours)).then(|| Finding::fault(message, fix))
    }

    pub(super) fn check_sandbox(&self) -> Option<Finding> {
        if self.environment.agent.is_sandboxed {
            return Some(Finding::warning(
                "this command runs in Claude Code's sandbox, where our state is read-only and other checks may fail",
                "run `alfred-hooks doctor` in a terminal",
            ));
        }
        if !self.accepted().rev().find_map(|source| source.settings["sandbox"]["enabled"].as_bool())? {
            return None;
        }
        let state = files::resolve(&self.environment.state_home);
        let reaches_state = |entry: &Value| {
            let text = entry.as_str().unwrap_or_default().trim_end_matches(['*', '/']);
            let path = files::resolve(&match text.strip_prefix('~') {
                Some(rest) => self.environment.home.join(rest.trim_start_matches('/')),
                None => self.project.root.join(text),
            });
            state.starts_with(&path) || path.starts_with(&state)
        };
        let opening = self.accepted().find(|source| {
            source.settings["sandbox"]["filesystem"]["allowWrite"].as_array().into_iter().flatten().any(reaches_state)
        });
        Some(match opening.map(|source| self.shown(&source.path)) {
            Some(file) => Finding::warning(
                format!("{file} lets sandboxed commands change our settings, trust and checkpoints"),
                format!("take {} out of sandbox.filesystem.allowWrite; /alfred:undo does not need it", state.display()),
            ),
            None => {
                Finding::ok("the sandbox is on: /alfred:undo works, and the agent's own `alfred-hooks undo` does not")
            }
        })
    }
}
