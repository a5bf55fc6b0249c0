//! End-to-end tests: the built binaries, and the real client.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking, in its helpers too")]
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "tests read variables, and set up Unix files")]

mod agents;
mod card;
mod chains;
mod checkpoints;
mod client;
mod dashboard;
mod doctor;
mod faults;
mod formats;
mod guard;
mod history;
mod hot_path;
mod knowledge;
mod layout;
mod mcp;
mod memory;
mod observe;
mod output;
mod packages;
mod references;
mod router;
mod setup;
mod support;
