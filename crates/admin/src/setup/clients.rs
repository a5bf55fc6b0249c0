//! What all the clients register for one project.

use alfred_base::Environment;
use alfred_clients::registrar::{Registration, Scope, Summary};
use alfred_core::Project;
use alfred_router::Run;
use alfred_router::settings::Authority;

use super::own_files::OwnFile;

pub(crate) struct Clients<'a>(pub(crate) Vec<Box<dyn Registration + 'a>>);

impl<'a> Clients<'a> {
    pub(crate) fn read(environment: &'a Environment, project: &'a Project) -> Self {
        Self(alfred_clients::ALL.iter().map(|client| client.registration(environment, project)).collect())
    }

    pub(crate) fn summaries(&self) -> impl Iterator<Item = Summary> {
        self.0.iter().map(|client| client.summary())
    }

    pub(crate) fn have(&self, scope: Scope) -> bool {
        self.summaries().any(|summary| summary.scopes.contains(&scope))
    }

    /// The project with its settings as the hooks get them.
    pub(crate) fn open(&self, environment: &Environment, project: &Project, authority: Authority) -> Run {
        let strongest = if authority == Authority::None { Scope::User } else { Scope::Local };
        let environment =
            self.0.iter().fold(environment.clone(), |so_far, client| client.hook_environment(so_far, strongest));
        Run::new(environment, project.clone(), authority)
    }

    pub(crate) fn commands(&self, scope: Scope, program: &str) -> Vec<OwnFile> {
        let commands = self.0.iter().flat_map(|client| client.commands(scope, program));
        commands.map(|(path, text)| OwnFile::stamped(path, &text)).collect()
    }

    /// The scopes whose folder should hold the slash commands, each with those that it lacks.
    pub(crate) fn missing_commands(&self, program: &str) -> Vec<(Scope, Vec<OwnFile>)> {
        let is_shared = self.have(Scope::User) || self.have(Scope::Project);
        let scopes = Scope::ALL.into_iter().filter(|&scope| self.have(scope) && (scope != Scope::Local || !is_shared));
        let missing = |scope| self.commands(scope, program).into_iter().filter(|file| !file.exists()).collect();
        scopes.map(|scope| (scope, missing(scope))).collect()
    }
}
