//! Which client has started a hook, and by which of our entries.

use std::ffi::OsString;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::EventName;

use crate::client::Client;
use crate::known::{ALL, DEFAULT, named};
use crate::registrar::{Route, Scope};

#[derive(Clone, Copy)]
pub struct Caller {
    pub client: &'static dyn Client,
    route: Route,
}

impl Caller {
    /// `arguments` are the event's name and what follows it, if there are any.
    pub fn of(arguments: &[OsString]) -> Self {
        let option = |name: &str| arguments.windows(2).find(|pair| pair[0] == name).and_then(|pair| pair[1].to_str());
        match option("--client").map(named).filter(|client| client.name() != DEFAULT.name()) {
            Some(client) => Self { client, route: Route::Own(option("--scope").and_then(Scope::named)) },
            None => Self { client: DEFAULT, route: Route::Default { has_arguments: !arguments.is_empty() } },
        }
    }

    /// Some clients run the default one's entries, with payloads of their own.
    pub fn seen_in(self, environment: &Environment, payload: &str) -> Self {
        let guest = || ALL.iter().copied().find(|client| client.is_guest_behind(environment, payload));
        let guest = matches!(self.route, Route::Default { .. }).then(guest).flatten();
        Self { client: guest.unwrap_or(self.client), ..self }
    }

    /// Whether this entry is to leave `event` alone: another answers it, or the project is not set up.
    pub fn is_superseded(self, environment: &Environment, project: &Project, event: EventName) -> bool {
        let is_guest = self.client.name() != DEFAULT.name() && matches!(self.route, Route::Default { .. });
        let judges = [self.client].into_iter().chain(is_guest.then_some(DEFAULT));
        judges.into_iter().any(|client| client.is_superseded(environment, project, event, self.route))
    }
}
