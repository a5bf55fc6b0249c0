//! Turns a tally into figures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use alfred_base::activity::{Log, names};
use alfred_router::Run;
use anyhow::{Context, Result};
use jiff::Timestamp;

use super::figures::*;
use super::tally::{ChainTally, Named, Sample, Tally};

const BREAKER_CHANGES_SHOWN: usize = 20;

impl Stats {
    pub(crate) fn new(run: &Run, log: &Log, since: Option<Timestamp>, mut tally: Tally) -> Self {
        let counts: BTreeMap<_, _> = tally.counts.entries.into_iter().collect();
        let values = |name| counts.get(name).map_or(&[][..], Vec::as_slice);
        let sum = |name| values(name).iter().sum::<f64>();
        let mean = |name| ratio(sum(name), values(name).len());
        let searches = values(names::MEMORY_RECALLED).len();
        let recalls = values(names::MEMORY_RECALLED).iter().filter(|&&memories| memories > 0.0).count();

        let causes = tally.failures.entries.into_iter().flat_map(|(_, causes)| causes.entries);
        let mut failures: Vec<Failure> = causes.map(|(_, failure)| failure).collect();
        failures.sort_by_key(|failure| Reverse(failure.count));

        let mut warnings = Vec::from_iter(log.newer_version_notice());
        if tally.damaged_lines > 0 {
            let lines = alfred_base::text::count(tally.damaged_lines as usize, "damaged line");
            warnings.push(format!("left out {lines} of the activity log"));
        }
        let mut store =
            |found: Result<Store>| found.map_err(|error| warnings.push(format!("{error:#}"))).unwrap_or_default();
        let events = &tally.events.entries;
        let changes = tally.breaker_changes.len();
        Self {
            project: run.project.name(),
            since,
            total: Runs::of_events(events.iter().flat_map(|(_, samples)| samples)),
            events: events.iter().map(|(name, samples)| (name.clone(), Runs::of_events(samples))).collect(),
            chains: tally.chains.entries.into_iter().map(|(name, chain)| (name, chain.into())).collect(),
            failures,
            retries: sum(names::RETRIES) as u64,
            breakers: Breakers {
                changes,
                recent: tally.breaker_changes.split_off(changes.saturating_sub(BREAKER_CHANGES_SHOWN)),
            },
            guard: GuardStats::new(tally.verdicts, tally.rules),
            checkpoints: CheckpointStats {
                taken: sum(names::CHECKPOINTS_TAKEN) as u64,
                store: store(Store::of_checkpoints(run)),
            },
            memory: MemoryStats {
                captures: sum(names::MEMORY_CAPTURED) as u64,
                dropped: sum(names::MEMORY_DROPPED) as u64,
                searches,
                recalls,
                memories_recalled: sum(names::MEMORY_RECALLED) as u64,
                store: store(Store::of_memories(run)),
            },
            injection: InjectionStats {
                count: values(names::CONTEXT_CHARACTERS).len(),
                mean_characters: mean(names::CONTEXT_CHARACTERS),
                mean_memory_tokens: mean(names::MEMORY_TOKENS),
                mean_relevance: mean(names::MEMORY_RELEVANCE),
                hit_rate: ratio(recalls as f64, searches),
            },
            log_bytes: log.bytes(),
            warnings,
        }
    }
}

impl Store {
    fn of_checkpoints(run: &Run) -> Result<Self> {
        let usage = run.checkpoints().usage().context("cannot measure the checkpoints")?;
        Ok(Self { stored: Some(usage.count as u64), disk_bytes: Some(usage.bytes) })
    }

    fn of_memories(run: &Run) -> Result<Self> {
        let usage = alfred_memory::usage(&run.project).context("cannot measure the memories")?;
        Ok(Self { stored: Some(usage.memories), disk_bytes: Some(usage.bytes) })
    }
}

impl Runs {
    pub(crate) fn of_events<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        let mut failures = 0;
        let counted = samples.into_iter().inspect(|sample| failures += u64::from(sample.has_failure));
        Self::new(counted.map(|sample| sample.microseconds).collect(), failures)
    }

    fn new(mut microseconds: Vec<u32>, failures: u64) -> Self {
        let count = microseconds.len();
        let total: u64 = microseconds.iter().copied().map(u64::from).sum();
        // By nearest rank, so each figure is a time that some run really took.
        let mut percentile = |percent: usize| {
            let rank = (count * percent).div_ceil(100).checked_sub(1)?;
            Some(f64::from(*microseconds.select_nth_unstable(rank).1) / 1e3)
        };
        Self {
            count: count as u64,
            p50_ms: percentile(50),
            p95_ms: percentile(95),
            p99_ms: percentile(99),
            max_ms: percentile(100),
            total_ms: total as f64 / 1e3,
            failures,
            success_rate: ratio(count as f64 - failures as f64, count),
        }
    }
}

impl From<ChainTally> for ChainStats {
    fn from(chain: ChainTally) -> Self {
        let steps = chain.steps.entries.into_iter().map(|(name, step)| StepStats {
            name,
            runs: Runs::new(step.microseconds, step.outcomes.failed + step.outcomes.timed_out),
            outcomes: step.outcomes,
        });
        Self { events: chain.events.entries.into_iter().collect(), steps: steps.collect() }
    }
}

impl GuardStats {
    fn new(mut verdicts: Named<u64>, rules: Named<u64>) -> Self {
        let [safe, undoable, irreversible] =
            ["safe", "undoable", "irreversible"].map(|verdict| *verdicts.entry(verdict));
        Self { safe, undoable, irreversible, rules: rules.entries.into_iter().collect() }
    }
}

impl BreakerChange {
    pub(super) fn parse(time: Timestamp, note: &str) -> Option<Self> {
        let (step, state) = note.rsplit_once(' ')?;
        Some(Self { time, step: step.to_owned(), state: state.to_owned() })
    }
}

fn ratio(amount: f64, count: usize) -> Option<f64> {
    (count > 0).then(|| amount / count as f64)
}
