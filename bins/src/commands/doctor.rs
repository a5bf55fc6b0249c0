//! `doctor`: finds and explains what is wrong.

use std::process::ExitCode;

use alfred_admin::doctor::{self, Finding, Status};
use alfred_admin::setup::Report;
use alfred_base::text;
use alfred_router::settings::Authority;
use anyhow::Result;
use serde_json::json;

use super::{Invocation, setup};
use crate::terminal::{self, BOLD, CYAN, GREEN, RED, YELLOW, paint};

/// Find what keeps the hooks from working, and name each fix
///
/// Exits 1 if a fault remains.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks doctor --fix")]
pub(super) struct Arguments {
    /// Make the fixes that lose nothing and grant no trust, then check again
    #[arg(long)]
    fix: bool,
    /// Give up the checkpoints that are damaged, so that the next one saves every file afresh
    #[arg(long)]
    drop_broken_checkpoints: bool,
}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let (environment, project) = (&invocation.environment, &invocation.project());
        let examine = || terminal::with_spinner("Checking", || doctor::examine(environment, project));
        if self.drop_broken_checkpoints {
            let dropped = invocation.open(Authority::Event).checkpoints().repair()?;
            terminal::notice(format_args!("Dropped {}.", text::count(dropped, "checkpoint")));
        }
        let mut findings = examine();
        let mut repairs: Vec<Report> = Vec::new();
        if self.fix && findings.iter().any(|finding| finding.repair.is_some()) {
            for result in doctor::repair(environment, project, &findings) {
                match result {
                    Ok(report) => repairs.push(report),
                    Err(error) => terminal::warning(&format!("a fix failed: {error:#}")),
                }
            }
            findings = examine();
        }
        let faults = findings.iter().filter(|finding| finding.status == Status::Fault).count();
        if invocation.json {
            terminal::json(&json!({"faults": faults, "findings": findings, "repairs": repairs}))?;
        } else {
            for report in &repairs {
                setup::print_changes(project, report, false)?;
            }
            findings.iter().try_for_each(print_finding)?;
            let fixable =
                findings.iter().filter(|finding| finding.status == Status::Fault && finding.repair.is_some()).count();
            terminal::line(match (faults, fixable) {
                (0, _) => "\nNo faults.".to_owned(),
                (_, 1..) if !self.fix => {
                    format!("\n{}; `alfred-hooks doctor --fix` repairs {fixable}.", text::count(faults, "fault"))
                }
                _ => format!("\n{}.", text::count(faults, "fault")),
            })?;
        }
        Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn print_finding(finding: &Finding) -> std::io::Result<()> {
    let status = match finding.status {
        Status::Ok => paint(GREEN, "ok     "),
        Status::Warning => paint(YELLOW, "warning"),
        Status::Fault => paint(RED, "fault  "),
    };
    terminal::line(format_args!(
        "{status}  {}  {}",
        paint(BOLD, format_args!("{:13}", finding.check)),
        finding.message
    ))?;
    finding.fix.iter().try_for_each(|fix| terminal::line(format_args!("{:24}{} {fix}", "", paint(CYAN, "Fix:"))))
}
