//! Visits the files that may hold TAGs.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Dir, Kind, Stat};
use alfred_base::{Environment, files};
use anyhow::{Context, Result};
use ignore::gitignore::Gitignore;

use super::cache::Entry;
use super::syntax::{ALWAYS_READ, is_example_place};
use crate::ignored::{Ignored, Rules};
use crate::project::{GitFolders, Project};
use crate::scan::{self, Cache, Child, Record, Seen};

/// Is given each new or changed file, and its path: from the project's root, if it is inside.
pub(super) type Reader<'a> = &'a (dyn Fn(&[u8], File) -> io::Result<Vec<u8>> + Sync);

#[derive(Default)]
pub(super) struct Found {
    /// What the reader has made of each file, now or earlier, unless that is empty.
    pub(super) files: BTreeSet<Vec<u8>>,
    /// Files and folders that could not be read, each with the cause.
    pub(super) unreadable: BTreeSet<String>,
    /// The offset of the cache's top record, whose children are the paths where the walk starts.
    pub(super) top: u64,
}

struct Walk<'a> {
    environment: &'a Environment,
    root_path: &'a Path,
    root: Dir,
    started: SystemTime,
    cache: Option<&'a Cache>,
    is_parallel: bool,
    is_whole: bool,
    read: Reader<'a>,
    found: Mutex<Found>,
}

/// What a folder hands down to its children.
#[derive(Clone, Copy)]
struct Inherited<'a, 'b> {
    ignored: &'a Ignored<'b>,
    /// Where, in a path, the part that `ignored` knows starts.
    start: usize,
    /// The `.ignore` files above, the nearest last.
    dot_ignores: &'a [Gitignore],
    rules_changed: bool,
}

/// A path, and the weight of its records. `None` if it has to be looked for again next time.
type Visit<'a> = Option<(Seen<Entry<'a>>, u64)>;

/// Walks the absolute `paths`, or the whole project if there are none. With a `cache` comes its top record.
pub(super) fn walk(
    environment: &Environment,
    project: &Project,
    paths: &[PathBuf],
    cache: Option<(&Cache, u64)>,
    read: Reader<'_>,
) -> Result<Found> {
    let root_path = &project.root;
    let root = Dir::open(root_path).with_context(|| format!("cannot open {}", root_path.display()))?;
    let ((cache, top), is_whole) = (cache.unzip(), paths.is_empty());
    let is_parallel = cache.is_none_or(|cache| !(1..=scan::PARALLEL_WEIGHT).contains(&cache.weight));
    let (started, found) = (SystemTime::now(), Mutex::default());
    let walk = Walk { environment, root_path, root, started, cache, is_parallel, is_whole, read, found };
    let starts: Vec<Vec<u8>> = match is_whole {
        true => [""].into_iter().chain(ALWAYS_READ).map(Vec::from).collect(),
        false => paths.iter().map(|path| sys::bytes(project.relative(path)).to_owned()).collect(),
    };
    let (ignored, old) = (Ignored::new(environment, project), top.and_then(|top| cache?.record(top)));
    let starts = scan::children(old.as_ref().map_or(&[][..], |old| &old.children), Some(&starts));
    let (top, _) =
        walk.record(b"", &starts, Record::new(Stamp::UNSETTLED, 0), top.zip(old.as_ref()), |path, old| {
            walk.start_at(path, old, &ignored)
        })?;
    Ok(Found { top, ..std::mem::take(&mut *walk.found()) })
}

impl<'a> Walk<'a> {
    /// No rule applies to `path` itself, and it may be a symlink.
    fn start_at<'e>(&self, path: &[u8], old: Option<&Seen<Entry<'e>>>, ignored: &Ignored<'a>) -> io::Result<Visit<'e>> {
        let (relative, absolute) = (sys::path(path), self.absolute(path));
        let Some(stat) = files::if_present(Stat::of(&absolute))? else {
            return Ok(None);
        };
        // In a folder that is read although it is ignored, or lies outside, only its own rules hold.
        let is_apart = !path.is_empty()
            && (self.is_whole || relative.is_absolute() || ignored.contains(relative, true).is_ok_and(|is| is));
        let own = Ignored::without_defaults(self.environment, &absolute, None);
        let (ignored, start) = if is_apart { (&own, path.len() + 1) } else { (ignored, 0) };
        let mut above: Vec<_> =
            absolute.ancestors().skip(1).filter(|_| !self.is_whole).filter_map(dot_ignore).collect();
        above.reverse();
        self.take(path, &stat, old, Inherited { ignored, start, dot_ignores: &above, rules_changed: false })
    }

    /// `is_decided` says that neither the folder's names nor any rule has changed since `old`.
    fn visit<'e>(
        &self,
        path: &[u8],
        old: Option<&Seen<Entry<'e>>>,
        inherited: Inherited<'_, '_>,
        is_decided: bool,
    ) -> io::Result<Visit<'e>> {
        let skipped = Some((Seen { entry: Entry::Skipped, slot: 0 }, 0));
        if is_decided && old.is_some_and(|old| old.entry == Entry::Skipped) {
            return Ok(skipped);
        }
        let Some(stat) = files::if_present(self.root.stat_link(sys::path(path)))? else {
            return Ok(None);
        };
        if !is_decided && self.skips(path, stat.kind, inherited)? {
            return Ok(skipped);
        }
        self.take(path, &stat, old, inherited)
    }

    fn skips(&self, path: &[u8], kind: Kind, inherited: Inherited<'_, '_>) -> io::Result<bool> {
        let is_folder = kind == Kind::Folder;
        let mut verdicts =
            inherited.dot_ignores.iter().rev().map(|rules| rules.matched(self.absolute(path), is_folder));
        Ok(!(is_folder || kind == Kind::File)
            || is_example_place(path)
            || (self.is_whole && ALWAYS_READ.iter().any(|start| start.as_bytes() == path))
            || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
            || inherited.ignored.contains(sys::path(&path[inherited.start..]), is_folder)?)
    }

    fn take<'e>(
        &self,
        path: &[u8],
        stat: &Stat,
        old: Option<&Seen<Entry<'e>>>,
        inherited: Inherited<'_, '_>,
    ) -> io::Result<Visit<'e>> {
        let stamp = Stamp::of(stat, self.started);
        let content = match (stat.kind, old) {
            (Kind::Folder, _) => {
                let old = old.filter(|old| old.entry == Entry::Folder).map(|old| old.slot);
                let (slot, weight) = self.folder(path, stamp, old, inherited)?;
                return Ok(Some((Seen { entry: Entry::Folder, slot }, weight)));
            }
            (_, Some(Seen { entry: Entry::File(old), slot })) if stamp.is_unchanged_from(Stamp(*slot)) => old.clone(),
            (Kind::File, _) => (self.read)(path, self.root.open_file(sys::path(path))?)?.into(),
            _ => return Ok(None),
        };
        if !content.is_empty() {
            self.found().files.insert(content.to_vec());
        }
        Ok(Some((Seen { entry: Entry::File(content), slot: stamp.0 }, 0)))
    }

    fn folder(
        &self,
        path: &[u8],
        stamp: Stamp,
        slot: Option<u64>,
        inherited: Inherited<'_, '_>,
    ) -> io::Result<(u64, u64)> {
        let old = slot.and_then(|slot| self.cache?.record(slot));
        let is_listed = old.as_ref().is_some_and(|old| stamp.is_unchanged_from(old.stamp));
        let listed = (!is_listed).then(|| scan::list(self.root_path, path)?.collect::<io::Result<Vec<_>>>());
        let mut listed = listed.transpose()?;
        listed.iter_mut().for_each(|names| names.sort_unstable());
        let children = scan::children(old.as_ref().map_or(&[][..], |old| &old.children), listed.as_deref());

        let mut new = Record::new(stamp, children.len());
        if self.cache.is_some() && scan::has(&children, b".git") {
            let root = self.absolute(path);
            let basis = Rules::new(self.environment, root.clone(), GitFolders::at(&root)).basis(self.started);
            (new.rules_stamp, new.index_stamp) = (basis.rules, basis.index);
        }
        for name in [&b".gitignore"[..], b".ignore"].into_iter().filter(|name| scan::has(&children, name)) {
            let file = Stamp::or_missing(self.root.stat(sys::path(&scan::join(path, name))), self.started);
            new.rules_stamp = file.and(new.rules_stamp);
        }
        let has_same_rules = old.as_ref().is_some_and(|old| {
            new.rules_stamp.is_unchanged_from(old.rules_stamp) && new.index_stamp.is_unchanged_from(old.index_stamp)
        });
        let own = scan::has(&children, b".ignore").then(|| dot_ignore(&self.absolute(path))).flatten();
        let dot_ignores = own.map(|own| [inherited.dot_ignores, &[own]].concat());
        let next = Inherited {
            dot_ignores: dot_ignores.as_deref().unwrap_or(inherited.dot_ignores),
            rules_changed: inherited.rules_changed || !has_same_rules,
            ..inherited
        };
        let is_decided = is_listed && !next.rules_changed;
        self.record(path, &children, new, slot.zip(old.as_ref()), |path, old| self.visit(path, old, next, is_decided))
    }

    /// Visits the `children` of `folder`, and returns the offset and weight of its record.
    fn record<'e>(
        &self,
        folder: &[u8],
        children: &[Child<'e, Entry<'e>>],
        mut new: Record<'e, Entry<'e>>,
        old: Option<(u64, &Record<'e, Entry<'e>>)>,
        visit: impl Fn(&[u8], Option<&Seen<Entry<'e>>>) -> io::Result<Visit<'e>> + Sync,
    ) -> io::Result<(u64, u64)> {
        let visits = scan::visit_all(folder, children, self.is_parallel, |path, (_, old)| {
            Ok(visit(path, old.as_ref()).unwrap_or_else(|error| {
                self.found().unreadable.insert(format!("{}: {error}", self.absolute(path).display()));
                None
            }))
        })?;
        for ((name, _), visit) in children.iter().zip(visits) {
            let Some((seen, weight)) = visit else {
                new.stamp = Stamp::UNSETTLED;
                continue;
            };
            new.weight += weight;
            new.children.push((name, seen));
        }
        Ok(match (self.cache, old) {
            (None, _) => (0, 0),
            (Some(cache), Some((slot, old))) if cache.keeps(old, &new) => (slot, old.weight),
            (Some(cache), _) => cache.add(&new, &new.listing()),
        })
    }

    fn absolute(&self, path: &[u8]) -> PathBuf {
        self.root_path.join(sys::path(path))
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The rules that ripgrep and its like read besides git's.
fn dot_ignore(folder: &Path) -> Option<Gitignore> {
    let file = folder.join(".ignore");
    file.is_file().then(|| Gitignore::new(file).0)
}
