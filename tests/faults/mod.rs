//! The invariants under kills, concurrency and damage. `scripts/faults` runs the long versions.

mod concurrency;
mod damage;
mod kills;
mod limits;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_core::checkpoint::{Checkpoints, Settings};

use crate::support::Sandbox;

impl Sandbox {
    /// Checks that every checkpoint has all its objects.
    #[track_caller]
    pub(crate) fn assert_store_verifies(&self) {
        let mut environment = Environment::isolated(&self.home, &self.project);
        environment.state_home.clone_from(&self.state);
        let project = Project::locate(&environment, &self.project);
        let problems = Checkpoints::new(&environment, &project, &Settings::default()).verify(usize::MAX).unwrap();
        assert_eq!(problems, []);
    }
}
