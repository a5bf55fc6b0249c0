//! Turns a tally into figures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use alfred_base::activity::{Log, names};
use alfred_router::Run;
use anyhow::Result;
use jiff::Timestamp;

use super::fate::{CallKey, Fate, Objection};
use super::figures::*;
use super::tally::{ChainTally, Sample, Tally, is_call};

const BREAKER_CHANGES_SHOWN: usize = 20;

impl Stats {
    /// The figures for `run`'s project, from `since` on or for all that the log holds.
    pub fn gather(run: &Run, since: Option<Timestamp>) -> Result<Self> {
        Tally::read(&run.project, since).map(|(tally, log)| Self::new(run, &log, since, tally))
    }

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
        let mut store = |name: &str, usage: Result<(u64, u64)>| {
            let usage = usage.map_err(|error| warnings.push(format!("cannot measure the {name}: {error:#}"))).ok();
            let (stored, disk_bytes) = usage.unzip();
            Store { stored, disk_bytes }
        };
        let checkpoints = store("checkpoints", run.checkpoints().usage().map(|used| (used.count as u64, used.bytes)));
        let memories = store("memories", alfred_memory::usage(&run.project).map(|used| (used.memories, used.bytes)));
        let [safe, undoable, irreversible] =
            ["safe", "undoable", "irreversible"].map(|name| *tally.verdicts.entry(name));
        let events = &tally.events.entries;
        let changes = tally.breaker_changes.len();
        Self {
            project: run.project.name(),
            since,
            activity: Activity {
                prompts: tally.prompts,
                calls: events.iter().filter(|(name, _)| is_call(name)).map(|(_, samples)| samples.len() as u64).sum(),
                failed_calls: tally.failed_calls,
            },
            clients: tally.clients.entries.into_iter().collect(),
            objections: Objections::new(tally.objections, &tally.ran),
            total: Runs::of_events(events.iter().flat_map(|(_, samples)| samples)),
            events: events.iter().map(|(name, samples)| (name.clone(), Runs::of_events(samples))).collect(),
            chains: tally.chains.entries.into_iter().map(|(name, chain)| (name, chain.into())).collect(),
            failures,
            retries: sum(names::RETRIES) as u64,
            breakers: Breakers {
                changes,
                recent: tally.breaker_changes.split_off(changes.saturating_sub(BREAKER_CHANGES_SHOWN)),
            },
            guard: GuardStats { safe, undoable, irreversible, rules: tally.rules.entries.into_iter().collect() },
            checkpoints: CheckpointStats { taken: sum(names::CHECKPOINTS_TAKEN) as u64, store: checkpoints },
            memory: MemoryStats {
                captures: sum(names::MEMORY_CAPTURED) as u64,
                dropped: sum(names::MEMORY_DROPPED) as u64,
                searches,
                recalls,
                memories_recalled: sum(names::MEMORY_RECALLED) as u64,
                store: memories,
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

/// What to do about a period without events.
pub fn advice_on_silence(run: &Run, since: Option<Timestamp>) -> &'static str {
    if !run.settings().execution_settings.enable_performance_tracking {
        "Only faults are recorded, because execution_settings.enable_performance_tracking is off."
    } else if since.is_some() {
        "Leave out `--since` to see older ones. If you expected some, run `alfred-hooks doctor`."
    } else {
        "Run `alfred-hooks init` if you have not, then start your agent in this project and give it a task. \
         If you expected some, run `alfred-hooks doctor`."
    }
}

impl Objections {
    fn new(objections: Vec<Objection>, ran: &[CallKey]) -> Self {
        let mut has_run: BTreeMap<CallKey, bool> =
            objections.iter().filter_map(|objection| Some((objection.call?, false))).collect();
        for call in ran {
            has_run.entry(*call).and_modify(|has_run| *has_run = true);
        }
        let mut all = Self::default();
        for Objection { call, is_blocked, sources } in objections {
            let fate = Fate::of(call, is_blocked, |call| has_run[call]);
            all.total.add(fate);
            sources.into_iter().for_each(|source| all.sources.entry(source).or_default().add(fate));
        }
        all
    }
}

impl Fates {
    fn add(&mut self, fate: Fate) {
        self.asked += u64::from(fate != Fate::Blocked);
        self.ran += u64::from(fate == Fate::Ran);
        self.not_run += u64::from(fate == Fate::NotRun);
        self.blocked += u64::from(fate == Fate::Blocked);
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
            runs: Runs::new(step.microseconds, step.statuses.failed + step.statuses.timed_out),
            statuses: step.statuses,
        });
        Self { events: chain.events.entries.into_iter().collect(), steps: steps.collect() }
    }
}

fn ratio(amount: f64, count: usize) -> Option<f64> {
    (count > 0).then(|| amount / count as f64)
}
