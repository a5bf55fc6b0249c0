//! Tells the user's own words from what the client writes in their name, for events and transcripts alike.

use alfred_base::fields::Fields;
use alfred_protocol::{Prompt, Remark};

use super::registrar::COMMANDS;

pub(crate) const STOP_FEEDBACK: &str = "Stop hook feedback:";
/// How texts start that no person typed.
const NOTICES: &[&str] = &[
    "<task-notification>",
    "{\"task_id\":",
    "<system_notification>",
    "<teammate-message",
    "<cross-session-message",
    "<channel ",
    "<webhook-payload>",
    "<user-prompt-submit-hook>",
    "<local-command-",
    "<bash-",
    "[Request interrupted",
    "Operation stopped by hook",
    STOP_FEEDBACK,
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
];
/// The elements that the client puts before what was typed.
const PREAMBLES: [&str; 4] = ["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"];
/// How the lines start that the client adds to a plan which goes to a new conversation.
const PLAN_FOOTERS: [&str; 2] = [
    "If you need specific details from before exiting plan mode",
    "If this plan can be broken down into multiple independent tasks",
];
const REJECTIONS: [&str; 2] = ["The user doesn't want to proceed", "Permission for this tool use was denied"];
/// The client's own reason, when the user would rather talk than answer its questions.
const WANTS_TO_CLARIFY: &str = "The user wants to clarify";

/// What a text in the user's place is.
pub(crate) fn prompt(text: &str) -> Prompt {
    let mut own = text;
    while let Some(rest) = PREAMBLES.iter().find_map(|tag| after_element(own, tag)) {
        own = rest.trim_start();
    }
    let start = own.trim_start();
    if start.is_empty() && !text.trim().is_empty() || NOTICES.iter().any(|notice| start.starts_with(notice)) {
        return Prompt::Notice { call_id: inside(text, "tool-use-id").map(str::to_owned) };
    }
    // A transcript has a slash command in tags.
    let typed = match inside(own, "command-name").filter(|_| start.starts_with("<command-")) {
        Some(name) => format!("{name} {}", inside(own, "command-args").unwrap_or_default()),
        None => own.split_inclusive('\n').filter(|line| !PLAN_FOOTERS.iter().any(|it| line.starts_with(it))).collect(),
    };
    let command = typed.split_whitespace().next().and_then(|word| word.strip_prefix("/alfred:"));
    if command.is_some_and(|name| COMMANDS.contains(format!("{name}.md"))) {
        return Prompt::OwnCommand;
    }
    Prompt::Typed(typed)
}

/// The reason that the user gave, which may be empty, if `result` says that they rejected the call.
pub(super) fn reason(result: &str) -> Option<&str> {
    let reason = || result.split_once("he user said:").map_or("", |(_, reason)| reason);
    REJECTIONS.iter().any(|start| result.starts_with(start)).then(reason)
}

/// The user's words in the reason for a rejection.
pub(super) fn in_reason(reason: &str) -> Vec<Remark> {
    let reason = reason.split("<system-reminder>").next().unwrap_or_default().trim();
    if !reason.starts_with(WANTS_TO_CLARIFY) {
        return Vec::from_iter((!reason.is_empty()).then(|| Remark::Rejection(reason.to_owned())));
    }
    let answered = reason.split("\n- \"").filter_map(|item| item.split_once("\"\n  Answer:"));
    answered.map(|(question, text)| answer(question, text)).collect()
}

/// The answers in what a call that asks questions gave back, each with the note that the user added.
pub(super) fn answers(response: &Fields<'_>) -> Vec<Remark> {
    let (answers, annotations) = (response.object("answers"), response.object("annotations"));
    let with_note = |question| {
        let text = answers.text(question)?;
        let note = annotations.object(question).text("notes").filter(|note| !text.contains(note.trim()));
        Some(answer(question, &format!("{text}\n{}", note.unwrap_or_default())))
    };
    answers.keys().filter(|_| response.raw("questions").is_some()).filter_map(with_note).collect()
}

fn answer(question: &str, text: &str) -> Remark {
    Remark::Answer { question: Some(question.to_owned()), text: text.trim().to_owned() }
}

/// The text between `<tag>` and its end.
fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
}

/// What follows that element, if `text` starts with it.
fn after_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.trim_start().strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
    Some(rest.split_once(&format!("</{tag}>"))?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_what_is_left_without_the_clients_words() {
        let typed = |text: &str| Prompt::Typed(text.to_owned());
        let notice = Prompt::Notice { call_id: None };
        for (text, expected) in [
            ("Why does <teammate-message> show?", typed("Why does <teammate-message> show?")),
            ("<ide_selection>a</ide_selection>\n<system-reminder>b</system-reminder> Fix it", typed("Fix it")),
            ("Plan\nIf you need specific details from before exiting plan mode, read x\nMore", typed("Plan\nMore")),
            ("<command-name>/review</command-name><command-args>12</command-args>", typed("/review 12")),
            ("/alfred:1-plan login", typed("/alfred:1-plan login")),
            ("/alfred:remember\nUse pnpm", Prompt::OwnCommand),
            ("<command-message>x</command-message><command-name>/alfred:undo</command-name>", Prompt::OwnCommand),
            ("\n<teammate-message teammate_id=\"a\">Done</teammate-message>", notice.clone()),
            ("<system-reminder>Be brief</system-reminder>\n", notice.clone()),
            ("Operation stopped by hook: busy", notice),
        ] {
            assert_eq!(prompt(text), expected);
        }
    }

    #[test]
    fn a_rejection_has_the_users_words_alone() {
        let of = |rest: &str| reason(&format!("{} with it. {rest}", REJECTIONS[0])).map(in_reason).unwrap();
        assert_eq!(of("So the user said:\nuse pnpm\nnot npm"), [Remark::Rejection("use pnpm\nnot npm".into())]);
        assert_eq!(of("Wait for the user."), []);
        let questions = "\n- \"Where?\"\n  Answer: Here\n- \"When?\"\n  (No answer provided)";
        assert_eq!(of(&format!("So the user said:\n{WANTS_TO_CLARIFY}:{questions}")), [answer("Where?", "Here")]);
        assert_eq!(reason("Exit code 1\nthe user said: hello"), None);
    }
}
