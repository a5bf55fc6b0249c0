//! The step that carries out `/alfred:undo` and `/alfred:checkpoints`.
//!
//! A slash command's own shell text runs in the client's sandbox, which must not write to our state, and a hook
//! runs outside it. The client sends this event only for what the user types, never for a call of the model's.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use alfred_base::{files, process, sys};
use alfred_protocol::{Outcome, Prompt};
use anyhow::Result;

use super::StepInput;
use crate::undo_notice;

const POLL: Duration = Duration::from_millis(5);

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = *input;
    let Some(Prompt::Command { name: command, arguments }) = &event.prompt else {
        return Ok(Outcome::default());
    };
    let name = command.strip_prefix("alfred:").filter(|name| matches!(*name, "undo" | "checkpoints"));
    // Run twice, it would undo two steps.
    let Some(name) = name.filter(|name| !run.client.runs_command_itself(&run.environment, &run.project, name)) else {
        return Ok(Outcome::default());
    };
    // In a process of its own that writes to a file, a long undo outlives this hook and is not cut in half.
    let path = run.session(event).folder.join("slash-report");
    let report = files::open_private(&path, OpenOptions::new().write(true).truncate(true))?;
    let mut child = sys::own_group(run.pass_client_to(&mut Command::new(process::sibling("alfred-hooks")?)))
        .args(["slash", name])
        .env(run.client.session_variable(), &event.session_id)
        .current_dir(Some(run.cwd(event)).filter(|cwd| cwd.is_dir()).unwrap_or_else(|| run.project.root.clone()))
        .stdin(Stdio::piped())
        .stderr(report.try_clone()?)
        .stdout(report)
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
        undo_notice::take(&run.session(event));
    }
    Ok(Outcome::context(format!("alfred-hooks ran /{command}, and reports:\n{}", report.trim_end())))
}
