//! What the router, setup and `doctor` ask of a client's files.

use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName;
use anyhow::Result;
use serde_json::{Value, json};

use super::{Dialect, Entry, Files, Hooks, LOCAL_LIST, Setup, entries};
use crate::edit::plan::Plan;
use crate::registrar::{Draft, Finding, LAUNCHER, Need, Registrar, Registration, Request, Route, Scope, Summary};

impl Registrar for Dialect {
    fn registration<'a>(&'a self, environment: &'a Environment, project: &'a Project) -> Box<dyn Registration + 'a> {
        Box::new(Setup::read(self, environment, project, &Plan::default()))
    }

    fn is_found(&self, environment: &Environment) -> bool {
        (self.files.user_folder)(environment).is_dir()
            || self.files.programs.iter().any(|name| environment.on_path(name).next().is_some())
    }

    fn settings_files(&self, environment: &Environment, root: &Path) -> Vec<PathBuf> {
        let all = [&self.files.hooks].into_iter().chain(self.files.switches);
        all.flat_map(|paths| self.places(environment, root, *paths)).chain([root.join(LOCAL_LIST)]).collect()
    }

    fn files_in_project(&self, environment: &Environment, project: &Project) -> Vec<PathBuf> {
        let setup = Setup::read(self, environment, project, &Plan::default());
        let shared = setup.has(Scope::Project).then(|| [setup.shared.path.clone(), project.root.join(LAUNCHER)]);
        let is_needed = !setup.has(Scope::User);
        shared.into_iter().flatten().chain(setup.listed_in).filter(|_| is_needed).collect()
    }

    fn is_protection_lowered(&self, file: &Path, before: &str, after: Option<&str>, command: &str) -> bool {
        let Files { switched_off_by, trust, hooks, .. } = self.files;
        if file.ends_with(LOCAL_LIST) {
            return self.is_named_in(before) && !after.is_some_and(|after| self.is_named_in(after));
        }
        let ours = |text: &str| {
            let entries = file.ends_with(hooks[0]).then(|| entries::parse(self, file, text.as_bytes()).ok()).flatten();
            Vec::from_iter(entries.into_iter().flatten().filter(|entry| entry.scope.is_some()).map(Entry::into_terms))
        };
        let Some(after) = after else {
            return !ours(before).is_empty() || !trust(before).is_empty() || command.to_lowercase().contains("hooks");
        };
        let remaining = ours(after);
        ours(before).iter().any(|entry| !remaining.contains(entry))
            || switched_off_by(after).is_some() && switched_off_by(before).is_none()
            || trust(before) != trust(after)
    }

    fn is_superseded(&self, environment: &Environment, project: &Project, event: EventName, route: Route) -> bool {
        let plan = Plan::default();
        let setup = || Setup::read(self, environment, project, &plan);
        let is_answered = |setup: Setup<'_>, counts_projects: bool| {
            setup.in_use().any(|hooks| (counts_projects || !hooks.is_projects) && setup.answers(hooks, event))
        };
        match route {
            Route::Own(None | Some(Scope::User)) => false,
            Route::Own(Some(Scope::Local)) => self.list_for(environment, project, &plan).is_none(),
            Route::Own(Some(Scope::Project)) => is_answered(setup(), false),
            Route::Default { .. } => is_answered(setup(), true),
        }
    }

    fn has_other_hooks(&self, environment: &Environment, project: &Project, event: EventName) -> bool {
        let Setup { user, shared, .. } = Setup::read(self, environment, project, &Plan::default());
        let is_others = |entry: &Entry| entry.scope.is_none() && Some(&*entry.event) == self.event_name(event);
        // Where each has a file of their own, any other file may be one.
        let has_neighbours = |hooks: &Hooks| {
            let names = hooks.path.parent().filter(|_| self.files.hooks[0].contains('/')).map(files::names_in);
            names.into_iter().flatten().flatten().any(|name| Some(&*name) != hooks.path.file_name())
        };
        [user, shared].iter().any(|hooks| hooks.entries.iter().any(is_others) || has_neighbours(hooks))
            || self.mark.is_some() && crate::claude::ClaudeCode.has_other_hooks(environment, project, event)
    }

    fn stale_events(&self, environment: &Environment, project: &Project, needs: &[Need]) -> Vec<EventName> {
        let setup = Setup::read(self, environment, project, &Plan::default());
        setup.in_use().next().map(|hooks| setup.stale_events(hooks, needs)).unwrap_or_default()
    }
}

impl Registration for Setup<'_> {
    fn summary(&self) -> Summary {
        let inherits = self.listed_in.is_some() && !self.has(Scope::Local);
        let remains = self.in_use().filter_map(|hooks| {
            let (title, file, scope) = (self.dialect.title, self.project.relative(&hooks.path).display(), hooks.scope()?);
            let place = if inherits && scope == Scope::Local { " in the main checkout" } else { "" };
            Some(format!("{title} still runs the hooks from {file}: `alfred-hooks uninstall --scope {scope}`{place} removes them."))
        });
        Summary {
            is_set_up: self.in_use().next().is_some(),
            is_wired: self.in_use().next().is_some(),
            scopes: Scope::ALL.into_iter().filter(|&scope| self.has(scope)).collect(),
            inherits,
            unreadable: self.user.unreadable.clone().or_else(|| self.shared.unreadable.clone()),
            scripts: Vec::new(),
            local_file: self.has(Scope::Local).then(|| self.project.root.join(LOCAL_LIST)),
            remains: remains.collect(),
        }
    }

    fn register(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        self.install(request, draft)
    }

    fn unregister(&mut self, scope: Scope, draft: &mut Draft) -> Result<()> {
        self.uninstall(scope, draft)
    }

    fn diagnose(&self, needs: &[Need]) -> Vec<(&'static str, Vec<Finding>)> {
        vec![(self.dialect.name, self.check(needs))]
    }

    /// It runs the user's entry, and for a project's this program.
    fn sample_call(&self, event: EventName, folder: &Path) -> Result<Option<(Command, String)>> {
        let Dialect { name, events, tools, project_variable, .. } = self.dialect;
        let Some((_, own_name)) = events.iter().find(|(ours, _)| *ours == event) else {
            return Ok(None);
        };
        let registered = self.user.entry(Some(own_name)).filter(|entry| self.has_program(entry));
        let mut command =
            Command::new(registered.map_or_else(std::env::current_exe, |entry| Ok(entry.program.clone().into()))?);
        command.args([event.as_str(), "--client", name]).env_clear().envs(project_variable.map(|name| (name, folder)));
        let shell = tools.names.iter().find(|(_, ours)| *ours == "Bash").map_or("Bash", |(own, _)| own);
        let payload = json!({
            "session_id": "doctor", "cwd": folder.to_string_lossy(), "hook_event_name": own_name, "source": "startup",
            "prompt": "Is the hook working?", "tool_name": shell, "tool_input": {"command": "touch sample.txt"},
        });
        Ok(Some((command, payload.to_string())))
    }

    fn is_answer(&self, event: EventName, stdout: &str) -> bool {
        let Ok(plain) = serde_json::from_slice::<Value>(&(self.dialect.answer)(Some(event), Default::default())) else {
            return true;
        };
        let answer = stdout.lines().next_back().and_then(|line| serde_json::from_str::<Value>(line).ok());
        answer.is_some_and(|answer| answer["continue"] == plain["continue"])
    }
}
