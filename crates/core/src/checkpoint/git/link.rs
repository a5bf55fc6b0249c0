//! Keeps a repository's objects by hard link, so that history survives `git gc` and `rm -rf .git`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_base::sys::Stat;
use jiff::Timestamp;

use crate::checkpoint::store::{LINKED, Links, ObjectId, RETIRED};

/// Seconds by which a file system's clock may lag.
pub(crate) const SLACK: i64 = 2;

/// Links the files of `objects` that have appeared since last time into `history`. `state` is that of
/// the git folders. Returns whether it got to the end while `goes_on` allowed.
pub(super) fn link_new_objects(
    objects: &Path,
    history: &Path,
    links: &mut Links,
    state: [Option<ObjectId>; 2],
    goes_on: impl Fn() -> bool,
) -> io::Result<bool> {
    let now = Timestamp::now();
    let packs = files::if_present(Stat::of(&objects.join("pack")))?;
    let (packed_at, inode) = packs.map_or((0, 0), |packs| (packs.changed.seconds, packs.id.inode));
    // New objects come with a new index or ref, except when git repacks.
    if links.state == (state, inode) && packed_at < links.at.as_second() {
        return Ok(true);
    }
    let is_new_start = links.at > now || links.has_failed || links.state.1 != inode;
    let since = if is_new_start { 0 } else { links.at.as_second() - SLACK };
    let mut has_failed = false;
    match files_in(objects, |folder| Stat::of(folder).map_or(true, |folder| folder.changed.seconds >= since)) {
        Err(_) => has_failed = true,
        Ok(found) => {
            for file in found {
                if !goes_on() {
                    return Ok(false);
                }
                // The kernel may refuse to link one file, for being another user's.
                let result = link(objects, history, &file).or_else(|error| match error.kind() {
                    ErrorKind::PermissionDenied if !file.starts_with("pack") => copy(objects, history, &file),
                    _ => Err(error),
                });
                has_failed |= result.is_err();
                if result.is_err_and(|error| error.kind() != ErrorKind::PermissionDenied) {
                    break;
                }
            }
        }
    }
    *links = Links { at: now, state: (state, inode), has_failed };
    Ok(true)
}

/// Gives a repository back the objects in `histories` that it has dropped since `time`.
pub(super) fn link_back(histories: &[PathBuf], objects: &Path, time: Timestamp) -> io::Result<()> {
    for folder in histories {
        for file in object_files(folder)? {
            // Losing a link is a change of the inode, so its ctime tells when the project dropped it.
            if Stat::of(&folder.join(&file))?.changed.seconds >= time.as_second() - SLACK {
                link(folder, objects, &file).or_else(|_| copy(folder, objects, &file))?;
            }
        }
    }
    Ok(())
}

/// The linked files in `history` that only we still hold.
pub(crate) fn dropped_files(history: &Path) -> io::Result<Vec<PathBuf>> {
    let mut dropped = Vec::new();
    for file in object_files(history)? {
        let main = if file.starts_with("pack") { file.with_extension("pack") } else { file.clone() };
        if files::if_present(Stat::of(&history.join(main)))?.is_none_or(|stat| stat.links == 1) {
            dropped.push(file);
        }
    }
    Ok(dropped)
}

/// Sets the project's dropped files aside, so that new checkpoints stop relying on them.
pub(crate) fn retire_dropped(store: &Path) -> io::Result<()> {
    let (linked, retired) = (store.join(LINKED), store.join(RETIRED));
    let mut dropped = dropped_files(&linked)?;
    // A kill may have left some in both places.
    let is_half_moved =
        |file: &PathBuf| retired.join(file.with_extension(if file.starts_with("pack") { "pack" } else { "" })).exists();
    dropped.extend(object_files(&linked)?.into_iter().filter(is_half_moved));
    // A pack is useless without its index, so nothing is removed until all are in the new place.
    for file in &dropped {
        link(&linked, &retired, file)?;
        // If it was retired once before, this renews its ctime, which says when it was dropped.
        fs::set_permissions(retired.join(file), retired.join(file).metadata()?.permissions())?;
    }
    dropped.iter().rev().try_for_each(|file| files::if_present(fs::remove_file(linked.join(file))).map(drop))
}

/// The packs and loose objects in an object folder, each pack before its index.
pub(crate) fn object_files(objects: &Path) -> io::Result<Vec<PathBuf>> {
    files_in(objects, |_| true)
}

fn files_in(objects: &Path, is_wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let is_object = |file: &PathBuf| match file.extension() {
        Some(extension) => ["pack", "idx", "promisor"].iter().any(|known| extension == *known),
        None => !file.starts_with("pack"),
    };
    let mut found = Vec::new();
    for folder in files::names_in(objects)?.iter().filter(|name| name.len() == 2 || *name == "pack") {
        if is_wanted(&objects.join(folder)) {
            let names = files::names_in(&objects.join(folder))?.into_iter();
            let finished = names.filter(|name| !name.to_string_lossy().contains("tmp"));
            found.extend(finished.map(|name| Path::new(folder).join(name)).filter(is_object));
        }
    }
    found.sort_by(|first, second| second.cmp(first));
    Ok(found)
}

fn link(from: &Path, to: &Path, file: &Path) -> io::Result<()> {
    match files::create_with_folder(&to.join(file), |target| fs::hard_link(from.join(file), target)) {
        // Git may remove an object at any time, once it has packed it.
        Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => Ok(()),
        result => result,
    }
}

fn copy(from: &Path, to: &Path, file: &Path) -> io::Result<()> {
    if to.join(file).try_exists()? {
        Ok(())
    } else {
        files::replace(&to.join(file), &fs::read(from.join(file))?, 0o444)
    }
}
