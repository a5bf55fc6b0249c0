//! The `log` command.

use std::process::ExitCode;
use std::time::Duration;

use alfred_admin::stats::{Entry, EntryStep, Filter, Tail};
use alfred_base::activity::{StepStatus, names};
use alfred_router::settings::{Authority, shipped};
use anyhow::Result;

use super::Invocation;
use super::stats::{Period, explain_silence, milliseconds};
use crate::terminal::{self, BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// These notes say what an event was about, and stand in its first line.
const HEADLINE_NOTES: [&str; 3] = [names::PROMPT, names::SUBJECT, names::SOURCE];

/// Show recent events: which steps ran, what they decided and why
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks log --follow --event PreToolUse")]
pub(super) struct Arguments {
    /// Keep printing events as they happen; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    /// Show the last N events
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    period: Period,
    /// Show only this event, such as PreToolUse
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// Show only the conversation whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Show only events with a fault or a failed step
    #[arg(long)]
    failures: bool,
    /// Show the steps of uneventful events too, which otherwise get one line
    #[arg(short, long)]
    verbose: bool,
}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let filter =
            Filter { since: self.period.since, event: self.event, session: self.session, only_failures: self.failures };
        let mut tail = Tail::open(&invocation.project())?;
        tail.newer_version_notice().inspect(|notice| terminal::warning(notice));
        let latest = || tail.read(self.limit, |record| filter.accepts(record));
        let mut entries = terminal::with_spinner("Reading the log", latest)?;
        if invocation.json && !self.follow {
            terminal::json(&entries)?;
            return Ok(ExitCode::SUCCESS);
        }
        if entries.is_empty() && !self.follow {
            explain_silence(&invocation.open(Authority::Event), filter.since)?;
        }
        loop {
            for entry in &entries {
                terminal::line(if invocation.json {
                    serde_json::to_string(entry)?
                } else {
                    describe(entry, self.verbose)
                })?;
            }
            if !self.follow {
                return Ok(ExitCode::SUCCESS);
            }
            std::thread::sleep(POLL_INTERVAL);
            entries = tail.read(usize::MAX, |record| filter.accepts(record))?;
        }
    }
}

/// Whether something asked, blocked or went wrong, or the settings call for every detail.
fn is_eventful(entry: &Entry) -> bool {
    let is_notable =
        |note: &String| [names::TOOL_ERROR, names::BREAKER].contains(&&**note) || note.starts_with(names::DEBUG_PREFIX);
    !entry.faults.is_empty()
        || entry.steps.iter().any(|step| step.status != StepStatus::Passed)
        || entry.notes.keys().any(is_notable)
}

fn describe(entry: &Entry, is_verbose: bool) -> String {
    let mut headline = vec![
        paint(DIM, alfred_base::text::local_time(entry.time)),
        paint(DIM, format_args!("{:8.8}", entry.session)),
        paint(BOLD, format!("{} {}", entry.event, entry.tool).trim_end()),
        paint(DIM, milliseconds(entry.duration_ms)),
    ];
    headline.extend(HEADLINE_NOTES.iter().filter_map(|&name| Some(paint(CYAN, entry.notes.get(name)?))));
    let fact = |name: &str, text: &str| format!("{} {text}", paint(DIM, format!("{name}:")));
    let notes = entry.notes.iter().filter(|(name, _)| !HEADLINE_NOTES.contains(&name.as_str()));
    if !is_verbose && !is_eventful(entry) {
        let mut own: Vec<&str> = entry.steps.iter().map(|step| step.chain.as_str()).collect();
        own.retain(|chain| !shipped().chains.contains_key(*chain));
        own.sort_unstable();
        own.dedup();
        headline.extend((!own.is_empty()).then(|| fact("passed", &own.join(", "))));
        headline.extend(notes.filter(|(name, _)| *name != names::VERDICT).map(|(name, text)| fact(name, text)));
        return headline.join("  ");
    }
    let mut lines = vec![headline.join("  ")];

    let width = entry.steps.iter().map(|step| step.chain.len() + step.step.len() + 1).max().unwrap_or(0);
    lines.extend(entry.steps.iter().map(|step| describe_step(step, width)));
    let counts = entry.counts.iter().map(|(name, number)| (name, ((number * 100.0).round() / 100.0).to_string()));
    let facts = notes.map(|(name, text)| (name, text.clone())).chain(counts);
    let facts: Vec<String> = facts.map(|(name, text)| fact(name, &text)).collect();
    if !facts.is_empty() {
        lines.push(facts.join("  "));
    }
    lines.extend(entry.faults.iter().map(|cause| format!("{} {cause}", paint(RED, "fault:"))));
    lines.join("\n    ")
}

fn describe_step(step: &EntryStep, width: usize) -> String {
    let (style, status) = match step.status {
        StepStatus::Passed => (GREEN, "passed"),
        StepStatus::Asked => (YELLOW, "asked"),
        StepStatus::Blocked => (YELLOW, "blocked"),
        StepStatus::Failed => (RED, "failed"),
        StepStatus::TimedOut => (RED, "timed out"),
        StepStatus::Skipped => (DIM, "skipped"),
    };
    let (name, status) = (format!("{}/{}", step.chain, step.step), paint(style, format_args!("{status:9}")));
    let line = format!("{status} {name:width$}  {}  {}", paint(DIM, milliseconds(step.duration_ms)), step.detail);
    line.trim_end().to_owned()
}
