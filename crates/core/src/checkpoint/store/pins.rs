//! Holds a file without reading it: by a clone where the file system makes them, or else by a hard link.
//!
//! A pin's id describes the version that it holds, in place of a hash of its content. Once the
//! content has been copied, `pins.copied` maps the one id to the other for older checkpoints.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use alfred_base::cache_file::{checked, with_checksum};
use alfred_base::files;
use alfred_base::sys::{self, Positioned, Stat};
use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::ObjectId;
use crate::checkpoint::entry::{Identity, Version};

pub(crate) const PINS: &str = "pins";
const COPIED: &str = "pins.copied";
const RECORD_SIZE: usize = 44;

/// The id of a pin: the file's version, a checksum of its end, whether it is a clone, and which file it is.
#[derive(Clone, Copy)]
pub(crate) struct Pin(pub(crate) ObjectId);

pub(crate) struct Pins {
    store: PathBuf,
    cannot_clone: AtomicBool,
    copied: OnceCell<HashMap<ObjectId, ObjectId>>,
}

impl Pin {
    fn new(file: &File, stat: &Stat, is_clone: bool, is_unique: bool) -> io::Result<Self> {
        let changed = if is_unique { [stat.changed.seconds, stat.changed.nanoseconds.into()] } else { [0; 2] };
        let identity = Identity::new(stat.id.inode, file.metadata()?.created().ok());
        let which = [identity.0, changed[0].to_le_bytes(), changed[1].to_le_bytes()].concat();
        let ending = checksum_of_end(file, stat.size)?;
        let parts = [&Version::of(stat).0[..], &ending, &[is_clone.into()], &ObjectId::of(&which).0[..5]];
        Ok(Self(ObjectId(parts.concat().try_into().expect("20 bytes"))))
    }

    pub(crate) fn version(self) -> Version {
        Version(*self.0.0.first_chunk().expect("20 bytes"))
    }

    pub(crate) fn is_clone(self) -> bool {
        self.0.0[14] != 0
    }

    /// Whether the file at `path` looks like this version with more at its end.
    pub(crate) fn has_only_grown(self, path: &Path) -> bool {
        let size = self.version().size();
        let ending = || checksum_of_end(&File::open(path)?, size);
        path.symlink_metadata().is_ok_and(|now| now.is_file() && now.len() > size)
            && ending().is_ok_and(|ending| ending == self.0.0[10..14])
    }
}

fn checksum_of_end(file: &File, size: u64) -> io::Result<[u8; 4]> {
    let mut end = vec![0; size.min(4096) as usize];
    let start = size - end.len() as u64;
    file.read_exact_at(&mut end, start)?;
    Ok(crc32fast::hash(&end).to_le_bytes())
}

impl Pins {
    pub(super) fn new(store: &Path) -> Self {
        Self { store: store.to_owned(), cannot_clone: AtomicBool::new(false), copied: OnceCell::new() }
    }

    pub(crate) fn path(&self, pin: Pin) -> PathBuf {
        self.store.join(format!("{PINS}/{}", pin.0))
    }

    /// A clone shares the file's blocks and keeps them when the file is written.
    pub(crate) fn clone_file(&self, file: &File) -> Option<Pin> {
        let attempt = || -> io::Result<Pin> {
            let pin = Pin::new(file, &Stat::of_file(file)?, true, true)?;
            let clone = |path: &Path| if self.is_intact(pin)? { Ok(()) } else { sys::clone_file(file, path) };
            files::create_with_folder(&self.path(pin), clone).map(|()| pin)
        };
        let pin = (!self.cannot_clone.load(Ordering::Relaxed)).then(attempt)?.ok();
        self.cannot_clone.store(pin.is_none(), Ordering::Relaxed);
        pin
    }

    /// Links `file`, which is at `path`. It fails across file systems, and for some files of other users.
    pub(crate) fn link(&self, file: &File, path: &Path) -> io::Result<Pin> {
        let stat = Stat::of_file(file)?;
        let mut pin = Pin::new(file, &stat, false, false)?;
        // The file may have been written since it was copied, with its time put back.
        if self.copied()?.contains_key(&pin.0) {
            pin = Pin::new(file, &stat, false, true)?;
        }
        match files::create_with_folder(&self.path(pin), |target| fs::hard_link(path, target)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ if self.is_link_to(pin, &stat) => Ok(pin),
            _ => Err(io::Error::other("the file was replaced meanwhile")),
        }
    }

    /// Whether `pin` holds `file` as it is now.
    pub(crate) fn still_holds(&self, pin: Pin, file: &File) -> bool {
        Stat::of_file(file).is_ok_and(|now| match pin.is_clone() {
            true => Pin::new(file, &now, true, true).is_ok_and(|again| again.0 == pin.0),
            false => Version::of(&now) == pin.version() && self.is_link_to(pin, &now),
        })
    }

    fn is_link_to(&self, pin: Pin, file: &Stat) -> bool {
        Stat::of_link(&self.path(pin)).is_ok_and(|link| link.id == file.id)
    }

    /// Whether it still holds the version that it was made for.
    pub(crate) fn is_intact(&self, pin: Pin) -> io::Result<bool> {
        let is_that_version = |held: Stat| match pin.is_clone() {
            true => held.size == pin.version().size(),
            false => Version::of(&held) == pin.version(),
        };
        Ok(files::if_present(Stat::of_link(&self.path(pin)))?.is_some_and(is_that_version))
    }

    pub(crate) fn remove(&self, pin: Pin) -> io::Result<()> {
        files::if_present(fs::remove_file(self.path(pin))).map(drop)
    }

    /// Lets go of the file, whose content is committed as `copy`.
    pub(crate) fn replace_by_copy(&self, pin: Pin, copy: ObjectId) -> io::Result<()> {
        files::append_private(&self.store.join(COPIED), &with_checksum([pin.0.0, copy.0].concat()))?;
        self.remove(pin)
    }

    /// For each pin that has been copied, the id of its content.
    pub(crate) fn copied(&self) -> io::Result<&HashMap<ObjectId, ObjectId>> {
        self.copied.get_or_try_init(|| {
            let bytes = files::if_present(fs::read(self.store.join(COPIED)))?.unwrap_or_default();
            let (mut rest, mut copied) = (&bytes[..], HashMap::default());
            while let Some(record) = rest.get(..RECORD_SIZE) {
                let ids = checked(record).and_then(|ids| ids.first_chunk().zip(ids.last_chunk()));
                copied.extend(ids.map(|(pin, copy)| (ObjectId(*pin), ObjectId(*copy))));
                // After a record that was cut short, the next may start anywhere.
                rest = &rest[if ids.is_some() { RECORD_SIZE } else { 1 }..];
            }
            Ok(copied)
        })
    }

    /// Forgets the copies that `keep` does not pick. Call with the store locked.
    pub(crate) fn retain_copied(&self, keep: impl Fn(ObjectId) -> bool) -> io::Result<()> {
        let (kept, forgotten): (Vec<_>, Vec<_>) = self.copied()?.iter().partition(|(_, copy)| keep(**copy));
        let records: Vec<u8> = kept.iter().flat_map(|(pin, copy)| with_checksum([pin.0, copy.0].concat())).collect();
        if forgotten.is_empty() { Ok(()) } else { files::replace_private(&self.store.join(COPIED), &records) }
    }

    pub(crate) fn all(&self) -> io::Result<Vec<Pin>> {
        Ok(files::names_in(&self.store.join(PINS))?.iter().filter_map(ObjectId::parse).map(Pin).collect())
    }
}
