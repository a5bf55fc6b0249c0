//! The `stats` command.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use alfred_admin::dashboard;
use alfred_admin::stats::{Failure, MemoryStats, Runs, Stats, Store, parse_since};
use alfred_base::{files, text};
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};
use jiff::{Timestamp, ZonedDateTime};

use super::Invocation;
use crate::terminal::{self, BOLD, paint};

const FAILURES_SHOWN: usize = 10;

/// Show latency, failures, verdicts, checkpoints and memory use, or write a dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks stats --since 7d --html report.html")]
pub(super) struct Arguments {
    #[command(flatten)]
    period: Period,
    /// Write a dashboard with each conversation's timeline, as one page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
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
            let page = terminal::with_spinner("Reading the log", || dashboard::render(&run, since))?;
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
            explain_silence(&run)?;
        } else {
            print_tables(&stats)?;
        }
        terminal::line("")?;
        for (label, figures) in features(&stats) {
            terminal::line(format_args!("{}{figures}", paint(BOLD, format_args!("{label:13}"))))?;
        }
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
pub(super) fn explain_silence(run: &Run) -> io::Result<()> {
    let reason = if run.settings().execution_settings.enable_performance_tracking {
        "If you expected some, run `alfred-hooks doctor`."
    } else {
        "Only faults are recorded, because execution_settings.enable_performance_tracking is off."
    };
    terminal::line(format_args!("No events to show for {}. {reason}", run.project.name()))
}

fn print_tables(stats: &Stats) -> io::Result<()> {
    const COLUMNS: [&str; 5] = ["Count", "P50", "P95", "P99", "Success"];
    let cells = |name: String, runs: &Runs| {
        let times = [runs.p50_ms, runs.p95_ms, runs.p99_ms].map(|time| or_dash(time, milliseconds));
        [&[name, runs.count.to_string()], &times[..], &[or_dash(runs.success_rate, percent)]].concat()
    };
    let period = stats.since.map(|since| format!(" since {}", text::local_time(since))).unwrap_or_default();
    let (events, time) = (text::count(stats.total.count as usize, "event"), milliseconds(stats.total.total_ms));
    terminal::line(format_args!("{}: {events}{period}, {time} in all\n", paint(BOLD, &stats.project)))?;
    let events = stats.events.iter().map(|(name, runs)| cells(name.clone(), runs));
    terminal::table(&[&["Event"], &COLUMNS[..]].concat(), events)?;

    if !stats.chains.is_empty() {
        let steps = stats.chains.iter().flat_map(|(name, chain)| chain.steps.iter().map(move |step| (name, step)));
        let rows = steps.map(|(chain, step)| {
            let decisions = [step.statuses.asked, step.statuses.blocked, step.statuses.skipped];
            [cells(format!("{chain}/{}", step.name), &step.runs), decisions.map(|count| count.to_string()).into()]
                .concat()
        });
        terminal::line("")?;
        terminal::table(&[&["Step"], &COLUMNS[..], &["Asked", "Blocked", "Skipped"]].concat(), rows)?;
    }
    if !stats.failures.is_empty() {
        let rows =
            stats.failures.iter().take(FAILURES_SHOWN).map(|Failure { cause, source, count, last_time, .. }| {
                vec![cause.clone(), source.clone(), count.to_string(), text::local_time(*last_time)]
            });
        terminal::line("")?;
        terminal::table(&["Failure", "In", "Count", "Last"], rows)?;
        terminal::line("For each failure in full, run `alfred-hooks log --failures`.")?;
    }
    Ok(())
}

fn features(stats: &Stats) -> [(&'static str, String); 5] {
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
        ("Guard", format!("{} safe, {} undoable, {} irreversible", guard.safe, guard.undoable, guard.irreversible)),
        ("Checkpoints", format!("{} taken; {}", checkpoints.taken, store(&checkpoints.store))),
        ("Memory", format!("{captures} captured, {dropped} dropped, {recalled} recalled; {}", store(&memory.store))),
        ("Injection", injected),
        ("Breakers", text::count(breakers.changes, "change") + &latest.unwrap_or_default()),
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
