//! Registers the hooks with the client, and removes them.

pub(crate) fn is_superseded(
    _: &alfred_core::Environment,
    _: &alfred_core::Project,
    _: alfred_protocol::EventName,
) -> bool {
    false
}
