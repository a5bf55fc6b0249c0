//! Holds a file that has changed, by the best means that there is time and room for: a copy, a
//! clone, or a hard link.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Stat};

use super::cache::Seen;
use super::policy::Policy;
use super::visit::Walk;
use super::{Class, Pace};
use crate::checkpoint::entry::{Entry, Kind, Version};
use crate::checkpoint::store::{LARGE, ObjectId, Pin, SMALL_FILE, Source};
use crate::checkpoint::{Gap, database};

/// A regular file that has to be looked into.
struct Changed<'a> {
    path: &'a [u8],
    file: &'a File,
    size: u64,
    class: Class,
    old: Option<Entry>,
    is_database: bool,
}

impl Walk<'_> {
    pub(super) fn class_of(&self, flags: u8, size: u64) -> Class {
        match self.policy {
            Policy::WorkingTree(_) if flags & Entry::DATA != 0 => Class::Data,
            _ if size > LARGE || flags & Entry::DATA != 0 => Class::Bulk,
            _ => Class::Source,
        }
    }

    pub(super) fn content(
        &self,
        path: &[u8],
        stat: &Stat,
        stamp: Stamp,
        flags: u8,
        old: Option<Entry>,
    ) -> io::Result<Seen> {
        let (objects, clock, size) = (self.saver.objects, &self.saver.clock, stat.size);
        let saved = |kind, id, more: u8, stamp: Stamp| {
            Ok(Seen { entry: Entry { kind, flags: flags | more, mode: stat.permissions as u16, id }, slot: stamp.0 })
        };
        // `.env` and its like must not wait behind a data set.
        let class = self.class_of(if size <= SMALL_FILE && !path.contains(&b'/') { 0 } else { flags }, size);
        let leave_out = |gap| {
            let mut seen = self.left_out(path, stat, gap, flags);
            if gap == Gap::NoTime || (gap, class) == (Gap::NoRoom, Class::Source) {
                clock.run_out(class);
                seen.slot = 0;
            }
            Ok(seen)
        };
        match stat.kind {
            sys::Kind::File => {}
            sys::Kind::Symlink => {
                return match self.root.read_link(sys::path(path)) {
                    Ok(target) => saved(Kind::Link, objects.store(&target)?, 0, stamp),
                    Err(_) => leave_out(Gap::Unreadable),
                };
            }
            _ => return leave_out(Gap::Special),
        }
        let old_pin = old.and_then(Entry::pin);
        let may_copy = (size <= self.saver.checkpoints.settings.file_limit().max(LARGE)
            || clock.pace == Pace::Background)
            && clock.may_read(class, size);
        if !may_copy && old_pin.is_none() && (size <= LARGE || !clock.may_pin(class)) {
            return leave_out(Gap::NoTime);
        }
        // It may have become a FIFO or a symlink since it was looked at.
        let Ok(file) = self.root.open_file(sys::path(path)) else {
            return leave_out(Gap::Unreadable);
        };
        let is_database = database::is_one(&file, size);
        // A pin would not hold the changes that are in a file beside it.
        let has_log = is_database && database::has_log(&self.absolute(path));
        let changed = Changed { path, file: &file, size, class, old, is_database };
        let pinned = |pin: Pin, awaits_copy: bool, stamp| {
            saved(Kind::File, pin.0, Entry::HAS_PIN | if awaits_copy { Entry::AWAITS_COPY } else { 0 }, stamp)
        };

        let held = old_pin.filter(|pin| !has_log && objects.pins.still_holds(*pin, &file));
        if let Some(pin) = held.filter(|pin| pin.is_clone() || clock.pace != Pace::Background) {
            return pinned(pin, old.is_some_and(|old| old.has(Entry::AWAITS_COPY)), stamp);
        }
        // A file that has changed once may well again, and then chunks cost less than a clone of each version.
        if class == Class::Data
            && size > LARGE
            && old.is_none_or(|old| old.gap().is_some())
            && !has_log
            && let Some(pin) = objects.pins.clone_file(&file)
        {
            return pinned(pin, false, stamp);
        }
        let gap = match may_copy.then(|| self.copy(&changed)).transpose()?.unwrap_or(Err(Gap::NoTime)) {
            Ok(id) => return saved(Kind::File, id, 0, held.map_or(Ok(stamp), |pin| self.release(pin, id, &file))?),
            Err(gap @ (Gap::NoTime | Gap::NoRoom)) if !has_log && (class, gap) != (Class::Source, Gap::NoTime) => gap,
            Err(gap) => return leave_out(gap),
        };
        match held.or_else(|| self.pin(&changed)) {
            // Only the background knows whether there is room, and what it has found stays so for a growing file.
            Some(pin) => {
                let had_no_room = old.is_some_and(|old| old.pin().is_some() && !old.has(Entry::AWAITS_COPY));
                let awaits_copy = if clock.pace == Pace::Background { gap == Gap::NoTime } else { !had_no_room };
                pinned(pin, awaits_copy && !pin.is_clone(), stamp)
            }
            None => leave_out(gap),
        }
    }

    fn copy(&self, changed: &Changed<'_>) -> io::Result<Result<ObjectId, Gap>> {
        let Changed { path, file, size, class, old, .. } = *changed;
        let known = old.filter(|old| old.kind == Kind::File && old.pin().is_none()).map(|old| old.id);
        let is_counted = known.is_some() && size <= self.saver.checkpoints.settings.file_limit();
        if class == Class::Data && !is_counted && !self.saver.take_room_for_data(size) {
            return Ok(Err(Gap::NoRoom));
        }
        let (objects, goes_on) = (self.saver.objects, &|| self.saver.clock.may_finish(class));
        let store = |file: &File, size| {
            objects.store_file(&Source { file, size, known, may_be_in_git: class != Class::Data, goes_on })
        };
        match changed.is_database {
            true => database::save(&self.absolute(path), file, &objects.folder, goes_on, store),
            false => store(file, size),
        }
    }

    fn pin(&self, changed: &Changed<'_>) -> Option<Pin> {
        let pins = &self.saver.objects.pins;
        let clone = (changed.size > LARGE).then(|| pins.clone_file(changed.file)).flatten();
        let pin = clone.or_else(|| pins.link(changed.file, &self.absolute(changed.path)).ok())?;
        // A link to the same file holds no earlier version any more, and a file can have only so many.
        let is_spoilt = |old: &Pin| old.0 != pin.0 && pins.is_intact(*old).is_ok_and(|is_intact| !is_intact);
        changed.old.and_then(Entry::pin).filter(is_spoilt).map(|old| pins.remove(old));
        Some(pin)
    }

    /// Replaces a link by the copy `id`, and returns the stamp that removing the link gives the file.
    fn release(&self, pin: Pin, id: ObjectId, file: &File) -> io::Result<Stamp> {
        let objects = self.saver.objects;
        if Version::of(&Stat::of_file(file)?) != pin.version() {
            return Ok(Stamp::UNSETTLED);
        }
        objects.spool.commit()?;
        objects.pins.replace_by_copy(pin, id)?;
        self.saver.has_released.store(true, Ordering::Relaxed);
        let stat = Stat::of_file(file)?;
        Ok(if Version::of(&stat) == pin.version() {
            Stamp::of(&stat, SystemTime::now() + Duration::from_secs(3))
        } else {
            Stamp::UNSETTLED
        })
    }
}
