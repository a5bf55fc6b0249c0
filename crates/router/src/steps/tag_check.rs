//! The step that tells the model, once, about a TAG chain that its edit broke or a TAG that is missing.

use alfred_base::{files, process};
use alfred_core::tag;
use alfred_protocol::{Event, Outcome};
use anyhow::Result;

use crate::StepInput;

const MOST_FINDINGS: usize = 10;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = input;
    let project = &run.project;
    if !project.root.join(".moai").exists() {
        return Ok(Outcome::default());
    }
    let Some(file) = event.tool.as_ref().and_then(|tool| tool.file_path()) else {
        // While the model thinks, the index takes in what the user and shell commands changed.
        if tag::Index::claim_refresh(project) && tag::is_in_use(project) {
            process::spawn_background(&run.environment, &project.root, "tags", &[])?;
        }
        return Ok(Outcome::default());
    };
    let file = files::resolve(&input.cwd().join(file));
    let Ok(path) = file.strip_prefix(&project.root) else {
        return Ok(Outcome::default());
    };
    let (findings, error) = match tag::check_edit(&run.environment, project, path, |after| text_before(event, after)) {
        Ok(findings) if findings.is_empty() => return Ok(Outcome::default()),
        Ok(findings) => (findings, None),
        Err(error) => (Vec::new(), Some(format!("alfred-hooks cannot check TAGs: {error:#}"))),
    };
    let mut told = input.session().told(input.deadline)?;
    let mut outcome = Outcome::default();
    for finding in findings {
        if outcome.context.len() < MOST_FINDINGS && told.is_news(event.agent_id.as_deref(), &finding.key)? {
            outcome.context.extend(finding.message);
        }
    }
    if let Some(error) = error
        && told.is_news(None, &error)?
    {
        outcome.messages.push(error);
    }
    Ok(outcome)
}

/// The file's text before the edit: as the client reports it, or with the edits taken back.
fn text_before(event: &Event<'_>, after: &str) -> Option<String> {
    let response = event.fields.object("tool_response");
    let input = &event.tool.as_ref()?.input;
    let take_back = |text: String, edit: &alfred_protocol::Fields<'_>| {
        let (old, new) = (edit.text("old_string")?, edit.text("new_string")?);
        // Where a deletion was is unknown, but only which TAGs there were matters.
        Some(if new.is_empty() { format!("{text}\n{old}") } else { text.replacen(&new, &old, 1) })
    };
    match (response.text("originalFile"), &input.objects("edits")[..]) {
        (Some(original), _) => Some(original),
        _ if response.text("type").as_deref() == Some("create") => Some(String::new()),
        (None, []) => take_back(after.to_owned(), input),
        (None, edits) => edits.iter().rev().try_fold(after.to_owned(), take_back),
    }
}
