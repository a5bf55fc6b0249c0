//! Which of the agent's words are what a turn came to.

use alfred_base::{secrets, text};

use super::{clean, clean_answer};
use crate::memory::{Remark, RemarkKind, Turn};
use crate::terms::cues;

/// A final message of this many bytes stands on its own.
const SUBSTANTIAL: usize = 300;
const QUESTION_LENGTH: usize = 300;
const CHEERS: [&str; 7] = ["Perfect", "Great", "Excellent", "Good", "Awesome", "Okay", "OK"];

/// Notes a message with which the agent stopped. It can stop again after a notice or a hook has woken
/// it, and a mere "that task has ended too" does not take the place of its report.
pub(super) fn conclude(turn: &mut Turn, message: &str) {
    let message = clean(message);
    let message = without_narration(&message);
    if message.len() >= turn.conclusion.len().min(SUBSTANTIAL) {
        turn.set_conclusion(message);
    }
}

/// The last line of `message`, if it asks the user for a secret.
pub(crate) fn request_for_secret(message: &str) -> Option<String> {
    let line = message.trim_end().lines().next_back()?;
    let line = &line[line.ceil_char_boundary(line.len().saturating_sub(QUESTION_LENGTH))..];
    let is_request = line.contains('?') || line.to_ascii_lowercase().contains("please");
    (is_request && secrets::is_asked_for(line)).then(|| text::one_line(line, QUESTION_LENGTH))
}

/// `prompt` without the secret that `question` asked for, if it has one. The question goes with it, since
/// a turn is not kept without a prompt.
pub(crate) fn without_requested_secret(question: &str, prompt: &str) -> Option<String> {
    let text = Some(clean_answer(question, prompt)).filter(|text| *text != clean(prompt))?;
    Some(Remark { kind: RemarkKind::Answer, about: question.to_owned(), text }.in_full())
}

/// `message` from its first sentence that says something.
pub(super) fn without_narration(mut message: &str) -> &str {
    loop {
        message = message.trim_start();
        let is_end = |&(at, _): &(usize, &str)| message[at + 1..].chars().next().is_none_or(char::is_whitespace);
        let line = message.lines().next().unwrap_or_default();
        let end = line.match_indices(['.', '!', ':']).find(is_end);
        let (sentence, rest) = message.split_at(end.map_or(line.len(), |(at, _)| at + 1));
        let is_empty =
            sentence == "---" || CHEERS.contains(&sentence.trim_end_matches(['.', '!'])) || cues::narrates(sentence);
        if !is_empty {
            return message;
        }
        message = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conclusion_starts_where_the_narration_ends() {
        let report = "Good news. It was `a.b`:\n```sh\nmake\n  ls\n```";
        let start = "Perfect! Now I have all of main.rs. Let me sum up:\n\n---\n";
        assert_eq!(without_narration(&format!("{start}{report}")), report);
        assert_eq!(without_narration("Let me look."), "");
    }

    #[test]
    fn an_afterthought_leaves_the_report_standing() {
        let (mut turn, report) = (Turn::default(), "The pool was too small. ".repeat(20));
        for message in ["It runs in the background.", &report, "That task has ended too."] {
            conclude(&mut turn, message);
        }
        assert_eq!(turn.conclusion, report.trim());
    }
}
