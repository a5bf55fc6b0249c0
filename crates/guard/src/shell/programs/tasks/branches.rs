//! The `if`, `else` and `end` of a file that is read from top to bottom.

use crate::shell::conditions::either;

/// For each open conditional: whether the branch at hand is taken, and whether an earlier one was.
#[derive(Default)]
pub(super) struct Branches(Vec<(Option<bool>, Option<bool>)>);

impl Branches {
    pub(super) fn open(&mut self, holds: Option<bool>) {
        self.0.push((holds, Some(false)));
    }

    /// `else`, with its own condition.
    pub(super) fn turn(&mut self, holds: Option<bool>) {
        if let Some((is_taken, was_taken)) = self.0.last_mut() {
            *was_taken = either([*was_taken, *is_taken].into_iter(), true);
            *is_taken = either([was_taken.map(|was_taken| !was_taken), holds].into_iter(), false);
        }
    }

    pub(super) fn close(&mut self) {
        self.0.pop();
    }

    pub(super) fn depth(&self) -> usize {
        self.0.len()
    }

    /// Whether the text at hand counts, if that is known.
    pub(super) fn is_taken(&self) -> Option<bool> {
        either(self.0.iter().map(|(is_taken, _)| *is_taken), false)
    }
}
