//! The step that offers the model the documents that fit a prompt or a file, each once.

use alfred_base::files;
use alfred_core::context::{Document, Selection};
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = input;
    let Selection { mut documents, errors } = select(input).unwrap_or_default();
    if documents.is_empty() && errors.is_empty() {
        return Ok(Outcome::default());
    }
    let mut told = input.run.session(input.event).told(input.deadline)?;
    let listener = event.agent_id.as_deref();
    let mut outcome = Outcome::default();
    documents.retain(|document| !told.has(listener, &document.line()));
    if let Some(text) = Document::fit(&mut documents, run.context_left()) {
        documents.iter().try_for_each(|document| told.add(listener, &document.line()))?;
        run.spend_context(&text);
        run.trace().count("documents.offered", documents.len() as f64);
        outcome.context.push(text);
    }
    for error in errors {
        if told.is_news(None, &error)? {
            outcome.messages.push(format!("alfred-hooks ignores {error}"));
        }
    }
    Ok(outcome)
}

fn select(input: &StepInput<'_>) -> Option<Selection> {
    let (project, settings) = (&input.run.project, &input.run.settings().context);
    match &input.event.tool {
        None => Some(Selection::for_prompt(&input.run.environment, project, settings, input.event.typed_prompt()?)),
        Some(_) if !settings.has_file_rules() => None,
        Some(tool) => {
            let paths = Vec::from_iter(tool.paths().map(|path| files::resolve(&input.run.cwd(input.event).join(path))));
            Some(Selection::for_files(
                project,
                settings,
                &Vec::from_iter(paths.iter().map(|path| project.relative(path))),
            ))
        }
    }
}
