//! A chain's shape with its last results, as plain data to draw from.

mod mermaid;
mod tree;

use alfred_base::activity::StepStatus;
use serde::Serialize;

use crate::catalog::{Catalog, MOST_NESTING};
use crate::config::{Action, Entry};
use crate::report::{ChainReport, StepReport, Tone};

#[derive(Clone, Debug, Serialize)]
pub struct Flow {
    pub name: String,
    pub description: String,
    pub enabled: bool,
    pub is_default: bool,
    pub background: bool,
    /// Such as `PostToolUse(Edit|Write)`.
    pub on: Vec<String>,
    pub depends_on: Vec<String>,
    pub when: Option<String>,
    /// The default chains keep none.
    pub last_run: Option<ChainReport>,
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Node {
    /// It has no result if the last run did not reach it.
    Step {
        name: String,
        enabled: bool,
        critical: bool,
        result: Option<StepReport>,
    },
    Chain {
        name: String,
        nodes: Vec<Node>,
    },
    Parallel {
        branches: Vec<Node>,
    },
    Condition {
        test: String,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
}

impl Flow {
    /// `None` if there is no such chain.
    pub fn new(catalog: &Catalog<'_>, name: &str, last_run: Option<ChainReport>) -> Option<Self> {
        let chain = catalog.get(name)?;
        let results = last_run.as_ref().map_or(&[][..], |run| &run.steps);
        let on = chain.on.iter().map(|on| match &on.matcher {
            Some(matcher) => format!("{}({matcher})", on.event),
            None => on.event.clone(),
        });
        Some(Self {
            name: name.to_owned(),
            description: chain.description.clone(),
            enabled: chain.is_enabled(),
            is_default: catalog.is_default(name),
            background: chain.background,
            on: on.collect(),
            depends_on: chain.depends_on.clone(),
            when: chain.when.as_ref().map(|when| when.describe()),
            nodes: Builder { catalog, results, chain: name, depth: 0 }.nodes(&chain.sequence, ""),
            last_run,
        })
    }

    /// The steps that can run, each once, in order.
    pub fn step_names(&self) -> Vec<&str> {
        fn collect<'a>(nodes: &'a [Node], names: &mut Vec<&'a str>) {
            for node in nodes {
                match node {
                    Node::Step { name, .. } if names.contains(&name.as_str()) => {}
                    Node::Step { name, .. } => names.push(name),
                    Node::Chain { nodes, .. } | Node::Parallel { branches: nodes } => collect(nodes, names),
                    Node::Condition { then, otherwise, .. } => {
                        [then, otherwise].into_iter().for_each(|nodes| collect(nodes, names))
                    }
                }
            }
        }
        let mut names = Vec::new();
        collect(&self.nodes, &mut names);
        names
    }
}

#[derive(Clone, Copy)]
struct Builder<'a> {
    catalog: &'a Catalog<'a>,
    results: &'a [StepReport],
    chain: &'a str,
    depth: usize,
}

impl Builder<'_> {
    fn nodes(self, entries: &[Entry], prefix: &str) -> Vec<Node> {
        entries.iter().enumerate().filter_map(|(index, entry)| self.node(entry, &format!("{prefix}{index}"))).collect()
    }

    fn node(self, entry: &Entry, position: &str) -> Option<Node> {
        Some(match entry.action() {
            Action::Step(name, own) => {
                let is_its = |result: &&StepReport| {
                    result.chain == self.chain && result.position == position && result.step == name
                };
                Node::Step {
                    enabled: self.catalog.is_step_enabled(&name),
                    critical: !self.catalog.is_default(self.chain)
                        && self.catalog.policy(self.chain, &name, &own).critical,
                    result: self.results.iter().rfind(is_its).cloned(),
                    name: name.into_owned(),
                }
            }
            Action::Chain(name) => self.nested(name),
            Action::Parallel(names) => {
                Node::Parallel { branches: names.iter().map(|name| self.nested(name)).collect() }
            }
            Action::Branch { condition, then, otherwise } => Node::Condition {
                test: condition.describe(),
                then: self.nodes(then, &format!("{position}.then.")),
                otherwise: self.nodes(otherwise, &format!("{position}.else.")),
            },
            Action::Unclear => return None,
        })
    }

    fn nested(self, name: &str) -> Node {
        let chain = self.catalog.get(name).filter(|_| self.depth < MOST_NESTING);
        let builder = Builder { chain: name, depth: self.depth + 1, ..self };
        let nodes = chain.map(|chain| builder.nodes(&chain.sequence, "")).unwrap_or_default();
        Node::Chain { name: name.to_owned(), nodes }
    }
}

impl StepReport {
    /// How its status is drawn: a tone, a mark and a word.
    fn look(&self) -> (Tone, &'static str, &'static str) {
        match self.status {
            StepStatus::Passed => (Tone::Success, "✓", "passed"),
            StepStatus::Asked => (Tone::Warning, "?", "asked"),
            StepStatus::Skipped => (Tone::Warning, "–", "skipped"),
            StepStatus::Blocked => (Tone::Failure, "✗", "blocked"),
            StepStatus::Failed => (Tone::Failure, "✗", "failed"),
            StepStatus::TimedOut => (Tone::Failure, "✗", "timed out"),
        }
    }

    /// Such as `failed, 12 ms, 2 attempts`.
    fn caption(&self) -> String {
        let (_, _, word) = self.look();
        let attempts = if self.attempts > 1 { format!(", {} attempts", self.attempts) } else { String::new() };
        format!("{word}, {}{attempts}", duration(self.duration_ms))
    }
}

impl ChainReport {
    /// Such as `completed in 12 ms, 2027-01-02 10:00:00`, in local time.
    pub fn caption(&self) -> String {
        let started = alfred_base::text::local_time(self.started);
        format!("{} in {}, {started}", self.status.as_str(), duration(self.duration_ms))
    }
}

fn duration(milliseconds: f64) -> String {
    match milliseconds {
        ..10.0 => format!("{milliseconds:.1} ms"),
        ..1000.0 => format!("{milliseconds:.0} ms"),
        _ => format!("{:.1} s", milliseconds / 1e3),
    }
}
