//! What the router and setup ask of this client's settings files.

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName;

use super::registration::{self, Registration};
use super::{ClaudeCode, neighbours, places};
use crate::registrar::{Need, Registrar, Scope};

impl Registrar for ClaudeCode {
    fn is_superseded(
        &self,
        environment: &Environment,
        project: &Project,
        event: EventName,
        has_arguments: bool,
    ) -> bool {
        // Copilot CLI, which drops `args`, does not read the user's settings file either.
        registration::is_superseded(environment, project, event, has_arguments)
    }

    fn has_other_hooks(&self, environment: &Environment, project: &Project, event: EventName) -> bool {
        neighbours::has_other_hooks(environment, project, event)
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
        let registration = Registration::read(environment, project);
        let missing = if registration.is_set_up() { registration.missing(needs) } else { Vec::new() };
        missing.iter().map(|need| need.event).collect()
    }
}
