//! The hooks that the client runs beside ours.

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName;
use serde_json::Value;

use super::{entry, places};
use crate::registrar::Scope;

/// Whether the client's settings give `event` a hook that is not ours, or enable a plugin that may.
pub(super) fn has_other_hooks(environment: &Environment, project: &Project, event: EventName) -> bool {
    let roots = [&*project.root, places::main_root(project)];
    let scopes =
        [Scope::User, Scope::Project, Scope::Local].into_iter().flat_map(|scope| roots.map(|root| (root, scope)));
    // The client runs no hook from a file that it cannot read either.
    let read = |(root, scope)| {
        serde_json::from_str(&files::read_text(&places::settings_file(environment, root, scope)).ok()?).ok()
    };
    scopes.filter_map(read).any(|settings: Value| {
        let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
        entry::entries(&settings).iter().any(|entry| entry.event == event.as_str() && !entry.is_ours())
            || plugins.any(|(name, is_enabled)| *is_enabled == true && !name.starts_with("alfred@"))
    })
}
