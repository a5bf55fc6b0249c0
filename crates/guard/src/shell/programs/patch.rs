//! `apply_patch`, which Codex puts on its shell's PATH.

use alfred_protocol::patch::{self, Action};

use super::Call;
use crate::effects::Change;
use crate::shell::Shell;

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let text = call.words.first().map_or_else(|| shell.input.to_string(), String::clone);
    for section in patch::read(&text) {
        let (change, contents) = match section.action {
            Action::Add(contents) => (Change::Overwrite, Some(contents.into())),
            Action::Arrive(_) => (Change::Overwrite, None),
            Action::Update(_) => (Change::Rewrite, None),
            Action::Delete => (Change::Delete, None),
        };
        shell.write(section.path, change, contents, call.state);
    }
    shell.may_write();
    None
}
