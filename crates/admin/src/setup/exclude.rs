//! Keeps local scope and personal settings out of `git status`, through a block in the repository's `info/exclude`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use alfred_base::{Environment, files, process, sys, text};
use alfred_clients::edit::plan::{self, Plan};
use alfred_clients::registrar::HOOKS_FOLDER;
use alfred_core::Project;
use alfred_core::ignored::Ignored;
use anyhow::{Result, ensure};
use memchr::memmem;

/// The names of the files that git tracks, each between two NULs.
pub(super) fn list_tracked(project: &Project) -> Result<Vec<u8>> {
    if project.git.is_none() {
        return Ok(Vec::new());
    }
    let output = process::git(&project.root).args(["ls-files", "-z"]).output()?;
    ensure!(output.status.success(), "{}", text::decode(&output.stderr).trim());
    Ok([vec![0], output.stdout].concat())
}

pub(super) fn is_listed(project: &Project, tracked: &[u8], path: &Path) -> bool {
    as_git_sees(project, path)
        .is_some_and(|name| memmem::find(tracked, &[&[0], sys::bytes(&name), &[0]].concat()).is_some())
}

/// Whether git passes over the file at `path`, from the project's root.
pub(crate) fn is_ignored(environment: &Environment, project: &Project, path: &str) -> io::Result<bool> {
    match as_git_sees(project, &project.root.join(path)) {
        Some(path) if project.git.is_some() => Ignored::new(environment, project).contains(&path, false),
        _ => Ok(false),
    }
}

/// Makes our block name exactly `paths`. Files are named one by one, because an ignored folder
/// would hide the user's files in it from git and from checkpoints.
pub(super) fn hide(project: &Project, paths: &BTreeSet<PathBuf>) -> Result<Plan> {
    let mut plan = Plan::default();
    let Some(git) = &project.git else {
        return Ok(plan);
    };
    // All worktrees read one file, so each has a block of its own.
    let worktree = git.private.file_name().filter(|_| git.is_linked());
    let label = worktree.map(|name| format!(" in {}", name.display())).unwrap_or_default();
    let [begin, end] = ["begin", "end"].map(|edge| format!("# alfred-hooks{label}: {edge}\n"));

    let mut block = Vec::new();
    if !paths.is_empty() {
        block.extend(begin.bytes());
        paths.iter().filter_map(|path| as_git_sees(project, path)).for_each(|path| block.extend(pattern(&path)));
        block.extend(format!("/.claude/**/.alfred-tmp-*\n{end}").bytes());
    }
    let path = git.common.join("info/exclude");
    let old = plan::read(&path)?;
    let mut new = old.clone().unwrap_or_default();
    let found = memmem::find(&new, begin.as_bytes())
        .and_then(|start| Some(start..start + memmem::find(&new[start..], end.as_bytes())? + end.len()));
    if found.is_none() && block.is_empty() {
        return Ok(plan);
    }
    // At the top it needs no line end before it, and so comes out again without a trace.
    let top = new.len() - text::without_mark(&new).len();
    new.splice(found.unwrap_or(top..top), block);
    plan.edit(&path, old, Some(new).filter(|new| !new.is_empty()), 0o644);
    Ok(plan)
}

/// The path from the root, past any symlink; `None` if it leads out of the project.
fn as_git_sees(project: &Project, path: &Path) -> Option<PathBuf> {
    let folder = project.root.join(HOOKS_FOLDER);
    // Links at or in our own folder are replaced, not followed.
    let real = match folder.parent().filter(|_| path.starts_with(&folder)) {
        Some(above) => files::resolve(above).join(path.strip_prefix(above).ok()?),
        None => files::resolve(path),
    };
    Some(real.strip_prefix(&project.root).ok()?.to_owned())
}

fn pattern(path: &Path) -> Vec<u8> {
    let escaped = sys::bytes(path).iter().flat_map(|&byte| match byte {
        b'\n' => vec![b'?'],
        b'*' | b'?' | b'[' | b'\\' => vec![b'\\', byte],
        _ => vec![byte],
    });
    std::iter::once(b'/').chain(escaped).chain([b'\n']).collect()
}
