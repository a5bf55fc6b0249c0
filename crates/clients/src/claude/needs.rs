//! A [`Need`] in this client's matchers and timeouts.

use alfred_protocol::{EventName, Matcher};
use once_cell::sync::Lazy;

use super::entry::Entry;
use super::tools::READING;
use crate::registrar::Need;

/// Every tool but the known readers, so that MCP tools and tools newer than this program match.
static WRITING_TOOLS: Lazy<String> = Lazy::new(|| format!("^(?!(?:{})$).*", READING.join("|")));

pub(super) fn matcher(need: &Need) -> Option<String> {
    let union = Matcher::union(&matchers(need).collect::<Vec<_>>())?;
    Some(match Matcher::new(Some(&union)) {
        _ if !need.wants_writing_tools => union,
        Matcher::Everything => WRITING_TOOLS.clone(),
        Matcher::Names(names) => format!("{}|^({names})$", *WRITING_TOOLS),
        Matcher::Pattern(pattern) => format!("{}|{pattern}", *WRITING_TOOLS),
    })
}

/// Whether `entries`, all for this event, let it through in full and give it time.
pub(super) fn is_covered_by(need: &Need, entries: &[&Entry]) -> bool {
    let default_timeout = match need.event {
        EventName::SessionEnd => 1.5,
        EventName::MessageDisplay => 10.0,
        EventName::UserPromptSubmit => 30.0,
        _ => 600.0,
    };
    let has_time =
        |entry: &&Entry| entry.hook["timeout"].as_f64().unwrap_or(default_timeout) > need.longest_run.as_secs_f64();
    // Of entries that are spelled alike, the client runs the last, with its timeout.
    let is_last =
        |position: usize| !entries[position + 1..].iter().any(|later| later.is_spelled_like(entries[position]));
    (0..entries.len()).all(|position| !is_last(position) || has_time(&entries[position]))
        && entries.iter().any(|entry| is_let_through_by(need, entry.matcher.as_deref()))
}

pub(super) fn is_answered_by(need: &Need, entry: &Entry) -> bool {
    entry.event == need.event.as_str() && is_covered_by(need, &[entry])
}

fn is_let_through_by(need: &Need, registered: Option<&str>) -> bool {
    // Our regular expressions have no look-ahead, so that part is known by its text.
    let Some(rest) = registered.and_then(|text| text.strip_prefix(&*WRITING_TOOLS)) else {
        let registered = Matcher::new(registered);
        return registered == Matcher::Everything
            || !need.wants_writing_tools && matchers(need).all(|wanted| registered.covers(wanted));
    };
    let rest = Matcher::Pattern(rest.strip_prefix('|').unwrap_or("^$"));
    matchers(need).all(|wanted| names_no_reader(wanted) || rest.covers(wanted))
}

fn matchers(need: &Need) -> impl Iterator<Item = Matcher<'_>> {
    let all = need.matchers.iter().map(|text| Matcher::new(text.as_deref()));
    all.filter(|matcher| !(need.wants_writing_tools && names_no_reader(*matcher)))
}

fn names_no_reader(matcher: Matcher<'_>) -> bool {
    matches!(matcher, Matcher::Names(_)) && !READING.iter().any(|tool| matcher.accepts(tool).unwrap_or(true))
}
