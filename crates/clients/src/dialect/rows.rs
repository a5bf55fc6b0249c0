//! The rows that the readers of transcripts make.

use alfred_protocol::Prompt;
use alfred_protocol::transcript::{self, CallEnd, CallResult, Row};
use jiff::Timestamp;

use super::payload::own_command;
use crate::claude;

/// The prompts of one conversation so far.
#[derive(Default)]
pub(crate) struct Prompts {
    pub(crate) session: String,
    ids: Vec<String>,
}

impl Prompts {
    /// Without an `id`, the prompt gets the one that the hooks gave it.
    pub(crate) fn row(&mut self, text: &str, id: Option<String>, time: Option<Timestamp>) -> Row<'static> {
        let prompt = if own_command(text).is_some() { Prompt::OwnCommand } else { claude::prompt(text) };
        if matches!(prompt, Prompt::Notice { .. }) {
            return Row::Other;
        }
        let typed = if let Prompt::Typed(typed) = &prompt { typed } else { "" };
        let prompt_id = id.unwrap_or_else(|| transcript::prompt_id(typed, self.ids.iter().map(String::as_str)));
        self.ids.push(prompt_id.clone());
        let (session, time) = (self.session.clone(), time.unwrap_or_default());
        Row::User { results: Vec::new(), prompt: Some(prompt), session, prompt_id, time }
    }
}

pub(crate) fn result_row(id: String, end: CallEnd, text: String) -> Row<'static> {
    let results = vec![CallResult { id, end, text, remarks: Vec::new() }];
    Row::User { results, prompt: None, session: String::new(), prompt_id: String::new(), time: Timestamp::default() }
}
