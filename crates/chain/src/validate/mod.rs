//! Finds what is wrong with chains that parse: names, scripts, patterns, ranges and cycles.

mod links;

use alfred_base::{Environment, text};
use alfred_core::Project;
use alfred_core::changed_files::ChangedFiles;
use alfred_protocol::{Event, EventName, Matcher};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::condition::{Condition, Facts};
use crate::config::{Action, Chain, Entry, HookMetadata, TIMEOUT_SECONDS};
use crate::flow::Flow;
use crate::report::History;
use crate::script::Scripts;
use crate::script::command_line::CommandLine;
use crate::{script, webhook};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Whether something cannot run as written. The rest are warnings.
    pub is_error: bool,
    /// The place, the cause and the fix.
    pub message: String,
}

/// What validation needs to know besides the chains.
pub struct Surroundings<'a> {
    pub environment: &'a Environment,
    pub project: &'a Project,
    /// The names of the tools that matchers usually name.
    pub tools: &'a [&'static str],
    pub built_in_steps: &'a [&'a str],
    /// The built-in steps that nothing replaces.
    pub reserved_steps: &'a [&'a str],
    /// Gives `file:line: key` for the keys that lead to a value.
    pub locate: &'a dyn Fn(&[&str]) -> String,
}

pub fn validate(catalog: &Catalog<'_>, surroundings: &Surroundings<'_>) -> Vec<Finding> {
    let scripts = [Scripts::of_project(surroundings.project), Scripts::of_user(surroundings.environment)];
    let flows: Vec<Flow> = catalog.chains.keys().filter_map(|name| Flow::new(catalog, name, None)).collect();
    let used_steps = flows.iter().flat_map(Flow::step_names).collect();
    let mut check = Check { catalog, surroundings, scripts, used_steps, findings: Vec::new() };
    for name in catalog.chains.keys() {
        if let Some(chain) = catalog.get(name) {
            check.chain(name, &chain);
        }
    }
    check.links();
    for (step, metadata) in catalog.hook_metadata {
        check.metadata(step, metadata);
    }
    check.timeout(&["execution_settings", "default_timeout_seconds"], Some(catalog.settings.default_timeout_seconds));
    check.retries(&["execution_settings", "default_retry_count"], Some(catalog.settings.default_retry_count));
    if catalog.settings.max_parallel_chains == 0 {
        check.error(&["execution_settings", "max_parallel_chains"], "must be at least 1");
    }
    check.findings
}

struct Check<'a> {
    catalog: &'a Catalog<'a>,
    surroundings: &'a Surroundings<'a>,
    scripts: [Scripts; 2],
    used_steps: Vec<&'a str>,
    findings: Vec<Finding>,
}

fn below<'a>(keys: &[&'a str], more: &[&'a str]) -> Vec<&'a str> {
    [keys, more].concat()
}

fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    text::nearest(typed, known).map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}

impl Check<'_> {
    fn add(&mut self, is_error: bool, keys: &[&str], message: &str) {
        self.findings.push(Finding { is_error, message: format!("{}: {message}", (self.surroundings.locate)(keys)) });
    }

    fn error(&mut self, keys: &[&str], message: &str) {
        self.add(true, keys, message);
    }

    fn warning(&mut self, keys: &[&str], message: &str) {
        self.add(false, keys, message);
    }

    fn chain(&mut self, name: &str, chain: &Chain) {
        let keys = &["chains", name];
        if chain.sequence.is_empty() {
            let suggestion =
                suggestion(name, self.catalog.template_names().chain(self.catalog.defaults.iter().copied()));
            self.add(!chain.on.is_empty(), keys, &format!("the chain has no `sequence`{suggestion}"));
        }
        self.entries(name, &chain.sequence, &below(keys, &["sequence"]));
        if let Some(when) = &chain.when {
            self.condition(when, &below(keys, &["when"]));
        }
        for (index, on) in chain.on.iter().enumerate() {
            let index = index.to_string();
            let keys = |key| below(keys, &["on", &index, key]);
            match EventName::parse(&on.event) {
                Some(EventName::WorktreeCreate) => {
                    self.error(&keys("event"), "a hook on WorktreeCreate would replace the client's worktrees")
                }
                Some(event) if event.precedes_tool() || event.follows_tool() => {
                    for (name, tool) in Matcher::new(on.matcher.as_deref()).misspelled_tools(self.surroundings.tools) {
                        self.warning(&keys("matcher"), &format!("no tool is called `{name}`; did you mean `{tool}`?"));
                    }
                }
                Some(_) => {}
                None => {
                    let suggestion = suggestion(&on.event, EventName::ALL.iter().map(|event| event.as_str()));
                    self.error(&keys("event"), &format!("unknown event `{}`{suggestion}", on.event));
                }
            }
            if let Err(error) = Matcher::new(on.matcher.as_deref()).accepts("") {
                self.error(&keys("matcher"), &error.to_string());
            }
        }
        for (index, first) in chain.depends_on.iter().enumerate() {
            let index = index.to_string();
            let keys = below(keys, &["depends_on", &index]);
            self.chain_name(first, &keys);
            if !chain.background && self.catalog.get(first).is_some_and(|first| first.background) {
                self.warning(&keys, &format!("`{first}` is a background chain, but this one has to wait for it"));
            }
        }
        for (index, hook) in chain.webhooks.iter().enumerate() {
            let index = index.to_string();
            let keys = |key| below(keys, &["webhooks", &index, key]);
            if let (Err(error), false) = (webhook::parse_url(&hook.url), hook.url.contains("${")) {
                self.error(&keys("url"), &error.to_string());
            }
            self.timeout(&keys("timeout_seconds"), Some(hook.timeout_seconds));
        }
    }

    fn entries(&mut self, chain: &str, entries: &[Entry], keys: &[&str]) {
        for (index, entry) in entries.iter().enumerate() {
            let index = index.to_string();
            let keys = &below(keys, &[&index]);
            match entry.action() {
                Action::Step(step, own) => {
                    self.limits(keys, &own);
                    self.step(chain, &step, &own, keys);
                }
                Action::Chain(name) => self.chain_name(name, &below(keys, &["chain"])),
                Action::Parallel(names) => {
                    for (index, name) in names.iter().enumerate() {
                        self.chain_name(name, &below(keys, &["parallel", &index.to_string()]));
                    }
                }
                Action::Branch { condition, then, otherwise } => {
                    self.condition(condition, &below(keys, &["if"]));
                    self.entries(chain, then, &below(keys, &["then"]));
                    self.entries(chain, otherwise, &below(keys, &["else"]));
                }
                Action::Unclear => self.error(keys, Action::UNCLEAR),
            }
        }
    }

    fn step(&mut self, chain: &str, step: &str, own: &HookMetadata, keys: &[&str]) {
        let Surroundings { project, built_in_steps, reserved_steps, .. } = self.surroundings;
        if self.catalog.is_default(chain) {
            return;
        }
        let policy = self.catalog.policy(chain, step, own);
        if !policy.is_enabled {
            return;
        }
        if let Some(Err(error)) = policy.command.as_ref().map(|(text, args)| CommandLine::new(text, args.as_deref())) {
            self.error(keys, &error.to_string());
        }
        let has_command = policy.command.is_some();
        let script = self.scripts.iter().find_map(|scripts| scripts.find(step));
        if reserved_steps.contains(&step) {
            if has_command || script.is_some() {
                self.warning(keys, &format!("the built-in `{step}` cannot be replaced; give your step another name"));
            }
        } else if has_command {
        } else if let Some(path) = script {
            if let Some(fault) = script::line_ending_fault(&path, project.relative(&path)) {
                self.error(keys, &fault);
            }
        } else if !built_in_steps.contains(&step) {
            let advice = match self.catalog.get(step).filter(|_| step != chain) {
                Some(_) => format!("; to nest that chain, write {{\"chain\": \"{step}\"}}"),
                None => {
                    suggestion(step, self.scripts.iter().flat_map(Scripts::names).chain(built_in_steps.iter().copied()))
                }
            };
            let missing = Scripts::describe_missing(step);
            self.error(keys, &format!("script not found: {missing}, and no such built-in step{advice}"));
        }
    }

    fn chain_name(&mut self, name: &str, keys: &[&str]) {
        if self.catalog.get(name).is_none() {
            self.error(keys, &self.catalog.describe_unknown(name));
        }
    }

    fn condition(&mut self, condition: &Condition, keys: &[&str]) {
        let (event, history, nothing) = (&Event::default(), &History::default(), &ChangedFiles::default());
        if let Err(error) =
            condition.holds(&Facts { event, history, root: &self.surroundings.project.root, changed: &|| nothing })
        {
            self.error(keys, &format!("{error:#}"));
        }
        for step in condition.steps() {
            if !self.used_steps.contains(&step) {
                let suggestion = suggestion(step, self.used_steps.iter().copied());
                self.error(keys, &format!("no chain has a step `{step}`{suggestion}"));
            }
        }
    }

    fn metadata(&mut self, step: &str, metadata: &HookMetadata) {
        let keys = &["hook_metadata", step];
        self.limits(keys, metadata);
        if !self.used_steps.contains(&step) {
            let without_metadata =
                self.used_steps.iter().copied().filter(|used| !self.catalog.hook_metadata.contains_key(*used));
            let suggestion = suggestion(step, without_metadata);
            self.warning(keys, &format!("no chain has this step{suggestion}"));
        }
    }

    fn limits(&mut self, keys: &[&str], metadata: &HookMetadata) {
        self.timeout(&below(keys, &["timeout_seconds"]), metadata.timeout_seconds);
        self.retries(&below(keys, &["retry_count"]), metadata.retry_count);
    }

    fn timeout(&mut self, keys: &[&str], seconds: Option<u32>) {
        if let Some(seconds) = seconds.filter(|seconds| !TIMEOUT_SECONDS.contains(seconds)) {
            let (least, most) = TIMEOUT_SECONDS.into_inner();
            self.error(keys, &format!("expected {least} to {most} seconds, not {seconds}"));
        }
    }

    fn retries(&mut self, keys: &[&str], count: Option<u32>) {
        let most = self.catalog.settings.max_retries;
        if count.is_some_and(|count| count > most) {
            self.warning(keys, &format!("only {most} retries are made; HOOK_MAX_RETRIES raises that"));
        }
    }
}
