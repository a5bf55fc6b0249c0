//! `file-guard`, `redact-secrets` and `security-summary`.

use std::path::Path;

use alfred_chain::ToolFacts;
use alfred_core::{files, secrets, text};
use alfred_protocol::Outcome;
use anyhow::Result;
use serde_json::{Value, json};

use super::{fields, named_file, warning};
use crate::StepInput;

const CREDENTIAL_ENDINGS: [&str; 9] = [
    ".env",
    ".env.local",
    ".env.production",
    "credentials.json",
    "secrets.json",
    "private.key",
    ".pem",
    "id_rsa",
    "id_ed25519",
];

const CONFIGURATION_FILES: [&str; 3] = ["package.json", "pyproject.toml", "tsconfig.json"];

/// The key under which these steps pass on what they have found.
const FINDINGS: &str = "security_findings";

pub(super) fn guard_file(input: &StepInput<'_>) -> Result<Outcome> {
    let Some(named) = named_file(input, "TOOL_INPUT_FILE_PATH") else {
        return Ok(Outcome::default());
    };
    let paths = [files::resolve(&named), named];
    // Case is ignored, as macOS ignores it.
    let with_ending = |endings: &[&str]| {
        let has_one = |path: &&Path| {
            endings
                .iter()
                .any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending))
        };
        let path = paths.iter().map(AsRef::as_ref).find(has_one)?;
        Some(input.run.project.relative(path).display().to_string())
    };
    Ok(if let Some(path) = with_ending(&CREDENTIAL_ENDINGS) {
        Outcome::deny(format!(
            "{path} is a protected file that holds credentials. Ask the user to change it."
        ))
    } else if let Some(path) = with_ending(&CONFIGURATION_FILES) {
        found(
            input,
            &format!("{path} configures the whole project, so review this change with care"),
        )
    } else {
        Outcome::default()
    })
}

pub(super) fn warn_of_secrets(input: &StepInput<'_>) -> Result<Outcome> {
    const MOST_NAMED: usize = 5;
    let from_variable = || {
        input
            .run
            .environment
            .variable("CC_TOOL_OUTPUT")
            .map(str::to_owned)
    };
    let facts = ToolFacts::of(input.event);
    let output = facts
        .output()
        .or_else(from_variable)
        .or_else(|| facts.call.command())
        .unwrap_or_default();
    let secrets = secrets::find(&output);
    if secrets.is_empty() {
        return Ok(Outcome::default());
    }
    let line_of = |offset| 1 + output[..offset].matches('\n').count();
    let named = secrets
        .iter()
        .take(MOST_NAMED)
        .map(|secret| format!("{} on line {}", secret.kind, line_of(secret.range.start)));
    let finding = format!(
        "this call holds {} ({}); keep secrets out of files and commits",
        text::count(secrets.len(), "possible secret"),
        named.collect::<Vec<_>>().join(", "),
    );
    let mut outcome = found(input, &finding);
    outcome
        .data
        .insert("secrets_found".to_owned(), secrets.len().into());
    Ok(outcome)
}

pub(super) fn sum_up(input: &StepInput<'_>) -> Result<Outcome> {
    let findings = findings_so_far(input);
    let summary = format!(
        "Security summary: {}",
        text::count(findings.len(), "finding")
    );
    let summary = findings.iter().fold(summary, |summary, finding| {
        format!("{summary}\n- {finding}")
    });
    let data = fields(json!({"security_summary": summary}));
    // A line on every clean call would teach people to skip the lines that matter.
    Ok(Outcome {
        data,
        ..if findings.is_empty() {
            Outcome::default()
        } else {
            Outcome::message(summary)
        }
    })
}

fn found(input: &StepInput<'_>, finding: &str) -> Outcome {
    let all = [findings_so_far(input), vec![finding]].concat();
    Outcome {
        data: fields(json!({FINDINGS: all})),
        ..warning(&format!("Warning: {finding}."))
    }
}

/// A script's `pass_output_to_next` can add one finding, as a string.
fn findings_so_far<'a>(input: &StepInput<'a>) -> Vec<&'a str> {
    match input.data.get(FINDINGS) {
        Some(Value::Array(findings)) => findings.iter().filter_map(Value::as_str).collect(),
        Some(Value::String(finding)) => vec![finding],
        _ => Vec::new(),
    }
}
