//! Adds up what several calls changed, leaving out what others did between them.

use anyhow::Result;
use jiff::Timestamp;

use crate::checkpoint::entry::{Entry, same};
use crate::checkpoint::merge::{self, Overlap};
use crate::checkpoint::ownership::Work;
use crate::checkpoint::snapshot::{Difference, Reader};

/// The changes of calls, gathered in any order.
#[derive(Default)]
pub(crate) struct Net(Vec<(Timestamp, Difference)>);

impl Net {
    pub(crate) fn add(&mut self, work: &Work, is_wanted: impl Fn(&Difference) -> bool) {
        self.0.extend(
            work.files.iter().filter(|file| is_wanted(file)).map(|file| (work.time_of(&file.path), file.clone())),
        );
    }

    /// In order. A path comes more than once if a call changed lines that somebody else had written since the one before.
    pub(crate) fn sum(mut self, reader: &Reader<'_>) -> Result<Vec<Difference>> {
        self.0.sort_by(|(time, file), (other_time, other)| (&file.path, time).cmp(&(&other.path, other_time)));
        let mut sums: Vec<Difference> = Vec::new();
        for (_, next) in self.0 {
            let Some(sum) = sums.last_mut().filter(|sum| sum.path == next.path) else {
                sums.push(next);
                continue;
            };
            let is_whole = next.after.is_none_or(Entry::is_folder) || same(sum.after, next.before);
            match (next.before, next.after, sum.after) {
                (Some(from), Some(to), Some(onto)) if !is_whole => {
                    match merge::carry(reader, [from, to], onto, Overlap::Refused, |text| Ok(reader.imagine(text)))? {
                        Some(merged) => sum.after = Some(merged),
                        None => sums.push(next),
                    }
                }
                _ => sum.after = next.after,
            }
        }
        // What is not held can have changed although its two states look the same.
        sums.retain(|sum| !same(sum.before, sum.after) || sum.ends().any(|end| end.gap().is_some()));
        Ok(sums)
    }
}
