//! What people run by hand around the hooks: setup, diagnosis, figures and the dashboard.

pub mod dashboard;
pub mod doctor;
pub mod setup;
pub mod stats;
