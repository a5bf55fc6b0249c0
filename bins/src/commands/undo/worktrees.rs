//! Keeps undo from taking a worktree apart after work has gone on in it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use alfred_core::checkpoint::{Change, OnConflict, Reversal, RevertOptions};
use alfred_core::project::GitFolders;
use alfred_core::{process, text};
use alfred_router::Run;
use anyhow::{Result, ensure};

/// Fails if `revert` would remove a worktree that holds more than the step put there.
pub(super) fn spare_those_in_use(
    run: &Run,
    options: &RevertOptions,
    revert: impl Fn(&RevertOptions) -> Result<Reversal>,
) -> Result<()> {
    let has_worktrees = run.project.git.as_ref().is_some_and(|git| git.common.join("worktrees").exists());
    if !has_worktrees || options.on_conflict == OnConflict::Overwrite {
        return Ok(());
    }
    let plan = revert(&RevertOptions { dry_run: true, ..options.clone() })?;
    let deleted = plan.files.iter().filter(|file| file.change == Change::Deleted).map(|file| file.path.as_path());
    let deleted = BTreeSet::from_iter(deleted);
    for tree in deleted.iter().filter(|path| path.ends_with(".git")).filter_map(|path| path.parent()) {
        let root = run.project.root.join(tree);
        if !GitFolders::at(&root).is_some_and(|git| git.is_linked()) {
            continue;
        }
        let listed =
            process::git(&root).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).output()?;
        let mut names = listed.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let stays = |name: &Path| root.join(name).is_file() && !deleted.contains(tree.join(name).as_path());
        ensure!(
            !names.any(|name| stays(OsStr::from_bytes(name).as_ref()))
                && !plan.left.iter().any(|left| left.is_conflict && left.path.starts_with(tree)),
            "nothing was changed: this would remove the worktree {}, and work has gone on in it since. Run \
             `alfred-hooks undo` in that folder to take the work back, or pass --force, which saves it first",
            text::one_line(&tree.to_string_lossy(), 300)
        );
    }
    Ok(())
}
