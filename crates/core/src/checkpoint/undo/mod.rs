//! Undo, redo and restore. Each saves the present state first and is recorded as a call itself.

mod apply;
mod bystanders;
mod culprits;
mod hunk;
mod job;
mod jujutsu;
mod moves;
mod plan;
mod restore;
mod reversal;
mod select;
mod taken_back;
mod write;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use job::Job;
pub(super) use moves::moves_between;
pub(super) use plan::FilePlan;
pub use reversal::{NothingLeft, OnConflict, Reversal, RevertOptions, Skipped};
pub(super) use select::is_among;
use select::{Search, Selected};
pub(super) use taken_back::Reversals;

use super::entry::Entry;
use super::git::wait_for_git;
use super::journal::{Journal, Record, RecordedCall};
use super::ownership::Judge;
use super::snapshot::{Reader, Snapshot};
use super::store::Store;
use super::{Checkpoint, Checkpoints, Ending, Gap, Operation};

/// How far back calls that were never closed are looked for.
const UNCLOSED_SEARCH: usize = 256;

impl Checkpoints<'_> {
    /// Takes back the selected calls, or else the last that changed anything, or every call of its turn.
    pub fn undo(&self, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Undo, whole_turn, options)
    }

    /// Takes back the last undo.
    pub fn redo(&self, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Redo, false, options)
    }

    /// The undo that [`Self::redo`] would reverse. It writes nothing.
    pub fn next_redo(&self, options: &RevertOptions) -> Result<Option<Checkpoint>> {
        self.judging(|judge| {
            let paths = &self.relative_paths(&options.paths);
            let (selected, _) = Search { operation: Operation::Redo, whole_turn: false, options, paths }.run(judge)?;
            Ok(selected.into_iter().next().map(|selected| selected.call.open.checkpoint))
        })
    }

    fn take_back(&self, operation: Operation, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        self.add_background_deletions()?;
        let mut store = self.lock()?;
        self.close_unclosed(&mut store, options.session.as_deref())?;
        let (paths, journal) = (self.relative_paths(&options.paths), Journal::open(&self.folder)?);
        let search = |store: &Store, present: Option<&Snapshot>| {
            let reader = Reader::new(&store.objects);
            let judge = Judge { claimed: &paths, present, ..Judge::new(self, &reader, &journal) };
            Search { operation, whole_turn, options, paths: &paths }.run(&judge)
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
            let what = if paths.is_empty() { "anything" } else { "those paths" };
            let passed_over: String = left.iter().take(20).map(|left| format!("\n  left: {left}")).collect();
            bail!(NothingLeft(match (operation, &options.selection) {
                (Operation::Redo, None) => "nothing to redo: no undo is left to take back".to_owned(),
                (Operation::Redo, Some(_)) => "nothing to redo: it has not been undone".to_owned(),
                (_, None) => format!(
                    "nothing to undo: no remaining step in {} changed {what}{passed_over}",
                    self.project.root.display()
                ),
                (_, Some(_)) =>
                    format!("nothing to undo: it has been undone already, or did not change {what}{passed_over}"),
            }));
        }
        if let (Some(selection), Some(hunk), Operation::Undo) = (&options.selection, &options.hunk, operation) {
            Judge::new(self, &Reader::new(&store.objects), &journal).limit_to_hunk(
                &mut selected,
                selection,
                &paths,
                hunk,
            )?;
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
        let taken = culprits::Taken::of(&selected);
        let job = Job { operation, selected, target, current: current.clone(), options, left };
        let mut reversal = self.carry_out(&mut store, job)?;
        // The work is done, and a conflict that has no name is better than no report.
        let _ = Judge::new(self, &Reader::new(&store.objects), &journal).name_culprits(
            &taken,
            &current,
            &mut reversal.left,
        );
        Ok(reversal)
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
            let (close, _) = self.end(store, &call, ending, None)?;
            store.append(&Record::Close(close))?;
        }
        Ok(())
    }

    pub(super) fn relative_paths(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.project.relative(path).to_owned()).collect()
    }
}
