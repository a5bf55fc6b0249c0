//! The step that carries out `/alfred:undo` and `/alfred:checkpoints`.
//!
//! A slash command's own shell text runs in the client's sandbox, which must not write to our state, and a hook
//! runs outside it. The client sends this event only for what the user types, never for a call of the model's.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use alfred_base::{files, process};
use alfred_clients::SESSION_VARIABLE;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::checkpoint::take_notice;
use crate::setup::{Scope, places};
use crate::{Run, StepInput};

const POLL: Duration = Duration::from_millis(5);

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let (command, arguments) = input.event.slash_command().unwrap_or_default();
    let name = command.strip_prefix("alfred:").filter(|name| matches!(*name, "undo" | "checkpoints"));
    let Some(name) = name.filter(|name| !runs_by_itself(input.run, name)) else {
        return Ok(Outcome::default());
    };
    // In a process of its own that writes to a file, a long undo outlives this hook and is not cut in half.
    let path = input.session().folder.join("slash-report");
    let report = files::open_private(&path, OpenOptions::new().write(true).truncate(true))?;
    let mut child = Command::new(process::sibling("alfred-hooks")?)
        .args(["slash", name])
        .env(SESSION_VARIABLE, &input.event.session_id)
        .current_dir(Some(input.cwd()).filter(|cwd| cwd.is_dir()).unwrap_or_else(|| input.run.project.root.clone()))
        .stdin(Stdio::piped())
        .stderr(report.try_clone()?)
        .stdout(report)
        .process_group(0)
        .spawn()?;
    // From here on nothing may fail, since a retry would take back one more step. Only `undo` reads its input.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(arguments.as_bytes()));
    while matches!(child.try_wait(), Ok(None)) {
        if Instant::now() + 2 * POLL >= input.deadline {
            let _ = fs::remove_file(&path);
            let news = format!(
                "alfred-hooks is still working on /{command}; `alfred-hooks checkpoint list` shows the result."
            );
            return Ok(Outcome { messages: vec![news.clone()], ..Outcome::context(news) });
        }
        std::thread::sleep(POLL);
    }
    let report = files::read_text(&path).unwrap_or_else(|error| format!("its report cannot be read: {error}"));
    let _ = fs::remove_file(&path);
    if name == "undo" {
        // The report says all that the notice would.
        take_notice(&input.session());
    }
    Ok(Outcome::context(format!("alfred-hooks ran /{command}, and reports:\n{}", report.trim_end())))
}

/// Whether an older or an edited copy of the command's file runs it too, which would undo two steps.
fn runs_by_itself(run: &Run, name: &str) -> bool {
    let roots = [&*run.project.root, places::main_root(&run.project)];
    let folders = roots.map(|root| places::client_folder(&run.environment, root, Scope::Project));
    folders.into_iter().chain([places::client_folder(&run.environment, roots[0], Scope::User)]).any(|folder| {
        let text = files::read_text(&folder.join(format!("commands/alfred/{name}.md")));
        text.is_ok_and(|text| text.contains(&format!(" slash {name}")))
    })
}
