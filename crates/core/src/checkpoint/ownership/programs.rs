//! Looks for evidence that a change during a call is the work of a program that makes no calls here: a
//! server, a log's writer, or a conversation in a working tree of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use alfred_base::sys::Stat;
use anyhow::Result;
use jiff::Timestamp;

use super::{Doubt, Judge, Work};
use crate::checkpoint::calls::LONGEST_CALL;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::git::Repository;
use crate::checkpoint::journal::{Close, Journal, Record, RecordedCall};
use crate::checkpoint::snapshot::{Difference, Snapshot};
use crate::checkpoint::times::timestamp;
use crate::checkpoint::{Checkpoints, FOLDER, Gap, servers};
use crate::project;

/// Where a folder of these names is missing, a sandbox makes an empty one to mount over while its command runs.
const MOUNT_POINTS: [&str; 3] = [".agents", ".aws", ".codex"];

impl Judge<'_> {
    /// A working tree inside the project has calls of its own when a conversation works in it.
    pub(super) fn leave_to_other_conversations(&self, call: &RecordedCall, work: &mut Work) -> Result<()> {
        let (Some(close), Some(after)) = (&call.close, call.after()) else { return Ok(()) };
        let Checkpoints { environment, project, .. } = self.checkpoints;
        let (began, ended) = (call.open.checkpoint.time, close.time);
        for tree in after.repositories.values().filter_map(|nested| nested.work_tree.as_deref()) {
            let root = project.root.join(tree);
            let is_in_it =
                |repository: &Repository| repository.work_tree.as_ref().is_some_and(|inner| inner.starts_with(&root));
            if work.repositories.is_empty() && !work.files.iter().any(|file| file.path.starts_with(tree)) {
                continue;
            }
            let journal = Journal::open(&project::state_folder(environment, &root).join(FOLDER))?;
            let mut recent = journal.calls().take_while(|theirs| theirs.open.checkpoint.time > began - LONGEST_CALL);
            let overlaps = |theirs: RecordedCall| {
                let their_end = theirs.close.as_ref().map_or(Timestamp::MAX, |close| close.time);
                theirs.open.checkpoint.operation.is_agents() && theirs.open.checkpoint.time < ended && their_end > began
            };
            if !self.is_claimed(tree) && recent.any(overlaps) {
                work.repositories.retain(|repository| !is_in_it(repository));
                let theirs = work.files.extract_if(.., |file| file.path.starts_with(tree));
                work.doubtful.extend(theirs.map(|file| (file.to_change(), Doubt::OtherTree)));
                work.others_trees.push(tree.to_owned());
            }
        }
        Ok(())
    }

    /// Sets aside the ignored files and the servers' folders of which there is evidence that other programs write them.
    pub(super) fn leave_to_other_programs(&self, call: &RecordedCall, work: &mut Work) -> Result<()> {
        let (Some(close), Some(after)) = (&call.close, call.after()) else { return Ok(()) };
        let before = &call.open.before;
        let surroundings = once_cell::unsync::Lazy::new(|| Surroundings::of(self.journal, call));

        for folder in servers::data_folders(self.reader, &[before, after], servers::parents(&work.files))? {
            let is_there = |snapshot| servers::is_data_folder(self.reader, snapshot, &folder);
            let is_named = call.open.named.iter().any(|named| folder.starts_with(&**named));
            if is_there(before)?
                && is_there(after)?
                && !is_named
                && !self.claimed.iter().any(|path| path.starts_with(&folder))
            {
                work.files.retain(|file| !file.path.starts_with(&folder));
                let [old, new] = [before, after].map(|snapshot| self.reader.find(snapshot, &folder));
                let whole = Difference { path: folder, before: old?, after: new? };
                let is_constant = self.sides_changed(&whole, &surroundings, close)? == 2;
                work.doubtful.push((whole.to_change(), Doubt::Server { is_constant }));
            }
        }
        let named: BTreeSet<&Path> = call.open.named.iter().map(|path| &**path).collect();
        let mut files = std::mem::take(&mut work.files).into_iter().peekable();
        while let Some(file) = files.next() {
            let is_mount_point = MOUNT_POINTS.iter().any(|name| file.path.ends_with(name))
                && matches!((file.before, file.after), (Some(only), None) | (None, Some(only)) if only.is_folder())
                && !files.peek().is_some_and(|next| next.path.starts_with(&file.path));
            if is_mount_point && !named.contains(&*file.path) {
                continue;
            }
            // Bringing a deleted file back does no harm, and a folder goes only once it is empty.
            let is_plain = !file.is_ignored()
                || file.after.is_none_or(Entry::is_folder)
                || file.path.ancestors().any(|path| named.contains(path))
                || self.is_claimed(&file.path);
            match if is_plain { None } else { self.doubt_of(&file, &surroundings, close)? } {
                Some(doubt) => work.doubtful.push((file.to_change(), doubt)),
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
            // Installers append to it, and nothing logs there.
            let is_settings = file.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
            if has_grown && !is_settings {
                return Ok(Some(Doubt::Grew));
            }
        }
        let sides = self.sides_changed(file, surroundings, close)?;
        Ok((sides > 0).then_some(Doubt::BetweenCalls { is_constant: sides == 2 }))
    }

    /// On how many sides of the call the path changed while no call was running.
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
                let is_newer = |path: &Path| Stat::of_link(path).is_ok_and(|now| timestamp(now.modified) > close.time);
                let all =
                    walkdir::WalkDir::new(self.checkpoints.project.root.join(&file.path)).follow_root_links(false);
                all.into_iter().take(10_000).flatten().any(|now| is_newer(now.path()))
            }
        };
        Ok(usize::from(earlier) + usize::from(later))
    }
}

/// The project as the calls around one left and found it.
struct Surroundings {
    /// `None` if that was long before.
    earlier: Option<Snapshot>,
    later: Option<Snapshot>,
    /// What edits changed before `later` was saved.
    edited_later: BTreeSet<PathBuf>,
}

impl Surroundings {
    fn of(journal: &Journal, call: &RecordedCall) -> Self {
        let state_in = |record: Record| match record {
            Record::Look(_) => None,
            _ => Some((record.time(), record.into_snapshot()?)),
        };
        let (mut earlier, mut later, mut edited_later) = (Snapshot::default(), None, BTreeSet::new());
        let recent = journal.records_before(call).filter_map(state_in);
        for (_, state) in recent.take_while(|(time, _)| *time > call.open.checkpoint.time - LONGEST_CALL) {
            earlier = state.overlaid_with(&earlier);
            if earlier.tree.is_some() {
                break;
            }
        }
        for (_, state) in journal.records_after(call).filter_map(state_in) {
            if state.tree.is_some() {
                later = Some(state);
                break;
            }
            edited_later.extend(state.overrides.into_keys().map(|path| path.0));
        }
        Self { earlier: earlier.tree.is_some().then_some(earlier), later, edited_later }
    }
}
