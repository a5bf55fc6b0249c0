//! Undo, redo and restore. Each saves the present state first and is recorded as a call itself.

mod apply;
mod bystanders;
mod job;
mod jujutsu;
mod merge;
mod moves;
mod plan;
mod restore;
mod reversal;
mod select;
mod write;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use job::Job;
pub(super) use moves::moves_between;
pub(super) use plan::FilePlan;
pub use reversal::{OnConflict, Reversal, RevertOptions, Skipped};
pub(super) use select::{Reversals, TURN_GAP, is_among};
use select::{Search, Selected};

use super::entry::Entry;
use super::git::wait_for_git;
use super::journal::{Journal, Record, RecordedCall};
use super::ownership::Judge;
use super::snapshot::{Reader, Snapshot};
use super::store::Store;
use super::{Checkpoints, Ending, Gap, Operation};

/// How far back calls that were never closed are looked for.
const UNCLOSED_SEARCH: usize = 256;

impl Checkpoints<'_> {
    /// Takes back the last call that changed anything, or every call of its turn.
    pub fn undo(&self, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Undo, whole_turn, options)
    }

    /// Takes back the last undo.
    pub fn redo(&self, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Redo, false, options)
    }

    fn take_back(&self, operation: Operation, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        let mut store = self.lock()?;
        self.close_unclosed(&mut store, options.session.as_deref())?;
        let (paths, journal) = (self.relative_paths(&options.paths), Journal::open(&self.folder)?);
        let search = |store: &Store, present: Option<&Snapshot>| {
            let reader = Reader::new(&store.objects);
            let judge = Judge { claimed: &paths, present, ..Judge::new(self, &reader, &journal) };
            Search { operation, whole_turn, session: options.session.as_deref(), paths: &paths }.run(&judge)
        };
        let (mut selected, mut left) = search(&store, None)?;
        let is_unread = |selected: &Selected| {
            selected.work.files.iter().any(|file| file.after.and_then(Entry::gap) == Some(Gap::NoTime))
        };
        if selected.iter().any(is_unread) {
            let target = self.target_like(selected.iter().flat_map(|selected| selected.call.ends()));
            let present = self.capture(&mut store, &target)?.snapshot;
            (selected, left) = search(&store, Some(&present))?;
        }
        if selected.is_empty() {
            ensure!(operation != Operation::Redo, "nothing to redo: no undo is left to take back");
            let what = if paths.is_empty() { "anything" } else { "those paths" };
            let passed_over: String = left.iter().take(20).map(|left| format!("\n  left: {left}")).collect();
            bail!("nothing to undo: no remaining step in {} changed {what}{passed_over}", self.project.root.display());
        }
        let target = self.target_like(selected.iter().flat_map(|selected| selected.call.ends()));
        let current = self.capture(&mut store, &target)?.snapshot;
        // A folder that an edit made lies outside its checkpoint, and is only ever removed if empty.
        for Selected { call, work, .. } in &mut selected {
            work.files.retain(|file| {
                !call.open.missing_folders.iter().any(|folder| **folder == file.path)
                    || self.project.root.join(&file.path).is_dir()
            });
        }
        self.carry_out(&mut store, Job { operation, selected, target, current, options, left })
    }

    /// What the user types, in the present folder, to put `path` back as the checkpoint `id` holds it.
    fn restore_command(&self, id: &str, path: &Path) -> String {
        let absolute = self.project.root.join(path);
        let typed = absolute
            .strip_prefix(&self.environment.cwd)
            .ok()
            .filter(|rest| rest.parent().is_some())
            .unwrap_or(&absolute);
        let typed = typed.to_string_lossy();
        let options_end = if typed.starts_with('-') { "-- " } else { "" };
        format!("alfred-hooks checkpoint restore {id} {options_end}{}", shlex::try_quote(&typed).unwrap_or_default())
    }

    /// Closes the calls whose end nobody reported, and an undo that was killed. With a `session`, the
    /// calls of other conversations, which may well be running, stay open.
    fn close_unclosed(&self, store: &mut Store, session: Option<&str>) -> Result<()> {
        wait_for_git(self)?;
        let is_unclosed = |call: &RecordedCall| {
            let is_in_scope = session.is_none_or(|session| call.open.checkpoint.session.starts_with(session));
            is_in_scope
                && call.close.is_none()
                && !matches!(call.open.checkpoint.operation, Operation::Manual | Operation::Sync)
        };
        for call in Journal::open(&self.folder)?.calls().take(UNCLOSED_SEARCH).filter(is_unclosed) {
            if !call.open.checkpoint.operation.is_agents() {
                apply::remove_leftovers(&self.project.root);
            }
            let open = store.head.open.iter_mut().find(|open| open.id == call.open.checkpoint.id);
            let ending = open.map_or(Ending::UNKNOWN, |open| {
                let ending = (self.ending_of)(open).unwrap_or(open.presumed_ending());
                (open.is_provisional, open.is_presumed) = (true, ending.is_presumed() || open.waited);
                ending
            });
            let (close, _) = self.end(store, &call, ending)?;
            store.append(&Record::Close(close))?;
        }
        Ok(())
    }

    pub(super) fn relative_paths(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.project.relative(path).to_owned()).collect()
    }
}
