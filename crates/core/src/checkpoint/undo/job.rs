//! Carries out an undo, a redo or a restore: plans it, saves the present state durably, writes, and records it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use jiff::Timestamp;

use super::apply::Writer;
use super::bystanders::Bystanders;
use super::in_use::InUse;
use super::moves::Move;
use super::select::Selected;
use super::{FilePlan, Left, OnConflict, Reversal, RevertOptions};
use crate::checkpoint::calls::record_reversal;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::git::{GitPlan, Spares};
use crate::checkpoint::journal::{Close, Record, Reverted, StoredPath};
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::store::{LARGE, Store};
use crate::checkpoint::{Change, Checkpoint, Checkpoints, FileChange, Operation, Target, changes};

/// One undo, redo or restore, ready to be planned.
pub(super) struct Job<'a> {
    pub(super) operation: Operation,
    /// Newest first.
    pub(super) selected: Vec<Selected>,
    pub(super) target: Target,
    /// What `target` has just been saved as.
    pub(super) current: Snapshot,
    pub(super) options: &'a RevertOptions,
    pub(super) left: Vec<Left>,
}

struct Plan<'a> {
    files: FilePlan<'a>,
    moves: Vec<Move>,
    /// Each outer repository comes before those that it keeps.
    git: BTreeMap<Option<StoredPath>, GitPlan<'a>>,
    left: Vec<Left>,
}

impl Checkpoints<'_> {
    pub(super) fn carry_out(&self, store: &mut Store, job: Job<'_>) -> Result<Reversal> {
        let Job { operation, selected, target, current, options, left } = job;
        let saved_at = SystemTime::now();
        let steps: Vec<Checkpoint> = selected.iter().map(|selected| selected.step.open.checkpoint.clone()).collect();
        let steps_only = selected.iter().filter(|selected| selected.is_a_step && options.paths.is_empty());
        let mut stands: Vec<String> =
            steps_only.flat_map(|selected| selected.step.open.facts.lasting.clone()).collect();
        stands.dedup();
        let changes_nothing = |Selected { work, .. }: &Selected| work.files.is_empty() && work.repositories.is_empty();
        let is_idle = operation == Operation::Restore && selected.iter().all(changes_nothing);
        let record = || record_reversal(store, operation, &steps[0], current.clone());
        let saved = (!options.dry_run && !is_idle).then(record).transpose()?;

        let ended = selected.last().and_then(|oldest| oldest.step.close.as_ref()).map(|close| close.time);
        let may_be_staged =
            operation == Operation::Undo && !options.dry_run && ended.is_some_and(|time| self.has_staged_since(time));
        let reader = Reader::new(&store.objects);
        let mut plan = self.plan(&reader, selected, &current, options, left)?;
        let differences = plan.files.differences()?;
        let moved = plan.moves.iter().flat_map(|moved| [&moved.now, &moved.origin]);
        let wholes: Vec<PathBuf> = moved.chain(plan.git.values().map(|git| &git.repository.label)).cloned().collect();
        let mut reversal = Reversal {
            files: changes::summarize(&differences),
            git: Vec::new(),
            is_dry_run: options.dry_run,
            steps,
            left: Vec::new(),
            stands,
            saved,
        };
        if reversal.saved.is_some() {
            let mut replaced = differences.iter().filter_map(|file| Some((file.before?, &file.path)));
            let is_large = |(entry, path): (Entry, _)| {
                !entry.is_folder()
                    && self.project.root.join::<&PathBuf>(path).symlink_metadata().is_ok_and(|file| file.len() > LARGE)
            };
            store.sync(replaced.any(is_large))?;
        }
        self.apply(&reader, &mut plan, &mut reversal, saved_at)?;
        if may_be_staged {
            plan.left.extend(self.still_staged(&differences)?);
        }
        let git_left = plan.git.into_values().flat_map(|git| git.left);
        reversal.left = plan.left.into_iter().chain(plan.files.left).chain(git_left).collect();
        reversal.left.dedup_by(|later, earlier| (&later.path, &later.reason) == (&earlier.path, &earlier.reason));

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
            let is_ours = |path: &PathBuf| {
                differences.binary_search_by(|file| file.path.cmp(path)).is_ok()
                    || wholes.iter().any(|whole| path.starts_with(whole))
            };
            let changed = Reader::new(&store.objects).compare(&current, &after)?.into_iter().map(|file| file.path);
            let foreign = changed.filter(|path| !is_ours(path)).map(StoredPath).collect();
            let close = Close {
                id: saved.id.clone(),
                time: Timestamp::now(),
                after: Some(after),
                foreign,
                reverted,
                ..Close::default()
            };
            store.append(&Record::Close(close))?;
        }
        Ok(reversal)
    }

    fn plan<'a>(
        &'a self,
        reader: &'a Reader<'a>,
        selected: Vec<Selected>,
        current: &Snapshot,
        options: &RevertOptions,
        left: Vec<Left>,
    ) -> Result<Plan<'a>> {
        let (root, paths, on_conflict) = (&self.project.root, self.relative_paths(&options.paths), options.on_conflict);
        let files = FilePlan::new(reader, current.clone(), on_conflict);
        let mut plan = Plan { files, moves: Vec::new(), git: BTreeMap::new(), left };
        let bystanders = Bystanders { checkpoints: self, reader, current, in_use: InUse::find()? };
        let mut failed = Vec::new();
        for mut selected in selected {
            let all = selected.step.after().map(|after| reader.compare(&selected.step.open.before, after));
            let mut all = all.transpose()?.unwrap_or_default();
            plan.moves.extend(selected.take_moves(&mut all, root, &paths, &mut plan.left));
            bystanders.keep_data_folders_whole(&mut selected, &paths, &mut plan.left)?;
            selected.keep_jujutsu_whole(&all, &mut plan.files, &mut plan.left)?;
            plan.files.note_twins(&selected.step.open.before)?;
            let possible_copies =
                on_conflict != OnConflict::Overwrite && selected.spare_only_copies(&all, root, &mut plan.left);
            let Selected { step, work, is_a_step } = selected;
            let ran_no_git = step.open.checkpoint.operation.is_agents() && !step.open.facts.runs_git;
            let spares =
                Spares { everything_new: !is_a_step, ran_no_git, possible_copies, others_trees: &work.others_trees };
            plan.files.revert(work.files)?;
            for repository in work.repositories {
                let (key, label, foreign) =
                    (repository.key.clone(), repository.label.clone(), repository.foreign.clone());
                let git = plan
                    .git
                    .entry(key.clone())
                    .or_insert_with(|| GitPlan::new(self, reader, repository, current, on_conflict));
                git.repository.foreign = foreign;
                if let Err(error) = git.revert(work.git_ends.each_ref(), current, spares) {
                    plan.left.push(Left::conflict(label, format!("{error:#}")));
                    failed.push(key);
                }
            }
        }
        plan.git.retain(|key, _| !failed.contains(key));
        plan.git.values_mut().try_for_each(|git| git.settle_with(&mut plan.files))?;
        bystanders.leave_open_files(&mut plan.files)?;
        Ok(plan)
    }

    /// Writes, unless it is a dry run, and makes `reversal` tell what was written.
    fn apply(
        &self,
        reader: &Reader<'_>,
        plan: &mut Plan<'_>,
        reversal: &mut Reversal,
        saved_at: SystemTime,
    ) -> Result<()> {
        let (root, writes) = (&self.project.root, !reversal.is_dry_run);
        for moved in plan.moves.drain(..) {
            match if writes { Writer::new(root, reader.objects, saved_at).move_back(&moved) } else { Ok(()) } {
                Ok(()) => {
                    let ends = [(moved.origin, Change::Added), (moved.now, Change::Deleted)];
                    reversal.files.extend(ends.map(|(path, change)| FileChange { path, change }));
                }
                Err(error) => plan.left.push(Left::conflict(moved.now, format!("{error:#}"))),
            }
        }
        let mut results: Vec<Result<()>> =
            plan.git.values().rev().map(|git| if writes { git.apply_removal() } else { Ok(()) }).collect();
        if writes {
            let failures = plan.files.apply_if_unchanged_since(root, saved_at)?;
            reversal.files.retain(|file| !failures.iter().any(|failure| file.path.starts_with(&failure.path)));
            plan.left.extend(failures);
        }
        let oldest = reversal.steps.last().map_or(Timestamp::MIN, |step| step.time);
        for (git, removed) in plan.git.values_mut().zip(results.drain(..).rev()) {
            match removed.and_then(|()| if writes { git.apply(oldest) } else { Ok(()) }) {
                Ok(()) => reversal.git.extend(git.describe()?),
                Err(error) => plan.left.push(Left::conflict(&git.repository.label, format!("{error:#}"))),
            }
        }
        Ok(())
    }
}
