//! Events grouped by time, for the plots.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::stats::{Runs, Sample, Tally};

const MOST_PERIODS: usize = 60;
const LENGTHS_IN_SECONDS: [i64; 8] = [1, 10, 60, 300, 900, 3600, 4 * 3600, 86_400];
/// The length where none of those gives few enough periods.
const WEEK_IN_SECONDS: i64 = 7 * 86_400;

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
        let samples = || tally.events.entries.iter().flat_map(|(_, samples)| samples);
        let is_few_enough = |seconds: &i64| {
            let mut starts = BTreeSet::new();
            samples().all(|sample| !starts.insert(sample.second.div_euclid(*seconds)) || starts.len() <= MOST_PERIODS)
        };
        let seconds = LENGTHS_IN_SECONDS.into_iter().find(is_few_enough).unwrap_or(WEEK_IN_SECONDS);
        let mut groups: BTreeMap<i64, Vec<&Sample>> = BTreeMap::new();
        for sample in samples() {
            groups.entry(sample.second - sample.second.rem_euclid(seconds)).or_default().push(sample);
        }
        let points = groups.into_iter().map(|(start, samples)| Period { start, runs: Runs::of_events(samples) });
        Self { seconds, points: points.collect() }
    }
}
