//! A cache of the paths that each call may have changed, so that a path's history needs no look at every call.

use std::path::{Path, PathBuf};

use alfred_base::{cache_file, sys};
use anyhow::Result;
use foldhash::HashMap;
use twox_hash::XxHash3_64;

use crate::checkpoint::Checkpoints;
use crate::checkpoint::journal::Heading;
use crate::checkpoint::ownership::Judge;
use crate::checkpoint::snapshot::Reader;

/// Each call's fingerprint, then its filter.
const FILE: &str = "touched-1.cache";
/// Fewer calls than this are worked out again more quickly than the cache is written.
const WORTH_SAVING: usize = 32;

/// A Bloom filter of paths and the folders around them. Many paths fill it, and it then rules nothing out.
#[derive(Clone, Copy, Default)]
struct Filter([u64; 3]);

impl Filter {
    /// Two bits in each word.
    fn of(path: &Path) -> Self {
        let hash = XxHash3_64::oneshot(sys::bytes(path));
        Self([0, 12, 24].map(|shift| 1 << (hash >> shift & 63) | 1 << (hash >> (shift + 6) & 63)))
    }

    fn with(self, other: Self) -> Self {
        Self([0, 1, 2].map(|word| self.0[word] | other.0[word]))
    }
}

pub(crate) struct Touched<'a> {
    judge: &'a Judge<'a>,
    filters: HashMap<u64, Filter>,
    new: usize,
}

impl<'a> Touched<'a> {
    pub(crate) fn open(judge: &'a Judge<'a>) -> Self {
        let numbers = cache_file::read_numbers(&judge.checkpoints.folder.join(FILE));
        let filters =
            numbers.as_chunks().0.iter().map(|&[call, first, second, third]| (call, Filter([first, second, third])));
        Self { judge, filters: filters.collect(), new: 0 }
    }

    /// `false` only if the call surely changed nothing at or beneath any of `paths`.
    pub(crate) fn may_have_changed(&mut self, call: Heading<'_>, paths: &[PathBuf]) -> Result<bool> {
        let filter = self.filter(call)?;
        Ok(paths.iter().any(|path| filter.with(Filter::of(path)).0 == filter.0))
    }

    fn filter(&mut self, heading: Heading<'_>) -> Result<Filter> {
        let Judge { reader, journal, .. } = *self.judge;
        let fingerprint = journal.fingerprint(heading);
        if let Some(filter) = self.filters.get(&fingerprint) {
            return Ok(*filter);
        }
        let paths =
            journal.read(heading).map(|call| self.judge.paths_in_question(&call)).transpose()?.unwrap_or_default();
        let filter =
            paths.iter().flat_map(|path| path.ancestors()).map(Filter::of).fold(Filter::default(), Filter::with);
        self.filters.insert(fingerprint, filter);
        self.new += 1;
        reader.forget_listings_if_many();
        Ok(filter)
    }
}

impl Drop for Touched<'_> {
    fn drop(&mut self) {
        if self.new >= WORTH_SAVING {
            let Judge { checkpoints, journal, .. } = *self.judge;
            let calls = journal.headings().map(|heading| journal.fingerprint(heading));
            let known = calls.filter_map(|call| Some((call, self.filters.get(&call)?.0)));
            let numbers = known.flat_map(|(call, [first, second, third])| [call, first, second, third]);
            cache_file::write_numbers(&checkpoints.folder.join(FILE), &Vec::from_iter(numbers));
        }
    }
}

impl Checkpoints<'_> {
    /// Brings the cache up to date, so that no typed command has to.
    pub(crate) fn note_touched_paths(&self) -> Result<()> {
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let judge = Judge::new(self, &reader, &journal);
        let mut touched = Touched::open(&judge);
        journal.headings().try_for_each(|heading| touched.filter(heading).map(drop))
    }
}
