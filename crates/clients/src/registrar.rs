//! The part of a client that is about its settings files.

use std::fmt;
use std::time::Duration;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::EventName;
use serde::Serialize;

pub trait Registrar {
    /// Whether this process was started for an event that a stronger registration answers too.
    /// `has_arguments` is whether the event's name came as one.
    fn is_superseded(
        &self,
        environment: &Environment,
        project: &Project,
        event: EventName,
        has_arguments: bool,
    ) -> bool;

    /// Whether `event` may run a hook that is not ours.
    fn has_other_hooks(&self, environment: &Environment, project: &Project, event: EventName) -> bool;

    /// Whether an older or an edited copy of our slash command `name` carries it out by itself.
    fn runs_command_itself(&self, environment: &Environment, project: &Project, name: &str) -> bool;

    /// The events whose needs are no longer covered. There are none where the hooks were wired by hand.
    fn stale_events(&self, environment: &Environment, project: &Project, needs: &[Need]) -> Vec<EventName>;
}

/// What the bound chains need of a client on one event.
#[derive(Clone, Debug)]
pub struct Need {
    pub event: EventName,
    pub wants_writing_tools: bool,
    /// What is wanted besides. `None` is everything.
    pub matchers: Vec<Option<String>>,
    pub longest_run: Duration,
}

/// Which of the client's settings files holds the hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    User,
    Project,
    Local,
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Local => "local",
        })
    }
}
