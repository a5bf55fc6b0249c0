//! The files that make a [`Dialect`]'s client run us.
//!
//! These clients have a user's file and a project's, and none for one person in one project. They also pass over a
//! project's file in places: in a subfolder, or without a terminal. So local scope has its entries in the user's file,
//! and they do nothing in a project whose [`LOCAL_LIST`] does not name the client.

mod check;
mod command;
mod entries;
mod install;
mod server;
mod toml_server;

use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName;
use anyhow::Result;
pub(crate) use command::Launch;
pub(crate) use entries::{Entry, Form};
use serde_json::{Value, json};
pub(crate) use server::Server;
pub(crate) use toml_server::parse as parse_toml;

use super::Dialect;
use crate::claude::main_root;
use crate::edit::plan::Plan;
use crate::registrar::{Draft, Finding, LAUNCHER, Need, Registrar, Registration, Request, Route, Scope, Summary};

/// From a project's root: the clients that are set up in local scope, one name on each line.
const LOCAL_LIST: &str = ".claude/alfred-clients.local";

/// A path from the user's folder for the client, and one from a project's root.
pub(crate) type Paths = [&'static str; 2];

pub(crate) struct Files {
    /// Any of them on PATH shows that it is installed.
    pub(crate) programs: &'static [&'static str],
    pub(crate) user_folder: fn(&Environment) -> PathBuf,
    pub(crate) hooks: Paths,
    pub(crate) form: Form,
    pub(crate) launch: Launch,
    /// The plugin lists the server and the command by itself.
    pub(crate) server: Option<(Paths, Server)>,
    /// The file that offers the undo command, and its text.
    pub(crate) command: Option<(Paths, &'static str)>,
    /// The files that can switch hooks off.
    pub(crate) switches: &'static [Paths],
    /// Given the text of one, the setting in it that does.
    pub(crate) switched_off_by: fn(&str) -> Option<&'static str>,
    /// Given the text of one, what it says of each hook, which is for the user alone to change.
    pub(crate) trust: fn(&str) -> String,
    /// Why the client passes over some of the entries of one file.
    pub(crate) skips: fn(&Environment, &Project, &Hooks) -> Option<Finding>,
}

/// A skill that only the user calls. The prompt's hook does the work.
pub(crate) const UNDO_SKILL: &str = include_str!("../../../../../templates/clients/undo-skill.md");

/// One file's entries.
pub(crate) struct Hooks {
    pub(crate) path: PathBuf,
    pub(crate) is_projects: bool,
    pub(crate) entries: Vec<Entry>,
    /// Why it does not parse, if it may hold entries of ours.
    unreadable: Option<String>,
}

impl Hooks {
    pub(crate) fn ours(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.scope.is_some())
    }

    fn scope(&self) -> Option<Scope> {
        self.ours().find_map(|entry| entry.scope)
    }

    fn entry(&self, event: Option<&str>) -> Option<&Entry> {
        self.ours().find(|entry| Some(&*entry.event) == event)
    }
}

/// What one client's files register for a project.
struct Setup<'a> {
    dialect: &'a Dialect,
    environment: &'a Environment,
    project: &'a Project,
    user: Hooks,
    shared: Hooks,
    /// The list that names the client: this working tree's, or one that it inherits.
    listed_in: Option<PathBuf>,
}

impl<'a> Setup<'a> {
    /// As `plan` leaves the files.
    fn read(dialect: &'a Dialect, environment: &'a Environment, project: &'a Project, plan: &Plan) -> Self {
        let [user, shared] = dialect.places(environment, &project.root, dialect.files.hooks);
        let is_project = shared != user;
        let (user, mut shared) =
            (entries::read(dialect, plan, user, false), entries::read(dialect, plan, shared, true));
        shared.entries.retain(|_| is_project);
        let listed_in = dialect.list_for(environment, project, plan);
        Self { dialect, environment, project, user, shared, listed_in }
    }

    fn place(&self, paths: Paths, is_projects: bool) -> PathBuf {
        let [user, shared] = self.dialect.places(self.environment, &self.project.root, paths);
        if is_projects { shared } else { user }
    }

    fn has(&self, scope: Scope) -> bool {
        match scope {
            Scope::User => self.user.scope() == Some(scope),
            Scope::Project => self.shared.scope().is_some(),
            Scope::Local => self.listed_in == Some(self.project.root.join(LOCAL_LIST)),
        }
    }

    /// The files whose entries are meant for this project.
    fn in_use(&self) -> impl Iterator<Item = &Hooks> {
        let is_for_here = self.has(Scope::User) || self.listed_in.is_some();
        is_for_here.then_some(&self.user).into_iter().chain(self.has(Scope::Project).then_some(&self.shared))
    }

    /// Whether the client will run an entry of `hooks` for `event`.
    fn answers(&self, hooks: &Hooks, event: EventName) -> bool {
        let entry = hooks.entry(self.dialect.event_name(event));
        entry.is_some_and(|entry| self.has_program(entry))
            && (self.dialect.files.skips)(self.environment, self.project, hooks).is_none()
    }

    fn has_program(&self, entry: &Entry) -> bool {
        alfred_base::sys::is_executable(&self.project.root.join(&entry.program))
    }
}

impl Dialect {
    fn places(&self, environment: &Environment, root: &Path, [user, shared]: Paths) -> [PathBuf; 2] {
        [(self.files.user_folder)(environment).join(user), root.join(shared)]
    }

    /// Outside git, a client that starts in a subfolder has that for its project. One that runs a command in
    /// another repository's worktree has that, for the time being.
    fn list_for(&self, environment: &Environment, project: &Project, plan: &Plan) -> Option<PathBuf> {
        let above = project.root.ancestors().skip(1).filter(|_| project.git.is_none());
        let start = environment.agent.project_folder.iter().filter(|_| main_root(project) != project.root);
        let roots = [&*project.root, main_root(project)]
            .into_iter()
            .chain(above)
            .chain(start.flat_map(|start| start.ancestors()));
        roots.map(|root| root.join(LOCAL_LIST)).find(|list| self.is_listed(plan, list))
    }

    fn is_listed(&self, plan: &Plan, list: &Path) -> bool {
        plan.result(list).ok().flatten().is_some_and(|bytes| self.is_named_in(&alfred_base::text::decode(&bytes)))
    }

    fn is_named_in(&self, list: &str) -> bool {
        list.split_whitespace().any(|name| name == self.name)
    }
}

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
        (self.dialect.answer)(Some(event), Default::default()).is_empty()
            || stdout
                .lines()
                .next_back()
                .and_then(|line| serde_json::from_str::<Value>(line).ok())
                .is_some_and(|answer| answer["continue"] == true)
    }
}
