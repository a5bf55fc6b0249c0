//! The chains that are bound to one event, for its handler to run in the order that it needs.

use alfred_chain::{Catalog, Chain, Engine, History, Payload};
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_protocol::{Event, Outcome};

use super::host::Router;
use super::jobs;
use crate::catalog::{catalog, is_set_by_file, stands_for_safety};
use crate::run::Run;

pub(crate) struct Chains<'a> {
    run: &'a Run,
    host: Router<'a>,
    catalog: Catalog<'a>,
    payload: Payload<'a>,
    history: History,
    /// Those of each kind that are yet to run.
    defaults: Vec<&'a str>,
    awaited: Vec<&'a str>,
    detached: Vec<&'a str>,
    /// What has been said so far.
    pub(crate) outcome: Outcome,
}

impl<'a> Chains<'a> {
    /// `outcome` is what has been said before them.
    pub(crate) fn bound_to(run: &'a Run, event: &'a Event<'a>, mut outcome: Outcome) -> Self {
        let catalog = catalog(&run.configuration);
        let (mut defaults, mut awaited, mut detached) = Default::default();
        for (name, chain) in catalog.chains {
            let kind: &mut Vec<&str> = match chain.is_started_by(event) {
                Ok(true) if catalog.is_default(name) && !stands_for_safety(chain) => &mut defaults,
                // A chain of the user's that has a default one's name does not inherit its events.
                Ok(true) if !catalog.is_default(name) && is_set_by_file(&run.configuration, name, "on") => {
                    if chain.background { &mut detached } else { &mut awaited }
                }
                Ok(_) => continue,
                Err(error) => {
                    run.trace().fault(&format!("chains: {name}: {error}"));
                    outcome.messages.push(format!("alfred-hooks: chain `{name}` did not run: its matcher {error}"));
                    continue;
                }
            };
            kind.push(name);
        }
        let payload = Payload::new(event, PARSE_SCRIPT_INPUT);
        let host = Router::new(run, event, None);
        Self { run, host, catalog, payload, history: History::default(), defaults, awaited, detached, outcome }
    }

    /// Whether the event waits for a chain of the user's that has not run yet.
    pub(crate) fn has_users(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Whether the user has configured any chain, for any event.
    pub(crate) fn has_configured(&self) -> bool {
        self.catalog.own_names().next().is_some()
    }

    pub(crate) fn skip_users(&mut self) {
        (self.awaited, self.detached) = Default::default();
    }

    pub(crate) fn skip_defaults(&mut self) {
        self.defaults.clear();
    }

    /// Whether a chain of the user's is bound to this event, for any tool.
    pub(crate) fn has_users_for_any_tool(&self) -> bool {
        let event = self.payload.original().name;
        let is_bound =
            |(name, chain): (&String, &Chain)| !self.catalog.is_default(name) && chain.matchers(event).next().is_some();
        self.catalog.chains.iter().any(is_bound)
    }

    /// Runs the default chains, then the user's.
    pub(crate) fn run(&mut self) {
        self.run_defaults(|_| true);
        self.run_users();
    }

    /// Runs the default chains that pass `test`, if they have not run.
    pub(crate) fn run_defaults(&mut self, test: impl Fn(&Chain) -> bool) {
        let names: Vec<&str> = self.defaults.extract_if(.., |name| test(&self.catalog.chains[*name])).collect();
        self.run_named(&names);
    }

    pub(crate) fn run_users(&mut self) {
        let names = std::mem::take(&mut self.awaited);
        self.run_named(&names);
    }

    fn run_named(&mut self, names: &[&str]) {
        if !names.is_empty() {
            self.outcome.merge(Engine::new(&self.host, &self.catalog).run(names, &self.payload, &mut self.history));
        }
    }

    /// Adds what `judge` says of the event with the input that the tool will get.
    pub(crate) fn judge_final_input(&mut self, judge: impl FnOnce(&Event<'_>) -> Outcome) {
        self.payload.apply(&self.outcome, false);
        self.outcome.merge(self.payload.with_event(judge));
    }

    /// Tells the conversation's own model what background chains have found, if it listens on this event.
    pub(crate) fn deliver_results(&mut self) {
        let event = self.payload.original();
        if event.name.takes_context() && event.agent_id.is_none() {
            self.deliver(false, Outcome::context);
        }
    }

    /// Sends the agent back to work for the background chains that have failed.
    pub(crate) fn deliver_failures(&mut self) {
        self.deliver(true, Outcome::deny);
    }

    fn deliver(&mut self, only_failures: bool, tell: fn(String) -> Outcome) {
        if self.catalog.own_names().any(|name| self.catalog.chains[name].background) {
            for (for_model, for_user) in jobs::take_results(self.run, self.payload.original(), only_failures) {
                self.outcome.merge(tell(for_model));
                self.outcome.messages.push(for_user);
            }
        }
    }

    /// Starts the user's background chains, and returns all that was said.
    pub(crate) fn finish(mut self) -> Outcome {
        for name in self.detached {
            if let Err(error) = jobs::start_chain(self.run, name, &self.payload, &self.history) {
                self.outcome
                    .messages
                    .push(format!("alfred-hooks: cannot start chain `{name}` in the background: {error:#}"));
            }
        }
        self.outcome
    }

    /// All that an event with no policy of its own gets.
    pub(crate) fn run_to_end(mut self) -> Outcome {
        self.run();
        self.deliver_results();
        self.finish()
    }
}
