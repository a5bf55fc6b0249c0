//! What a conversation has made outside the project, which the guard lets it destroy unasked.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::SystemTime;

use alfred_base::{files, secrets};
use alfred_core::session::Session;
use alfred_guard::{Conversation, Notes};
use alfred_protocol::{Event, EventName};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::run::Run;

/// A line of JSON for each note: its time, and its text cleared of secrets.
const FILE: &str = "made-1";
/// The clock that stamps files is behind by up to this much.
const CLOCK_LAG: SignedDuration = SignedDuration::from_millis(20);
/// A call that prints one of these may have failed in a part that its exit code does not tell of.
const FAILURES: [&str; 8] = ["exist", "error", "fail", "fatal", "denied", "cannot", "no such", "not found"];

/// It reads nothing until the guard is about to object.
pub(super) struct Past<'a> {
    run: &'a Run,
    session: &'a str,
    notes: OnceCell<Vec<(Timestamp, String)>>,
    calls: OnceCell<Vec<RangeInclusive<Timestamp>>>,
}

impl<'a> Past<'a> {
    pub(super) fn new(run: &'a Run, session: &'a str) -> Self {
        Self { run, session, notes: OnceCell::new(), calls: OnceCell::new() }
    }
}

/// What cannot be read was not made, so the question is asked.
impl Conversation for Past<'_> {
    fn noted(&self, note: &str) -> Option<SystemTime> {
        let notes = self.notes.get_or_init(|| {
            let text = files::read_text(&Session::new(&self.run.project, self.session).folder.join(FILE));
            text.unwrap_or_default().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
        });
        let note = (!notes.is_empty()).then(|| secrets::redact(note))?;
        notes
            .iter()
            .rfind(|(_, text)| *text == *note)
            .map(|(time, _)| SystemTime::UNIX_EPOCH + time.as_duration().unsigned_abs())
    }

    fn was_working_at(&self, time: SystemTime) -> bool {
        let calls = self.calls.get_or_init(|| self.run.checkpoints().call_times(self.session).unwrap_or_default());
        Timestamp::try_from(time).is_ok_and(|time| {
            calls.iter().any(|call| call.start().duration_since(time) <= CLOCK_LAG && time <= *call.end())
        })
    }
}

/// Keeps the notes of the call whose checkpoint is `id`.
pub(super) fn note_start(run: &Run, event: &Event<'_>, id: &str, notes: &Notes) -> Result<()> {
    let hides_failure = event.command().is_some_and(|command| command.contains("||") || command.contains("/dev/null"));
    let on_success = if hides_failure { &[][..] } else { &notes.on_success };
    for (file, notes) in
        [(run.session(event).folder.join(FILE), &notes.at_once[..]), (pending(run, event, id), on_success)]
    {
        let lines = notes.iter().map(|note| serde_json::to_string(&(Timestamp::now(), secrets::redact(note))));
        let text: String = lines.map(|line| line.map(|line| format!("\n{line}"))).collect::<Result<_, _>>()?;
        if !text.is_empty() {
            files::append_private(&file, text.as_bytes())?;
        }
    }
    Ok(())
}

/// That call is over, at the latest with `event`.
pub(super) fn note_end(run: &Run, event: &Event<'_>, id: &str, is_reported: bool) -> Result<()> {
    let pending = pending(run, event, id);
    let Some(notes) = files::if_present(std::fs::read(&pending))? else { return Ok(()) };
    let printed = event.result.printed.as_deref().unwrap_or_default().to_lowercase();
    let has_succeeded = event.name == EventName::PostToolUse && event.result.exit_code.is_none_or(|code| code == 0);
    if is_reported && has_succeeded && !FAILURES.iter().any(|word| printed.contains(word)) {
        files::append_private(&run.session(event).folder.join(FILE), &notes)?;
    }
    Ok(files::if_present(std::fs::remove_file(pending)).map(drop)?)
}

fn pending(run: &Run, event: &Event<'_>, id: &str) -> PathBuf {
    run.session(event).folder.join(format!("{FILE}-if-{id}"))
}
