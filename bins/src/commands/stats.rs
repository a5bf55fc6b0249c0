//! The `stats` command.

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use alfred_admin::dashboard;
use alfred_admin::stats::{Activity, Fates, MemoryStats, Runs, Stats, Store, advice_on_silence};
use alfred_base::since::parse_since;
use alfred_base::{files, text};
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};
use jiff::{Timestamp, ZonedDateTime};

use super::Invocation;
use crate::terminal::{self, BOLD, paint};

const FAILURES_SHOWN: usize = 50;

/// Show what the agent did, what was asked about, failures and latency, or write a dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks stats --since 7d --html report.html")]
pub(super) struct Arguments {
    #[command(flatten)]
    period: Period,
    /// Write a dashboard with each conversation's timeline, as one page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Add each turn's diff to the dashboard, cleared of secrets and without ignored files
    #[arg(long, requires = "html")]
    diffs: bool,
}

#[derive(clap::Args)]
pub(super) struct Period {
    /// Leave out what is older: 30m, 2h, 7d, today, yesterday, or a date such as 2027-01-31
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse_since(text, &ZonedDateTime::now()))]
    pub(super) since: Option<Timestamp>,
}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let (run, since) = (invocation.open(Authority::Event), self.period.since);
        if let Some(file) = self.html {
            let page = terminal::with_spinner("Reading the log", || dashboard::render(&run, since, self.diffs))?;
            write_page(invocation, &invocation.environment.cwd.join(file), &page)?;
            return Ok(ExitCode::SUCCESS);
        }
        let stats = terminal::with_spinner("Reading the log", || Stats::gather(&run, since))?;
        stats.warnings.iter().for_each(|warning| terminal::warning(warning));
        if invocation.json {
            terminal::json(&stats)?;
            return Ok(ExitCode::SUCCESS);
        }
        if stats.total.count == 0 {
            explain_silence(&run, since)?;
        } else {
            let period = since.map(|since| format!(" since {}", text::local_time(since))).unwrap_or_default();
            terminal::line(format_args!("{}{period}", paint(BOLD, &stats.project)))?;
        }
        terminal::line("")?;
        for (label, figures) in features(&stats) {
            terminal::line(format_args!("{}{figures}", paint(BOLD, format_args!("{label:13}"))))?;
        }
        print_objections(&stats)?;
        print_failures(&stats)?;
        print_latency(&stats)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn write_page(invocation: &Invocation, file: &Path, page: &str) -> Result<()> {
    // `/dev/stdout` or a pipe is written to, not replaced. A new file is private: it holds prompts.
    let is_stream = file.metadata().is_ok_and(|metadata| !metadata.is_file());
    let written =
        if is_stream { std::fs::write(file, page) } else { files::replace_unsynced(file, page.as_bytes(), 0o600) };
    written.with_context(|| format!("cannot write {}", file.display()))?;
    match (is_stream, invocation.json) {
        (true, _) => {}
        (_, true) => terminal::json(&serde_json::json!({ "html": file.to_string_lossy() }))?,
        (_, false) => terminal::line(format_args!("Wrote the dashboard to {}", file.display()))?,
    }
    Ok(())
}

/// Says why there may be no events to show.
pub(super) fn explain_silence(run: &Run, since: Option<Timestamp>) -> io::Result<()> {
    terminal::line(format_args!("No events to show for {}. {}", run.project.name(), advice_on_silence(run, since)))
}

fn print_objections(stats: &Stats) -> io::Result<()> {
    let mut sources = Vec::from_iter(&stats.objections.sources);
    sources.sort_by_key(|(_, fates)| Reverse(fates.asked + fates.blocked));
    let rows = sources.into_iter().map(|(source, &Fates { asked, ran, not_run, blocked })| {
        [vec![source.clone()], [asked, ran, not_run, blocked].map(|count| count.to_string()).into()].concat()
    });
    table(&["Rule or step", "Asked", "Then ran", "Did not run", "Blocked"], rows.collect())
}

fn print_failures(stats: &Stats) -> io::Result<()> {
    let rows = stats.failures.iter().take(FAILURES_SHOWN).map(|failure| {
        vec![failure.cause.clone(), failure.place(), failure.count.to_string(), text::local_time(failure.last_time)]
    });
    table(&["Failure", "In", "Count", "Last"], rows.collect())?;
    if stats.failures.len() > FAILURES_SHOWN {
        terminal::line(format_args!("And {} more, which --json lists.", stats.failures.len() - FAILURES_SHOWN))?;
    }
    if !stats.failures.is_empty() {
        terminal::line("For each failure in full, run `alfred-hooks log --failures`.")?;
    }
    Ok(())
}

fn print_latency(stats: &Stats) -> io::Result<()> {
    const COLUMNS: [&str; 5] = ["Count", "P50", "P95", "P99", "Success"];
    let cells = |name: String, runs: &Runs| {
        let times = [runs.p50_ms, runs.p95_ms, runs.p99_ms].map(|time| or_dash(time, milliseconds));
        [&[name, runs.count.to_string()], &times[..], &[or_dash(runs.success_rate, percent)]].concat()
    };
    let events = stats.events.iter().map(|(name, runs)| cells(name.clone(), runs));
    table(&[&["Event"], &COLUMNS[..]].concat(), events.collect())?;

    let steps = stats.chains.iter().flat_map(|(name, chain)| chain.steps.iter().map(move |step| (name, step)));
    let rows = steps.map(|(chain, step)| {
        let decisions =
            [step.statuses.asked, step.statuses.blocked, step.statuses.skipped].map(|count| count.to_string());
        let slowest = or_dash(step.runs.max_ms, milliseconds);
        [cells(format!("{chain}/{}", step.name), &step.runs), vec![slowest], decisions.into()].concat()
    });
    table(&[&["Step"], &COLUMNS[..], &["Slowest", "Asked", "Blocked", "Skipped"]].concat(), rows.collect())
}

/// Prints nothing if there are no rows.
fn table(heading: &[&str], rows: Vec<Vec<String>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    terminal::line("")?;
    terminal::table(heading, rows)
}

fn features(stats: &Stats) -> [(&'static str, String); 9] {
    let count = |number: u64, noun| text::count(number as usize, noun);
    let Activity { prompts, calls, failed_calls } = stats.activity;
    let clients = stats
        .clients
        .iter()
        .map(|(name, own)| format!("{name}: {}, {}", count(own.prompts, "prompt"), count(own.calls, "tool call")));
    let Fates { asked, ran, not_run, blocked } = stats.objections.total;
    let [in_all, slowest] = [Some(stats.total.total_ms), stats.total.max_ms].map(|time| or_dash(time, milliseconds));
    let Stats { guard, checkpoints, memory, injection, breakers, .. } = stats;
    let store = |&Store { stored, disk_bytes }: &Store| {
        format!("{} stored in {}", or_dash(stored, |count| count.to_string()), or_dash(disk_bytes, text::bytes))
    };
    let MemoryStats { captures, dropped, memories_recalled: recalled, .. } = memory;
    let injected = format!(
        "{}, mean size {} characters; memory hit rate {}, mean relevance {}",
        text::count(injection.count, "time"),
        or_dash(injection.mean_characters, |size| format!("{size:.0}")),
        or_dash(injection.hit_rate, percent),
        or_dash(injection.mean_relevance, |relevance| format!("{relevance:.2}")),
    );
    let latest = breakers.recent.last();
    let latest =
        latest.map(|change| format!("; last {} {} at {}", change.step, change.state, text::local_time(change.time)));
    [
        (
            "Agent",
            format!("{}, {}, of which {failed_calls} failed", count(prompts, "prompt"), count(calls, "tool call")),
        ),
        ("Clients", or_dash(clients.reduce(|all, one| all + "; " + &one), String::from)),
        ("Objections", format!("{asked} asked about ({ran} then ran, {not_run} did not), {blocked} blocked")),
        ("Guard", format!("{} safe, {} undoable, {} irreversible", guard.safe, guard.undoable, guard.irreversible)),
        ("Checkpoints", format!("{} taken; {}", checkpoints.taken, store(&checkpoints.store))),
        ("Memory", format!("{captures} captured, {dropped} dropped, {recalled} recalled; {}", store(&memory.store))),
        ("Injection", injected),
        ("Breakers", text::count(breakers.changes, "change") + &latest.unwrap_or_default()),
        ("Hooks", format!("{}, {in_all} in all; the slowest took {slowest}", count(stats.total.count, "event"))),
    ]
}

fn or_dash<T>(value: Option<T>, format: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), format)
}

/// Rounded down, so that one failure in a million is not shown as none.
fn percent(rate: f64) -> String {
    format!("{}%", (rate * 1000.0 + 1e-9).floor() / 10.0)
}

pub(super) fn milliseconds(time: f64) -> String {
    match time {
        ..10.0 => format!("{time:.2} ms"),
        ..1000.0 => format!("{time:.0} ms"),
        _ => format!("{:.1} s", time / 1e3),
    }
}
