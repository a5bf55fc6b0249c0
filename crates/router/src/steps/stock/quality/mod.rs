//! The three checks of a file's text: test patterns, import direction and backend layers.

mod backend_layers;
mod import_direction;
mod mask;
mod python_imports;
mod source;
mod test_patterns;

use std::collections::HashMap;
use std::path::Path;

use alfred_base::files;
use alfred_chain::{Rejection, ToolFacts};
use alfred_protocol::{Fields, Outcome};
use anyhow::Result;
use source::{Finding, Source};

use super::named_file;
use crate::StepInput;

pub(super) fn check_test_patterns(input: &StepInput<'_>) -> Result<Outcome> {
    check(input, test_patterns::findings)
}

pub(super) fn check_import_direction(input: &StepInput<'_>) -> Result<Outcome> {
    check(input, import_direction::findings)
}

pub(super) fn check_backend_layers(input: &StepInput<'_>) -> Result<Outcome> {
    check(input, backend_layers::findings)
}

/// An edit answers only for what it adds, so that an old file can be mended one line at a time.
fn check(input: &StepInput<'_>, rules: fn(&Source<'_>) -> Vec<Finding>) -> Result<Outcome> {
    let Some(file) = named_file(input, "TOOL_INPUT_FILE_PATH").map(|file| files::resolve_folders(&file)) else {
        return Ok(Outcome::default());
    };
    let path = input.run.project.relative(&file);
    let Some(language) = mask::Language::of(path) else {
        return Ok(Outcome::default());
    };
    let (before, after) = texts(input, &file);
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
fn texts(input: &StepInput<'_>, file: &Path) -> (String, String) {
    let call = ToolFacts::of(input.event).call;
    let mut edits = call.input.objects("edits");
    edits.extend(call.input.raw("old_string").map(|_| call.input.clone()));
    let on_disk = || file.is_file().then(|| files::read_text(file).ok()).flatten();
    let edited = || {
        let before = match input.event.name.follows_tool() {
            true => input.event.fields.object("tool_response").text("originalFile"),
            false => on_disk(),
        };
        // The client edits a CRLF file by text that has LF.
        let before = before?.replace("\r\n", "\n");
        Some((edits.iter().try_fold(before.clone(), apply)?, before))
    };
    if let Some((after, before)) = (!edits.is_empty()).then(edited).flatten() {
        return (before, after);
    }
    let from_variable = || input.run.environment.variable("TOOL_OUTPUT_CONTENT").map(str::to_owned);
    (String::new(), call.new_text().or_else(from_variable).unwrap_or_default())
}

fn apply(text: String, edit: &Fields<'_>) -> Option<String> {
    let (old, new) = (edit.text("old_string").filter(|old| text.contains(old))?, edit.text("new_string")?);
    Some(if edit.flag("replace_all") && !old.is_empty() {
        text.replace(&old, &new)
    } else {
        text.replacen(&old, &new, 1)
    })
}

/// Checks that each sample gives exactly one finding with the expected words in it, or none for `""`.
#[cfg(test)]
fn assert_findings(rules: fn(&Source<'_>) -> Vec<Finding>, samples: &[(&str, &str, &str)]) {
    for (path, text, expected) in samples {
        for text in [(*text).to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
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
