//! The three checks of a file's text: test patterns, import direction and backend layers.

pub(super) mod backend_layers;
pub(super) mod import_direction;
mod mask;
mod python_imports;
mod source;
pub(super) mod test_patterns;

use std::collections::HashMap;
use std::path::Path;

use alfred_base::{files, text};
use alfred_protocol::{Outcome, Rejection};
use anyhow::Result;
use source::{Finding, Source};

use crate::input::{Input, named_file};

/// An edit answers only for what it adds, so that an old file can be mended one line at a time.
pub(super) fn check(input: &Input<'_>, rules: fn(&Source<'_>) -> Vec<Finding>) -> Result<Outcome> {
    let Some(file) = named_file(input, "TOOL_INPUT_FILE_PATH").map(|file| files::resolve_folders(&file)) else {
        return Ok(Outcome::default());
    };
    let path = input.project.relative(&file);
    let Some(language) = mask::Language::of(path) else {
        return Ok(Outcome::default());
    };
    let texts = texts(input, &file);
    let (before, after) = (text::decode(texts.0.as_bytes()), text::decode(texts.1.as_bytes()));
    let (before, after) = (Source::new(path, &before, language), Source::new(path, &after, language));

    let mut old: HashMap<(String, &str), usize> = HashMap::new();
    for Finding { offset, problem } in rules(&before) {
        *old.entry((problem, before.line_at(offset).1)).or_default() += 1;
    }
    let mut findings = rules(&after);
    findings.sort_by_key(|finding| finding.offset);
    let mut reason = String::new();
    for Finding { offset, problem } in findings {
        let (number, line) = after.line_at(offset);
        match old.get_mut(&(problem.clone(), line)).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => reason += &format!("{}:{number}: {problem}\n", path.display()),
        }
    }
    if reason.is_empty() { Ok(Outcome::default()) } else { Err(Rejection { reason, ..Rejection::default() }.into()) }
}

/// The file before and after the call. A whole new text is judged as if there had been none.
fn texts(input: &Input<'_>, file: &Path) -> (String, String) {
    let edit = input.event.tool.as_ref().and_then(|tool| tool.files.first()).filter(|edit| edit.content.is_none());
    let edited = edit.and_then(|edit| {
        let before = match input.event.name.follows_tool() {
            true => edit.original.clone(),
            false => file.is_file().then(|| files::read_text(file).ok()).flatten(),
        }?;
        Some((before.replace("\r\n", "\n"), edit.applied_to(&before)?))
    });
    let from_variable = || input.environment.variable("TOOL_OUTPUT_CONTENT").map(str::to_owned);
    edited.unwrap_or_else(|| (String::new(), input.event.new_text().or_else(from_variable).unwrap_or_default()))
}

/// Checks that each sample gives exactly one finding with the expected words in it, or none for `""`.
#[cfg(test)]
fn assert_findings(rules: fn(&Source<'_>) -> Vec<Finding>, samples: &[(&str, &str, &str)]) {
    for (path, text, expected) in samples {
        for text in [(*text).to_owned(), text.replace('\n', "\r\n")] {
            let source = Source::new(Path::new(path), &text, mask::Language::of(Path::new(path)).unwrap());
            let problems: Vec<String> = rules(&source).into_iter().map(|finding| finding.problem).collect();
            let is_right = match &problems[..] {
                [] => expected.is_empty(),
                [problem] => !expected.is_empty() && problem.contains(expected),
                _ => false,
            };
            assert!(is_right, "{path}: {text:?} should give {expected:?}, and gave {problems:?}");
        }
    }
}
