//! Writes a plan's changes in an order that works: opens folders up, removes, writes, links, and sets modes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_base::sys::{self, Stat};
use anyhow::{Context, Result, ensure};

use super::Skipped;
use super::write::{Twin, Writer};
use crate::checkpoint::Gap;
use crate::checkpoint::entry::{self, Entry, Kind};
use crate::checkpoint::snapshot::{Difference, Reader, have_same_bytes};
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::rebuildable;

impl Writer<'_> {
    /// `changes` are in order, so a folder comes before what lies in it. Returns those that failed.
    pub(super) fn apply(
        mut self,
        changes: &[Difference],
        through_sqlite: &BTreeSet<PathBuf>,
        twins: &BTreeMap<&Path, Twin>,
    ) -> Vec<Skipped> {
        let is_folder = |entry: Option<Entry>| entry.is_some_and(Entry::is_folder);
        let mut failures: Vec<Skipped> = Vec::new();
        let mut note = |path: &Path, result: Result<()>| {
            if let Err(error) = result
                && failures.last().is_none_or(|last| !path.starts_with(&last.path))
            {
                failures.push(Skipped::conflict(path, format!("{error:#}")));
            }
        };
        let mut modes = self.open_up_folders(changes);
        let is_hidden = |change: &&Difference| change.before.and_then(Entry::gap) == Some(Gap::Unreadable);
        let (hidden, changes): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| is_hidden(change) && change.after.is_some());
        for Difference { path, after, .. } in hidden {
            note(path, after.map_or(Ok(()), |saved| self.reveal(path, saved)));
        }
        for Difference { path, before, after } in changes.iter().rev() {
            if before.is_some() && (after.is_none() || is_folder(*before) != is_folder(*after)) {
                note(path, self.remove(path, *before));
            }
        }
        self.last_folder = None;
        for Difference { path, before, after } in &changes {
            let write = |entry| match through_sqlite.contains(path) {
                true => self.write_rows(path, entry),
                false => self.write(path, entry, *before, twins.get(path.as_path())),
            };
            note(path, after.map_or(Ok(()), write));
        }
        let mut names: BTreeMap<u64, Vec<&Path>> = BTreeMap::new();
        twins.iter().for_each(|(path, twin)| names.entry(twin.inode).or_default().push(path));
        for Difference { path, after, .. } in &changes {
            if let Some(twin) = twins.get(path.as_path()) {
                let alike = names[&twin.inode].iter().filter(|name| entry::same(Some(twins[*name].entry), *after));
                note(path, self.relink(path, twin, alike.copied().collect()));
            }
            match after.filter(|entry| entry.is_folder()) {
                Some(folder) => modes.insert(path, folder.mode),
                None if after.is_some() => modes.remove(path.as_path()),
                None => None,
            };
        }
        for (path, permissions) in modes.into_iter().rev() {
            if self.root.join(path).symlink_metadata().is_ok() {
                note(path, self.set_folder_mode(path, permissions));
            }
        }
        failures.sort_by(|first, second| first.path.cmp(&second.path));
        failures.dedup_by(|later, earlier| later.path.starts_with(&earlier.path));
        failures
    }

    /// A folder has to be writable while it is worked in. Returns the modes that those had which were not.
    fn open_up_folders<'c>(&mut self, changes: &'c [Difference]) -> BTreeMap<&'c Path, u16> {
        let around = |change: &'c Difference| {
            let is_folder = change.before.is_some_and(Entry::is_folder);
            // Outside the project, no more is touched than the folder that holds the path.
            let depth = if change.path.is_absolute() { 1 + usize::from(is_folder) } else { usize::MAX };
            change.path.ancestors().skip(usize::from(!is_folder)).take(depth)
        };
        let mut modes = BTreeMap::new();
        for folder in changes.iter().flat_map(around).collect::<BTreeSet<_>>() {
            // If one stays closed, the writes beneath it fail and say so.
            if let Ok(Stat { kind: sys::Kind::Folder, permissions, .. }) = Stat::of_link(&self.root.join(folder))
                && let permissions = permissions as u16
                && permissions & 0o700 != 0o700
                && self.set_folder_mode(folder, permissions | 0o700).is_ok()
            {
                modes.insert(folder, permissions);
            }
        }
        modes
    }

    fn reveal(&mut self, path: &Path, saved: Entry) -> Result<()> {
        self.open_parent(path, false)?;
        ensure!(
            reveal(&Reader::new(self.objects), &self.root.join(path), saved).context("cannot make it readable")?,
            "it is readable again, but its content has changed too; `alfred-hooks checkpoint restore` puts that back"
        );
        Ok(())
    }

    /// Makes `path` one file again with the others of `names`: the one that they all were, if that is left.
    fn relink(&mut self, path: &Path, twin: &Twin, names: Vec<&Path>) -> Result<()> {
        let (objects, root) = (self.objects, self.root);
        let inode = |name: &Path| Stat::of_link(&root.join(name)).map(|file| file.id.inode);
        let original = names.iter().find(|name| inode(name).is_ok_and(|inode| inode == twin.inode));
        let Some(source) = original.or(names.first()).filter(|source| **source != path) else {
            return Ok(());
        };
        // A write that has failed has been reported, and must not spread.
        let holds_it = |name: &Path| -> Result<bool> {
            Ok(have_same_bytes(File::open(root.join(name))?, objects.stream(twin.entry.id)?)?)
        };
        if inode(source)? == inode(path)? || !holds_it(source)? || !holds_it(path)? {
            return Ok(());
        }
        let (folder, name) = self.open_parent(path, false)?;
        let linked = folder.hard_link(&root.join(source), RESTORE_TEMPORARY.as_ref());
        linked
            .and_then(|()| folder.rename(RESTORE_TEMPORARY.as_ref(), &folder, name))
            .with_context(|| format!("cannot link it to {}", source.display()))
    }

    fn set_folder_mode(&mut self, path: &Path, permissions: u16) -> Result<()> {
        if path == Path::new("") {
            return Ok(fs::set_permissions(self.root, sys::permissions(permissions.into()))?);
        }
        let (folder, name) = self.open_parent(path, false)?;
        match folder.open_folder(name) {
            Ok(opened) => Ok(opened.set_own_permissions(permissions)?),
            // Only a real folder is refused for its mode: a symlink is refused for being one.
            Err(error) if sys::is_refused_by_mode(&error) => Ok(folder.set_permissions(name, permissions)?),
            Err(error) => Err(error).context("cannot open the folder"),
        }
    }
}

/// Gives the unreadable `path` and all beneath it the modes of `saved`. Returns whether that was all that differed.
fn reveal(reader: &Reader<'_>, path: &Path, saved: Entry) -> Result<bool> {
    let Some(now) = files::if_present(path.symlink_metadata())? else {
        return Ok(false);
    };
    let set_mode = |mode: u16| fs::set_permissions(path, sys::permissions(mode.into()));
    match saved.kind {
        Kind::Unsaved(_) => Ok(true),
        Kind::Link if now.is_symlink() => Ok(sys::bytes(&fs::read_link(path)?) == reader.objects.read(saved.id)?),
        Kind::File if now.is_file() => {
            set_mode(saved.mode)?;
            Ok(have_same_bytes(File::open(path)?, reader.objects.stream(saved.id)?)?)
        }
        Kind::Folder if now.is_dir() => {
            set_mode(saved.mode | 0o700)?;
            let children = reader.children(Some(saved))?;
            let names: BTreeSet<Vec<u8>> =
                files::names_in(path)?.iter().map(|name| sys::bytes(name).to_vec()).collect();
            let mut is_as_saved = names.iter().eq(children.keys());
            for (name, child) in children.iter() {
                is_as_saved &= reveal(reader, &path.join(sys::path(name)), *child)?;
            }
            set_mode(saved.mode)?;
            Ok(is_as_saved)
        }
        _ => Ok(false),
    }
}

/// Removes the temporary file that a killed writer may have left anywhere beneath `root`.
pub(super) fn remove_leftovers(root: &Path) {
    let walk = walkdir::WalkDir::new(root).same_file_system(true).into_iter();
    let entries = walk.filter_entry(|entry| !rebuildable::is_tool_name(sys::bytes(entry.file_name())));
    for entry in entries.flatten().filter(|entry| entry.file_name() == RESTORE_TEMPORARY) {
        let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
    }
}
