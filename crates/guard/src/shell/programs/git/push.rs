//! `git push`: forced updates and deletions on a remote.

use std::path::Path;

use alfred_core::git_info::current_branch;

use crate::arguments::Arguments;
use crate::effects::Hazard;
use crate::shell::{Shell, State};
use crate::value;

pub(super) fn run(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    let refspecs = arguments.after_first();
    let deletes = refspecs.iter().any(|refspec| refspec.len() > 1 && refspec.trim_start_matches('+').starts_with(':'));
    if deletes || arguments.has("-d --delete --prune --mirror") {
        let instead = "Keep a local branch or tag of what it deletes, and let the user delete it.";
        return shell.object(Hazard::new("git-delete-remote", "deletes branches or tags on the remote", instead));
    }
    if arguments.has("-f --force") || refspecs.iter().any(|refspec| refspec.starts_with('+')) {
        let instead = "Push to a feature branch, with --force-with-lease if need be.";
        return shell.object(Hazard::new("git-force-push", "overwrites history on the remote", instead));
    }
    if !arguments.has("--force-with-lease") {
        return;
    }
    let destinations = refspecs.iter().filter_map(|refspec| refspec.rsplit(':').next());
    let shared = destinations.chain(refspecs.is_empty().then_some("HEAD")).find_map(|destination| {
        let branch = match destination {
            _ if arguments.has("--all --branches") => return Some("every branch".into()),
            "HEAD" | "@" => {
                shell.branch.clone().or_else(|| current_branch(Path::new(&super::reading::root(state)?)))?
            }
            named => named.trim_start_matches("refs/heads/").to_owned(),
        };
        shell.settings.is_shared_branch(&branch).then_some(branch)
    });
    if let Some(branch) = shared {
        let does = format!("overwrites the remote history of {}, which others build on", value::shown(&branch));
        let instead = "Push to a feature branch, or add a commit with `git revert`.";
        shell.object(Hazard::new("git-force-push", does, instead));
    }
}
