//! The step that tells the model, once, about a TAG chain that its edit broke or a TAG that is missing.

use alfred_base::files;
use alfred_core::tag;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use crate::run::Job;

const MOST_FINDINGS: usize = 10;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = input;
    let project = &run.project;
    if !project.root.join(".moai").exists() {
        return Ok(Outcome::default());
    }
    let Some(tool) = event.tool.as_ref().filter(|_| event.file().is_some()) else {
        // While the model thinks, the index takes in what the user and shell commands changed.
        if tag::Index::claim_refresh(project) && tag::is_in_use(project) {
            run.start(Job::Tags, &[])?;
        }
        return Ok(Outcome::default());
    };
    let (mut findings, mut error) = (Vec::new(), None);
    for file in &tool.files {
        if let Ok(path) = files::resolve(&run.cwd(event).join(&file.path)).strip_prefix(&project.root) {
            match tag::check_edit(&run.environment, project, path, |after| file.taken_back_from(after)) {
                Ok(found) => findings.extend(found),
                Err(cause) => error = Some(format!("alfred-hooks cannot check TAGs: {cause:#}")),
            }
        }
    }
    if findings.is_empty() && error.is_none() {
        return Ok(Outcome::default());
    }
    let mut told = input.run.session(input.event).told(input.deadline)?;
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
