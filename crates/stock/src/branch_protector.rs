//! `branch-protector`: no commit on, and no push from or to, a protected branch.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_core::git_info;
use alfred_core::project::GitFolders;
use alfred_protocol::{GitCall, Outcome};
use anyhow::Result;

use crate::input::Input;

const PROTECTED: [&str; 3] = ["dev", "main", "master"];

pub(super) fn run(input: &Input<'_>) -> Result<Outcome> {
    // The branch of each working tree, once the command has changed it.
    let mut switched: HashMap<PathBuf, String> = HashMap::new();
    let mut makes_trees = false;
    for call in (input.git_calls)(input.event.command().unwrap_or_default()) {
        let folder = files::resolve(call.folder.as_deref().unwrap_or(&input.cwd));
        makes_trees |= matches!(call.subcommand.as_str(), "init" | "clone" | "worktree");
        // A folder that the command is yet to make into a working tree is not the one around it.
        let git = folder.ancestors().find_map(GitFolders::at).filter(|_| !makes_trees || folder.exists());
        let Some(git) = git else { continue };
        if let Some(branch) = branch_after(&call, &folder) {
            switched.insert(git.private, branch.to_owned());
            continue;
        }
        let current = || switched.get(&git.private).cloned().or_else(|| git_info::branch(&git));
        let branches: Vec<String> = match call.subcommand.as_str() {
            "commit" => current().into_iter().collect(),
            "push" => current().into_iter().chain(pushed_to(&call)).collect(),
            _ => continue,
        };
        if let Some(branch) = branches.iter().find(|branch| PROTECTED.contains(&branch.as_str())) {
            return Ok(Outcome::deny(format!(
                "`git {}` is not allowed on the protected branch `{branch}`. Work on a feature branch \
                 (`git switch -c feature/<name>`), and open a pull request.",
                call.subcommand
            )));
        }
    }
    Ok(Outcome::default())
}

/// The branch that a `checkout` or `switch` moves to.
fn branch_after<'a>(call: &'a GitCall, folder: &Path) -> Option<&'a str> {
    if !matches!(call.subcommand.as_str(), "checkout" | "switch") {
        return None;
    }
    let is_creating = |flag: &String| {
        matches!(flag.as_str(), "--create" | "--force-create" | "--orphan")
            || flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['b', 'B', 'c', 'C'])
    };
    if let Some(flag) = call.arguments.iter().position(is_creating) {
        return call.arguments.get(flag + 1).map(String::as_str);
    }
    let restores_files = call.arguments.iter().any(|argument| argument == "--");
    match operands(call).collect::<Vec<_>>()[..] {
        [name] if !restores_files && name != "HEAD" && (PROTECTED.contains(&name) || !folder.join(name).exists()) => {
            Some(name)
        }
        _ => None,
    }
}

fn pushed_to(call: &GitCall) -> impl Iterator<Item = String> {
    let destinations = operands(call).skip(1).filter_map(|refspec| refspec.rsplit([':', '+']).next());
    destinations.map(|name| name.trim_start_matches("refs/heads/").to_owned())
}

fn operands(call: &GitCall) -> impl Iterator<Item = &str> {
    call.arguments.iter().map(String::as_str).filter(|argument| !argument.starts_with('-'))
}
