//! `file-guard`, `redact-secrets` and `security-summary`.

use std::path::Path;

use alfred_base::secrets::{self, SecretKind};
use alfred_base::{files, text};
use alfred_protocol::Outcome;
use anyhow::Result;
use serde_json::{Value, json};

use crate::input::{Input, fields, named_file, warning};

const CREDENTIAL_ENDINGS: [&str; 13] = [
    ".env",
    ".env.local",
    ".env.production",
    "credentials.json",
    "secrets.json",
    ".key",
    ".pem",
    ".p12",
    ".pfx",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];

/// With one of these in its name, a `.env.*` file is meant to be shared.
const EXAMPLE_MARKS: [&str; 5] = ["example", "sample", "template", "tmpl", "dist"];

const CONFIGURATION_FILES: [&str; 3] = ["package.json", "pyproject.toml", "tsconfig.json"];

/// A prefix in lower case, how many letters and digits follow it, and whose it is. The shell hook of this name
/// warns of these in any letter case and however short or plain, which the redactor's table must not.
const TOKEN_SHAPES: [(&str, usize, &str); 8] = [
    ("sk-", 20, "OpenAI"),
    ("ghp_", 36, "GitHub"),
    ("akia", 16, "AWS"),
    ("xoxa-", 1, "Slack"),
    ("xoxb-", 1, "Slack"),
    ("xoxp-", 1, "Slack"),
    ("xoxr-", 1, "Slack"),
    ("xoxs-", 1, "Slack"),
];

/// The key under which these steps pass on what they have found.
const FINDINGS: &str = "security_findings";

pub(super) fn guard_file(input: &Input<'_>) -> Result<Outcome> {
    let Some(named) = named_file(input, "TOOL_INPUT_FILE_PATH") else {
        return Ok(Outcome::default());
    };
    let paths = [files::resolve(&named), named];
    // Case is ignored, as macOS ignores it.
    let named_so = |fits: fn(&str) -> bool| {
        let has_name = |path: &&Path| path.file_name().is_some_and(|name| fits(&name.to_string_lossy().to_lowercase()));
        let path = paths.iter().map(AsRef::as_ref).find(has_name)?;
        Some(input.project.relative(path).display().to_string())
    };
    Ok(if let Some(path) = named_so(holds_credentials) {
        Outcome::deny(format!("{path} is a protected file that holds credentials. Ask the user to change it."))
    } else if let Some(path) = named_so(|name| CONFIGURATION_FILES.iter().any(|file| name.ends_with(file))) {
        found(input, &format!("{path} configures the whole project, so review this change with care"))
    } else {
        Outcome::default()
    })
}

fn holds_credentials(name: &str) -> bool {
    CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.starts_with(".env.") && !EXAMPLE_MARKS.iter().any(|mark| name.contains(mark)))
}

pub(super) fn warn_of_secrets(input: &Input<'_>) -> Result<Outcome> {
    const MOST_NAMED: usize = 5;
    let from_variable = || input.environment.variable("CC_TOOL_OUTPUT").map(str::to_owned);
    let command = || input.event.command().map(str::to_owned);
    let output = input.event.output().or_else(from_variable).or_else(command).unwrap_or_default();
    let secrets = possible_secrets(&output);
    if secrets.is_empty() {
        return Ok(Outcome::default());
    }
    let line_of = |offset| 1 + output[..offset].matches('\n').count();
    let named = secrets.iter().take(MOST_NAMED).map(|(offset, kind)| format!("{kind} on line {}", line_of(*offset)));
    let finding = format!(
        "this call holds {} ({}); keep secrets out of files and commits",
        text::count(secrets.len(), "possible secret"),
        named.collect::<Vec<_>>().join(", "),
    );
    let mut outcome = found(input, &finding);
    outcome.data.insert("secrets_found".to_owned(), secrets.len().into());
    Ok(outcome)
}

/// Offsets and kinds, one for a line. The redactor spares what looks like a placeholder or a plain
/// word; a warning costs less than a redaction, so here the bare shapes count too.
fn possible_secrets(text: &str) -> Vec<(usize, SecretKind)> {
    let mut found: Vec<_> = secrets::find(text).into_iter().map(|secret| (secret.range.start, secret.kind)).collect();
    let lower = text.to_ascii_lowercase();
    let after =
        |word: &'static str| lower.match_indices(word).map(|(offset, word)| (offset, &lower[offset + word.len()..]));
    for (prefix, length, vendor) in TOKEN_SHAPES {
        let is_token = |(offset, rest): &(usize, &str)| {
            !lower[..*offset].ends_with(char::is_alphanumeric)
                && rest.bytes().take(length).filter(u8::is_ascii_alphanumeric).count() == length
        };
        found.extend(after(prefix).filter(is_token).map(|(offset, _)| (offset, SecretKind::VendorToken(vendor))));
    }
    let is_quoted_value = |rest: &str| {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(['=', ':']).unwrap_or_default();
        matches!(value.trim_start_matches(' ').as_bytes(), [quote @ (b'"' | b'\''), first, ..] if first != quote)
    };
    let named = ["password", "secret"].into_iter().flat_map(after).filter(|(_, rest)| is_quoted_value(rest));
    found.extend(named.map(|(offset, _)| (offset, SecretKind::NamedValue)));
    found.sort_by_key(|(offset, _)| *offset);
    let mut previous = None;
    found.retain(|(offset, _)| previous.replace(*offset).is_none_or(|previous| text[previous..*offset].contains('\n')));
    found
}

pub(super) fn sum_up(input: &Input<'_>) -> Result<Outcome> {
    let findings = findings_so_far(input);
    let summary = format!("Security summary: {}", text::count(findings.len(), "finding"));
    let summary = findings.iter().fold(summary, |summary, finding| format!("{summary}\n- {finding}"));
    let data = fields(json!({"security_summary": summary}));
    // A line on every clean call would teach people to skip the lines that matter.
    Ok(Outcome { data, ..if findings.is_empty() { Outcome::default() } else { Outcome::message(summary) } })
}

fn found(input: &Input<'_>, finding: &str) -> Outcome {
    let all = [findings_so_far(input), vec![finding]].concat();
    Outcome { data: fields(json!({FINDINGS: all})), ..warning(&format!("Warning: {finding}.")) }
}

/// A script's `pass_output_to_next` can add one finding, as a string.
fn findings_so_far<'a>(input: &Input<'a>) -> Vec<&'a str> {
    match input.data.get(FINDINGS) {
        Some(Value::Array(findings)) => findings.iter().filter_map(Value::as_str).collect(),
        Some(Value::String(finding)) => vec![finding],
        _ => Vec::new(),
    }
}
