//! Gives the events of a client that does not name its turns the id of the last prompt.

use std::io;

use alfred_base::files;
use alfred_core::Project;
use alfred_core::session::Session;
use alfred_protocol::{Event, EventName, Prompt, transcript};

/// The id of each prompt of a conversation, one on a line. It outlasts the conversation, which may be resumed.
const FILE: &str = "turns-1";

pub(super) fn name(project: &Project, event: &mut Event<'_>) -> io::Result<()> {
    let is_prompt = event.name == EventName::UserPromptSubmit && !matches!(event.prompt, Some(Prompt::Notice { .. }));
    if event.prompt_id.is_some() && !is_prompt {
        return Ok(());
    }
    // A turn can move from one working tree to another.
    let workspace = Project { state: project.workspace_state.clone(), ..project.clone() };
    let path = Session::new(&workspace, &event.session_id).folder.join(FILE);
    let earlier = files::if_present(std::fs::read_to_string(&path))?.unwrap_or_default();
    if event.prompt_id.is_none() {
        let id = match is_prompt {
            true => transcript::prompt_id(event.typed_prompt().unwrap_or_default(), earlier.lines()),
            false if let Some(last) = earlier.lines().next_back() => last.to_owned(),
            false => return Ok(()),
        };
        event.raw = format!(r#"{{"prompt_id":{},{}"#, serde_json::json!(id), &event.raw[1..]).leak();
        event.prompt_id = Some(id);
    }
    if is_prompt {
        files::append_private(&path, format!("\n{}", event.prompt_id.as_deref().unwrap_or_default()).as_bytes())?;
    }
    Ok(())
}
