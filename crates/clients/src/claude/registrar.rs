//! What the router, setup and `doctor` ask of this client's settings files.

use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName;
use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

use super::entry::{self, Entry};
use super::registration::{SettingsFiles, Source};
use super::{ClaudeCode, places, protection, settings_file};
use crate::client::Client;
use crate::registrar::{Draft, Finding, LAUNCHER, Need, Registrar, Registration, Request, Route, Scope, Summary};

pub(super) static COMMANDS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../templates/commands");

/// How those templates, which the plugin uses as they are, name the program.
const PROGRAM_IN_TEMPLATES: &str = "\"${CLAUDE_PLUGIN_ROOT}/alfred-hooks\"";

impl Registrar for ClaudeCode {
    fn registration<'a>(&'a self, environment: &'a Environment, project: &'a Project) -> Box<dyn Registration + 'a> {
        Box::new(SettingsFiles::read(environment, project))
    }

    fn is_found(&self, environment: &Environment) -> bool {
        environment.agent.user_folder.is_dir() || environment.on_path("claude").next().is_some()
    }

    fn settings_files(&self, environment: &Environment, root: &Path) -> Vec<PathBuf> {
        protection::settings_files(environment, root)
    }

    fn files_in_project(&self, environment: &Environment, project: &Project) -> Vec<PathBuf> {
        protection::files_in_project(environment, &project.root)
    }

    fn is_protection_lowered(&self, _: &Path, before: &str, after: Option<&str>, command: &str) -> bool {
        protection::is_lowered(before, after, command)
    }

    fn is_superseded(&self, environment: &Environment, project: &Project, event: EventName, route: Route) -> bool {
        let launcher = environment.variable("ALFRED_LAUNCHER").and_then(|value| value.split_once(':'));
        let Some((_, launcher)) = launcher.filter(|(process, _)| process.parse() == Ok(std::process::id())) else {
            return false;
        };
        // The client read its files where it started, wherever the conversation has moved since.
        let start = environment.agent.project_folder.as_ref().unwrap_or(&project.root);
        let started_in = if *start == project.root { project.clone() } else { Project::locate(environment, start) };
        let is_read = |scope| match scope {
            // Copilot CLI, which drops `args`, does not read the user's settings file either.
            Scope::User => route == Route::Default { has_arguments: true },
            Scope::Project => files::resolve(start) == started_in.root,
            Scope::Local => true,
        };
        let answers = |entry: &Entry| {
            entry.event == event.as_str()
                && !(entry.uses_launcher() && launcher.ends_with(LAUNCHER))
                && entry.find_program(environment, start).is_some()
        };
        let files = SettingsFiles::read(environment, &started_in);
        files.accepted().any(|source| source.ours.iter().any(answers) && is_read(source.scope))
    }

    fn has_other_hooks(&self, environment: &Environment, project: &Project, event: EventName) -> bool {
        let mut sources = SettingsFiles::read(environment, project).sources;
        // A conversation that has moved to a linked worktree keeps the hooks that it started with.
        let of_main = places::settings_file(environment, places::main_root(project), Scope::Project);
        sources.push(Source::read(Scope::Project, of_main, true));
        sources.iter().any(|Source { settings, .. }| {
            let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
            entry::entries(settings).iter().any(|entry| entry.event == event.as_str() && !entry.is_ours())
                || plugins.any(|(name, is_enabled)| *is_enabled == true && !name.starts_with("alfred@"))
        })
    }

    fn runs_command_itself(&self, environment: &Environment, project: &Project, name: &str) -> bool {
        let roots = [&*project.root, places::main_root(project)];
        let folders = roots.map(|root| places::client_folder(environment, root, Scope::Project));
        folders.into_iter().chain([places::client_folder(environment, roots[0], Scope::User)]).any(|folder| {
            let text = files::read_text(&folder.join(format!("commands/alfred/{name}.md")));
            text.is_ok_and(|text| text.contains(&format!(" slash {name}")))
        })
    }

    fn stale_events(&self, environment: &Environment, project: &Project, needs: &[Need]) -> Vec<EventName> {
        let registration = SettingsFiles::read(environment, project);
        let missing = if registration.is_set_up() { registration.missing(needs) } else { Vec::new() };
        missing.iter().map(|need| need.event).collect()
    }
}

impl Registration for SettingsFiles<'_> {
    fn summary(&self) -> Summary {
        let remains = self.sources.iter().filter(|source| !source.ours.is_empty()).map(|source| {
            let (file, scope) = (self.shown(&source.path), source.scope);
            let place = if source.is_inherited { " in the main checkout" } else { "" };
            if source.is_set_up() {
                format!(
                    "The hooks still run from {file}: `alfred-hooks uninstall --scope {scope}`{place} removes them."
                )
            } else {
                format!("The entries that you wrote in {file} stay.")
            }
        });
        let plugin = "The plugin still runs: `claude plugin uninstall alfred@alfred-hooks` removes it.";
        let entries: Vec<Entry> = self.entries(|_| true).collect();
        Summary {
            is_set_up: self.is_set_up(),
            is_wired: self.sources.iter().any(|source| !source.ours.is_empty()) || self.has_plugin(),
            scopes: Scope::ALL.into_iter().filter(|&scope| self.has(scope)).collect(),
            inherits: self.sources.iter().any(|source| source.is_inherited && source.is_set_up()),
            unreadable: self.sources.iter().find_map(Source::unreadable).map(str::to_owned),
            scripts: entries.iter().flat_map(Entry::files_in_hooks_folder).map(str::to_owned).collect(),
            local_file: self.has(Scope::Local).then(|| self.path(Scope::Local)),
            remains: remains.chain(self.has_plugin().then(|| plugin.to_owned())).collect(),
        }
    }

    /// Only the variables behind our timeouts matter.
    fn hook_environment(&self, environment: Environment, strongest: Scope) -> Environment {
        let names = ["HOOK_EXECUTION_TIMEOUT", "HOOK_MAX_RETRIES"].into_iter();
        let set = names.filter_map(|name| Some((name, self.variable(name, strongest)?)));
        set.fold(environment, |environment, (name, value)| environment.with_variable(name, value))
    }

    fn commands(&self, scope: Scope, program: &str) -> Vec<(PathBuf, String)> {
        let folder = places::client_folder(self.environment, &self.project.root, scope).join("commands/alfred");
        let program = if scope == Scope::Project { places::LAUNCHER_COMMAND } else { program };
        let word = settings_file::for_shell(program).unwrap_or_else(|| program.to_owned());
        let text = |template: &str| template.replace(PROGRAM_IN_TEMPLATES, &word);
        COMMANDS
            .files()
            .map(|file| (folder.join(file.path()), text(file.contents_utf8().unwrap_or_default())))
            .collect()
    }

    fn register(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        self.install(request, draft)
    }

    fn unregister(&mut self, scope: Scope, draft: &mut Draft) -> Result<()> {
        self.uninstall(scope, draft)
    }

    fn diagnose(&self, needs: &[Need]) -> Vec<(&'static str, Vec<Finding>)> {
        vec![
            ("settings", self.check_settings()),
            ("sandbox", Vec::from_iter(self.check_sandbox())),
            ("registration", self.check_entries(needs)),
            ("mcp", Vec::from_iter(self.check_server())),
        ]
    }

    /// It runs the registered program, unless an untrusted project's file names it.
    fn sample_call(&self, event: EventName, folder: &Path) -> Result<Option<(Command, String)>> {
        let sources = self.accepted().filter(|source| source.scope == Scope::User || self.project.is_trusted());
        let entries = sources.flat_map(|source| &source.ours).filter(|entry| entry.event == event.as_str());
        let registered = entries.filter(|entry| !entry.uses_launcher()).find_map(|entry| self.program_of(entry));
        let mut command = Command::new(registered.map_or_else(std::env::current_exe, Ok)?);
        command.arg(event.as_str()).env_clear().env("CLAUDE_PROJECT_DIR", folder);
        let payload = json!({
            "session_id": "doctor", "prompt_id": "doctor", "cwd": folder.to_string_lossy(), "hook_event_name": event.as_str(),
            "source": "startup", "prompt": "Is the hook working?",
            "tool_name": "Bash", "tool_input": {"command": "touch sample.txt"}, "tool_use_id": "doctor",
        });
        Ok(Some((command, payload.to_string())))
    }

    fn is_answer(&self, event: EventName, stdout: &str) -> bool {
        ClaudeCode.answer(Some(event), None, Default::default()).is_empty()
            || serde_json::from_str(stdout).is_ok_and(|answer: Value| answer["continue"] == true)
    }
}
