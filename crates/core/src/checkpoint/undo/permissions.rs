//! Owners and modes that get in the way of an undo, or that it must not get wrong.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use alfred_base::files;
use anyhow::Result;
use rustix::fs::{AtFlags, Gid, Uid, chownat, fstat, statat};
use rustix::io::Errno;
use rustix::process::geteuid;

use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::Reader;

/// Checkpoints hold no owners, so what root has `made` goes to the owner of what it `replaces`, or else of `folder`.
pub(super) fn hand_over(folder: &OwnedFd, made: &OsStr, replaces: Option<&OsStr>) -> rustix::io::Result<()> {
    if !geteuid().is_root() {
        return Ok(());
    }
    let model = match replaces.map(|name| statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) {
        None | Some(Err(Errno::NOENT)) => fstat(folder)?,
        Some(old) => old?,
    };
    let (user, group) = (Uid::from_raw(model.st_uid), Gid::from_raw(model.st_gid));
    match chownat(folder, made, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW) {
        // Some file systems have no owners, and a container's root cannot name every user.
        Err(Errno::PERM | Errno::INVAL | Errno::NOTSUP) => Ok(()),
        result => result,
    }
}

/// Gives what root has written in `folder` since the second `since` to the owner of `model`.
pub(crate) fn hand_over_new(folder: &Path, model: &Path, since: i64) -> io::Result<()> {
    let owner = files::if_present(model.metadata())?.filter(|owner| geteuid().is_root() && owner.uid() != 0);
    let Some(owner) = owner else { return Ok(()) };
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        let found = entry.path().symlink_metadata()?;
        // A file with a second name was not made here.
        if found.uid() == 0 && found.ctime() >= since && (found.is_dir() || found.nlink() == 1) {
            lchown(entry.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(())
}

/// Gives the unreadable `path` and all beneath it the modes of `saved`. Returns whether that was all that differed.
pub(super) fn reveal(reader: &Reader<'_>, path: &Path, saved: Entry) -> Result<bool> {
    let Some(now) = files::if_present(path.symlink_metadata())? else {
        return Ok(false);
    };
    let set_mode = |mode: u16| fs::set_permissions(path, Permissions::from_mode(mode.into()));
    match saved.kind {
        Kind::Unsaved(_) => Ok(true),
        Kind::Link if now.is_symlink() => {
            Ok(fs::read_link(path)?.as_os_str().as_bytes() == reader.objects.read(saved.id)?)
        }
        Kind::File if now.is_file() => {
            set_mode(saved.mode)?;
            Ok(is_same(File::open(path)?, reader.objects.stream(saved.id)?)?)
        }
        Kind::Folder if now.is_dir() => {
            set_mode(saved.mode | 0o700)?;
            let children = reader.children(Some(saved))?;
            let names: BTreeSet<Vec<u8>> = files::names_in(path)?.iter().map(|name| name.as_bytes().to_vec()).collect();
            let mut is_as_saved = names.iter().eq(children.keys());
            for (name, child) in children.iter() {
                is_as_saved &= reveal(reader, &path.join(OsStr::from_bytes(name)), *child)?;
            }
            set_mode(saved.mode)?;
            Ok(is_as_saved)
        }
        _ => Ok(false),
    }
}

pub(super) fn is_same(first: impl Read, second: impl Read) -> io::Result<bool> {
    let (mut first, mut second) = (BufReader::new(first), BufReader::new(second));
    loop {
        let (ours, theirs) = (first.fill_buf()?, second.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        first.consume(length);
        second.consume(length);
    }
}
