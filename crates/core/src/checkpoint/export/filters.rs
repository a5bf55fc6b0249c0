//! Sets up clean filters, such as git-crypt's and LFS's, for files that lie in a scratch working tree.

use std::path::Path;
use std::process::Command;

use alfred_base::sys;
use anyhow::Result;
use bstr::ByteSlice;

use crate::git_info::ask::{self, Settings};
use crate::project::GitFolders;

/// Runs before each filter, since its program or its key may be an ignored file of the project.
const IN_THE_PROJECT: &[u8] = br#"cd "$ALFRED_FILTER_ROOT" || exit; unset GIT_INDEX_FILE; GIT_WORK_TREE=$PWD; "#;

/// Makes `command` fail where git would go on with a file's plain text: if a filter fails that is not
/// marked as required, or one that `saved_config` has is gone, as after `git-crypt lock`.
pub(super) fn make_strict(command: &mut Command, root: &Path, git: &GitFolders, saved_config: &[u8]) -> Result<()> {
    let now = ask::settings(ask::command(root, git), &[], b"")?;
    let then = ask::settings(ask::command(root, git), &["--no-includes", "--file", "-"], saved_config)?;
    let required =
        programs(&now).chain(programs(&then)).map(|(filter, ..)| ([filter, b".required"].concat(), b"true".to_vec()));
    let moved = programs(&now).map(|(_, name, program)| (name.to_owned(), [IN_THE_PROJECT, program].concat()));
    // `-c` cannot carry every name.
    for (number, (name, value)) in required.chain(moved).enumerate() {
        let variable = format!("ALFRED_FILTER_{number}");
        command.env(&variable, sys::path(&value));
        command.arg(sys::path(&[b"--config-env=", &name[..], b"=", variable.as_bytes()].concat()));
    }
    command.env("ALFRED_FILTER_ROOT", root);
    Ok(())
}

/// Each setting that names a program for cleaning: `filter.NAME`, the setting's whole name, and its value.
fn programs(settings: &Settings) -> impl Iterator<Item = (&[u8], &[u8], &[u8])> {
    settings.iter().filter_map(|(name, value)| {
        let (filter, key) = name.rsplit_once_str(".")?;
        let is_program = filter.starts_with(b"filter.") && matches!(key, b"clean" | b"process") && !value.is_empty();
        is_program.then_some((filter, &name[..], &value[..]))
    })
}
