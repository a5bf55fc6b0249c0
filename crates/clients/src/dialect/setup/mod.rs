//! The files that make a [`Dialect`]'s client run us.
//!
//! These clients have a user's file and a project's, and none for one person in one project. They also pass over a
//! project's file in places: in a subfolder, or without a terminal. So local scope has its entries in the user's file,
//! and they do nothing in a project whose [`LOCAL_LIST`] does not name the client.

mod check;
mod command;
mod entries;
mod install;
mod registrar;
mod server;
mod toml_server;

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::EventName;
pub(crate) use command::Launch;
pub(crate) use entries::{Entry, Form};
pub(crate) use server::Server;
pub(crate) use toml_server::parse as parse_toml;

use super::Dialect;
use crate::claude::main_root;
use crate::edit::plan::Plan;
use crate::registrar::{Finding, Scope};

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
