//! Runs several chains: each after those it depends on, and side by side where they are free to.

use std::sync::atomic::{AtomicUsize, Ordering};

use alfred_protocol::Outcome;
use once_cell::sync::OnceCell;

use super::{Engine, Start};
use crate::payload::Payload;
use crate::report::{ChainStatus, History};

impl Engine<'_> {
    /// Runs `names` and the chains that they depend on. A chain that fails denies the action.
    ///
    /// The answers are merged by dependency and then in the order of `names`, however long each took.
    pub fn run<S: AsRef<str>>(&self, names: &[S], payload: &Payload<'_>, history: &mut History) -> Outcome {
        self.run_all(names, Start { payload, parents: &[], selected: None }, history)
    }

    pub(super) fn run_all<S: AsRef<str>>(&self, names: &[S], start: Start<'_, '_>, history: &mut History) -> Outcome {
        let mut waiting = self.catalog.with_dependencies(names);
        // What has already run on this event is not run again for being depended on.
        waiting.retain(|name| names.iter().any(|asked| asked.as_ref() == name) || history.status_of(name).is_none());
        let mut payload = start.payload.clone();
        let mut merged = Outcome::default();
        let mut failed: Vec<String> = Vec::new();
        while !waiting.is_empty() {
            let dependencies = |name: &String| self.catalog.dependencies(name).iter();
            let (ready, later): (Vec<String>, Vec<String>) =
                waiting.iter().cloned().partition(|name| dependencies(name).all(|first| !waiting.contains(first)));
            if ready.is_empty() {
                let cause = format!("`depends_on` runs in a circle among {}", later.join(", "));
                merged.merge(self.refuse(&later[0], &cause, history));
                break;
            }
            waiting = later;

            let mut runnable = Vec::new();
            for name in ready {
                let has_failed = |first: &&String| {
                    failed.contains(first) || history.status_of(first).is_some_and(ChainStatus::stops_the_action)
                };
                match dependencies(&name).find(has_failed) {
                    Some(first) => {
                        self.skip(&name, &format!("it depends on {first}, which failed"), history);
                        failed.push(name);
                    }
                    None => runnable.push(name),
                }
            }
            let outcomes = self.run_side_by_side(&runnable, Start { payload: &payload, ..start }, history);
            for (name, outcome) in runnable.iter().zip(outcomes) {
                if !waiting.is_empty() {
                    let passes = self.catalog.get(name).is_some_and(|chain| chain.pass_output_to_next == Some(true));
                    payload.apply(&outcome, passes);
                }
                merged.merge(outcome);
            }
        }
        merged
    }

    fn run_side_by_side(&self, names: &[String], start: Start<'_, '_>, history: &mut History) -> Vec<Outcome> {
        // The default chains take microseconds, and some build on what the one before has done.
        if names.len() < 2 || names.iter().all(|name| self.catalog.is_default(name)) {
            return names.iter().map(|name| self.run_chain(name, start, history)).collect();
        }
        let results: Vec<OnceCell<(Outcome, History)>> = names.iter().map(|_| OnceCell::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(name) = names.get(index) else { break };
                let mut own = history.clone();
                results[index].get_or_init(|| (self.run_chain(name, start, &mut own), own));
            }
        };
        // The limit is on the whole run, so a nested group gets only the threads that are left.
        let wanted = self.take_threads(names.len() - 1);
        std::thread::scope(|scope| {
            for _ in 0..wanted {
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        self.spare_threads.fetch_add(wanted, Ordering::Relaxed);

        let (steps_before, chains_before) = (history.steps.len(), history.chains.len());
        let join = |(outcome, mut own): (Outcome, History)| {
            history.steps.extend(own.steps.drain(steps_before..));
            history.chains.extend(own.chains.drain(chains_before..));
            history.data.extend(outcome.data.clone());
            outcome
        };
        results.into_iter().filter_map(OnceCell::into_inner).map(join).collect()
    }

    fn take_threads(&self, wanted: usize) -> usize {
        let take = |spare: usize| Some(spare.saturating_sub(wanted));
        self.spare_threads.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).map_or(0, |spare| spare.min(wanted))
    }
}
