//! Prints patches: exactly for a program, and in git's colours for a person.

use std::io::{self, IsTerminal};

use alfred_base::text;
use alfred_core::checkpoint::{Binaries, FileChange, LineCounts, Patch};
use anyhow::Result;

use super::{Invocation, undo};
use crate::pager;
use crate::terminal::{self, BOLD, CYAN, GREEN, RED, paint};

fn is_for_a_person() -> bool {
    io::stdout().is_terminal() || pager::has_colour()
}

/// How the patches have to be made that [`print`] will get.
pub(super) fn binaries(invocation: &Invocation) -> Binaries {
    if invocation.json || is_for_a_person() { Binaries::Named } else { Binaries::Encoded }
}

pub(super) fn print(invocation: &Invocation, patches: &[Patch]) -> Result<()> {
    if invocation.json {
        Ok(terminal::json(&patches)?)
    } else if is_for_a_person() {
        pager::show(&invocation.environment, &coloured(patches))
    } else {
        // A patch has to keep every byte, escape codes included, to apply.
        Ok(patches.iter().try_for_each(|patch| terminal::raw(&patch.bytes))?)
    }
}

pub(super) fn coloured(patches: &[Patch]) -> String {
    let mut page = String::new();
    for patch in patches {
        let mut is_in_hunk = false;
        for line in patch.text().lines() {
            is_in_hunk |= line.starts_with("@@");
            let style = match line.chars().next() {
                _ if !is_in_hunk => BOLD,
                Some('@') => CYAN,
                Some('+') => GREEN,
                Some('-') => RED,
                _ => anstyle::Style::new(),
            };
            page += &(paint(style, text::inert(line)) + "\n");
        }
    }
    page
}

/// `M src/main.rs +3 -1`.
pub(super) fn counted(file: &FileChange, lines: Option<LineCounts>) -> String {
    undo::describe(file) + &lines.map(counts).unwrap_or_default()
}

/// ` +3 -1`, less a zero.
pub(super) fn counts(LineCounts { added, removed }: LineCounts) -> String {
    let parts = [(GREEN, '+', added), (RED, '-', removed)].into_iter().filter(|(.., count)| *count > 0);
    parts.map(|(style, sign, count)| format!(" {}", paint(style, format_args!("{sign}{count}")))).collect()
}
