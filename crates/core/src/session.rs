//! Private state of one conversation.

use std::path::PathBuf;

use crate::Project;

/// One conversation in one project.
#[derive(Clone, Debug)]
pub struct Session {
    /// Where its files go. It is created by whoever first writes there.
    pub folder: PathBuf,
}

impl Session {
    pub fn new(project: &Project, id: &str) -> Self {
        let name: String = id
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(100)
            .collect();
        Self {
            folder: project.state.join("sessions").join(format!("s-{name}")),
        }
    }
}
