//! Undo, redo and restore. Each saves the present state first and is recorded as a step itself.

mod apply;
mod moves;
mod plan;
mod reversal;
mod select;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use apply::Writer;
use jiff::Timestamp;
pub(super) use plan::FilePlan;
pub use reversal::{Left, OnConflict, Reversal, RevertOptions};
use select::{GIT_STATE, Search, Selected};
pub(super) use select::{Reversals, TURN_GAP, is_among};

use super::entry::{Entry, Gap};
use super::git::{GitPlan, Spares, wait_for_git};
use super::journal::{Close, Journal, Record, Reverted, Step, StoredPath};
use super::snapshot::{Reader, Snapshot};
use super::steps::record_reversal;
use super::store::Store;
use super::{Change, Checkpoint, Checkpoints, Ending, FileChange, Operation, Target, changes};

/// How far back steps that were never closed are looked for.
const UNCLOSED_SEARCH: usize = 256;

/// One undo, redo or restore, ready to be planned.
struct Job<'a> {
    operation: Operation,
    selected: Vec<Selected>,
    target: Target,
    current: Snapshot,
    options: &'a RevertOptions,
    left: Vec<Left>,
}

impl Checkpoints<'_> {
    /// Takes back the last step that changed anything, or every step of its turn.
    pub fn undo(&self, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Undo, whole_turn, options)
    }

    /// Takes back the last undo.
    pub fn redo(&self, options: &RevertOptions) -> Result<Reversal> {
        self.take_back(Operation::Redo, false, options)
    }

    /// Puts back what the checkpoint `name` holds. Ignored files that exist stay unless they are named.
    pub fn restore(&self, name: &str, with_git: bool, options: &RevertOptions) -> Result<Reversal> {
        let mut store = self.lock()?;
        self.close_unclosed(&mut store)?;
        let mut step = self.find(&Journal::open(&self.folder)?, name)?;
        let mut target = self.target_like([&step.open.before]);
        let mut current = self.capture(&mut store, &target)?.snapshot;
        let paths = self.relative_paths(&options.paths);
        let reader = Reader::new(&store.objects);
        for path in &paths {
            let [then, now] = [&step.open.before, &current].map(|snapshot| reader.find(snapshot, path));
            let is_grafted_beneath = step.open.before.grafts.keys().any(|graft| graft.starts_with(path));
            match then?.map(Entry::gap) {
                Some(Some(gap)) if !is_grafted_beneath => bail!(
                    "{name} does not hold {} ({gap}); `alfred-hooks checkpoint show {name}` tells what it holds",
                    path.display()
                ),
                then => ensure!(
                    then.is_some() || now?.is_some(),
                    "{} is neither in {name} nor in the project",
                    path.display()
                ),
            }
        }
        let mut files = reader.compare(&step.open.before, &current)?;
        // What git has come to ignore since is not in the tree, and has to be saved on its own.
        let hidden = files.iter().filter(|file| file.after.and_then(Entry::gap) == Some(Gap::Ignored));
        let hidden = hidden.filter(|file| file.before.is_some_and(|entry| entry.gap().is_none()));
        let known = target.files.len();
        target.files.extend(hidden.filter(|file| !file.is_ignored()).map(|file| self.project.root.join(&file.path)));
        if target.files.len() > known {
            current = self.capture(&mut store, &target)?.snapshot;
            files = Reader::new(&store.objects).compare(&step.open.before, &current)?;
        }
        let mut left = Vec::new();
        files.retain(|file| {
            let is_named =
                paths.contains(&file.path) || step.open.named.iter().any(|named| file.path.starts_with(&**named));
            let is_wanted = file.is_real() && is_among(&file.path, &paths);
            let is_spared = file.is_ignored() && file.after.is_some() && !is_named;
            if is_wanted && is_spared && file.before.is_some() {
                left.push(Left::beyond_reach(&file.path, "git ignores it; name it to restore it".to_owned()));
            }
            is_wanted && !is_spared
        });
        step.close = Some(Close { after: Some(current.clone()), ..Close::default() });
        let selected = vec![Selected { step, files, has_git_changes: with_git && paths.is_empty() }];
        self.carry_out(&mut store, Job { operation: Operation::Restore, selected, target, current, options, left })
    }

    fn take_back(&self, operation: Operation, whole_turn: bool, options: &RevertOptions) -> Result<Reversal> {
        let mut store = self.lock()?;
        self.close_unclosed(&mut store)?;
        let paths = self.relative_paths(&options.paths);
        let search = Search { operation, whole_turn, paths: &paths };
        let (mut selected, left) = search.run(self, &Reader::new(&store.objects), &Journal::open(&self.folder)?)?;
        if selected.is_empty() {
            ensure!(operation != Operation::Redo, "nothing to redo: no undo is left to take back");
            let what = if paths.is_empty() { "anything" } else { "those paths" };
            let passed_over: String = left.iter().map(|left| format!("\n  left: {left}")).collect();
            bail!("nothing to undo: no remaining step in {} changed {what}{passed_over}", self.project.root.display());
        }
        let ends = selected.iter().flat_map(|Selected { step, .. }| [Some(&step.open.before), step.after()]);
        let mut target = self.target_like(ends.flatten());
        let changed = selected.iter().flat_map(|selected| &selected.files);
        target.writes = changed.map(|file| self.project.root.join(&file.path)).collect();
        let current = self.capture(&mut store, &target)?.snapshot;
        // A folder that an edit made lies outside its checkpoint, and is only ever removed if empty.
        for Selected { step, files, .. } in &mut selected {
            files.retain(|file| {
                !step.open.missing_folders.iter().any(|folder| **folder == file.path)
                    || self.project.root.join(&file.path).is_dir()
            });
            let closed_at = step.close.as_ref().map_or(Timestamp::MIN, |close| close.time);
            // If there was no time to read a file when the step ended, it may still be as it was then.
            for file in files.iter_mut().filter(|file| file.after.and_then(Entry::gap) == Some(Gap::NoTime)) {
                if self.changed_at(&file.path).0 <= closed_at {
                    file.after = Reader::new(&store.objects).find(&current, &file.path)?;
                }
            }
        }
        target.files = self.target_like([&current]).files;
        target.writes.clear();
        self.carry_out(&mut store, Job { operation, selected, target, current, options, left })
    }

    fn carry_out(&self, store: &mut Store, job: Job<'_>) -> Result<Reversal> {
        let Job { operation, selected, target, current, options, mut left } = job;
        let steps: Vec<Checkpoint> = selected.iter().map(|selected| selected.step.open.checkpoint.clone()).collect();
        let touched = selected.iter().flat_map(|selected| &selected.files).filter(|file| file.is_ignored());
        let named = touched.map(|file| StoredPath(file.path.clone())).collect();
        let changes_nothing = |Selected { step, files, has_git_changes }: &Selected| {
            files.is_empty() && (!has_git_changes || step.open.before.git == current.git)
        };
        let is_idle = operation == Operation::Restore && selected.iter().all(changes_nothing);
        let record = || record_reversal(store, operation, &steps[0], current.clone(), named);
        let saved = (!options.dry_run && !is_idle).then(record).transpose()?;

        let reader = Reader::new(&store.objects);
        let mut git = GitPlan::new(self, &reader, &current, options.on_conflict);
        let mut files = FilePlan::new(&reader, current, options.on_conflict);
        let mut git_result = Ok(());
        let mut moves = Vec::new();
        for mut selected in selected {
            let displaced = selected.take_displaced(
                &reader,
                &self.project.root,
                &self.relative_paths(&options.paths),
                &mut left,
            )?;
            moves.extend(displaced.moves);
            let lost = displaced.lost.filter(|_| options.on_conflict != OnConflict::Overwrite);
            lost.iter().for_each(|lost| selected.spare_new_files(lost, &mut left));
            // Worktrees share refs, so those that appear during a call that names no git are another's.
            let has_worktrees = self.project.git.as_ref().is_some_and(|git| git.common.join("worktrees").exists());
            let checkpoint = &selected.step.open.checkpoint;
            let may_be_others =
                has_worktrees && checkpoint.operation.is_agents() && !checkpoint.summary.contains("git");
            let new_refs = operation == Operation::Restore || may_be_others;
            let spares = Spares { new_refs, new_stashes: new_refs || lost.is_some() };
            files.revert(selected.files)?;
            if let Some(after) = selected.step.after().filter(|_| selected.has_git_changes) {
                git_result = git_result.and_then(|()| git.revert(&selected.step.open.before, after, spares));
            }
        }
        let mut reversal = Reversal {
            files: changes::summarize(&files.differences()?),
            git: git.describe()?,
            is_dry_run: options.dry_run,
            steps,
            left: Vec::new(),
            saved,
        };
        for moved in moves {
            let result = if options.dry_run {
                Ok(())
            } else {
                Writer::new(&self.project.root, &store.objects).move_back(&moved)
            };
            match result {
                Ok(()) => reversal.files.extend(
                    [(moved.origin, Change::Added), (moved.now, Change::Deleted)]
                        .map(|(path, change)| FileChange { path, change }),
                ),
                Err(error) => left.push(Left::conflict(moved.now, format!("{error:#}"))),
            }
        }
        if !options.dry_run {
            let failures = files.apply(&self.project.root)?;
            reversal.files.retain(|file| !failures.iter().any(|failure| file.path.starts_with(&failure.path)));
            left.extend(failures);
            let oldest = reversal.steps.last().map_or(Timestamp::MIN, |step| step.time);
            git_result = git_result.and_then(|()| git.apply(oldest));
        }
        if let Err(error) = git_result {
            reversal.git.clear();
            left.push(Left::conflict(GIT_STATE, format!("{error:#}")));
        }
        reversal.left = [left, files.left, git.left].concat();
        if let Some(saved) = &reversal.saved {
            let conflicts =
                reversal.left.iter().filter(|left| left.is_conflict && options.on_conflict != OnConflict::Keep);
            let reverted = (operation != Operation::Restore).then(|| Reverted {
                steps: reversal.steps.iter().map(|step| step.id.clone()).collect(),
                only: self.relative_paths(&options.paths).into_iter().map(StoredPath).collect(),
                except: conflicts.map(|left| StoredPath(left.path.clone())).collect(),
            });
            // `.git` may have come back, so the project is looked at afresh.
            let project = crate::Project::at(self.environment, &self.project.root);
            let after = Checkpoints::new(self.environment, &project, self.settings).capture(store, &target)?.snapshot;
            let close = Close {
                id: saved.id.clone(),
                time: Timestamp::now(),
                after: Some(after),
                reverted,
                ..Close::default()
            };
            store.append(&Record::Close(close))?;
        }
        Ok(reversal)
    }

    /// Closes the steps whose end nobody reported, and an undo that was killed.
    fn close_unclosed(&self, store: &mut Store) -> Result<()> {
        wait_for_git(self)?;
        let is_unclosed = |step: &Step| {
            step.close.is_none() && !matches!(step.open.checkpoint.operation, Operation::Manual | Operation::Sync)
        };
        for step in Journal::open(&self.folder)?.steps().take(UNCLOSED_SEARCH).filter(is_unclosed) {
            if !step.open.checkpoint.operation.is_agents() {
                apply::remove_leftovers(&self.project.root);
            }
            let open = store.head.open.iter_mut().find(|open| open.id == step.open.checkpoint.id);
            let ending = open.map_or(Ending::Unreported { ended: None }, |open| {
                open.is_provisional = true;
                open.presumed_ending()
            });
            let (close, _) = self.end(store, &step, ending)?;
            store.append(&Record::Close(close))?;
        }
        Ok(())
    }

    pub(super) fn relative_paths(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.project.relative(path).to_owned()).collect()
    }
}
