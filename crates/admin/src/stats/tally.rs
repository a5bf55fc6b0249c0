//! One pass over the log, its segments in parallel, that keeps every duration for exact percentiles.

use std::time::Duration;

use alfred_base::activity::{Item, Log, Record, Step, StepStatus, names, records};
use alfred_base::text;
use alfred_core::Project;
use alfred_protocol::EventName;
use anyhow::{Context, Result};
use jiff::Timestamp;
use rayon::prelude::*;

use super::fate::{CallKey, Objection};
use super::named::{Merge, Named, merge_fields};
use super::{BreakerChange, ClientStats, Failure, StatusCounts};

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) events: Named<Vec<Sample>>,
    pub(super) chains: Named<ChainTally>,
    pub(super) clients: Named<ClientStats>,
    pub(super) prompts: u64,
    pub(super) failed_calls: u64,
    pub(super) objections: Vec<Objection>,
    pub(super) ran: Vec<CallKey>,
    /// By the `chain/step` or the event that failed, then by cause.
    pub(super) failures: Named<Named<Failure>>,
    pub(super) verdicts: Named<u64>,
    pub(super) rules: Named<u64>,
    pub(super) breaker_changes: Vec<BreakerChange>,
    pub(super) counts: Named<Vec<f64>>,
    pub(super) damaged_lines: u64,
}

/// One event.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) second: i64,
    pub(crate) microseconds: u32,
    pub(crate) has_failure: bool,
}

#[derive(Default)]
pub(super) struct ChainTally {
    pub(super) steps: Named<StepTally>,
    /// How often each event started it.
    pub(super) events: Named<u64>,
}

#[derive(Default)]
pub(super) struct StepTally {
    /// Of the times that it was not skipped.
    pub(super) microseconds: Vec<u32>,
    pub(super) statuses: StatusCounts,
}

pub(super) fn open_log(project: &Project) -> Result<Log> {
    Log::open(&project.state).with_context(|| format!("cannot open the activity log in {}", project.state.display()))
}

pub(crate) fn is_call(event: &str) -> bool {
    EventName::parse(event).is_some_and(EventName::precedes_tool)
}

impl Tally {
    pub(crate) fn read(project: &Project, since: Option<Timestamp>) -> Result<(Self, Log)> {
        let mut log = open_log(project)?;
        let segments = log.segments.par_iter_mut();
        let wanted = segments.filter(|segment| since.is_none_or(|since| !segment.ends_before(since)));
        let tallies = wanted.map_init(Vec::new, |bytes, segment| {
            segment.read_new(bytes).context("cannot read the activity log")?;
            let mut tally = Self::default();
            for record in records(bytes) {
                match record {
                    Some(record) if since.is_some_and(|since| record.time < since) => {}
                    Some(record) => tally.add(&record),
                    None => tally.damaged_lines += 1,
                }
            }
            Ok(tally)
        });
        let mut total = Self::default();
        tallies.collect::<Result<Vec<_>>>()?.into_iter().for_each(|tally| total.merge(tally));
        Ok((total, log))
    }

    fn add(&mut self, record: &Record<'_>) {
        let (mut has_failure, mut has_objection) = (false, false);
        let (mut chains_seen, mut client, earlier_prompts) = (Vec::new(), "", self.prompts);
        for item in record.items() {
            match item {
                Item::Step(step) => {
                    let chain = self.chains.entry(step.chain);
                    if !chains_seen.contains(&step.chain) {
                        chains_seen.push(step.chain);
                        *chain.events.entry(record.event) += 1;
                    }
                    chain.steps.entry(step.name).add(&step);
                    has_objection |= step.status.is_objection();
                    if step.status.is_failure() {
                        has_failure = true;
                        self.add_failure(record.time, Some(step.chain), step.name, step.detail, step.status);
                    }
                }
                Item::Fault(cause) => {
                    has_failure = true;
                    self.add_failure(record.time, None, record.event, cause, StepStatus::Failed);
                }
                Item::Note(names::CLIENT, name) => client = name,
                Item::Note(names::PROMPT, _) => self.prompts += 1,
                Item::Note(names::TOOL_ERROR, _) => self.failed_calls += 1,
                Item::Note(names::RAN, call) => self.ran.push(CallKey::new(record.session_id, call)),
                Item::Note(names::VERDICT, verdict) => *self.verdicts.entry(verdict) += 1,
                Item::Note(names::RULE, rule) => *self.rules.entry(rule) += 1,
                Item::Note(names::BREAKER, change) if let Some((step, state)) = change.rsplit_once(' ') => self
                    .breaker_changes
                    .push(BreakerChange { time: record.time, step: step.into(), state: state.into() }),
                Item::Note(..) => {}
                Item::Count(name, number) => self.counts.entry(name).push(number),
            }
        }
        let own = ClientStats { prompts: self.prompts - earlier_prompts, calls: is_call(record.event).into() };
        if own.prompts + own.calls > 0 {
            self.clients.entry(alfred_router::client_name(client)).merge(own);
        }
        if has_objection && own.calls > 0 {
            self.objections.push(Objection::in_record(record));
        }
        // Nobody waits for a background job, so it has no part in the latency of events.
        if record.event == names::BACKGROUND_EVENT {
            return;
        }
        let (second, microseconds) = (record.time.as_second(), microseconds(record.duration));
        self.events.entry(record.event).push(Sample { second, microseconds, has_failure });
    }

    fn add_failure(
        &mut self,
        last_time: Timestamp,
        chain: Option<&str>,
        source: &str,
        detail: &str,
        status: StepStatus,
    ) {
        let cause = match detail.split(':').next() {
            _ if status == StepStatus::TimedOut => "timeout".to_owned(),
            Some("") | None => "unknown".to_owned(),
            Some(cause) => text::one_line(cause, 60),
        };
        let last_detail = detail.trim_end().to_owned();
        let failure = Failure {
            cause: cause.clone(),
            chain: chain.map(str::to_owned),
            source: source.to_owned(),
            count: 1,
            last_time,
            last_detail,
        };
        self.failures.entry(&failure.place()).entry(&cause).merge(failure);
    }
}

impl StepTally {
    fn add(&mut self, step: &Step<'_>) {
        let StatusCounts { passed, asked, blocked, failed, timed_out, skipped } = &mut self.statuses;
        *match step.status {
            StepStatus::Passed => passed,
            StepStatus::Asked => asked,
            StepStatus::Blocked => blocked,
            StepStatus::Failed => failed,
            StepStatus::TimedOut => timed_out,
            StepStatus::Skipped => skipped,
        } += 1;
        if step.status != StepStatus::Skipped {
            self.microseconds.push(microseconds(step.duration));
        }
    }
}

fn microseconds(duration: Duration) -> u32 {
    duration.as_micros().try_into().unwrap_or(u32::MAX)
}

merge_fields!(Tally: events, chains, clients, prompts, failed_calls, objections, ran, failures, verdicts, rules, breaker_changes, counts, damaged_lines);
merge_fields!(ClientStats: prompts, calls);
merge_fields!(ChainTally: steps, events);
merge_fields!(StepTally: microseconds, statuses);
merge_fields!(StatusCounts: passed, asked, blocked, failed, timed_out, skipped);

impl Merge for Failure {
    fn merge(&mut self, later: Self) {
        *self = Self { count: self.count + later.count, ..later };
    }
}
