//! Walks a chain's entries, and decides what each result means for the chain.

use alfred_base::text;
use alfred_core::changed_files::ChangedFiles;
use alfred_protocol::{Decision, Outcome};
use anyhow::Result;

use super::attempt::Failure;
use super::step::Step;
use super::{Engine, Start};
use crate::condition::{Condition, Facts};
use crate::config::{Action, Chain, Entry, HookMetadata, LogLevel};
use crate::payload::Payload;
use crate::report::{ChainStatus, History, Tone};

/// A chain while it runs. An entry that ends it early gives the status to end with as its error.
pub(super) struct Walk<'w, 'e> {
    pub(super) engine: &'w Engine<'w>,
    pub(super) name: &'w str,
    pub(super) chain: &'w Chain,
    /// The chains that it is nested in, and then itself.
    pub(super) lineage: Vec<&'w str>,
    pub(super) payload: Payload<'e>,
    pub(super) history: &'w mut History,
    pub(super) outcome: Outcome,
    /// The plain text that the last script printed.
    pub(super) previous_output: String,
    /// What the conditions around the running entry leave of the changed files, if they are about those.
    pub(super) selected: Option<ChangedFiles>,
    /// The position in the sequence of the entry that is running.
    pub(super) reached: usize,
}

impl Walk<'_, '_> {
    pub(super) fn passes_output(&self) -> bool {
        self.chain.pass_output_to_next == Some(true)
    }

    pub(super) fn entry(&mut self, entry: &Entry, position: &str) -> Result<(), ChainStatus> {
        match entry.action() {
            Action::Step(step, own) => self.step(&step, &own, position),
            Action::Chain(nested) => self.nested(std::slice::from_ref(nested)),
            Action::Parallel(nested) => self.nested(nested),
            Action::Branch { condition, then, otherwise } => {
                let holds = self.engine.test(condition, &self.payload, self.selected.as_ref(), self.history);
                let holds = holds.map_err(|error| self.misconfigured(position, &format!("{error:#}")))?;
                let (key, entries) = if holds { ("then", then) } else { ("else", otherwise) };
                let narrowed = holds.then(|| self.engine.select(condition, self.selected.as_ref())).flatten();
                let outer = narrowed.map(|narrowed| self.selected.replace(narrowed));
                let mut entries = entries.iter().enumerate();
                entries.try_for_each(|(index, entry)| self.entry(entry, &format!("{position}.{key}.{index}")))?;
                if let Some(outer) = outer {
                    self.selected = outer;
                }
                Ok(())
            }
            Action::Unclear => Err(self.misconfigured(position, Action::UNCLEAR)),
        }
    }

    fn misconfigured(&mut self, position: &str, cause: &str) -> ChainStatus {
        let reason = format!("Chain `{}` cannot run `sequence.{position}`: {cause}", self.name);
        self.engine.log(LogLevel::Error, format_args!("{reason}"));
        self.outcome.merge(Outcome::deny(reason));
        ChainStatus::Failed
    }

    fn nested(&mut self, names: &[String]) -> Result<(), ChainStatus> {
        let chains_before = self.history.chains.len();
        let start = Start { payload: &self.payload, parents: &self.lineage, selected: self.selected.as_ref() };
        let outcome = self.engine.run_all(names, start, self.history);
        let is_blocked =
            self.history.chains[chains_before..].iter().any(|report| report.status == ChainStatus::Blocked);
        self.take(outcome, if is_blocked { ChainStatus::Blocked } else { ChainStatus::Failed })
    }

    fn step(&mut self, name: &str, own: &HookMetadata, position: &str) -> Result<(), ChainStatus> {
        let policy = self.engine.catalog.policy(self.name, name, own);
        let timeout = policy.timeout(self.payload.text().len());
        let (number, total) = (self.reached + 1, self.chain.sequence.len());
        if !policy.is_enabled {
            self.engine.host.tell(Tone::Progress, format_args!("[{number}/{total}] Disabled: {name}"));
            return Ok(());
        }
        let progress = format_args!("[{number}/{total}] Running: {name} (timeout: {}s)", timeout.as_secs());
        self.engine.host.tell(Tone::Progress, progress);
        let (outcome, stop) = match self.run_step(&Step { name, position, policy: &policy, timeout }) {
            Ok(outcome) => (self.attributed(name, outcome), ChainStatus::Blocked),
            Err(failure) => (self.after_failure(name, policy.critical, failure), ChainStatus::Failed),
        };
        self.engine.host.step_ended(&outcome);
        self.history.data.extend(outcome.data.clone());
        self.take(outcome, stop)
    }

    fn take(&mut self, outcome: Outcome, stop: ChainStatus) -> Result<(), ChainStatus> {
        self.payload.apply(&outcome, self.passes_output());
        self.outcome.merge(outcome);
        if self.outcome.is_denied() { Err(stop) } else { Ok(()) }
    }

    /// An objection says whose it is, so that the user can find the rule.
    fn attributed(&self, step: &str, mut outcome: Outcome) -> Outcome {
        let source = || format!("`{step}` in chain `{}`", self.name);
        let with = |opening: String, reason: String| match reason.trim() {
            "" => opening + ".",
            reason => format!("{opening}: {reason}"),
        };
        outcome.decision = outcome.decision.map(|decision| match decision {
            Decision::Deny(reason) => Decision::Deny(with(format!("Blocked by {}", source()), reason)),
            Decision::Ask(reason) => Decision::Ask(with(format!("{} asks for confirmation", source()), reason)),
        });
        outcome
    }

    fn after_failure(&self, step: &str, critical: bool, failure: Failure) -> Outcome {
        let (engine, host) = (self.engine, self.engine.host);
        let Failure { is_rejection, cause, output, data, .. } = failure;
        let with_output = |opening: String| if output.is_empty() { opening } else { format!("{opening}:\n{output}") };
        if critical || self.chain.stop_on_failure == Some(true) {
            let hook = if critical { "Critical hook" } else { "Hook" };
            host.tell(Tone::Failure, format_args!("{hook} failed: {step} ({cause})"));
            engine.log(LogLevel::Error, format_args!("{hook} failed: {step} - stopping chain"));
            let reason = with_output(format!("Chain `{}` failed at `{step}` ({cause})", self.name));
            return Outcome { data: *data, ..Outcome::deny(reason) };
        }
        host.tell(Tone::Warning, format_args!("Hook failed: {step} ({cause}) - continuing chain"));
        engine.log(LogLevel::Warn, format_args!("Non-critical hook failed: {step} - continuing chain"));
        let warning = with_output(format!("`{step}` failed in chain `{}` ({cause})", self.name));
        Outcome {
            messages: vec![text::excerpt(&warning, 300)],
            context: Vec::from_iter(is_rejection.then_some(warning)),
            data: *data,
            ..Outcome::default()
        }
    }
}

impl Engine<'_> {
    pub(super) fn test(
        &self,
        condition: &Condition,
        payload: &Payload<'_>,
        selected: Option<&ChangedFiles>,
        history: &History,
    ) -> Result<bool> {
        let root = &self.host.project().root;
        payload
            .with_event(|event| condition.holds(&Facts { event, history, root, changed: &|| self.changed(selected) }))
    }

    /// What `condition` leaves of the files that are `selected` so far.
    pub(super) fn select(&self, condition: &Condition, selected: Option<&ChangedFiles>) -> Option<ChangedFiles> {
        condition.select(|| self.changed(selected))
    }

    pub(super) fn changed<'s>(&'s self, selected: Option<&'s ChangedFiles>) -> &'s ChangedFiles {
        selected.unwrap_or_else(|| self.host.changed_files())
    }
}
