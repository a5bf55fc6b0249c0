//! Checkpoints: saving a project's state, and bringing it back.
//!
//! docs/checkpoints.md describes the store. In short, a *snapshot* is a saved state, a *checkpoint*
//! is a named snapshot, and a *recorded call* is a checkpoint with the snapshot taken when what
//! followed it ended. Output and JSON keys name it a *step*.

mod calls;
mod capture;
mod changed;
mod changes;
mod database;
mod ending;
mod entry;
mod export;
mod formatting;
mod gap;
mod git;
mod history;
mod journal;
mod losses;
mod maintenance;
mod merge;
mod operation;
mod ownership;
mod patch;
mod prune;
mod reach;
mod recall;
mod servers;
mod settings;
mod snapshot;
mod store;
mod times;
mod turns;
mod twins;
mod undo;
mod unified;
mod waiting;
mod walk;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::Environment;
use anyhow::Result;
pub use calls::{Call, Taken};
pub use capture::{Coverage, Target};
pub use changed::{Changed, Span};
pub use changes::{Change, FileChange};
pub use ending::{Closed, Ending};
pub use export::GitView;
pub use formatting::Unformatted;
pub use gap::{Gap, Shortfall, Unheld};
pub use history::{CallReport, CallState, Comparison, Undone};
pub use journal::{Checkpoint, Facts, Overlap, Selection, Subagent, turn_id};
pub use maintenance::Usage;
pub use operation::Operation;
pub use prune::{Pruned, Retention};
pub use settings::Settings;
pub use store::OpenCall;
use store::Store;
pub use turns::{AgentDiff, Blame, BlamedLine, TurnFilter, TurnReport};
pub use undo::{NothingLeft, OnConflict, Reversal, RevertOptions, Skipped};
pub use unified::{Binaries, Hunk, LineCounts, Patch};
use walk::Pace;

use crate::Project;

/// The store's folder within a project's state.
const FOLDER: &str = crate::project::CHECKPOINTS_FOLDER;

/// How long a typed command or a background job waits for the store.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The checkpoints of one working tree. Making one costs nothing.
pub struct Checkpoints<'a> {
    environment: &'a Environment,
    project: &'a Project,
    settings: &'a Settings,
    folder: PathBuf,
    deadline: Instant,
    pace: Pace,
    ending_of: fn(&OpenCall) -> Option<Ending>,
}

impl<'a> Checkpoints<'a> {
    pub fn new(environment: &'a Environment, project: &'a Project, settings: &'a Settings) -> Self {
        let (folder, deadline) = (project.state.join(FOLDER), Instant::now() + TIMEOUT);
        Self { environment, project, settings, folder, deadline, pace: Pace::Typed, ending_of: |_| None }
    }

    /// For a hook: spends little time on ignored data, and gives up waiting for the store, and reading
    /// files, at `deadline`.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline, pace: Pace::Hook, ..self }
    }

    /// `ending_of` finds out how a call ended that no event has told of, as after an interrupt.
    pub fn knowing_ends_by(self, ending_of: fn(&OpenCall) -> Option<Ending>) -> Self {
        Self { ending_of, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn lock(&self) -> Result<Store> {
        Store::lock(&self.folder, self.settings.store_limit(), self.deadline)
    }

    fn update_head<T>(&self, change: impl FnOnce(&mut store::Head) -> T) -> Result<T> {
        let mut store = self.lock()?;
        let result = change(&mut store.head);
        store.save_head().map(|()| result)
    }
}
