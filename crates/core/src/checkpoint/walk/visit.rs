//! Visits one path, and does more than `lstat` only if it has changed.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Dir, Stat};

use super::cache::{Child, Seen};
use super::policy::{Candidate, Policy};
use super::{Pace, Saver};
use crate::checkpoint::entry::{Entry, Identity, Kind, Version};
use crate::checkpoint::{Gap, database};
use crate::ignored::{FolderRules, Rules};
use crate::scan::Cache;

/// So many paths of a folder that is left out are looked at, to notice a call that changes it.
const SAMPLE: usize = 2000;

/// One walk of one folder.
pub(super) struct Walk<'a> {
    pub(super) saver: &'a Saver<'a>,
    pub(super) root_path: &'a Path,
    pub(super) root: Dir,
    pub(super) policy: Policy<'a>,
    pub(super) cache: Option<&'a Cache>,
    pub(super) is_parallel: bool,
}

/// What a folder hands down to its children.
#[derive(Clone, Copy, Default)]
pub(super) struct Inherited<'a> {
    /// The rules of the nearest working tree, and where the paths from its root start.
    pub(super) repository: Option<(&'a Rules<'a>, usize)>,
    pub(super) has_git: bool,
    pub(super) rules: Option<&'a FolderRules<'a>>,
    pub(super) rules_changed: bool,
    pub(super) index_changed: bool,
    /// The folder's own [`Entry::STANDING`], as far as it holds for them.
    pub(super) standing: u8,
    /// Why they are not saved, unless the settings include them.
    pub(super) left_out: Option<Gap>,
    pub(super) siblings: &'a [Child<'a>],
    /// Those of them that are SQLite databases with a file of SQLite's beside them.
    pub(super) databases: &'a [&'a [u8]],
    pub(super) device: u64,
}

/// Sums over a path and all beneath it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    /// The bytes of the cache's records.
    pub(super) weight: u64,
    pub(crate) data_paths: u64,
    /// The bytes of the data files that are held by copy.
    pub(crate) data_bytes: u64,
}

/// `None` if the path has vanished.
pub(super) type Visit = io::Result<Option<(Seen, Tally)>>;

impl Walk<'_> {
    pub(super) fn visit(&self, path: &[u8], name: &[u8], old: Option<Seen>, inherited: &Inherited<'_>) -> Visit {
        if database::owner_of(name).is_some_and(|owner| inherited.databases.contains(&owner)) {
            return Ok(Some((Seen::unsaved(Gap::Special, 0), Tally::default())));
        }
        let stat = match files::if_present(self.root.stat_link(sys::path(path))) {
            Ok(Some(stat)) => stat,
            Ok(None) => return Ok(None),
            Err(_) => return Ok(Some((Seen::unsaved(Gap::Unreadable, inherited.standing), Tally::default()))),
        };
        let counted = |seen: Seen| Ok(Some((seen, tally(seen.entry, &stat))));
        let is_folder = stat.kind == sys::Kind::Folder;
        if stat.links > 1 && stat.kind == sys::Kind::File {
            self.note_twin(path, stat.id.inode);
        }
        let mut stamp = Stamp::of(&stat, self.saver.started);
        if inherited.databases.contains(&name) {
            let beside = |ending: &str| self.stamp_at(&[path, ending.as_bytes()].concat());
            stamp = database::LOGS.into_iter().fold(stamp, |stamp, ending| beside(ending).and(stamp));
        }
        let known = old.filter(|_| !inherited.rules_changed);
        let depends_on_index = |old: &Seen| old.entry.has(Entry::MATCHES_RULE) || old.entry.gap().is_some();
        let settled = known.filter(|old| !(inherited.index_changed && depends_on_index(old)));
        let is_current = |old: &Seen| {
            !old.entry.is_folder() && stamp.is_unchanged_from(Stamp(old.slot)) && !self.saver.may_improve(old.entry)
        };
        if let Some(old) = settled.filter(is_current) {
            return counted(old);
        }

        let candidate = Candidate { path, name, is_folder };
        // Rules can tell a folder from a file, so a verdict holds only while the path stays what it was.
        let was_same_type = |old: &Seen| old.entry.is_any_folder() == is_folder && old.slot != 0;
        let flags = match settled.filter(was_same_type) {
            Some(old) => old.entry.flags & Entry::STANDING,
            None => {
                let matched = known.filter(was_same_type).map(|old| old.entry.has(Entry::MATCHES_RULE));
                inherited.standing(&candidate, matched)?
            }
        };
        let gap = self.policy.gap(&candidate, flags, inherited);
        if is_folder {
            return self.folder(path, &stat, Entry { flags, ..Entry::folder(Default::default()) }, gap, old, inherited);
        }
        counted(match (gap, old.filter(|old| is_current(old) && old.entry.gap().is_none())) {
            (Some(gap), _) => self.left_out(path, &stat, gap, flags),
            (None, Some(old)) => {
                Seen { entry: Entry { flags: old.entry.flags & !Entry::STANDING | flags, ..old.entry }, ..old }
            }
            _ if self.saver.clock.pace == Pace::Census => Seen::unsaved(Gap::OutOfScope, flags),
            _ => self.content(path, &stat, stamp, flags, old.map(|old| old.entry))?,
        })
    }

    /// The entry of a path that is not saved, with what shows later on that it has moved or changed.
    pub(super) fn left_out(&self, path: &[u8], stat: &Stat, gap: Gap, flags: u8) -> Seen {
        let mut seen = Seen::unsaved(gap, flags);
        let is_folder = stat.kind == sys::Kind::Folder;
        let is_sampled = is_folder && matches!(gap, Gap::Crowded | Gap::Excluded);
        seen.entry.mode = if is_folder { Entry::WAS_FOLDER } else { 0 };
        if !is_sampled && !matches!(gap, Gap::NoTime | Gap::Busy | Gap::Unreadable) {
            seen.slot = Stamp::of(stat, self.saver.started).0;
        }
        if (is_folder || gap != Gap::NoTime) && gap != Gap::Special {
            seen.entry.id.0[..8].copy_from_slice(&Identity::at(&self.absolute(path)).map_or([0; 8], |found| found.0));
        }
        if seen.entry.has(Entry::HAS_RISK) {
            let is_one_of_many =
                matches!(self.policy, Policy::WorkingTree(choices) if choices.census.crowded.len() > 8);
            let time = |stat: Stat| [stat.modified.seconds, stat.modified.nanoseconds.into()];
            let mut times = time(*stat).to_vec();
            if is_sampled && !(is_one_of_many && gap == Gap::Crowded) {
                times.extend(self.sample(path).flat_map(|file| time(Stat::from(&file))));
            }
            seen.entry.id.0[8..18].copy_from_slice(&Version::new(stat.size, &times).0);
        }
        seen
    }

    /// What is saved of a crowded folder one by one is no part of it.
    fn sample(&self, folder: &[u8]) -> impl Iterator<Item = std::fs::Metadata> {
        let kept = if let Policy::WorkingTree(choices) = self.policy { &choices.census.kept[..] } else { &[] };
        let kept = kept.iter().map(|path| self.root_path.join(&**path)).collect();
        breadth_first(self.absolute(folder), kept).take(SAMPLE).flatten()
    }

    /// The stamp of what `path` leads to.
    pub(super) fn stamp_at(&self, path: &[u8]) -> Stamp {
        Stamp::or_missing(self.root.stat(sys::path(path)), self.saver.started)
    }

    pub(super) fn absolute(&self, path: &[u8]) -> PathBuf {
        if path.is_empty() { self.root_path.to_owned() } else { self.root_path.join(sys::path(path)) }
    }
}

pub(super) fn tally(entry: Entry, stat: &Stat) -> Tally {
    let is_copy = entry.kind == Kind::File && entry.pin().is_none();
    match entry.has(Entry::DATA) {
        true => Tally { weight: 0, data_paths: 1, data_bytes: if is_copy { stat.size } else { 0 } },
        false => Tally::default(),
    }
}

/// What lies beneath `folder` on its own file system, the nearest first.
pub(crate) fn breadth_first(
    folder: PathBuf,
    except: Vec<PathBuf>,
) -> impl Iterator<Item = io::Result<std::fs::Metadata>> {
    let device = Stat::of_link(&folder).map(|folder| folder.id.device).ok();
    let (mut waiting, mut listing) = (VecDeque::from([folder]), None::<std::fs::ReadDir>);
    std::iter::from_fn(move || {
        loop {
            let Some(entry) = listing.as_mut().and_then(Iterator::next) else {
                match waiting.pop_front()?.read_dir() {
                    Ok(next) => listing = Some(next),
                    Err(error) => return Some(Err(error)),
                }
                continue;
            };
            if entry.as_ref().is_ok_and(|entry| !except.is_empty() && except.contains(&entry.path())) {
                continue;
            }
            return Some(entry.and_then(|entry| {
                let metadata = entry.metadata()?;
                let is_entered = metadata.is_dir() && Some(Stat::from(&metadata).id.device) == device;
                waiting.extend(is_entered.then(|| entry.path()));
                Ok(metadata)
            }));
        }
    })
}
