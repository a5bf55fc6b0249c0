//! Finds the errors that a turn solved: a command failed, something was done, and it worked.

use std::collections::BTreeSet;

use alfred_base::text;

use super::Draft;
use super::call::ToolUse;
use super::conclusion::without_narration;
use super::retry::{arguments, differs, is_retry};
use crate::memory::Fix;
use crate::signature;

/// With more calls than this between a failure and the success, nobody can say which was the fix.
const REACH: usize = 12;
/// Among more error lines than this, some are noise, such as what tests print that pass.
const FEW_ERRORS: usize = 3;
const MOST_COMMANDS: usize = 2;
const MOST_FILES: usize = 4;
const EXPLANATION_LENGTH: usize = 300;
/// Texts that share this many words are about the same thing. A word counts by its first letters.
const SHARED_WORDS: usize = 2;
const STEM_LENGTH: usize = 6;
#[rustfmt::skip]
const COMMON: &[&str] = &[
    "error", "errors", "fail", "failed", "fatal", "cannot", "could", "found", "with", "from", "this", "that", "have",
    "would", "follow", "there", "test", "tests", "file", "files", "tail", "head",
];
const SOLVED: [&str; 4] = ["fixed", "solved", "resolved", "cured"];

/// Knows what shell commands do.
pub trait Shell: Sync {
    fn only_reads(&self, command: &str) -> bool;
}

/// For a program that has no guard to ask.
pub(crate) struct UnknownShell;

impl Shell for UnknownShell {
    fn only_reads(&self, _: &str) -> bool {
        false
    }
}

/// The calls between a failure and its end.
struct Attempt<'a> {
    /// The errors that did not come again.
    errors: Vec<&'a String>,
    between: &'a [ToolUse],
    /// The command, as it worked.
    retry: Option<&'a str>,
}

/// `answer` is all that the agent said, cleared of secrets.
pub(super) fn of(draft: &Draft, answer: &str, shell: &dyn Shell) -> Vec<Fix> {
    (0..draft.calls.len()).filter_map(|place| fix_of(draft, answer, place, shell)).collect()
}

fn fix_of(draft: &Draft, answer: &str, place: usize, shell: &dyn Shell) -> Option<Fix> {
    let (earlier, (failure, later)) = (&draft.calls[..place], draft.calls[place..].split_first()?);
    let (command, printed) = (failure.command.as_deref()?, failure.errors.as_ref()?);
    // A command that shows a log has not failed.
    let attempt = attempt(command, printed, later).filter(|_| failure.error.is_some() || !shell.only_reads(command))?;
    let mut commands = attempt.commands(command, shell);
    let mut files = BTreeSet::from_iter(attempt.between.iter().filter(|it| it.has_worked()).flat_map(ToolUse::files));
    let Attempt { mut errors, between, retry } = attempt;
    let is_meant = |command: &&str| errors.iter().any(|line| is_for(command, line));
    // If the agent put right what it had just written, nobody will meet that error again.
    let mut slips = earlier.iter().flat_map(ToolUse::files).filter(|file| files.contains(file));
    if slips.any(|file| !commands.iter().any(is_meant) || errors.iter().any(|line| line.contains(file))) {
        return None;
    }
    if commands.iter().any(is_meant) {
        commands.retain(is_meant);
        files.clear();
    }
    commands.drain(..commands.len().saturating_sub(MOST_COMMANDS));
    if printed.len() > FEW_ERRORS {
        errors.retain(|line| commands.iter().any(|it| is_for(it, line)) || files.iter().any(|it| line.contains(*it)));
    }

    // A short turn that starts with the failure and ends with the success is about it, whatever its words.
    let is_whole_turn = earlier.iter().all(|call| call.command.is_some()) && later.len() == between.len() + 1;
    let conclusion = if is_whole_turn && failure.error.is_some() { draft.turn.conclusion.as_str() } else { "" };
    let explanation = explanation(answer, errors.first()?, &commands, &files)
        .unwrap_or_else(|| text::one_line(conclusion, EXPLANATION_LENGTH));
    // Without a retry the agent must vouch for the fix, and edits, as in a merge, are the work of that moment.
    let is_vouched_for = says_solved(&explanation) && between.iter().all(|call| call.command.is_some());
    // That files were edited says nothing without the why.
    let says_how = !commands.is_empty() || !files.is_empty() && !explanation.is_empty();
    (says_how && (retry.is_some() || is_vouched_for)).then(|| Fix {
        folder: errors.iter().find_map(|line| commands.iter().find_map(|it| shared_place(it, line))).map(str::to_owned),
        errors: errors.into_iter().cloned().collect(),
        was_quick: files.is_empty() && between.iter().all(|call| call.command.as_deref() == commands.first().copied()),
        commands: commands.into_iter().map(str::to_owned).collect(),
        files: files.into_iter().take(MOST_FILES).cloned().collect(),
        explanation,
    })
}

impl<'a> Attempt<'a> {
    /// Those that may have been the fix. If some are akin to the one that failed, as `lint:fix` is to `lint`, only they.
    fn commands(&self, failed: &str, shell: &dyn Shell) -> Vec<&'a str> {
        let worked = || self.between.iter().filter(|call| call.has_worked());
        let mut commands: Vec<&str> = worked().filter_map(|call| call.command.as_deref()).collect();
        let line = arguments(failed).join(" ");
        // To run a part of the line again is to check, not to fix.
        commands.retain(|command| !line.contains(&arguments(command).join(" ")) && !shell.only_reads(command));
        let is_alone = commands.is_empty() && worked().all(|call| call.command.is_some());
        let is_akin = |command: &&str| command.contains(&line);
        if commands.iter().any(is_akin) {
            commands.retain(is_akin);
        } else {
            commands.extend(self.retry.filter(|retry| differs(failed, retry, is_alone)));
        }
        commands.dedup();
        // One that was cut short cannot be run again.
        commands.retain(|command| !command.ends_with('…'));
        commands
    }
}

/// Whether `command` shows by its words that it is meant for the error in `line`.
fn is_for(command: &str, line: &str) -> bool {
    shared_place(command, line).is_some() || stems(command).intersection(&stems(line)).count() >= SHARED_WORDS
}

fn shared_place<'a>(text: &str, line: &'a str) -> Option<&'a str> {
    Some(signature::of_place(line)?.0).filter(|folders| text.contains(folders))
}

/// `None` if the command or all its errors failed again, which is then the failure to start from.
fn attempt<'a>(command: &str, printed: &'a [String], later: &'a [ToolUse]) -> Option<Attempt<'a>> {
    let mut errors: Vec<&String> = printed.iter().collect();
    for (place, call) in later.iter().enumerate() {
        let again: Vec<String> = call.errors.iter().flatten().map(|line| signature::of_line(line)).collect();
        errors.retain(|line| again.is_empty() || !again.contains(&signature::of_line(line)));
        if errors.is_empty() || place >= REACH {
            return None;
        }
        if let Some(retry) = call.command.as_deref().filter(|retry| is_retry(command, retry)) {
            return call.has_worked().then(|| Attempt { errors, between: &later[..place], retry: Some(retry) });
        }
    }
    Some(Attempt { errors, between: later, retry: None })
}

/// The paragraph of `answer` that says most of the error and the commands, and of those the last. The names of the
/// edited files do not count, since any report of the turn's work has them.
fn explanation(answer: &str, error: &str, commands: &[&str], files: &BTreeSet<&String>) -> Option<String> {
    let of_error = &stems(error) - &files.iter().flat_map(|file| stems(file)).collect();
    let subject = &of_error | &stems(&commands.join(" "));
    let paragraphs = answer.split("\n\n").map(|it| text::one_line(without_narration(it), EXPLANATION_LENGTH));
    // One that ends in a colon only announces a call.
    let scored = paragraphs.filter(|it| !it.ends_with(':')).filter_map(|paragraph| {
        let shared = &stems(&paragraph) & &subject;
        let score = shared.len() + usize::from(files.is_empty() && shared_place(&paragraph, error).is_some());
        (score >= SHARED_WORDS && !shared.is_disjoint(&of_error)).then_some((score, paragraph))
    });
    scored.max_by_key(|(shared, _)| *shared).map(|(_, paragraph)| paragraph)
}

fn says_solved(text: &str) -> bool {
    let text = text.to_lowercase();
    let words: Vec<&str> = signature::words(&text).collect();
    let is_denied =
        |place: usize| words[place.saturating_sub(3)..place].iter().any(|it| matches!(*it, "not" | "t" | "be"));
    words.iter().enumerate().any(|(place, word)| SOLVED.contains(word) && !is_denied(place))
}

fn stems(text: &str) -> BTreeSet<String> {
    let stems = signature::words(text).map(|word| word.to_lowercase().chars().take(STEM_LENGTH).collect::<String>());
    stems.filter(|stem| stem.len() > 3 && !COMMON.contains(&stem.as_str())).collect()
}
