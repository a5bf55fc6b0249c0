//! `test-runner`, `coverage-check` and `evidence-collector`.

mod counts;
mod coverage;
mod suite;

use std::fs;

use alfred_base::fields::Fields;
use alfred_base::{files, secrets};
use alfred_core::log_file::{self, EVIDENCE};
use alfred_protocol::{Outcome, Rejection};
use anyhow::{Context, Result, ensure};
use counts::Counts;
use serde_json::{Value, json};
use suite::Suite;

use crate::input::{Input, fields, named_file, warning};

const LINES_SHOWN: usize = 30;

/// What the steps before pass on, which is the evidence.
const FIGURES: [&str; 7] = [
    "test_count",
    "tests_passed",
    "tests_failed",
    "tests_skipped",
    "test_exit_code",
    "coverage_percent",
    "coverage_threshold",
];

const ARTIFACTS: [(&str, &[&str]); 3] = [
    ("test_results", &["pytest.xml", "junit.xml"]),
    ("coverage", &[".coverage", "coverage.xml", "coverage", "lcov.info", "coverage.out"]),
    ("lint", &["lint-results.json", "eslint-report.json"]),
];

/// The suite of the call's file or, where there is no call, those at the project's root.
fn suites(input: &Input<'_>) -> Vec<Suite> {
    let root = &input.project.root;
    match named_file(input, "CC_TOOL_FILE_PATH") {
        Some(file) => Suite::of_file(&files::resolve(&file), root).into_iter().collect(),
        None if input.event.tool.is_some() => Vec::new(),
        None => Suite::all_in(root),
    }
}

/// Tests, and the settings of coverage tools, are the project's own code.
fn ensure_trusted(input: &Input<'_>) -> Result<()> {
    ensure!(input.is_trusted, "this project's tests run only after `alfred-hooks trust`");
    Ok(())
}

pub(super) fn run_tests(input: &Input<'_>) -> Result<Outcome> {
    let suites = suites(input);
    if suites.is_empty() {
        let news = input
            .event
            .tool
            .is_none()
            .then(|| "No tests ran: `test-runner` knows no suite in this project.".to_owned());
        return Ok(Outcome { messages: Vec::from_iter(news), ..Outcome::default() });
    }
    ensure_trusted(input)?;
    let (mut total, mut exit_code, mut failures) = (None, 0, String::new());
    for suite in &suites {
        let run = suite.test(input)?;
        total = [total, run.counts].into_iter().flatten().reduce(Counts::plus);
        if run.code != 0 {
            exit_code = run.code;
            let lines: Vec<&str> = run.output.trim().lines().collect();
            let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n");
            failures += &format!("\n{} exited {}:\n{last}", suite.name(), run.code);
        }
    }
    let data = fields(json!({
        "test_count": total.map(|counts| counts.passed + counts.failed + counts.skipped),
        "tests_passed": total.map(|counts| counts.passed),
        "tests_failed": total.map(|counts| counts.failed),
        "tests_skipped": total.map(|counts| counts.skipped),
        "test_exit_code": exit_code,
    }));
    let counted =
        total.map(|Counts { passed, failed, .. }| format!(": {passed} passed, {failed} failed")).unwrap_or_default();
    if exit_code != 0 {
        return Err(Rejection { reason: format!("Tests failed{counted}.{failures}"), data }.into());
    }
    Ok(Outcome { data, ..Outcome::message(format!("Tests succeeded{counted}.")) })
}

pub(super) fn check_coverage(input: &Input<'_>) -> Result<Outcome> {
    let threshold = input.environment.variable("COVERAGE_THRESHOLD").unwrap_or("80");
    let threshold =
        threshold.trim().trim_end_matches('%').parse::<f64>().ok().filter(|number| (0.0..=100.0).contains(number));
    let threshold = threshold.context("COVERAGE_THRESHOLD must be a number from 0 to 100")?;
    let suites = suites(input);
    let Some((percent, source)) = coverage::total(input, &suites)? else {
        // The edit of a file that has no tests calls for no figure.
        return Ok(if suites.is_empty() && input.event.tool.is_some() {
            Outcome::default()
        } else {
            Outcome::message(
                "Coverage was not checked: there is no report from the last 24 hours, and no coverage tool made one.",
            )
        });
    };
    // Rounded down, so that a figure below the threshold is never shown as equal to it.
    let percent = (percent * 100.0 + 1e-6).floor() / 100.0;
    let outcome = if percent < threshold {
        warning(&format!("Warning: coverage is {percent}% by {source}, below the threshold of {threshold}%."))
    } else {
        Outcome::message(format!("Coverage is {percent}% by {source}."))
    };
    Ok(Outcome { data: fields(json!({"coverage_percent": percent, "coverage_threshold": threshold})), ..outcome })
}

pub(super) fn collect_evidence(input: &Input<'_>) -> Result<Outcome> {
    let (project, event) = (input.project, input.event);
    let from_variable = || input.environment.variable("CC_LAST_EXIT_CODE")?.trim().parse().ok();
    let in_payload = |key| serde_json::from_str::<Value>(Fields::parse(event.raw).ok()?.raw(key)?).ok();
    let figures = FIGURES
        .into_iter()
        .filter_map(|key| Some((key.to_owned(), input.data.get(key).cloned().or_else(|| in_payload(key))?)));
    let mut evidence: serde_json::Map<String, Value> = figures.collect();
    // An edit that ran no tests leaves the last evidence standing.
    let is_edit = event.new_text().is_some();
    if evidence.is_empty() && is_edit && log_file::folder(project).join(EVIDENCE).exists() {
        return Ok(Outcome::default());
    }
    evidence.extend(fields(json!({
        "exit_code": event.result.exit_code.or_else(from_variable),
        "time": jiff::Timestamp::now(),
        "session_id": event.session_id,
        "file": named_file(input, "CC_TOOL_FILE_PATH").map(|file| project.relative(&file).display().to_string()),
    })));
    let mut found = Vec::from_iter(evidence.get("exit_code").map(|code| format!("exit code {code}")));
    for (kind, names) in ARTIFACTS {
        let mut present: Vec<String> =
            names.iter().filter(|name| project.root.join(name).exists()).map(|name| (*name).to_owned()).collect();
        if kind == "test_results" {
            let entries = fs::read_dir(project.root.join("test-results")).into_iter().flatten().flatten();
            present.extend(entries.take(5).map(|entry| format!("test-results/{}", entry.file_name().display())));
        }
        found.extend(present.iter().cloned());
        evidence.insert(kind.to_owned(), present.into());
    }
    let mut evidence = Value::from(evidence);
    secrets::redact_json(&mut evidence);
    let write = |folder: std::path::PathBuf| {
        files::replace_private_unsynced(&folder.join(EVIDENCE), format!("{evidence:#}\n").as_bytes())
    };
    let file = format!("{}/{EVIDENCE}", log_file::FOLDER);
    log_file::prepare_folder(project).and_then(write).with_context(|| format!("cannot write {file}"))?;
    Ok(Outcome {
        data: fields(json!({"evidence_file": file})),
        ..Outcome::message([format!("Evidence is in {file}"), found.join(", ")].join(": ").trim_end_matches([':', ' ']))
    })
}
