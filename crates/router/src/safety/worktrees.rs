//! Calls that enter, leave or remove a worktree, each of which has a store of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alfred_base::{Environment, files, sys};
use alfred_core::Project;
use alfred_core::checkpoint::{Checkpoint, Checkpoints, RevertOptions};
use alfred_core::session::Session;
use alfred_protocol::{Event, GitCall, Outcome, ToolAction};
use anyhow::Result;

use crate::run::Run;
use crate::settings::Authority;

/// The roots of the worktrees in which a conversation has begun calls, each ended by a zero byte.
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
    let command = tool.command.as_ref().filter(|command| command.contains("worktree"));
    let is_removal = matches!(tool.action, ToolAction::RemoveWorktree { .. })
        || command.is_some_and(|command| alfred_guard::git_calls(command, cwd, environment).iter().any(removes_it));
    if is_removal { Project::at(environment, main) } else { located }
}

/// Notes that a call begins here, so that it is found wherever its call ends.
pub(super) fn note_visit(run: &Run, event: &Event<'_>) -> Result<()> {
    let (list, root) = (list_file(&event.session_id, &home(run)), &run.project.root);
    if is_linked(&run.project) && !visited(&list).contains(root) {
        files::append_private(&list, &[sys::bytes(root), b"\0"].concat())?;
    }
    Ok(())
}

/// Does `work` here, and in each other working tree in which the conversation has an open call.
pub(super) fn wherever_calls_began(
    run: &Run,
    event: &Event<'_>,
    work: fn(&Run, &Event<'_>) -> Result<Outcome>,
) -> Result<Outcome> {
    let Run { environment, progress, .. } = run;
    let mut outcome = work(run, event)?;
    // Such a call ends in the folder where it began.
    if matches!(event.tool.as_ref().map(|tool| tool.action), Some(ToolAction::Read | ToolAction::Edit)) {
        return Ok(outcome);
    }
    for other in other_trees(run, event) {
        let open = Checkpoints::new(environment, &other, &run.settings().checkpoints).until(run.deadline());
        if open.open_calls()?.iter().any(|call| call.session == event.session_id) {
            let run = Run::watched(environment.clone(), other, Authority::Event, Arc::clone(progress));
            outcome.merge(work(&run, event)?);
        }
    }
    Ok(outcome)
}

/// The working trees besides this one in which the conversation may have begun calls.
pub(super) fn other_trees(run: &Run, event: &Event<'_>) -> impl Iterator<Item = Project> {
    let home = home(run);
    let mut roots = visited(&list_file(&event.session_id, &home));
    roots.extend(main_checkout(&run.project).map(Path::to_owned).into_iter().chain([home.root]));
    let others = roots.into_iter().filter(|root| *root != run.project.root && root.exists());
    others.map(|root| Project::at(&run.environment, &root))
}

/// The conversation's state that is the same in all of its working trees.
pub(super) fn home_session(run: &Run, event: &Event<'_>) -> Session {
    Session::new(&home(run), &event.session_id)
}

/// The worktrees in which the turn of `call` has done work that is still in effect.
pub(crate) fn also_worked_in(run: &Run, call: &Checkpoint) -> Vec<PathBuf> {
    let options = RevertOptions { session: Some(call.session.clone()), dry_run: true, ..RevertOptions::default() };
    let has_work = |root: &PathBuf| {
        let other = Project::at(&run.environment, root);
        let next = Checkpoints::new(&run.environment, &other, &run.settings().checkpoints).undo(false, &options);
        next.is_ok_and(|next| next.steps.iter().any(|theirs| theirs.prompt == call.prompt))
    };
    let roots = visited(&list_file(&call.session, &home(run))).into_iter();
    roots.filter(|root| *root != run.project.root && root.join(".git").exists() && has_work(root)).collect()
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
    bytes.split(|byte| *byte == 0).filter(|root| !root.is_empty()).map(|root| sys::path(root).into()).collect()
}
