//! One run of one chain: whether it starts, and the record that it leaves.

use std::borrow::Cow;
use std::time::Instant;

use alfred_base::text;
use alfred_protocol::Outcome;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::sequence::Walk;
use super::{Engine, Start, run_own_step};
use crate::catalog::MOST_NESTING;
use crate::config::{Chain, Entry, LogLevel};
use crate::payload::Payload;
use crate::report::{ChainReport, ChainStatus, History, Tone, milliseconds};
use crate::script::variables;
use crate::store::FailedRun;

impl Engine<'_> {
    /// Runs a chain of the product's own, which goes on after a step that fails.
    fn run_default(&self, name: &str, chain: &Chain, payload: &Payload<'_>, history: &mut History) -> Outcome {
        let mut outcome = Outcome::default();
        for entry in &chain.sequence {
            if let Entry::Name(step) = entry
                && !outcome.is_denied()
                && self.catalog.is_step_enabled(step)
            {
                let deadline = self.host.shared_deadline();
                let work =
                    || payload.with_event(|event| self.host.run_built_in(step, event, &history.data, None, deadline));
                let (said, report) = run_own_step(self.host.trace(), name, step, work);
                self.host.step_ended(&said);
                history.steps.push(report);
                history.data.extend(said.data.clone());
                outcome.merge(said);
            }
        }
        outcome
    }

    /// Runs a failed chain again, open breakers or not. To start at the entry that failed, `payload`
    /// is [`FailedRun::input_at_failure`].
    pub fn replay(
        mut self,
        failed: FailedRun,
        from_failure: bool,
        payload: &Payload<'_>,
        history: &mut History,
    ) -> Outcome {
        self.overrides_breakers = true;
        let (name, start) = (&failed.chain, Start { payload, parents: &[], selected: None });
        let outcome = match self.catalog.get(name) {
            Some(chain) if from_failure && failed.position < chain.sequence.len() => {
                *history = failed.history_there;
                self.walk(name, &chain, start, Some((failed.position, &failed.input)), history)
            }
            _ => self.run_all(&[name], start, history),
        };
        if history.status_of(name) == Some(ChainStatus::Completed) {
            self.or_report(self.runs().forget_failed(name));
        }
        outcome
    }

    pub(super) fn run_chain(&self, name: &str, start: Start<'_, '_>, history: &mut History) -> Outcome {
        match self.admit(name, start, history) {
            Err(error) => self.refuse(name, &format!("{error:#}"), history),
            Ok((_, Some(reason))) => {
                self.skip(name, reason, history);
                Outcome::default()
            }
            Ok((chain, None)) if self.catalog.is_default(name) => {
                self.run_default(name, &chain, start.payload, history)
            }
            Ok((chain, None)) => self.walk(name, &chain, start, None, history),
        }
    }

    /// The chain, and the reason to skip it if there is one.
    fn admit(&self, name: &str, start: Start<'_, '_>, history: &History) -> Result<(Cow<'_, Chain>, Option<&str>)> {
        let chain = self.catalog.get(name).with_context(|| self.catalog.describe_unknown(name))?;
        if !chain.is_enabled() {
            return Ok((chain, Some("it is disabled")));
        }
        ensure!(!start.parents.contains(&name), "it is nested in itself: {} → {name}", start.parents.join(" → "));
        ensure!(
            self.catalog.is_default(name) || self.depth(start.parents) <= MOST_NESTING,
            "chains are nested more than {MOST_NESTING} deep"
        );
        let holds =
            chain.when.as_ref().map_or(Ok(true), |when| self.test(when, start.payload, start.selected, history))?;
        Ok((chain, (!holds).then_some("its `when` does not hold")))
    }

    pub(super) fn depth(&self, parents: &[&str]) -> usize {
        let inherited = self.host.environment().variable(variables::DEPTH).and_then(|depth| depth.parse().ok());
        parents.len().saturating_add(inherited.unwrap_or(0))
    }

    /// `resumed` is the position to start at, and the input that the chain first had.
    fn walk(
        &self,
        name: &str,
        chain: &Chain,
        start: Start<'_, '_>,
        resumed: Option<(usize, &str)>,
        history: &mut History,
    ) -> Outcome {
        let (started, clock) = (Timestamp::now(), Instant::now());
        self.host.tell(Tone::Progress, format_args!("Executing chain: {name}"));
        self.log(LogLevel::Info, format_args!("Starting chain: {name} - {}", chain.description));
        let (first, first_input) = resumed.unwrap_or((0, start.payload.text()));
        let (steps_before, total) = (history.steps.len(), chain.sequence.len());
        let (lineage, payload) = ([start.parents, &[name]].concat(), start.payload.clone());
        let (outcome, previous_output) = Default::default();
        let selected =
            chain.when.as_ref().and_then(|when| self.select(when, start.selected)).or_else(|| start.selected.cloned());
        let mut walk = Walk {
            engine: self,
            name,
            chain,
            lineage,
            payload,
            history,
            outcome,
            previous_output,
            selected,
            reached: 0,
        };
        let mut stopped = None;
        for position in first..total {
            let (input_there, steps, chains) =
                (walk.payload.clone(), walk.history.steps.len(), walk.history.chains.len());
            walk.reached = position;
            if let Err(status) = walk.entry(&chain.sequence[position], &position.to_string()) {
                let history_there = History {
                    data: walk.history.data.clone(),
                    steps: walk.history.steps[..steps].to_vec(),
                    chains: walk.history.chains[..chains].to_vec(),
                };
                self.or_report(self.runs().save_failed(FailedRun {
                    chain: name.to_owned(),
                    event: start.payload.original().name.to_string(),
                    cwd: self.host.environment().cwd.to_str().map(str::to_owned),
                    input: first_input.to_owned(),
                    position,
                    input_there: Some(input_there.text()).filter(|text| *text != first_input).map(str::to_owned),
                    history_there,
                }));
                stopped = Some((status, position + 1));
                break;
            }
        }
        let outcome = walk.outcome;

        let steps = history.steps[steps_before..].to_vec();
        let failures = steps.iter().filter(|step| !step.status.has_passed()).count();
        let seconds = clock.elapsed().as_secs();
        let status = match stopped {
            None => {
                let counts = format!("{}/{total} hooks, {failures} failed", total - first);
                self.host.tell(Tone::Success, format_args!("Chain completed: {name} ({counts}) - {seconds}s"));
                self.log(LogLevel::Info, format_args!("Chain completed: {name} - duration: {seconds}s"));
                ChainStatus::Completed
            }
            Some((status, reached)) => {
                let counts = format!("{}/{total} hooks executed, {failures} failed", reached - first);
                self.host.tell(Tone::Failure, format_args!("Chain failed: {name} ({counts}) - {seconds}s"));
                self.log(LogLevel::Error, format_args!("Chain failed: {name} - duration: {seconds}s"));
                status
            }
        };
        let reason =
            outcome.decision.as_ref().map_or_else(String::new, |decision| text::excerpt(decision.reason(), 1000));
        let duration_ms = milliseconds(clock.elapsed());
        let report = ChainReport { chain: name.to_owned(), status, started, duration_ms, reason, steps };
        self.or_report(self.runs().save_last(&report));
        for webhook in chain.webhooks.iter().filter(|webhook| webhook.wants(status)) {
            self.or_report(self.host.post(webhook, &report, start.payload.original()));
        }
        history.chains.push(report);
        outcome
    }

    /// A chain that cannot start fails, since it may be the one that would have objected.
    pub(super) fn refuse(&self, name: &str, cause: &str, history: &mut History) -> Outcome {
        let reason = format!("Chain `{name}` cannot run: {cause}");
        self.host.trace().fault(&format!("chains: {reason}"));
        self.log(LogLevel::Error, format_args!("{reason}"));
        self.end_unstarted(name, ChainStatus::Failed, &reason, history);
        Outcome::deny(reason + " (`alfred-hooks chain validate` names the place)")
    }

    pub(super) fn skip(&self, name: &str, reason: &str, history: &mut History) {
        if !self.catalog.is_default(name) {
            self.host.tell(Tone::Progress, format_args!("Chain skipped: {name} ({reason})"));
            self.log(LogLevel::Info, format_args!("Chain skipped: {name} - {reason}"));
            self.end_unstarted(name, ChainStatus::Skipped, reason, history);
        }
    }

    fn end_unstarted(&self, name: &str, status: ChainStatus, reason: &str, history: &mut History) {
        history.chains.push(ChainReport {
            chain: name.to_owned(),
            status,
            started: Timestamp::now(),
            duration_ms: 0.0,
            reason: text::excerpt(reason, 1000),
            steps: Vec::new(),
        });
    }
}
