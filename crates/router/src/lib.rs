//! Answers hook events. Each module uses only those that are listed before it.

pub mod settings;

mod progress;

mod run;

pub mod catalog;

pub mod undo_notice;

mod undone_turns;

pub mod safety;

pub mod history;

pub mod needs;

pub mod card;

mod steps;

pub mod chains;

mod forget;

mod handlers;

mod background;

mod hook;

pub use hook::{answer_if_hook, arguments_unless_background};
pub use run::{Run, client_name};
