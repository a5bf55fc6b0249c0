//! Programs that look a name up in a project's file, and run the shell text that they find there.

mod make;
mod packages;

use super::Call;
use crate::shell::Shell;

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    match call.program {
        "make" | "gmake" => make::follow(shell, call),
        _ => packages::follow(shell, call),
    };
    // A task may go on in code that is not read, so its name still counts.
    crate::rules::apply_table(shell, call)
}

/// Words as shell text, each after a space.
fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''"))).collect()
}
