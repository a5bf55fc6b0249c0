//! Events grouped by time, for the plots.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::stats::{Runs, Sample, Tally};

const MOST_PERIODS: usize = 60;
/// From a second to a week.
const LENGTHS_IN_SECONDS: [i64; 9] = [1, 10, 60, 300, 900, 3600, 4 * 3600, 86_400, 7 * 86_400];

/// Only periods with events are kept, so neither a night nor a jump of the clock flattens the plots.
#[derive(Serialize)]
pub(super) struct Periods {
    seconds: i64,
    points: Vec<Period>,
}

#[derive(Serialize)]
struct Period {
    /// Unix time.
    start: i64,
    #[serde(flatten)]
    runs: Runs,
}

impl Periods {
    pub(super) fn of(tally: &Tally) -> Self {
        let group = |seconds: i64, limit: usize| {
            let mut groups: BTreeMap<i64, Vec<&[Sample]>> = BTreeMap::new();
            let start = |sample: &Sample| sample.second - sample.second.rem_euclid(seconds);
            for (_, samples) in &tally.events.entries {
                for stretch in samples.chunk_by(|first, second| start(first) == start(second)) {
                    groups.entry(start(&stretch[0])).or_default().push(stretch);
                    if groups.len() > limit {
                        return None;
                    }
                }
            }
            let points = groups
                .into_iter()
                .map(|(start, stretches)| Period { start, runs: Runs::of_events(stretches.into_iter().flatten()) });
            Some(Self { seconds, points: points.collect() })
        };
        let longest = LENGTHS_IN_SECONDS[LENGTHS_IN_SECONDS.len() - 1];
        let limit = |seconds| {
            if seconds == longest { usize::MAX } else { MOST_PERIODS }
        };
        let fitting = LENGTHS_IN_SECONDS.into_iter().find_map(|seconds| group(seconds, limit(seconds)));
        fitting.expect("the longest period has no limit")
    }
}
