//! A project's total coverage: from the newest standard report, or else measured with its tools.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::files;
use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::counts::attribute;
use super::ensure_trusted;
use super::suite::{self, Suite, Tool, command, joined};
use crate::input::Input;

/// coverage.py's database, which only that tool can total.
const PYTHON_DATA: &str = ".coverage";

const REPORTS: [&str; 11] = [
    PYTHON_DATA,
    "coverage.xml",
    "coverage.json",
    "cobertura.xml",
    "lcov.info",
    "coverage.out",
    "cover.out",
    "coverage/lcov.info",
    "coverage/cobertura-coverage.xml",
    "coverage/coverage-summary.json",
    "target/llvm-cov/lcov.info",
];

/// An older report says little about the code as it is now.
const MAX_REPORT_AGE: Duration = Duration::from_secs(24 * 60 * 60);

const REPORT_LIMIT: u64 = 256 << 20;

/// The percentage and where it comes from. `None` if there is no recent report and no tool to make one.
pub(super) fn total(input: &Input<'_>, suites: &[Suite]) -> Result<Option<(f64, String)>> {
    let folders = suites.iter().map(|suite| &suite.folder).chain([&input.project.root]);
    for folder in folders {
        if let Some(total) = reported_in(input, folder)? {
            return Ok(Some(total));
        }
    }
    for suite in suites {
        if let Some(percent) = measure(input, suite)? {
            return Ok(Some((percent, suite.name().to_owned())));
        }
    }
    Ok(None)
}

/// The total of the newest report in `folder` that can be read. It is an error if none of them can.
fn reported_in(input: &Input<'_>, folder: &Path) -> Result<Option<(f64, String)>> {
    let with_age = |path: PathBuf| Some((files::age(&files::resolve(&path)).ok()?, path));
    let mut reports: Vec<_> = REPORTS.iter().filter_map(|name| with_age(folder.join(name))).collect();
    reports.retain(|(age, path)| *age < MAX_REPORT_AGE && path.is_file());
    reports.sort_by_key(|(age, _)| *age);
    let mut first_error = None;
    for (_, report) in &reports {
        let name = input.project.relative(report).display().to_string();
        match read(input, report) {
            Ok(percent) => return Ok(Some((percent, name))),
            Err(error) => first_error = first_error.or(Some(error.context(format!("cannot read {name}")))),
        }
    }
    first_error.map_or(Ok(None), Err)
}

fn read(input: &Input<'_>, report: &Path) -> Result<f64> {
    if let (true, Some(folder)) = (report.ends_with(PYTHON_DATA), report.parent()) {
        ensure_trusted(input)?;
        let mut command = suite::python_tool(input, folder, "coverage");
        command.args(["report", "--precision=2"]);
        let output = suite::run(input, command, folder)?.output;
        let mut percentages = output.lines().filter(|line| line.starts_with("TOTAL")).flat_map(str::split_whitespace);
        let total = percentages.find_map(|word| word.strip_suffix('%')?.parse().ok());
        return total.with_context(|| format!("`coverage report` gave no total: {}", output.trim()));
    }
    ensure!(report.metadata()?.len() <= REPORT_LIMIT, "it is over the limit of {} MB", REPORT_LIMIT >> 20);
    percent_in(&files::read_text(report)?)
        .context("it has no total in Cobertura, lcov, Istanbul, coverage.py or Go form")
}

/// Runs the whole suite with coverage on. A tool that lacks its coverage plugin writes no report.
fn measure(input: &Input<'_>, suite: &Suite) -> Result<Option<f64>> {
    ensure_trusted(input)?;
    let scratch = tempfile::tempdir()?;
    let report = scratch.path().join("report");
    let (mut command, option) = match suite.tool {
        Tool::Cargo => (command(&["cargo", "llvm-cov", "--lcov", "--ignore-run-fail"]), "--output-path="),
        Tool::Go => (command(&["go", "test", "./..."]), "-coverprofile="),
        Tool::Pytest => (suite::python_tool(input, &suite.folder, "pytest"), "--cov-report=xml:"),
        Tool::Npm => {
            let Some(script) =
                ["coverage", "test:coverage"].into_iter().find(|script| suite::has_npm_script(&suite.folder, script))
            else {
                return Ok(None);
            };
            suite::run(input, command(&["npm", "run", script]), &suite.folder)?;
            return Ok(reported_in(input, &suite.folder)?.map(|(percent, _)| percent));
        }
    };
    if suite.tool == Tool::Pytest {
        command.args(["-q", "--cov=."]).env("COVERAGE_FILE", scratch.path().join("data"));
    }
    command.arg(joined(option, &report));
    suite::run(input, command, &suite.folder)?;
    Ok(files::read_text(&report).ok().as_deref().and_then(percent_in))
}

/// The share of lines, or of Go's statements, that ran.
fn percent_in(report: &str) -> Option<f64> {
    let share = |(covered, all): (f64, f64)| (all > 0.0).then(|| 100.0 * covered / all);
    let report = report.trim_start();
    if report.starts_with('<') {
        let rate: f64 = attribute(report.split_once("<coverage")?.1, "line-rate")?.parse().ok()?;
        Some(100.0 * rate)
    } else if report.starts_with('{') {
        let json: Value = serde_json::from_str(report).ok()?;
        let places = ["/total/lines/pct", "/totals/percent_covered", "/data/0/totals/lines/percent"];
        places.iter().find_map(|place| json.pointer(place)?.as_f64())
    } else if report.starts_with("mode:") {
        // A block is listed once for each package whose tests could reach it.
        let mut blocks: HashMap<&str, (f64, bool)> = HashMap::new();
        for line in report.lines().skip(1) {
            let mut fields = line.trim_end().rsplitn(3, ' ');
            if let (Some(runs), Some(Ok(statements)), Some(block)) =
                (fields.next(), fields.next().map(str::parse), fields.next())
            {
                blocks.entry(block).or_insert((statements, false)).1 |= runs != "0";
            }
        }
        let statements =
            |ran_only: bool| blocks.values().filter(|(_, ran)| *ran || !ran_only).map(|(count, _)| count).sum();
        share((statements(true), statements(false)))
    } else {
        let sum = |key| report.lines().filter_map(|line| line.strip_prefix(key)?.trim().parse::<f64>().ok()).sum();
        // The totals are optional in lcov, and the lines are not.
        let runs = || report.lines().filter_map(|line| line.strip_prefix("DA:")?.split(',').nth(1));
        share((sum("LH:"), sum("LF:")))
            .or_else(|| share((runs().filter(|runs| runs.trim() != "0").count() as f64, runs().count() as f64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_report_gives_the_same_total() {
        for report in [
            "<?xml version=\"1.0\"?>\n<!DOCTYPE coverage>\n<coverage branch-rate=\"0\"\n  line-rate=\"0.75\"><package line-rate=\"1\"/>",
            r#"{"total": {"lines": {"pct": 75}, "branches": {"pct": 10}}}"#,
            r#"{"totals": {"percent_covered": 75.0}}"#,
            "mode: set\na b.go:1.1,2.2 3 1\na b.go:1.1,2.2 3 0\na b.go:3.1,4.2 1 0\n",
            "SF:a\r\nLF:2\r\nLH:2\r\nend_of_record\r\nSF:b\r\nLF:2\r\nLH:1\r\nend_of_record\r\n",
            "SF:a\nDA:1,4\nDA:2,0\nDA:3,1\nDA:4,1\nend_of_record\n",
        ] {
            assert_eq!(percent_in(report), Some(75.0), "{report}");
        }
        assert_eq!(percent_in("mode: set\n"), None);
        assert_eq!(percent_in("nonsense"), None);
    }
}
