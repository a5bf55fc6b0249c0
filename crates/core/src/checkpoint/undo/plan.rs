//! Works out what each path has to become to take calls back, keeping what was done since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::write::{Twin, Writer};
use super::{OnConflict, Skipped};
use crate::checkpoint::entry::{Entry, Kind, same};
use crate::checkpoint::merge::Overlap;
use crate::checkpoint::snapshot::{Difference, Reader, Snapshot};
use crate::checkpoint::{Gap, merge, twins};

pub(crate) struct FilePlan<'a> {
    reader: &'a Reader<'a>,
    current: Snapshot,
    on_conflict: OnConflict,
    wanted: BTreeMap<PathBuf, Option<Entry>>,
    /// The paths that have a conflict with one call, and so are left as they are by all.
    stuck: BTreeSet<PathBuf>,
    /// The inodes of the files that had hard links in the state to go back to.
    twins: BTreeMap<PathBuf, u64>,
    /// The databases that are in use, or have changes in a log.
    pub(super) through_sqlite: BTreeSet<PathBuf>,
    pub(crate) left: Vec<Skipped>,
}

impl<'a> FilePlan<'a> {
    pub(crate) fn new(reader: &'a Reader<'a>, current: Snapshot, on_conflict: OnConflict) -> Self {
        Self {
            reader,
            current,
            on_conflict,
            wanted: BTreeMap::new(),
            stuck: BTreeSet::new(),
            twins: BTreeMap::new(),
            through_sqlite: BTreeSet::new(),
            left: Vec::new(),
        }
    }

    /// Plans to take back one call's `differences`. The newest call comes first.
    pub(crate) fn revert(&mut self, differences: Vec<Difference>) -> Result<()> {
        for change in differences {
            if self.stuck.contains(&change.path) {
                continue;
            }
            match self.resolve(&change)? {
                Ok(wanted) => drop(self.wanted.insert(change.path, wanted)),
                Err(left) if left.is_conflict => {
                    self.leave(&change.path, left);
                    self.stuck.insert(change.path);
                }
                Err(left) => self.left.push(left),
            }
        }
        Ok(())
    }

    /// Learns which files were hard links before a call. The newest call comes first.
    pub(super) fn note_twins(&mut self, before: &Snapshot) -> Result<()> {
        self.twins.extend(twins::read(self.reader.objects, before)?);
        Ok(())
    }

    /// What the plan so far makes of `path`.
    pub(super) fn planned(&self, path: &Path) -> Result<Option<Entry>> {
        self.wanted.get(path).map_or_else(|| self.reader.find(&self.current, path), |wanted| Ok(*wanted))
    }

    /// Plans for `path` to become `wanted`, whatever has happened to it since.
    pub(super) fn overwrite(&mut self, path: &Path, wanted: Option<Entry>) {
        self.wanted.insert(path.to_owned(), wanted);
    }

    /// Whether the plan is to remove `folder`, and yet to leave a file in it that git does not ignore.
    pub(crate) fn leaves_work_in_removed(&self, folder: &Path) -> Result<bool> {
        if self.wanted.get(folder) != Some(&None) {
            return Ok(false);
        }
        let whole =
            Difference { path: folder.to_owned(), before: None, after: self.reader.find(&self.current, folder)? };
        let is_work =
            |file: &Difference| file.is_real() && !file.is_ignored() && !file.after.is_some_and(Entry::is_any_folder);
        let stays = |file: &Difference| self.wanted.get(&file.path) != Some(&None);
        Ok(self.reader.compare_beneath(whole)?.iter().any(|file| is_work(file) && stays(file)))
    }

    /// Removes nothing from `folder`, if the plan was to remove that.
    pub(crate) fn keep_new_folder(&mut self, folder: &Path) {
        if self.wanted.get(folder) == Some(&None) {
            self.wanted.retain(|path, wanted| wanted.is_some() || !path.starts_with(folder));
            self.left.push(Skipped::conflict(folder, "it stays with its repository"));
        }
    }

    /// Takes `path` out of the plan.
    pub(super) fn leave(&mut self, path: &Path, left: Skipped) {
        self.wanted.remove(path);
        self.left.push(left);
    }

    fn resolve(&self, &Difference { ref path, before, after }: &Difference) -> Result<Result<Option<Entry>, Skipped>> {
        let now = self.planned(path)?;
        let is_folder = |entry: Option<Entry>| entry.is_some_and(Entry::is_folder);
        let kind = |entry: Option<Entry>| entry.map(|entry| entry.kind);
        let overwrites = self.on_conflict == OnConflict::Overwrite;
        let (objects, is_equivalent) = (self.reader.objects, |other| self.reader.is_equivalent(now, other));
        if before.and_then(Entry::gap).is_none() && is_equivalent(before)? {
            return Ok(Ok(now));
        }
        // A folder goes only if it ends up empty, so nothing in it has to be saved for that.
        if before.is_none() && is_folder(after) && now.is_some_and(|now| now.is_folder() || now.gap().is_some()) {
            return Ok(Ok(None));
        }
        if let Some(gap) = before.map(|before| objects.gap(before)).transpose()?.flatten() {
            return Ok(Err(Skipped::lost(path, gap)));
        }
        // What the call has made unreadable only gets its mode back, which destroys nothing.
        if before.is_some() && [after, now].iter().all(|entry| entry.and_then(Entry::gap) == Some(Gap::Unreadable)) {
            return Ok(Ok(before));
        }
        // Not even `--force` destroys what could not be brought back.
        if let Some(gap) = now.and_then(Entry::gap).filter(|gap| *gap != Gap::Special || before.is_none()) {
            let reason = format!("it cannot be saved first: {gap}");
            return Ok(Err(Skipped { is_conflict: before.is_some(), ..Skipped::conflict(path, reason) }));
        }
        // An undo that was killed may have removed a file, and not yet made the folder in its place.
        let is_half_replaced = now.is_none() && after.is_some() && kind(before) != kind(after);
        if is_half_replaced || is_equivalent(after)? {
            return Ok(Ok(before));
        }
        if is_folder(before) && is_folder(now) {
            return Ok(Ok(if is_folder(after) && !overwrites { now } else { before }));
        }
        let merged = match (before, after, now) {
            (Some(before), Some(after), Some(now)) => {
                let overlap = if overwrites { Overlap::Overwritten } else { Overlap::Refused };
                merge::carry(self.reader, [after, before], now, overlap, |text| Ok(objects.store(&text)?))?
            }
            _ => None,
        };
        let reason = if now.is_none() { "it has been deleted since" } else { "it has been changed since" };
        Ok(merged.map(Some).or(overwrites.then_some(before)).ok_or_else(|| Skipped::conflict(path, reason)))
    }

    /// From what is there to what is wanted, in order.
    pub(crate) fn differences(&self) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for (path, &after) in &self.wanted {
            let before = self.reader.find(&self.current, path)?;
            if !same(before, after) {
                differences.push(Difference { path: path.clone(), before, after });
            }
        }
        Ok(differences)
    }

    /// Carries the plan out beneath `root`, and returns the paths that could not be written.
    pub(crate) fn apply(&self, root: &Path) -> Result<Vec<Skipped>> {
        self.apply_if_unchanged_since(root, Timestamp::now())
    }

    /// As [`Self::apply`], but leaves the files that have been written since they were saved at `saved_at`.
    pub(super) fn apply_if_unchanged_since(&self, root: &Path, saved_at: Timestamp) -> Result<Vec<Skipped>> {
        let mut twins = BTreeMap::new();
        for (path, inode) in self.twins.iter().filter(|(path, _)| !self.through_sqlite.contains(*path)) {
            let file = self.planned(path)?.filter(|entry| entry.kind == Kind::File);
            twins.extend(file.map(|entry| (path.as_path(), Twin { inode: *inode, entry })));
        }
        Ok(Writer::new(root, self.reader.objects, saved_at).apply(&self.differences()?, &self.through_sqlite, &twins))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::journal::StoredPath;
    use crate::checkpoint::store::Objects;

    /// What becomes of a file that a call took from `before` to `after`, and that is `now`. A state is its
    /// lines, a letter each, or `-` for no file, or `?` for one that is not saved.
    fn undo([before, after, now]: [&str; 3], on_conflict: OnConflict) -> String {
        let folder = tempfile::tempdir().unwrap();
        let objects = Objects::open(folder.path(), 1 << 30, 0).unwrap();
        let entry = |state: &str| match state {
            "-" => None,
            "?" => Some(Entry::unsaved(Gap::NoRoom, 0)),
            _ => {
                let text: Vec<u8> = state.bytes().flat_map(|line| [line, b'\n']).collect();
                Some(Entry { kind: Kind::File, flags: 0, mode: 0o644, id: objects.store(&text).unwrap() })
            }
        };
        let (reader, path) = (Reader::new(&objects), PathBuf::from("file"));
        let current = Snapshot { overrides: [(StoredPath(path.clone()), entry(now))].into(), ..Snapshot::default() };
        let mut plan = FilePlan::new(&reader, current, on_conflict);
        plan.revert(vec![Difference { path: path.clone(), before: entry(before), after: entry(after) }]).unwrap();
        assert!(plan.left.is_empty() || plan.differences().unwrap().is_empty());
        match (plan.left.first(), plan.planned(&path).unwrap()) {
            (Some(Skipped { is_conflict: true, .. }), _) => "conflict".to_owned(),
            (Some(Skipped { is_lost: true, .. }), _) => "lost".to_owned(),
            (Some(_), _) => "left".to_owned(),
            (None, None) => "-".to_owned(),
            (None, Some(file)) => String::from_utf8(objects.read(file.id).unwrap()).unwrap().replace('\n', ""),
        }
    }

    #[test]
    fn later_work_stays_unless_forced_and_what_is_unsaved_stays_even_then() {
        for (states, plain, forced) in [
            (["abc", "Abc", "Abc"], "abc", "abc"),
            (["abc", "Abc", "abc"], "abc", "abc"),
            (["abc", "Abc", "ABc"], "aBc", "aBc"),
            (["abcde", "AbcdE", "XbCdE"], "conflict", "abCde"),
            (["abc", "Abc", "Xbc"], "conflict", "abc"),
            (["abc", "Abc", "-"], "conflict", "abc"),
            (["abc", "-", "-"], "abc", "abc"),
            (["abc", "-", "x"], "conflict", "abc"),
            (["-", "abc", "abc"], "-", "-"),
            (["-", "abc", "abcd"], "conflict", "-"),
            (["a\0c", "A\0c", "A\0C"], "conflict", "a\0c"),
            (["?", "abc", "abc"], "lost", "lost"),
            (["abc", "Abc", "?"], "conflict", "conflict"),
            (["-", "abc", "?"], "left", "left"),
        ] {
            assert_eq!(
                [OnConflict::Report, OnConflict::Overwrite].map(|way| undo(states, way)),
                [plain, forced],
                "{states:?}"
            );
        }
    }
}
