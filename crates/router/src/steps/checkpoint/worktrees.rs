//! Calls that enter, leave or remove a worktree, each of which has a store of its own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_core::checkpoint::{Checkpoint, Checkpoints, RevertOptions};
use alfred_core::session::Session;
use alfred_guard::GitCall;
use alfred_protocol::{Event, Outcome, ToolAction, ToolCall};
use anyhow::Result;

use super::closing;
use crate::settings::Authority;
use crate::{Run, StepInput};

/// The roots of the worktrees in which a conversation has begun steps, each ended by a zero byte.
const FILE: &str = "worktrees";

/// The project that answers for `event`. A worktree's store could not bring the worktree itself back, so a
/// call that removes the one that it runs in belongs to the main checkout.
pub(crate) fn project_for(environment: &Environment, event: &Event<'_>, located: Project) -> Project {
    let Some(tool) = event.tool.as_ref().filter(|_| event.name.precedes_tool()) else {
        return located;
    };
    let Some(main) = main_checkout(&located) else {
        return located;
    };
    let removes_it = |call: &GitCall| {
        let is_it = |path: &String| {
            // Git also knows a worktree by the last parts of its path.
            located.root.ends_with(path)
                || call.folder.as_ref().is_some_and(|folder| files::resolve(&folder.join(path)) == located.root)
        };
        call.subcommand == "worktree"
            && matches!(&call.arguments[..], [first, rest @ ..] if first == "remove" && rest.iter().any(is_it))
    };
    let cwd = event.cwd.as_ref().unwrap_or(&located.root);
    let command = tool.command().filter(|command| command.contains("worktree"));
    let is_removal = tool.removes_worktree()
        || command.is_some_and(|command| alfred_guard::git_calls(&command, cwd, environment).iter().any(removes_it));
    if is_removal { Project::at(environment, main) } else { located }
}

/// Notes that a step begins here, so that it is found wherever its call ends.
pub(super) fn note_visit(input: &StepInput<'_>) -> Result<()> {
    let (list, root) = (list_file(&input.event.session_id, &home(input.run)), &input.run.project.root);
    if is_linked(&input.run.project) && !visited(&list).contains(root) {
        files::append_private(&list, &[root.as_os_str().as_bytes(), b"\0"].concat())?;
    }
    Ok(())
}

/// Closes the steps that the event ends, in whichever working tree they began.
pub(in crate::steps) fn close(input: &StepInput<'_>) -> Result<Outcome> {
    let Run { environment, project, progress, .. } = input.run;
    let mut outcome = closing::close(input)?;
    // Such a call ends in the folder where it began.
    if matches!(input.event.tool.as_ref().map(ToolCall::action), Some(ToolAction::Read | ToolAction::EditFile(_))) {
        return Ok(outcome);
    }
    let home = home(input.run);
    let mut roots = visited(&list_file(&input.event.session_id, &home));
    roots.extend(main_checkout(project).map(Path::to_owned).into_iter().chain([home.root]));
    for root in roots.iter().filter(|root| **root != project.root && root.exists()) {
        let other = Project::at(environment, root);
        let open = Checkpoints::new(environment, &other, &input.run.settings().checkpoints).until(input.deadline);
        if open.open_calls()?.iter().any(|step| step.session == input.event.session_id) {
            let run = Run::watched(environment.clone(), other, Authority::Event, Arc::clone(progress));
            outcome.merge(closing::close(&StepInput { run: &run, ..*input })?);
        }
    }
    Ok(outcome)
}

/// The worktrees in which the turn of `step` has done work that is still in effect.
pub fn also_worked_in(run: &Run, step: &Checkpoint) -> Vec<PathBuf> {
    let options = RevertOptions { session: Some(step.session.clone()), dry_run: true, ..RevertOptions::default() };
    let has_work = |root: &PathBuf| {
        let other = Project::at(&run.environment, root);
        let next = Checkpoints::new(&run.environment, &other, &run.settings().checkpoints).undo(false, &options);
        next.is_ok_and(|next| next.steps.iter().any(|theirs| theirs.prompt == step.prompt))
    };
    let roots = visited(&list_file(&step.session, &home(run))).into_iter();
    roots.filter(|root| *root != run.project.root && root.exists() && has_work(root)).collect()
}

/// The project that the conversation started in, to which its events go when it is in no worktree.
fn home(run: &Run) -> Project {
    let start = || run.environment.agent.project_folder.clone().or(main_checkout(&run.project).map(Path::to_owned));
    let start = is_linked(&run.project).then(start).flatten();
    start.map_or_else(|| run.project.clone(), |start| Project::locate(&run.environment, &start))
}

fn is_linked(project: &Project) -> bool {
    project.git.as_ref().is_some_and(|git| git.is_linked())
}

/// `None` for the main checkout itself, and where the repository is bare.
fn main_checkout(project: &Project) -> Option<&Path> {
    let git = project.git.as_ref().filter(|git| git.is_linked())?;
    Some(git.main_worktree()).filter(|main| *main != git.common)
}

fn list_file(session: &str, home: &Project) -> PathBuf {
    Session::new(home, session).folder.join(FILE)
}

fn visited(list: &Path) -> BTreeSet<PathBuf> {
    let bytes = std::fs::read(list).unwrap_or_default();
    bytes.split(|byte| *byte == 0).filter(|root| !root.is_empty()).map(|root| OsStr::from_bytes(root).into()).collect()
}
