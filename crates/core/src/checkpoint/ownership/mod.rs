//! Decides whose change each difference between a call's two snapshots is, from what the journal records.
//!
//! `timeline` says who was running when it changed, `claim` decides among them, and `programs` looks
//! for evidence of writers that have no calls here.

mod claim;
mod programs;
mod timeline;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub(super) use claim::Doubt;
use claim::{Subject, Verdict, sum_up};
use jiff::Timestamp;
use timeline::Timeline;

use super::entry::{self, Entry};
use super::git::Repository;
use super::journal::{Close, Journal, RecordedCall};
use super::snapshot::{Difference, Reader, Snapshot};
use super::store::ObjectId;
use super::walk::Pace;
use super::{Change, Checkpoints, FileChange, Gap};

/// A check that deletes more source files than this has gone wrong. Fewer may be the user's renaming.
const FEW_FILES: usize = 3;

/// What a call did.
#[derive(Default)]
pub(super) struct Work {
    /// In order.
    pub(super) files: Vec<Difference>,
    /// What changed while it ran, and may be somebody else's work. A repository is named by its label.
    pub(super) doubtful: Vec<(FileChange, Doubt)>,
    /// The repositories whose git folders it changed, if only in their bytes.
    pub(super) repositories: Vec<Repository>,
    /// The state of each of those before its first change and after its last.
    pub(super) git_ends: [Snapshot; 2],
    /// The working trees inside the project in which another conversation worked meanwhile.
    pub(super) others_trees: Vec<PathBuf>,
    /// When the files that it changed before its last moment were seen changed.
    seen_early: BTreeMap<PathBuf, Timestamp>,
    ended: Timestamp,
}

impl Work {
    /// What it changed in git, in words. Comparing two states of the index is slow.
    pub(super) fn git_changes(&self, reader: &Reader<'_>, with_index: bool) -> Result<Vec<String>> {
        let mut parts = Vec::new();
        for repository in &self.repositories {
            parts.extend(repository.describe_changes(reader, self.git_ends.each_ref(), with_index)?);
        }
        Ok(parts)
    }

    /// Orders the changes that calls which ran side by side made to `path`.
    pub(super) fn time_of(&self, path: &Path) -> Timestamp {
        self.seen_early.get(path).copied().unwrap_or(self.ended)
    }
}

pub(super) struct Judge<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) reader: &'a Reader<'a>,
    pub(super) journal: &'a Journal,
    /// The paths that the user names as the call's work.
    pub(super) claimed: &'a [PathBuf],
    /// The present state, which stands in for what the call's end had no time to save.
    pub(super) present: Option<&'a Snapshot>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(checkpoints: &'a Checkpoints<'a>, reader: &'a Reader<'a>, journal: &'a Journal) -> Self {
        Self { checkpoints, reader, journal, claimed: &[], present: None }
    }

    pub(super) fn work_of(&self, call: &RecordedCall) -> Result<Work> {
        let Some(close) = call.close.as_ref().filter(|_| !call.was_denied()) else {
            return Ok(Work::default());
        };
        let (timeline, mut work) =
            (Timeline::of(self.reader, self.journal, call)?, Work { ended: close.time, ..Work::default() });
        self.judge_repositories(call, &timeline, &mut work)?;
        self.judge_files(call, close, &timeline, &mut work)?;
        self.leave_to_other_conversations(call, &mut work)?;
        if call.open.checkpoint.operation.is_agents() {
            self.leave_to_other_programs(call, &mut work)?;
        }
        let unchecked =
            close.unchecked.iter().map(|path| FileChange { path: path.to_path_buf(), change: Change::Modified });
        work.doubtful.extend(unchecked.map(|folder| (folder, Doubt::Unchecked)));
        if !work.files.is_empty() {
            let made = Some(Entry::folder(ObjectId::default()));
            let folders = call.open.missing_folders.iter().map(|folder| folder.to_path_buf());
            work.files.extend(folders.map(|path| Difference { path, before: None, after: made }));
            work.files.sort_by(|first, second| first.path.cmp(&second.path));
        }
        Ok(work)
    }

    /// Every path that [`Self::work_of`] could name, whatever is recorded later.
    pub(super) fn paths_in_question(&self, call: &RecordedCall) -> Result<Vec<PathBuf>> {
        let Some(close) = call.close.as_ref().filter(|_| !call.was_denied()) else {
            return Ok(Vec::new());
        };
        let mut paths = Vec::from_iter(close.lost.iter().map(|lost| lost.path.clone()));
        for pair in Timeline::of(self.reader, self.journal, call)?.moments.windows(2) {
            paths.extend(self.reader.compare(&pair[0].state, &pair[1].state)?.into_iter().map(|file| file.path));
        }
        Ok(paths)
    }

    fn judge_files(&self, call: &RecordedCall, close: &Close, timeline: &Timeline, work: &mut Work) -> Result<()> {
        let mut histories: BTreeMap<PathBuf, Vec<(Difference, usize)>> = BTreeMap::new();
        for (position, pair) in timeline.moments.windows(2).enumerate() {
            let mut changes = self.reader.compare(&pair[0].state, &pair[1].state)?;
            changes.retain(|change| {
                change.is_real() && !(change.before.is_none() && timeline.is_anothers_folder(&change.path))
            });
            if position + 2 == timeline.moments.len() {
                self.add_losses(close, [&pair[0].state, &pair[1].state], &mut changes)?;
            }
            for change in changes {
                histories.entry(change.path.clone()).or_default().push((change, position + 1));
            }
        }
        let mut doubtful = Vec::new();
        let mut removed_folder: Option<PathBuf> = None;
        for (path, history) in histories {
            let is_claimed = self.is_claimed(&path);
            let judge = |(change, moment): &(Difference, usize)| {
                let subject = if change.is_ignored() { Subject::Ignored } else { Subject::Source };
                match timeline.verdict(*moment, &path, subject, *moment == history[history.len() - 1].1) {
                    Verdict::Doubtful(_) if is_claimed => Verdict::Own,
                    verdict => verdict,
                }
            };
            let verdicts: Vec<Verdict> = history.iter().map(judge).collect();
            let Some((first, last, doubt)) = sum_up(&verdicts) else { continue };
            if history[last].1 + 1 < timeline.moments.len() {
                work.seen_early.insert(path.clone(), timeline.moments[history[last].1].time);
            }
            let net = Difference { path, before: history[first].0.before, after: history[last].0.after };
            // The call may have changed it further, beside what is surely its work.
            let further = verdicts[..first].iter().chain(&verdicts[last + 1..]).filter_map(|verdict| verdict.doubt());
            doubtful.extend(further.max().filter(|_| doubt.is_none()).map(|doubt| (net.clone(), doubt)));
            let is_in_removed = removed_folder.as_ref().is_some_and(|folder| net.path.starts_with(folder));
            if net.after.is_none() && !is_in_removed {
                removed_folder = Some(net.path.clone());
            }
            let is_implied =
                net.is_rebuildable_or_history(&call.open.before) && (is_in_removed || net.path.ends_with(".git"));
            let is_pinned = net.ends().any(|entry| entry.pin().is_some());
            let is_taken_back = first < last && entry::same(net.before, net.after);
            if is_implied || is_taken_back || is_pinned && self.is_same(net.before, net.after)? {
                continue;
            }
            match (doubt.filter(|_| !is_claimed), self.present) {
                (Some(doubt), _) => doubtful.push((net, doubt)),
                (None, Some(present)) if net.after.and_then(Entry::gap) == Some(Gap::NoTime) => {
                    work.files.extend(self.catch_up(net, present, close.time)?);
                }
                (None, _) => work.files.push(net),
            }
        }
        // Nobody deletes folders by saving a file, but switching branches does.
        let is_deletion = |(file, doubt): &(Difference, Doubt)| *doubt == Doubt::DuringCheck && file.after.is_none();
        let deletions: Vec<_> = doubtful.iter().filter(|doubtful| is_deletion(doubtful)).collect();
        let is_accident =
            deletions.len() > FEW_FILES || deletions.iter().any(|(file, _)| file.before.is_some_and(Entry::is_folder));
        if is_accident && work.doubtful.is_empty() {
            work.files.extend(doubtful.extract_if(.., |doubtful| is_deletion(doubtful)).map(|(file, _)| file));
            work.files.sort_by(|first, second| first.path.cmp(&second.path));
        }
        let shown = doubtful
            .iter()
            .enumerate()
            .filter(|(at, (file, _))| !doubtful.get(at + 1).is_some_and(|(next, _)| next.path.starts_with(&file.path)));
        work.doubtful.extend(shown.map(|(_, (file, doubt))| (file.to_change(), *doubt)));
        Ok(())
    }

    /// What is not held can be lost without a difference between two snapshots.
    fn add_losses(&self, close: &Close, [before, after]: [&Snapshot; 2], changes: &mut Vec<Difference>) -> Result<()> {
        for lost in &close.lost {
            if let Err(position) = changes.binary_search_by(|file| file.path.cmp(&lost.path)) {
                let old =
                    self.reader.find(before, &lost.path)?.filter(|old| old.gap().is_some() || old.pin().is_some());
                let (before, after) =
                    (old.or(Some(Entry::unsaved(lost.reason, 0))), self.reader.find(after, &lost.path)?);
                changes.insert(position, Difference { path: lost.path.clone(), before, after });
            }
        }
        Ok(())
    }

    /// Each file of a git folder is judged as any other. Those that others changed are left out of the call.
    fn judge_repositories(&self, call: &RecordedCall, timeline: &Timeline, work: &mut Work) -> Result<()> {
        let states = |position: usize| [&timeline.moments[position - 1].state, &timeline.moments[position].state];
        let mut found = BTreeMap::new();
        for position in 1..timeline.moments.len() {
            for repository in self.checkpoints.differing_repositories(self.reader, states(position))? {
                let parts =
                    repository.differing_parts(self.checkpoints.project, self.reader, states(position))?.into_iter();
                let judged =
                    parts.map(|(part, path)| (position, part, timeline.verdict(position, &path, Subject::Git, true)));
                found.entry(repository.key.clone()).or_insert((repository, Vec::new())).1.extend(judged);
            }
        }
        // Another conversation may remove its worktree at any time.
        let may_prune = call.open.facts.runs_git
            || call.after().is_some_and(|after| after.git.is_none())
            || !call.open.checkpoint.operation.is_agents();
        for (mut repository, parts) in found.into_values() {
            let is_inner = !repository.label.starts_with(".git") && repository.label.is_relative();
            if !(may_prune || repository.work_tree.is_some() || is_inner) {
                continue;
            }
            let own = || parts.iter().filter(|(.., verdict)| *verdict == Verdict::Own).map(|(position, ..)| *position);
            let span = own().min().zip(own().max());
            let is_within = |position: &usize| span.is_some_and(|(first, last)| (first..=last).contains(position));
            let others = parts.iter().filter(|(position, _, verdict)| is_within(position) && *verdict != Verdict::Own);
            let others: Vec<PathBuf> = others.map(|(_, part, _)| part.clone()).collect();
            let doubt = |(position, part, verdict): &(usize, PathBuf, Verdict)| match verdict {
                Verdict::Own if others.contains(part) => Some((*position, Doubt::Concurrent)),
                _ => Some((*position, verdict.doubt()?)),
            };
            let mut doubts: Vec<(usize, Doubt)> = parts.iter().filter_map(doubt).collect();
            doubts.dedup();
            for (position, doubt) in doubts {
                if !repository.describe_changes(self.reader, states(position), true)?.is_empty() {
                    work.doubtful
                        .push((FileChange { path: repository.label.clone(), change: Change::Modified }, doubt));
                    break;
                }
            }
            if let Some((first, last)) = span {
                repository.foreign = others;
                repository.copy_state(states(first)[0], &mut work.git_ends[0]);
                repository.copy_state(states(last)[1], &mut work.git_ends[1]);
                work.repositories.push(repository);
            }
        }
        Ok(())
    }

    /// What the call's end had no time to read may still be as it was then.
    fn catch_up(&self, unread: Difference, present: &Snapshot, ended: Timestamp) -> Result<Vec<Difference>> {
        let now = self.reader.find(present, &unread.path)?;
        let mut found = self.reader.compare_beneath(Difference { after: now, ..unread.clone() })?;
        found.retain(Difference::is_real);
        for file in found.iter_mut().filter(|file| file.after.is_none_or(|after| !after.is_folder())) {
            if self.checkpoints.changed_at(&file.path).0 > ended {
                file.after = unread.after;
            }
        }
        Ok(found)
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
