//! Programs that look a name up in a project's file, and run the shell text that they find there.

mod make;
mod packages;

use super::{Call, table};
use crate::limits::MAX_FOLLOWED_FILES;
use crate::shell::Shell;
use crate::value;

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    match call.program {
        "make" | "gmake" => make::follow(shell, call),
        _ => packages::follow(shell, call),
    };
    // A task may go on in code that is not read, so its name still counts.
    table::apply(shell, call)
}

/// The path itself or, if its last name has a `*`, those that match it.
pub(super) fn matching_paths(shell: &mut Shell<'_>, path: &str) -> Vec<String> {
    let path = value::normalised(path);
    let Some((folder, wanted)) = path.rsplit_once('/').filter(|(_, name)| name.contains('*')) else {
        return vec![path];
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_FOLLOWED_FILES);
    let names = entries.take_while(|_| shell.spend(1024)).map(|entry| entry.file_name().to_string_lossy().into_owned());
    let matching = names.filter(|name| value::matches_loosely(wanted, name));
    let mut paths = Vec::from_iter(matching.map(|name| format!("{folder}/{name}")));
    paths.sort();
    paths
}

/// Words as shell text, each after a space.
fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''"))).collect()
}
