//! Walks a tree at one `lstat` a path, by remembering what the last walk saw. Checkpoints and the TAG
//! index each bring their own [`Entry`], and decide which paths they take.
//!
//! A folder whose stamp is unchanged is not listed again, and a file whose stamp is unchanged is not read.

mod cache;

use std::path::Path;
use std::{fs, io};

use alfred_base::stamp::Stamp;
use alfred_base::sys;
pub(crate) use cache::Cache;
use rayon::prelude::*;

/// Folders nested deeper cannot be listed, which bounds a walk's recursion.
const DEPTH_LIMIT: usize = 128;

/// Below this weight of a cache, about 400 paths, starting threads costs more than they save.
pub(crate) const PARALLEL_WEIGHT: u64 = 22_000;

/// What a walk has made of one path.
pub(crate) trait Entry<'a>: Clone + PartialEq + Sync {
    /// Whether it is a folder that the walk has entered.
    fn has_record(&self) -> bool;
    fn push_to(&self, listing: &mut Vec<u8>, name: &[u8]);
    fn read_listing(listing: &'a [u8]) -> impl Iterator<Item = (&'a [u8], Self)>;
}

/// A path as last seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Seen<E> {
    pub(crate) entry: E,
    /// A file's stamp, or the offset of a folder's record. Zero if there is none to trust.
    pub(crate) slot: u64,
}

/// A folder as last seen.
pub(crate) struct Record<'a, E> {
    pub(crate) stamp: Stamp,
    /// The stamp of its files of ignore rules and, at the root of a working tree, of that one's other rules.
    pub(crate) rules_stamp: Stamp,
    /// At the root of a working tree, the stamp of its index.
    pub(crate) index_stamp: Stamp,
    /// The bytes of this record and of all beneath it.
    pub(crate) weight: u64,
    /// In the order of their names.
    pub(crate) children: Vec<(&'a [u8], Seen<E>)>,
}

/// A name in a folder, and what the last walk saw there.
pub(crate) type Child<'a, E> = (&'a [u8], Option<Seen<E>>);

impl<'a, E: Entry<'a>> Record<'a, E> {
    pub(crate) fn new(stamp: Stamp, capacity: usize) -> Self {
        let children = Vec::with_capacity(capacity);
        Self { stamp, rules_stamp: Stamp::MISSING, index_stamp: Stamp::MISSING, weight: 0, children }
    }

    pub(crate) fn listing(&self) -> Vec<u8> {
        let mut listing = Vec::new();
        self.children.iter().for_each(|(name, seen)| seen.entry.push_to(&mut listing, name));
        listing
    }
}

/// The names in the folder at `path` from `root`, in no particular order.
pub(crate) fn list(root: &Path, path: &[u8]) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
    if path.iter().filter(|byte| **byte == b'/').count() >= DEPTH_LIMIT {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    Ok(fs::read_dir(root.join(sys::path(path)))?.map(|entry| Ok(sys::bytes(&entry?.file_name()).to_owned())))
}

/// A folder's children: the sorted names that were `listed`, or the `known` ones if it needed no listing.
pub(crate) fn children<'a, E: Clone>(
    known: &[(&'a [u8], Seen<E>)],
    listed: Option<&'a [Vec<u8>]>,
) -> Vec<Child<'a, E>> {
    let last_seen = |name| known.binary_search_by_key(&name, |(name, _)| *name).ok().map(|at| known[at].1.clone());
    match listed {
        Some(names) => names.iter().map(|name| (&name[..], last_seen(&name[..]))).collect(),
        None => known.iter().map(|(name, seen)| (*name, Some(seen.clone()))).collect(),
    }
}

pub(crate) fn has<E>(children: &[Child<'_, E>], name: &[u8]) -> bool {
    children.binary_search_by_key(&name, |(name, _)| *name).is_ok()
}

/// Calls `visit` with each child's path, on several threads where that pays, until one fails.
pub(crate) fn visit_all<'a, 'e, E: Entry<'e>, R: Send>(
    folder: &[u8],
    children: &[Child<'a, E>],
    is_parallel: bool,
    visit: impl Fn(&[u8], &Child<'a, E>) -> io::Result<R> + Sync,
) -> io::Result<Vec<R>> {
    let start = folder.len() + usize::from(!folder.is_empty());
    let new_path = || join(folder, b"");
    let visit = |path: &mut Vec<u8>, child: &Child<'a, E>| {
        path.truncate(start);
        path.extend_from_slice(child.0);
        visit(path, child)
    };
    let may_be_much_work = |(_, old): &Child<'a, E>| old.as_ref().is_none_or(|old| old.entry.has_record());
    if is_parallel && (children.len() > 100 || children.iter().any(may_be_much_work)) || children.len() > 1000 {
        return children.par_iter().map_init(new_path, visit).collect();
    }
    let (mut path, mut results) = (new_path(), Vec::with_capacity(children.len()));
    for child in children {
        results.push(visit(&mut path, child)?);
    }
    Ok(results)
}

pub(crate) fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}
