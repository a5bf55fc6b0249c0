//! Context that a client would drop waits for the end of the agent's next call, within the turn.

use std::{fs, io};

use alfred_base::files;
use alfred_base::state_file::file_name;
use alfred_protocol::{Event, EventName, Outcome};

use crate::run::Run;

pub(super) fn settle(run: &Run, event: &Event<'_>, outcome: &mut Outcome) -> io::Result<()> {
    let deaf_on = run.client.abilities().is_deaf_on;
    if deaf_on.is_empty() {
        return Ok(());
    }
    let name = file_name(&format!("deferred-{}", event.agent_id.as_deref().unwrap_or_default()));
    let path = run.session(event).folder.join(name).with_extension("");
    if deaf_on.contains(&event.name) {
        let text = String::from_iter(outcome.context.drain(..).map(|text| text + "\n\n"));
        let has_no_turn = event.name == EventName::UserPromptSubmit && outcome.is_denied();
        if !text.is_empty() && !has_no_turn {
            files::append_private(&path, text.as_bytes())?;
        }
    } else if event.name.follows_tool() {
        // Of several hooks at once, the one that removes the file gets its text.
        let text = files::if_present(fs::read_to_string(&path))?.filter(|_| fs::remove_file(&path).is_ok());
        outcome.context.splice(..0, text.map(|text| text.trim_end().to_owned()));
    } else if matches!(event.name, EventName::Stop | EventName::Interrupt | EventName::SessionEnd) {
        files::if_present(fs::remove_file(path))?;
    }
    Ok(())
}
