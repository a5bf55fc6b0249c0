//! Answers hook events by running chains of built-in and script steps, and holds whatever else
//! needs more than one feature: settings, setup, diagnosis and reports.

mod background;
pub mod card;
pub mod chains;
pub mod dashboard;
pub mod doctor;
mod hook;
mod run;
pub mod safety;
pub mod settings;
pub mod setup;
pub mod stats;
pub mod steps;

pub use hook::{answer_if_hook, answer_only, arguments_unless_background};
pub use run::{Run, StepInput};
