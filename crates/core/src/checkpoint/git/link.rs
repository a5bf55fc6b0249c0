//! Keeps the project's git objects by hard link, so that history survives `git gc` and `rm -rf .git`.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;

use crate::checkpoint::snapshot::GitSnapshot;
use crate::checkpoint::store::{Head, LINKED, RETIRED};
use crate::files;
use crate::project::GitFolders;

/// Seconds by which a file system's clock may lag.
const SLACK: i64 = 2;

/// Links the objects that have appeared since last time. Returns whether it finished in time.
pub(crate) fn link_new_objects(
    store: &Path,
    head: &mut Head,
    git: GitSnapshot,
    folders: &GitFolders,
    deadline: Instant,
) -> bool {
    let objects = folders.common.join("objects");
    let now = Timestamp::now();
    let state = [Some(git.private), git.common];
    let changed_at = |folder: &Path| folder.metadata().map_or(0, |metadata| metadata.ctime());
    // New objects come with a new index or ref, except when git repacks.
    if head.linked_for == state && changed_at(&objects.join("pack")) < head.linked_at.as_second() {
        return true;
    }
    let since = if head.linked_at > now || head.cannot_link { 0 } else { head.linked_at.as_second() - SLACK };
    let mut cannot_link = false;
    for file in files_in(&objects, |folder| changed_at(folder) >= since) {
        if Instant::now() > deadline {
            return false;
        }
        if link(&objects, &store.join(LINKED), &file).is_err() {
            cannot_link = true;
            break;
        }
    }
    (head.linked_at, head.linked_for, head.cannot_link) = (now, state, cannot_link);
    true
}

/// Gives the project back the objects that it has dropped since `time`.
pub(super) fn link_back(store: &Path, objects: &Path, time: Timestamp) -> io::Result<()> {
    for folder in [LINKED, RETIRED].map(|name| store.join(name)) {
        for file in object_files(&folder) {
            // Losing a link is a change of the inode, so its ctime tells when the project dropped it.
            if folder.join(&file).metadata()?.ctime() >= time.as_second() - SLACK {
                let copy = |_| files::replace(&objects.join(&file), &fs::read(folder.join(&file))?, 0o444);
                link(&folder, objects, &file).or_else(copy)?;
            }
        }
    }
    Ok(())
}

/// The linked files that only we still hold.
pub(crate) fn dropped_files(store: &Path) -> impl Iterator<Item = PathBuf> {
    let (linked, retired) = (store.join(LINKED), store.join(RETIRED));
    let files: Vec<PathBuf> = object_files(&linked).collect();
    files.into_iter().filter(move |file| {
        let main = if file.starts_with("pack") { file.with_extension("pack") } else { file.clone() };
        linked.join(&main).metadata().map_or(true, |metadata| metadata.nlink() == 1) || retired.join(main).exists()
    })
}

/// Sets the dropped files aside, so that new checkpoints stop relying on them.
pub(crate) fn retire_dropped(store: &Path) -> io::Result<()> {
    let (linked, retired) = (store.join(LINKED), store.join(RETIRED));
    let dropped: Vec<PathBuf> = dropped_files(store).collect();
    // A pack is useless without its index, so nothing is removed until all are in the new place.
    for file in &dropped {
        link(&linked, &retired, file)?;
        // If it was retired once before, this renews its ctime, which says when it was dropped.
        fs::set_permissions(retired.join(file), retired.join(file).metadata()?.permissions())?;
    }
    dropped.iter().rev().try_for_each(|file| fs::remove_file(linked.join(file)))
}

/// The packs and loose objects in an object folder, each pack before its index.
pub(crate) fn object_files(objects: &Path) -> impl Iterator<Item = PathBuf> {
    files_in(objects, |_| true)
}

fn files_in(objects: &Path, is_wanted: impl Fn(&Path) -> bool) -> impl Iterator<Item = PathBuf> {
    let names = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let folders =
        names(objects).filter(move |name| (name.len() == 2 || name == "pack") && is_wanted(&objects.join(name)));
    folders.flat_map(move |folder| {
        let is_object = |file: &PathBuf| match file.extension() {
            Some(extension) => ["pack", "idx", "promisor"].iter().any(|known| extension == *known),
            None => !file.starts_with("pack"),
        };
        let finished = names(&objects.join(&folder)).filter(|name| !name.to_string_lossy().contains("tmp"));
        let mut files: Vec<PathBuf> = finished.map(|name| Path::new(&folder).join(name)).filter(is_object).collect();
        files.sort_by(|first, second| second.cmp(first));
        files
    })
}

fn link(from: &Path, to: &Path, file: &Path) -> io::Result<()> {
    let (source, target) = (from.join(file), to.join(file));
    let mut result = fs::hard_link(&source, &target);
    if let (Err(ErrorKind::NotFound), Some(folder)) = (result.as_ref().map_err(io::Error::kind), target.parent()) {
        files::create_private_folder(folder)?;
        result = fs::hard_link(&source, &target);
    }
    match result {
        // Git may remove an object at any time, once it has packed it.
        Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => Ok(()),
        result => result,
    }
}
