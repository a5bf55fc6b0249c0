//! Picks the folders to leave out when a project has more ignored paths than a hook can look at.

use std::path::PathBuf;

use alfred_base::sys;

use super::cache::Seen;
use super::visit::Tally;
use crate::checkpoint::Settings;
use crate::checkpoint::entry::Entry;

/// The files that git does not ignore in a crowded folder are saved one by one, so they have to be few.
const MOST_KEPT: usize = 200;

/// A folder that could be left out.
#[derive(Debug)]
pub(crate) struct Count {
    pub(crate) path: PathBuf,
    /// The ignored paths beneath it.
    paths: u64,
    /// What lies directly in it, and git does not ignore.
    pub(crate) kept: Vec<PathBuf>,
}

/// Leaving out a folder with fewer paths than this gains little.
fn heavy(limit: u64) -> u64 {
    (limit / 10).max(2)
}

impl Count {
    /// `is_top` says that git does not ignore the folder above.
    pub(super) fn of(
        path: &[u8],
        folder: Entry,
        is_top: bool,
        sum: Tally,
        children: &[(&[u8], Seen)],
        settings: &Settings,
    ) -> Option<Self> {
        let (path, heavy) = (sys::path(path), heavy(settings.max_ignored_files.into()));
        let own = children.iter().filter(|(_, seen)| !seen.entry.has(Entry::DATA));
        let files = children.iter().filter(|(_, seen)| seen.entry.has(Entry::DATA) && !seen.entry.is_any_folder());
        let is_candidate = match folder.has(Entry::DATA) {
            true => is_top || sum.data_paths >= heavy,
            false => path.parent().is_some() && files.count() as u64 >= heavy && own.clone().count() <= MOST_KEPT,
        };
        let kept = own.filter(|_| !folder.has(Entry::DATA)).map(|(name, _)| path.join(sys::path(name)));
        is_candidate.then(|| Self { path: path.to_owned(), paths: sum.data_paths, kept: kept.collect() })
    }
}

/// The folders that bring `total` down to `limit`: the innermost heavy ones first, so that the
/// labels beside a million images stay held. With them comes the number of paths that are left.
pub(crate) fn choose_crowded(mut counts: Vec<Count>, mut total: u64, limit: u64) -> (Vec<Count>, u64) {
    let mut chosen: Vec<Count> = Vec::new();
    counts.sort_by(|first, second| first.path.cmp(&second.path));
    while total > limit {
        let is_innermost = |at: usize| {
            let mut beneath = counts[at + 1..].iter().take_while(|inner| inner.path.starts_with(&counts[at].path));
            beneath.all(|inner| inner.paths < heavy(limit))
        };
        let Some(at) = (0..counts.len()).filter(|at| is_innermost(*at)).max_by_key(|at| counts[*at].paths) else {
            break;
        };
        let largest = counts.remove(at);
        counts.retain(|inner| !inner.path.starts_with(&largest.path));
        chosen.retain(|inner| !inner.path.starts_with(&largest.path));
        for outer in counts.iter_mut().filter(|outer| largest.path.starts_with(&outer.path)) {
            outer.paths -= largest.paths;
        }
        total -= largest.paths;
        chosen.push(largest);
    }
    (chosen, total)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(folders: &[(&str, u64)], total: u64) -> Vec<String> {
        let counts = folders.iter().map(|(path, paths)| Count { path: path.into(), paths: *paths, kept: Vec::new() });
        choose_crowded(counts.collect(), total, 100).0.iter().map(|count| count.path.display().to_string()).collect()
    }

    #[test]
    fn as_little_is_left_out_as_will_do() {
        assert_eq!(chosen(&[("data", 90), ("logs", 10)], 100), [""; 0]);
        assert_eq!(chosen(&[("data", 1003), ("data/images", 1000), ("logs", 10)], 1013), ["data/images"]);
        assert_eq!(chosen(&[("data", 213), ("data/a", 60), ("data/b", 80), ("data/c", 70)], 213), ["data/b", "data/c"]);
        assert_eq!(chosen(&[("data", 700), ("data/a", 200)], 700), ["data"]);
    }
}
