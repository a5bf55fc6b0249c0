//! The chains that can be named, and the settings that each of their steps ends up with.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use alfred_base::text;
use once_cell::sync::Lazy;
use serde::Deserialize;

use crate::config::{Action, Chain, Entry, ExecutionSettings, HookMetadata, TIMEOUT_SECONDS};

/// How many levels of chains may be nested below the one that was started.
pub(crate) const MOST_NESTING: usize = 3;

/// Allowed beyond an attempt's timeout, for stopping its processes.
pub(crate) const STOPPING_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Templates {
    chains: BTreeMap<String, Chain>,
    hook_metadata: BTreeMap<String, HookMetadata>,
}

static TEMPLATES: Lazy<Templates> = Lazy::new(|| {
    serde_json::from_str(include_str!("../../../templates/config/stock-chains.json")).expect("the file is tested")
});

/// The configured chains, with the templates behind them.
#[derive(Clone, Debug)]
pub struct Catalog<'a> {
    pub chains: &'a BTreeMap<String, Chain>,
    pub hook_metadata: &'a BTreeMap<String, HookMetadata>,
    pub settings: &'a ExecutionSettings,
    /// The chains whose steps are the product's own. They share one deadline, and do without
    /// script lookup, retries, breakers and the chain log, so that they cost no system call.
    pub defaults: Vec<&'a str>,
}

/// How one step runs, with every default filled in.
#[derive(Debug)]
pub(crate) struct Policy {
    timeout_seconds: u32,
    timeout_seconds_per_mb: u32,
    pub(crate) is_enabled: bool,
    pub(crate) attempts: u32,
    pub(crate) critical: bool,
    pub(crate) command: Option<(String, Option<Vec<String>>)>,
}

impl Policy {
    pub(crate) fn timeout(&self, input_bytes: usize) -> Duration {
        let scaled = f64::from(self.timeout_seconds_per_mb) * input_bytes as f64 / 1e6;
        let seconds = f64::from(self.timeout_seconds) + scaled;
        Duration::from_secs_f64(seconds.clamp((*TIMEOUT_SECONDS.start()).into(), (*TIMEOUT_SECONDS.end()).into()))
    }
}

impl<'a> Catalog<'a> {
    pub fn get(&self, name: &str) -> Option<Cow<'a, Chain>> {
        let (own, Some(template)) = (self.chains.get(name), self.template_of(name)) else {
            return self.chains.get(name).map(Cow::Borrowed);
        };
        let mut chain = own.cloned().unwrap_or_default();
        chain.sequence.clone_from(&template.sequence);
        chain.pass_output_to_next = chain.pass_output_to_next.or(template.pass_output_to_next);
        chain.stop_on_failure = chain.stop_on_failure.or(template.stop_on_failure);
        chain.when = chain.when.or_else(|| template.when.clone());
        if chain.description.is_empty() {
            chain.description.clone_from(&template.description);
        }
        Some(Cow::Owned(chain))
    }

    fn template_of(&self, name: &str) -> Option<&'static Chain> {
        let has_steps = self.chains.get(name).is_some_and(|chain| !chain.sequence.is_empty());
        if has_steps { None } else { TEMPLATES.chains.get(name) }
    }

    pub fn is_default(&self, name: &str) -> bool {
        self.defaults.contains(&name)
    }

    /// The chains that the user configured, by name.
    pub fn own_names(&self) -> impl Iterator<Item = &'a str> {
        self.chains.keys().map(String::as_str).filter(|name| !self.is_default(name))
    }

    /// The templates that no configured chain is named after.
    pub fn template_names(&self) -> impl Iterator<Item = &'a str> {
        TEMPLATES.chains.keys().map(String::as_str).filter(|name| !self.chains.contains_key(*name))
    }

    /// Says that there is no chain called `name`, and which was probably meant.
    pub fn describe_unknown(&self, name: &str) -> String {
        let known = self.chains.keys().chain(TEMPLATES.chains.keys()).map(String::as_str);
        match text::nearest(name, known) {
            Some(nearest) => format!("unknown chain `{name}`; did you mean `{nearest}`?"),
            None => {
                format!("unknown chain `{name}`; `alfred-hooks chain list --all` shows the chains")
            }
        }
    }

    pub(crate) fn is_step_enabled(&self, step: &str) -> bool {
        self.hook_metadata.get(step).and_then(|metadata| metadata.enabled).unwrap_or(true)
    }

    /// The entry's own settings win, then `hook_metadata`, then those of the chain's template.
    pub(crate) fn policy(&self, chain: &str, step: &str, entry: &HookMetadata) -> Policy {
        let template = self.template_of(chain).and_then(|_| TEMPLATES.hook_metadata.get(step));
        let layers = || [Some(entry), self.hook_metadata.get(step), template].into_iter().flatten();
        let timeout = layers().find_map(|layer| layer.timeout_seconds);
        let retries = layers().find_map(|layer| layer.retry_count).unwrap_or(self.settings.default_retry_count);
        Policy {
            timeout_seconds: timeout.unwrap_or(self.settings.default_timeout_seconds),
            timeout_seconds_per_mb: layers().find_map(|layer| layer.timeout_seconds_per_mb).unwrap_or(0),
            is_enabled: self.is_step_enabled(step),
            attempts: retries.min(self.settings.max_retries).saturating_add(1),
            critical: layers().find_map(|layer| layer.critical).unwrap_or(false),
            command: layers().find_map(|layer| Some((layer.command.clone()?, layer.args.clone()))),
        }
    }

    /// `names`, then the chains that they depend on, each once.
    pub(crate) fn with_dependencies<S: AsRef<str>>(&self, names: &[S]) -> Vec<String> {
        let mut all: Vec<String> = Vec::new();
        let mut waiting: std::collections::VecDeque<&str> = names.iter().map(AsRef::as_ref).collect();
        while let Some(name) = waiting.pop_front() {
            if !all.iter().any(|known| known == name) {
                waiting.extend(self.dependencies(name).iter().map(String::as_str));
                all.push(name.to_owned());
            }
        }
        all
    }

    pub(crate) fn dependencies(&self, name: &str) -> &'a [String] {
        self.chains.get(name).filter(|chain| chain.is_enabled()).map_or(&[], |chain| &chain.depends_on)
    }

    /// The longest that `names` can take one after another, beyond the deadline of the default chains.
    pub fn longest_run<S: AsRef<str>>(&self, names: &[S]) -> Duration {
        self.longest_at(names, 0)
    }

    fn longest_at<S: AsRef<str>>(&self, names: &[S], depth: usize) -> Duration {
        let of_chain = |name: &String| {
            let chain = self.get(name).filter(|chain| chain.is_enabled() && !self.is_default(name))?;
            (depth <= MOST_NESTING).then(|| self.longest_of(name, &chain.sequence, depth))
        };
        self.with_dependencies(names).iter().filter_map(of_chain).sum()
    }

    fn longest_of(&self, chain: &str, entries: &[Entry], depth: usize) -> Duration {
        let of_entry = |entry: &Entry| match entry.action() {
            Action::Step(step, own) => {
                let policy = self.policy(chain, &step, &own);
                (policy.timeout(usize::MAX) + STOPPING_TIME) * policy.attempts.min(1000)
            }
            Action::Chain(nested) => self.longest_at(&[nested], depth + 1),
            Action::Parallel(nested) => self.longest_at(nested, depth + 1),
            Action::Branch { then, otherwise, .. } => {
                self.longest_of(chain, then, depth).max(self.longest_of(chain, otherwise, depth))
            }
            Action::Unclear => Duration::ZERO,
        };
        entries.iter().map(of_entry).sum()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_catalog(configuration: serde_json::Value, check: impl FnOnce(&Catalog<'_>)) {
        let Templates { chains, hook_metadata } = serde_json::from_value(configuration).unwrap();
        let settings = &ExecutionSettings::default();
        check(&Catalog { chains: &chains, hook_metadata: &hook_metadata, settings, defaults: Vec::new() });
    }

    #[test]
    fn only_a_chain_without_steps_takes_from_its_template() {
        let chains = json!({"git_workflow": {}, "code_quality": {"sequence": ["branch-protector"]}});
        with_catalog(json!({"chains": chains, "hook_metadata": {}}), |catalog| {
            let is_critical = |chain| catalog.policy(chain, "branch-protector", &HookMetadata::default()).critical;
            assert!(catalog.get("git_workflow").unwrap().has_step("audit-logger") && is_critical("git_workflow"));
            assert!(catalog.get("code_quality").unwrap().stop_on_failure.is_none() && !is_critical("code_quality"));
        });
    }

    #[test]
    fn a_timeout_grows_with_the_input_up_to_the_limit() {
        let metadata = json!({"scan": {"timeout_seconds": 2, "timeout_seconds_per_mb": 10, "retry_count": 9}});
        with_catalog(json!({"chains": {}, "hook_metadata": metadata}), |catalog| {
            let policy = catalog.policy("any", "scan", &HookMetadata::default());
            assert_eq!([0, 500_000, 1 << 30].map(|bytes| policy.timeout(bytes).as_secs()), [2, 7, 600]);
            assert_eq!(policy.attempts, 4);
        });
    }

    #[test]
    fn the_longest_run_counts_retries_dependencies_and_the_longer_branch() {
        let chains = json!({
            "main": {"depends_on": ["first"], "sequence": [{"if": {}, "then": ["a"], "else": ["b"]}]},
            "first": {"sequence": [{"name": "a", "retry_count": 1}]},
        });
        with_catalog(json!({"chains": chains, "hook_metadata": {"a": {"timeout_seconds": 4}}}), |catalog| {
            assert_eq!(catalog.longest_run(&["main"]), Duration::from_secs(31 + 2 * 5));
        });
    }
}
