//! Keeps local scope out of `git status`, through a block in the repository's `info/exclude`.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use alfred_base::{Environment, files, process};
use alfred_clients::claude::places::HOOKS_FOLDER;
use alfred_clients::edit::plan::{self, Plan};
use alfred_core::Project;
use alfred_core::ignored::Ignored;
use anyhow::Result;
use memchr::memmem;

/// The files that git tracks where setup writes.
pub(super) struct Tracked<'a> {
    project: &'a Project,
    names: BTreeSet<PathBuf>,
}

impl<'a> Tracked<'a> {
    pub(super) fn list(project: &'a Project) -> Self {
        let places = [".claude", ".claude/settings.local.json", ".claude/commands", ".claude/hooks"];
        let places: Vec<PathBuf> =
            places.iter().filter_map(|place| as_git_sees(project, &project.root.join(place))).collect();
        let listing = (project.git.is_some() && !places.is_empty()).then(|| {
            process::git(&project.root).args(["--literal-pathspecs", "ls-files", "-z", "--"]).args(places).output().ok()
        });
        let names = listing.flatten().map(|output| output.stdout).unwrap_or_default();
        Self { project, names: names.split(|&byte| byte == 0).map(|name| OsStr::from_bytes(name).into()).collect() }
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        as_git_sees(self.project, path).is_some_and(|name| self.names.contains(&name))
    }
}

/// Whether git passes over the file at `path`, from the project's root.
pub(super) fn is_ignored(environment: &Environment, project: &Project, path: &str) -> io::Result<bool> {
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
    let top = if new.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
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
    let escaped = path.as_os_str().as_bytes().iter().flat_map(|&byte| match byte {
        b'\n' => vec![b'?'],
        b'*' | b'?' | b'[' | b'\\' => vec![b'\\', byte],
        _ => vec![byte],
    });
    std::iter::once(b'/').chain(escaped).chain([b'\n']).collect()
}
