//! What all the clients register for one project.

use alfred_base::Environment;
use alfred_clients::Client;
use alfred_clients::registrar::{Registration, Scope, Summary};
use alfred_core::Project;
use alfred_router::Run;
use alfred_router::settings::Authority;

use super::own_files::OwnFile;

pub(crate) struct Clients<'a>(pub(crate) Vec<(&'static dyn Client, Box<dyn Registration + 'a>)>);

impl<'a> Clients<'a> {
    pub(crate) fn read(environment: &'a Environment, project: &'a Project) -> Self {
        Self(alfred_clients::ALL.iter().map(|&client| (client, client.registration(environment, project))).collect())
    }

    fn registrations(&self) -> impl Iterator<Item = &dyn Registration> {
        self.0.iter().map(|(_, registration)| &**registration as &dyn Registration)
    }

    pub(crate) fn summaries(&self) -> impl Iterator<Item = Summary> {
        self.registrations().map(Registration::summary)
    }

    pub(crate) fn have(&self, scope: Scope) -> bool {
        self.summaries().any(|summary| summary.scopes.contains(&scope))
    }

    /// The project with its settings as the hooks get them.
    pub(crate) fn open(&self, environment: &Environment, project: &Project, authority: Authority) -> Run {
        let strongest = if authority == Authority::None { Scope::User } else { Scope::Local };
        let environment =
            self.registrations().fold(environment.clone(), |so_far, client| client.hook_environment(so_far, strongest));
        Run::new(environment, project.clone(), authority)
    }

    pub(crate) fn commands(&self, scope: Scope, program: &str) -> Vec<OwnFile> {
        self.registrations().flat_map(|client| commands_of(client, scope, program)).collect()
    }

    /// Those that `init` is to write for the `chosen` clients.
    pub(crate) fn new_commands(&self, chosen: &[&str], scope: Scope, program: &str) -> Vec<OwnFile> {
        let clients =
            self.0.iter().filter(|(client, own)| chosen.contains(&client.name()) && needs_commands(&**own, scope));
        clients.flat_map(|(_, own)| commands_of(&**own, scope, program)).collect()
    }

    /// The scopes whose folder should hold the slash commands, each with those that it lacks.
    pub(crate) fn missing_commands(&self, program: &str) -> Vec<(Scope, Vec<OwnFile>)> {
        let mut found = Vec::new();
        for client in self.registrations() {
            for scope in client.summary().scopes.into_iter().filter(|&scope| needs_commands(client, scope)) {
                let commands = Some(commands_of(client, scope, program)).filter(|all| !all.is_empty());
                found.extend(commands.map(|all| (scope, all.into_iter().filter(|file| !file.exists()).collect())));
            }
        }
        found
    }
}

fn commands_of(client: &dyn Registration, scope: Scope, program: &str) -> Vec<OwnFile> {
    client.commands(scope, program).into_iter().map(|(path, text)| OwnFile::stamped(path, &text)).collect()
}

/// Local scope has those of the other two.
fn needs_commands(client: &dyn Registration, scope: Scope) -> bool {
    scope != Scope::Local || client.summary().scopes.iter().all(|scope| *scope == Scope::Local)
}
