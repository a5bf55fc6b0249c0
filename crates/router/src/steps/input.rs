//! What a built-in step is given.

use std::time::Instant;

use alfred_core::changed_files::ChangedFiles;
use alfred_protocol::Event;
use serde_json::{Map, Value};

use crate::run::Run;

#[derive(Clone, Copy)]
pub(crate) struct StepInput<'a> {
    pub(crate) run: &'a Run,
    pub(crate) event: &'a Event<'a>,
    /// What earlier steps passed on.
    pub(crate) data: &'a Map<String, Value>,
    /// What the agent has changed, as far as the chain's conditions are about it.
    pub(crate) changed: &'a dyn Fn() -> ChangedFiles,
    /// A built-in step cannot be interrupted, so it gives up by itself at this time.
    pub(crate) deadline: Instant,
}
