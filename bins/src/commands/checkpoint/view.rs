//! Prints lists of checkpoints and diffs.

use alfred_base::text;
use alfred_core::checkpoint::{CallReport, CallState, Checkpoint, FileChange, Patch};
use anyhow::Result;
use serde_json::json;

use crate::commands::{Invocation, patches, undo};
use crate::pager;
use crate::terminal::{self, BOLD, CYAN, DIM, YELLOW, paint};

const FILES_PER_ROW: usize = 4;

pub(super) fn list(invocation: &Invocation, reports: &[CallReport]) -> Result<()> {
    if invocation.json {
        return Ok(terminal::json(&reports)?);
    }
    if reports.is_empty() {
        return Ok(terminal::line("No checkpoints yet. One is taken before each tool call that may write.")?);
    }
    let entries = reports.iter().map(|report| format!("{}\n          {}\n", heading(report, 100), changes(report)));
    pager::show(&invocation.environment, &entries.collect::<String>())
}

pub(super) fn show(invocation: &Invocation, (report, patches): (CallReport, Vec<Patch>)) -> Result<()> {
    if invocation.json {
        let mut value = json!(report);
        value["patches"] = json!(patches);
        return Ok(terminal::json(&value)?);
    }
    let Checkpoint { session, prompt, tool, .. } = &report.checkpoint;
    let mut page = heading(&report, usize::MAX) + "\n";
    let scope = if report.whole_project { "the whole project" } else { "only the files that its step named" };
    let facts = [
        ("Tool", tool.as_str()),
        ("Session", session),
        ("Prompt", prompt),
        ("Holds", scope),
        ("Changed", &changes(&report)),
    ];
    for (label, value) in facts.into_iter().filter(|(_, value)| !value.is_empty()) {
        page += &format!("{:10}{value}\n", format!("{label}:"));
    }
    if !patches.is_empty() {
        page += &format!("\n{}", patches::coloured(&patches));
    }
    pager::show(&invocation.environment, &page)
}

fn heading(report: &CallReport, summary_length: usize) -> String {
    let checkpoint = &report.checkpoint;
    let state = match report.state {
        CallState::Undone => paint(YELLOW, "  (undone)"),
        CallState::Denied => paint(YELLOW, "  (denied)"),
        CallState::Open | CallState::Done => String::new(),
    };
    let mut heading = format!(
        "{}  {}  {}{state}",
        paint(CYAN, &checkpoint.id),
        checkpoint.name,
        paint(DIM, text::local_time(checkpoint.time))
    );
    if !checkpoint.summary.is_empty() {
        heading += &format!("\n          {}", paint(BOLD, text::one_line(&checkpoint.summary, summary_length)));
    }
    heading
}

fn changes(report: &CallReport) -> String {
    let described = |files: &[FileChange]| files.iter().map(undo::describe).collect();
    let lost = report.lost.iter().map(|lost| text::one_line(&lost.to_string(), 200)).collect();
    let groups: [(&str, Vec<String>); 4] = [
        ("", described(&report.files)),
        ("git: ", report.git.clone()),
        ("cannot be undone: ", lost),
        ("perhaps: ", described(&report.doubtful)),
    ];
    let groups = groups.iter().filter(|(_, items)| !items.is_empty());
    let parts: Vec<String> =
        groups.map(|(label, items)| format!("{label}{}", text::list(items, FILES_PER_ROW))).collect();
    match report.state {
        _ if !parts.is_empty() => parts.join("; "),
        CallState::Open if report.checkpoint.operation.is_agents() => paint(DIM, "not finished"),
        CallState::Open => paint(DIM, "no step follows it"),
        _ => paint(DIM, "no changes"),
    }
}
