//! The lines of a command's output that say what went wrong.

use std::path::Path;

use alfred_base::text;
use alfred_protocol::ToolResult;

use super::{clean, from_root, without_controls};
use crate::signature;

/// This much of the output is read, half from each end, and this many lines are kept.
const SCANNED: usize = 12_000;
const MOST_LINES: usize = 12;
const LINE_LENGTH: usize = 240;
/// A pipe hides the exit code, and then a failure shows in this many last lines.
const LAST_LINES: usize = 3;
/// A line with fewer words says too little to be known again.
const FEWEST_WORDS: usize = 3;

#[rustfmt::skip]
const MARKS: &[&str] = &[
    "error:", "error[", "error ts", "fatal:", "panic:", "exception:", "failed:", "failed to ", "not found", "no such ",
    "permission denied", "connection refused", "already in use", "cannot find", "could not ", "unable to ",
];
#[rustfmt::skip]
const OPENINGS: &[&str] = &[
    "--- fail", "(fail)", "failed ", "error ", "err_", "npm err", "conflict (", "× ", "✖ ", "✗ ",
];
/// What tools say of any failure, whatever its cause.
#[rustfmt::skip]
const SUMMARIES: &[&str] = &[
    "exit code", "exit status", "exited with", "(code ", "errors were", "warnings were", "aborting due", " problem",
    "could not compile", "some refs", "run_first_fail", "command failed", "test failed", "log of this run", "make: ***",
];
const SUMMARY_ENDS: [&str; 5] = ["task failed", "build failed", "tests failed", "job failed", "script failed"];

/// The errors that a command printed, cleared of secrets and with paths from `root` on. `None` if it worked.
pub(crate) fn of(result: &ToolResult<'_>, root: &Path) -> Option<Vec<String>> {
    let output = result.error.as_deref().or(result.printed.as_deref()).or(result.returned.as_deref())?;
    in_output(output, result.error.is_some() || result.exit_code.is_some_and(|code| code != 0), root)
}

fn in_output(output: &str, has_failed: bool, root: &Path) -> Option<Vec<String>> {
    if !has_failed && !ends_in_failure(output) {
        return None;
    }
    let output = from_root(&text::clip(&clean(output), SCANNED), root);
    let lines = || output.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_telling = |line: &&str| {
        let lower_case = line.to_lowercase();
        signature::words(line).count() >= FEWEST_WORDS
            && !SUMMARY_ENDS.iter().any(|it| lower_case.ends_with(it))
            && !SUMMARIES.iter().any(|it| lower_case.contains(it))
    };
    let mut found: Vec<&str> = lines().filter(|line| is_error(line)).filter(is_telling).collect();
    if found.is_empty() && has_failed {
        found.extend(lines().next_back().filter(|line| !is_source(line)).filter(is_telling));
    }
    let mut errors = Vec::new();
    for line in found.into_iter().map(|line| text::one_line(line, LINE_LENGTH)) {
        if !errors.contains(&line) {
            if errors.len() == MOST_LINES {
                errors.remove(MOST_LINES / 2);
            }
            errors.push(line);
        }
    }
    Some(errors)
}

fn ends_in_failure(output: &str) -> bool {
    let end = without_controls(&output[output.ceil_char_boundary(output.len().saturating_sub(2000))..]);
    let counts_failures = |line: &str| {
        let words: Vec<&str> = signature::words(line).collect();
        let is_count =
            |pair: &[&str]| pair[0].parse::<u32>().is_ok_and(|count| count > 0) && pair[1].starts_with("fail");
        words.first() == Some(&"FAIL") || words.windows(2).any(is_count)
    };
    let last = end.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    last.take(LAST_LINES).any(|line| is_error(line) || counts_failures(line))
}

fn is_error(line: &str) -> bool {
    let line = line[..line.floor_char_boundary(2 * LINE_LENGTH)].to_ascii_lowercase();
    (MARKS.iter().any(|mark| line.contains(mark)) || OPENINGS.iter().any(|opening| line.starts_with(opening)))
        && !is_source(&line)
}

/// Tools quote the code around an error, and code speaks of errors too.
fn is_source(line: &str) -> bool {
    let line = line.trim_start_matches(['>', ' ']);
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit() || character == ' ');
    after_number.starts_with(['|', '│'])
        || ["+ ", "+\t", "-\t", "//", "\""].iter().any(|start| line.starts_with(start))
        || line.ends_with([';', ',', '{'])
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn errors_are_told_from_code_summaries_and_tests_that_pass() {
        let of = |output: &str, has_failed| super::in_output(output, has_failed, Path::new("/shop"));
        let error = Some(vec!["Error: no key in conf/a.pem".to_owned()]);
        let output =
            "12 | throw Error: no key here\n\x1b[31mError: no key in /shop/conf/a.pem\x1b[0m\nat a\nat b\nat c\n";
        assert_eq!(of(output, true), error);
        assert_eq!(of(&format!("{output}3 passed, 1 failed"), false), error);
        assert_eq!(of(&format!("{output}error: script exited with code 1"), false), error);
        assert_eq!(of(&format!("{output}4 passed, 0 failed"), false), None);
        assert_eq!(of("Exit code 1\nThe schema is stale", true), Some(vec!["The schema is stale".to_owned()]));
        assert_eq!(of("Exit code 1\n[lint] ERROR task failed", true), Some(Vec::new()));
        assert_eq!(of("Exit code 1", true), Some(Vec::new()));
    }
}
