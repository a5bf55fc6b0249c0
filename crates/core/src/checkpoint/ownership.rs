//! Decides whose change each difference between a step's two snapshots is.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::entry::{self, Entry};
use super::git::Repository;
use super::journal::{Close, Journal, Record, Step};
use super::snapshot::{Difference, Reader, Snapshot};
use super::steps::{LONGEST_CALL, system_time};
use super::store::{LARGE, ObjectId};
use super::walk::Pace;
use super::{Checkpoints, FOLDER, Gap, servers};
use crate::project;

/// What a step did.
#[derive(Default)]
pub(super) struct Work {
    /// In order.
    pub(super) files: Vec<Difference>,
    /// What changed while it ran, and may be somebody else's work.
    pub(super) doubtful: Vec<(Difference, Doubt)>,
    /// The repositories whose git folders it changed, if only in their bytes.
    pub(super) repositories: Vec<Repository>,
    /// The working trees inside the project in which another conversation worked meanwhile.
    pub(super) others_trees: Vec<PathBuf>,
}

/// Why a change is not counted as a step's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// An ignored file, as a log does.
    Grew,
    /// An ignored file changed between steps too: on one side of this one, or on both.
    Restless {
        is_constant: bool,
    },
    Server {
        is_constant: bool,
    },
    OtherConversation,
    /// Nobody has looked whether it changed.
    Unchecked,
}

impl Doubt {
    /// Whether it may well be the step's work after all, so that undo must not pass over the step.
    pub(super) fn is_open(self) -> bool {
        match self {
            Self::Restless { is_constant } | Self::Server { is_constant } => !is_constant,
            Self::Grew | Self::OtherConversation => false,
            Self::Unchecked => true,
        }
    }
}

pub(super) struct Judge<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) reader: &'a Reader<'a>,
    pub(super) journal: &'a Journal,
    /// The paths that the user names as the step's work.
    pub(super) claimed: &'a [PathBuf],
    /// The present state, which stands in for what the step's end had no time to save.
    pub(super) present: Option<&'a Snapshot>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(checkpoints: &'a Checkpoints<'a>, reader: &'a Reader<'a>, journal: &'a Journal) -> Self {
        Self { checkpoints, reader, journal, claimed: &[], present: None }
    }

    pub(super) fn work_of(&self, step: &Step) -> Result<Work> {
        let (Some(close), Some(after)) = (&step.close, step.after()) else {
            return Ok(Work::default());
        };
        let before = &step.open.before;
        let mut work = Work { files: self.differences(step, close, after)?, ..Work::default() };
        work.repositories = Repository::differing(self.checkpoints, self.reader, [before, after])?;
        // Another conversation may remove its worktree at any time.
        let may_prune = step.open.facts.runs_git || after.git.is_none() || !step.open.checkpoint.operation.is_agents();
        let is_inner =
            |repository: &Repository| !repository.label.starts_with(".git") && repository.label.is_relative();
        work.repositories.retain(|repository| may_prune || repository.work_tree.is_some() || is_inner(repository));
        self.leave_to_other_conversations(step, close, after, &mut work)?;
        if step.open.checkpoint.operation.is_agents() {
            self.leave_to_other_programs(step, close, after, &mut work)?;
        }
        for path in &close.unchecked {
            let entry = self.reader.find(before, path)?;
            work.doubtful
                .push((Difference { path: path.to_path_buf(), before: entry, after: entry }, Doubt::Unchecked));
        }
        if !work.files.is_empty() {
            let made = Some(Entry::folder(ObjectId::default()));
            let folders = step.open.missing_folders.iter();
            work.files.extend(folders.map(|folder| Difference {
                path: folder.to_path_buf(),
                before: None,
                after: made,
            }));
            work.files.sort_by(|first, second| first.path.cmp(&second.path));
        }
        Ok(work)
    }

    /// What really changed while the call ran, less what other steps are answerable for.
    fn differences(&self, step: &Step, close: &Close, after: &Snapshot) -> Result<Vec<Difference>> {
        let before = &step.open.before;
        let mut found = Vec::new();
        let mut removed_folder: Option<PathBuf> = None;
        for difference in self.reader.compare(before, after)? {
            let Difference { path, before: old, after: new } = &difference;
            let is_in_removed = removed_folder.as_ref().is_some_and(|folder| path.starts_with(folder));
            if new.is_none() && !is_in_removed {
                removed_folder = Some(path.clone());
            }
            let is_implied = difference.is_rebuildable_or_history(before) && (is_in_removed || path.ends_with(".git"));
            let is_pinned = [old, new].into_iter().flatten().any(|entry| entry.pin().is_some());
            if is_implied || !difference.is_real() || is_pinned && self.is_same(*old, *new)? {
                continue;
            }
            match self.present.filter(|_| new.and_then(Entry::gap) == Some(Gap::NoTime)) {
                Some(present) => found.extend(self.catch_up(difference, present, close.time)?),
                None => found.push(difference),
            }
        }
        for lost in &close.lost {
            if let Err(position) = found.binary_search_by(|file| file.path.cmp(&lost.path)) {
                let old = self.reader.find(before, &lost.path)?.or(Some(Entry::unsaved(lost.reason, 0)));
                let new = self.reader.find(after, &lost.path)?;
                found.insert(position, Difference { path: lost.path.clone(), before: old, after: new });
            }
        }
        let foreign: BTreeSet<&Path> = close.foreign.iter().map(|path| &**path).collect();
        found.retain(|difference| !foreign.contains(difference.path.as_path()));
        for (before, after) in step.concurrent.iter().filter(|_| !found.is_empty()).collect::<Vec<_>>() {
            let theirs = self.reader.compare(before, after)?;
            found.retain(|ours| {
                let same = theirs.binary_search_by(|theirs| theirs.path.cmp(&ours.path)).map(|at| &theirs[at]);
                !same.is_ok_and(|theirs| {
                    entry::same(theirs.before, ours.before) && entry::same(theirs.after, ours.after)
                })
            });
        }
        Ok(found)
    }

    /// What the step's end had no time to read may still be as it was then.
    fn catch_up(&self, unread: Difference, present: &Snapshot, ended: Timestamp) -> Result<Vec<Difference>> {
        let now = self.reader.find(present, &unread.path)?;
        let mut found = self.reader.compare_beneath(Difference { after: now, ..unread.clone() })?;
        found.retain(Difference::is_real);
        for file in found.iter_mut().filter(|file| file.after.is_none_or(|after| !after.is_folder())) {
            let now = self.checkpoints.project.root.join(&file.path).symlink_metadata();
            // Pinning a large file changes its ctime.
            let changed_at = match now.ok().filter(|now| now.len() > LARGE) {
                Some(now) => Timestamp::try_from(now.modified()?)?,
                None => self.checkpoints.changed_at(&file.path).0,
            };
            if changed_at > ended {
                file.after = unread.after;
            }
        }
        Ok(found)
    }

    /// A working tree inside the project has steps of its own when a conversation works in it.
    fn leave_to_other_conversations(
        &self,
        step: &Step,
        close: &Close,
        after: &Snapshot,
        work: &mut Work,
    ) -> Result<()> {
        let Checkpoints { environment, project, .. } = self.checkpoints;
        let (began, ended) = (step.open.checkpoint.time, close.time);
        for tree in after.repositories.values().filter_map(|nested| nested.work_tree.as_deref()) {
            let root = project.root.join(tree);
            let is_in_it =
                |repository: &Repository| repository.work_tree.as_ref().is_some_and(|inner| inner.starts_with(&root));
            if work.repositories.is_empty() && !work.files.iter().any(|file| file.path.starts_with(tree)) {
                continue;
            }
            let journal = Journal::open(&project::state_folder(environment, &root).join(FOLDER))?;
            let mut recent = journal.steps().take_while(|theirs| theirs.open.checkpoint.time > began - LONGEST_CALL);
            let overlaps = |theirs: Step| {
                let their_end = theirs.close.as_ref().map_or(Timestamp::MAX, |close| close.time);
                theirs.open.checkpoint.operation.is_agents() && theirs.open.checkpoint.time < ended && their_end > began
            };
            if !self.is_claimed(tree) && recent.any(overlaps) {
                work.repositories.retain(|repository| !is_in_it(repository));
                let theirs = work.files.extract_if(.., |file| file.path.starts_with(tree));
                work.doubtful.extend(theirs.map(|file| (file, Doubt::OtherConversation)));
                work.others_trees.push(tree.to_owned());
            }
        }
        Ok(())
    }

    /// Sets aside the ignored files and the servers' folders of which there is evidence that other programs write them.
    fn leave_to_other_programs(&self, step: &Step, close: &Close, after: &Snapshot, work: &mut Work) -> Result<()> {
        let before = &step.open.before;
        let surroundings = once_cell::unsync::Lazy::new(|| Surroundings::of(self.journal, step));
        // A hundred thousand files lie in far fewer folders.
        let mut parents: Vec<&Path> = work.files.iter().filter_map(|file| file.path.parent()).collect();
        parents.dedup();
        for folder in servers::data_folders(self.reader, &[before, after], parents.into_iter())? {
            let is_there = |snapshot| servers::is_data_folder(self.reader, snapshot, &folder);
            if is_there(before)? && is_there(after)? && !self.claimed.iter().any(|path| path.starts_with(&folder)) {
                work.files.retain(|file| !file.path.starts_with(&folder));
                let [old, new] = [before, after].map(|snapshot| self.reader.find(snapshot, &folder));
                let whole = Difference { path: folder, before: old?, after: new? };
                let is_constant = self.sides_changed(&whole, &surroundings, close)? == 2;
                work.doubtful.push((whole, Doubt::Server { is_constant }));
            }
        }
        let named: BTreeSet<&Path> = step.open.named.iter().map(|path| &**path).collect();
        for file in std::mem::take(&mut work.files) {
            // Bringing a deleted file back does no harm, and a folder goes only once it is empty.
            let is_plain = !file.is_ignored()
                || file.after.is_none_or(Entry::is_folder)
                || file.path.ancestors().any(|path| named.contains(path))
                || self.is_claimed(&file.path);
            match if is_plain { None } else { self.doubt_of(&file, &surroundings, close)? } {
                Some(doubt) => work.doubtful.push((file, doubt)),
                None => work.files.push(file),
            }
        }
        Ok(())
    }

    fn doubt_of(&self, file: &Difference, surroundings: &Surroundings, close: &Close) -> Result<Option<Doubt>> {
        if let (Some(before), Some(after)) = (file.before, file.after) {
            let has_grown = match self.reader.objects.gap(before)? {
                Some(Gap::Pruned) => false,
                Some(_) => {
                    close.lost.binary_search_by(|lost| lost.path.cmp(&file.path)).is_err() && !before.is_any_folder()
                }
                None => self.reader.has_only_grown(before, after)?,
            };
            if has_grown {
                return Ok(Some(Doubt::Grew));
            }
        }
        let sides = self.sides_changed(file, surroundings, close)?;
        Ok((sides > 0).then_some(Doubt::Restless { is_constant: sides == 2 }))
    }

    /// On how many sides of the step the path changed while no step was running.
    fn sides_changed(&self, file: &Difference, surroundings: &Surroundings, close: &Close) -> Result<usize> {
        let differs = |ours: Option<Entry>, other: &Snapshot| -> Result<bool> {
            let pair =
                Difference { path: file.path.clone(), before: ours, after: self.reader.find(other, &file.path)? };
            // Making or removing a file is no sign that a program keeps writing it.
            let Some((ours, theirs)) = pair.before.zip(pair.after).filter(|(ours, theirs)| ours.kind == theirs.kind)
            else {
                return Ok(false);
            };
            match ours.is_folder() {
                true => Ok(self.reader.compare_beneath(pair)?.iter().any(Difference::is_real)),
                false => Ok(!self.is_same(Some(ours), Some(theirs))?),
            }
        };
        let earlier = surroundings.earlier.as_ref().map_or(Ok(false), |earlier| differs(file.before, earlier))?;
        let later = match &surroundings.later {
            _ if surroundings.edited_later.contains(&file.path) => false,
            Some(later) => differs(file.after, later)?,
            None => {
                let is_newer = |path: &Path| {
                    path.symlink_metadata()
                        .and_then(|now| now.modified())
                        .is_ok_and(|time| time > system_time(close.time))
                };
                let all =
                    walkdir::WalkDir::new(self.checkpoints.project.root.join(&file.path)).follow_root_links(false);
                all.into_iter().take(10_000).flatten().any(|now| is_newer(now.path()))
            }
        };
        Ok(usize::from(earlier) + usize::from(later))
    }

    /// A hook has no time to compare the contents of pinned files.
    fn is_same(&self, first: Option<Entry>, second: Option<Entry>) -> Result<bool> {
        match self.checkpoints.pace {
            Pace::Hook => Ok(entry::same(first, second)),
            _ => self.reader.is_equivalent(first, second),
        }
    }

    fn is_claimed(&self, path: &Path) -> bool {
        self.claimed.iter().any(|claimed| claimed == path || path.starts_with(claimed) && claimed.parent().is_some())
    }
}

/// The project as the steps around one left and found it.
struct Surroundings {
    /// `None` if that was long before.
    earlier: Option<Snapshot>,
    later: Option<Snapshot>,
    /// What edits changed before `later` was saved.
    edited_later: BTreeSet<PathBuf>,
}

impl Surroundings {
    fn of(journal: &Journal, step: &Step) -> Self {
        let state_in = |record| match record {
            Record::Open(open) => Some((open.checkpoint.time, open.before)),
            Record::Close(close) => Some((close.time, close.after?)),
        };
        let (mut earlier, mut later, mut edited_later) = (Snapshot::default(), None, BTreeSet::new());
        let recent = journal.records_before(step).filter_map(state_in);
        for (_, state) in recent.take_while(|(time, _)| *time > step.open.checkpoint.time - LONGEST_CALL) {
            earlier = state.overlaid_with(&earlier);
            if earlier.tree.is_some() {
                break;
            }
        }
        for (_, state) in journal.records_after(step).filter_map(state_in) {
            if state.tree.is_some() {
                later = Some(state);
                break;
            }
            edited_later.extend(state.grafts.into_keys().map(|path| path.0));
        }
        Self { earlier: earlier.tree.is_some().then_some(earlier), later, edited_later }
    }
}
