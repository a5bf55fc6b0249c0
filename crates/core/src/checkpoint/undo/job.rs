//! Carries out an undo, a redo or a restore: plans it, saves the present state durably, writes, and records it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alfred_base::sys::InUse;
use alfred_base::{process, sys};
use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

use super::bystanders::Bystanders;
use super::moves::Move;
use super::select::Selected;
use super::write::Writer;
use super::{FilePlan, OnConflict, Reversal, RevertOptions, Skipped};
use crate::checkpoint::calls::record_reversal;
use crate::checkpoint::git::{Exemptions, GitPlan};
use crate::checkpoint::journal::{Close, Record, Reverted, StoredPath};
use crate::checkpoint::snapshot::{Difference, Reader, Snapshot};
use crate::checkpoint::store::{LARGE, Store};
use crate::checkpoint::{Binaries, Change, Checkpoint, Checkpoints, FileChange, Operation, Target, changes};

/// One undo, redo or restore, ready to be planned.
pub(super) struct Job<'a> {
    pub(super) operation: Operation,
    /// Newest first.
    pub(super) selected: Vec<Selected>,
    pub(super) target: Target,
    /// What `target` has just been saved as.
    pub(super) current: Snapshot,
    pub(super) options: &'a RevertOptions,
    pub(super) left: Vec<Skipped>,
}

pub(super) struct Plan<'a> {
    pub(super) root: &'a Path,
    pub(super) files: FilePlan<'a>,
    pub(super) moves: Vec<Move>,
    /// Each outer repository comes before those that it keeps.
    git: BTreeMap<Option<StoredPath>, GitPlan<'a>>,
    pub(super) left: Vec<Skipped>,
}

impl Checkpoints<'_> {
    pub(super) fn carry_out(&self, store: &mut Store, job: Job<'_>) -> Result<Reversal> {
        let Job { operation, selected, target, current, options, left } = job;
        let saved_at = Timestamp::now();
        let calls: Vec<Checkpoint> = selected.iter().map(|selected| selected.call.open.checkpoint.clone()).collect();
        let whole_calls = selected.iter().filter(|selected| selected.is_a_call && options.paths.is_empty());
        let opens = whole_calls.map(|selected| &selected.call.open);
        let lasting =
            opens.flat_map(|open| std::iter::repeat(open.checkpoint.id.clone()).zip(open.facts.lasting.clone()));
        let (standing, mut stands): (Vec<String>, Vec<String>) = lasting.unzip();
        stands.dedup();
        let undone = selected.iter().filter_map(|selected| selected.call.close.as_ref()?.reverted.as_ref());
        let brought_back = undone.flat_map(|reverted| reverted.calls.clone()).collect();
        let changes_nothing = |Selected { work, .. }: &Selected| work.files.is_empty() && work.repositories.is_empty();
        let is_idle = operation == Operation::Restore && selected.iter().all(changes_nothing);
        let record = || record_reversal(store, operation, &calls[0], current.clone());
        let saved = (!options.dry_run && !is_idle).then(record).transpose()?;

        let ended = selected.last().and_then(|oldest| oldest.call.close.as_ref()).map(|close| close.time);
        let may_be_staged =
            operation == Operation::Undo && !options.dry_run && ended.is_some_and(|time| self.has_staged_since(time));
        let reaches = Vec::from_iter(selected.iter().map(Selected::paths));
        let reader = Reader::new(&store.objects);
        let mut plan = self.plan(&reader, selected, &current, options, left)?;
        let differences = plan.files.differences()?;
        let moved = plan.moves.iter().flat_map(|moved| [&moved.now, &moved.origin]);
        let wholes: Vec<PathBuf> = moved.chain(plan.git.values().map(|git| &git.repository.label)).cloned().collect();
        let mut reversal = Reversal {
            files: changes::summarize(&differences),

            is_dry_run: options.dry_run,
            steps: calls,

            stands,
            standing,
            brought_back,
            saved,
            ..Reversal::default()
        };
        if options.previews {
            reversal.patches = self.patches(&reader, &differences, Binaries::Named)?;
        }
        if reversal.saved.is_some() {
            let mut replaced = differences.iter().filter(|file| file.before.is_some_and(|old| !old.is_folder()));
            let is_large = |path: &Path| plan.root.join(path).symlink_metadata().is_ok_and(|file| file.len() > LARGE);
            store.sync(replaced.any(|file| is_large(&file.path)))?;
        }
        plan.apply(&reader, &mut reversal, saved_at)?;
        if may_be_staged {
            plan.left.extend(self.still_staged(&differences)?);
        }
        let git_left = plan.git.into_values().flat_map(|git| git.left);
        reversal.left = plan.left.into_iter().chain(plan.files.left).chain(git_left).collect();
        reversal.left.dedup_by(|later, earlier| (&later.path, &later.reason) == (&earlier.path, &earlier.reason));

        reversal.note_unhindered(&reaches);
        let Reversal { files, git, left, stands, .. } = &reversal;
        reversal.was_undone_already =
            operation == Operation::Undo && files.is_empty() && git.is_empty() && left.is_empty() && stands.is_empty();
        if let Some(saved) = &reversal.saved {
            let conflicts =
                reversal.left.iter().filter(|left| left.is_conflict && options.on_conflict != OnConflict::Keep);
            let paths = self.relative_paths(&options.paths);
            let reverted = (operation != Operation::Restore).then(|| Reverted {
                calls: reversal.steps.iter().map(|call| call.id.clone()).collect(),
                only: paths.iter().cloned().map(StoredPath).collect(),
                except: conflicts
                    .map(|left| left.path.clone())
                    .chain(paths.iter().filter(|_| options.hunk.is_some()).cloned())
                    .map(StoredPath)
                    .collect(),
                hunk: options.hunk.clone().filter(|_| !reversal.files.is_empty()),
                asked_in: options.asked_in.clone().map(StoredPath),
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
        left: Vec<Skipped>,
    ) -> Result<Plan<'a>> {
        let (root, paths, on_conflict) = (&self.project.root, self.relative_paths(&options.paths), options.on_conflict);
        let files = FilePlan::new(reader, current.clone(), on_conflict);
        let mut plan = Plan { root, files, moves: Vec::new(), git: BTreeMap::new(), left };
        let bystanders = Bystanders { checkpoints: self, reader, current, in_use: InUse::find()? };
        let mut failed = Vec::new();
        for mut selected in selected {
            let all = selected.call.after().map(|after| reader.compare(&selected.call.open.before, after));
            let mut all = all.transpose()?.unwrap_or_default();
            plan.take_moves(&mut selected.work, &mut all, &paths);
            bystanders.keep_data_folders_whole(&mut selected, &paths, &mut plan.left)?;
            plan.keep_jujutsu_whole(&mut selected, &all)?;
            plan.files.note_twins(&selected.call.open.before)?;
            let possible_copies = on_conflict != OnConflict::Overwrite && plan.spare_only_copies(&mut selected, &all);
            let Selected { call, work, is_a_call } = selected;
            let ran_no_git = call.open.checkpoint.operation.is_agents() && !call.open.facts.runs_git;
            let exempt = Exemptions {
                everything_new: !is_a_call,
                ran_no_git,
                possible_copies,
                others_trees: &work.others_trees,
            };
            plan.files.revert(work.files)?;
            for repository in work.repositories {
                let key = repository.key.clone();
                let new = || GitPlan::new(self, reader, repository.clone(), current, on_conflict);
                let git = plan.git.entry(key.clone()).or_insert_with(new);
                git.repository.foreign = repository.foreign;
                if let Err(error) = git.revert(work.git_ends.each_ref(), current, exempt) {
                    plan.left.push(Skipped::conflict(repository.label, format!("{error:#}")));
                    failed.push(key);
                }
            }
        }
        plan.git.retain(|key, _| !failed.contains(key));
        plan.git.values_mut().try_for_each(|git| git.settle_with(&mut plan.files))?;
        bystanders.leave_open_files(&mut plan.files)?;
        Ok(plan)
    }

    /// Whether the index was written after `time`.
    fn has_staged_since(&self, time: Timestamp) -> bool {
        self.project.git.as_ref().is_some_and(|git| self.changed_at(&git.private.join("index")).0 > time)
    }

    /// Names the files of which the index holds the content that has just been `replaced`, and HEAD does not.
    fn still_staged(&self, replaced: &[Difference]) -> Result<Vec<Skipped>> {
        let arguments = ["diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "--relative", "-z"];
        let listed = process::git(&self.project.root).args(arguments).output()?.stdout;
        let fields: Vec<&[u8]> = listed.split_str("\0").collect();
        let staged = fields.chunks_exact(2).filter_map(|record| {
            let path = sys::path(record[1]);
            let file = &replaced[replaced.binary_search_by(|file| file.path.as_path().cmp(path)).ok()?];
            let id = file.before.map(|old| old.id.to_string());
            let is_staged =
                id.map_or(record[0].ends_with(b" D"), |id| record[0].fields().nth(3) == Some(id.as_bytes()));
            let reason = "the agent's version has been staged since, and stays so until you `git add` the file again";
            is_staged.then(|| Skipped::beyond_reach(path, reason))
        });
        Ok(staged.collect())
    }
}

impl Plan<'_> {
    /// Writes, unless it is a dry run, and makes `reversal` tell what was written.
    fn apply(&mut self, reader: &Reader<'_>, reversal: &mut Reversal, saved_at: Timestamp) -> Result<()> {
        let (root, writes) = (self.root, !reversal.is_dry_run);
        for moved in self.moves.drain(..) {
            match if writes { Writer::new(root, reader.objects, saved_at).move_back(&moved) } else { Ok(()) } {
                Ok(()) => {
                    let ends = [(moved.origin, Change::Added), (moved.now, Change::Deleted)];
                    reversal.files.extend(ends.map(|(path, change)| FileChange { path, change }));
                }
                Err(error) => self.left.push(Skipped::conflict(moved.now, format!("{error:#}"))),
            }
        }
        let mut results: Vec<Result<()>> =
            self.git.values().rev().map(|git| if writes { git.apply_removal() } else { Ok(()) }).collect();
        if writes {
            let failures = self.files.apply_if_unchanged_since(root, saved_at)?;
            reversal.files.retain(|file| !failures.iter().any(|failure| file.path.starts_with(&failure.path)));
            self.left.extend(failures);
        }
        let oldest = reversal.steps.last().map_or(Timestamp::MIN, |call| call.time);
        for (git, removed) in self.git.values_mut().zip(results.drain(..).rev()) {
            match removed.and_then(|()| if writes { git.apply(oldest) } else { Ok(()) }) {
                Ok(()) => reversal.git.extend(git.describe()?),
                Err(error) => self.left.push(Skipped::conflict(&git.repository.label, format!("{error:#}"))),
            }
        }
        Ok(())
    }
}
