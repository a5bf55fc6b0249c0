//! A turn's diff as a page may hold it: cleared of secrets, and of a bounded size.

use alfred_base::{secrets, text};
use alfred_core::checkpoint::{Binaries, Patch, Selection};
use alfred_router::{Run, history};
use serde::Serialize;

use super::moment::cleared;

const BYTES_OF_A_FILE: usize = 50_000;
const BYTES_OF_A_TURN: usize = 500_000;
const BYTES_OF_A_PAGE: usize = 4_000_000;

#[derive(Default, Serialize)]
pub(super) struct Diff {
    files: Vec<File>,
    /// What is missing from it, and why.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct File {
    path: String,
    /// For a file that git ignores, only a line that says so.
    text: String,
    is_cut: bool,
}

/// Counts what a page's diffs have taken.
#[derive(Default)]
pub(super) struct Budget {
    spent: usize,
}

impl Budget {
    pub(super) fn diff_of(&mut self, run: &Run, turn: &str) -> Diff {
        let mut diff = Diff::default();
        let no_room = |what: &str| format!("no room for {what}; run `alfred-hooks diff {turn}`");
        if self.spent >= BYTES_OF_A_PAGE {
            diff.notes.push(no_room("this diff"));
            return diff;
        }
        let trees = run.agent_diffs(&Selection::Turn(turn.to_owned()), &[], Binaries::Named);
        let trees = trees.map_err(|error| diff.notes.push(cleared(&format!("cannot read the diff: {error:#}"))));
        let limit = BYTES_OF_A_PAGE.min(self.spent + BYTES_OF_A_TURN);
        let mut left_out = 0;
        for (worktree, changes) in trees.unwrap_or_default() {
            diff.notes.extend(history::caveats(worktree.as_deref(), &changes).iter().map(|caveat| cleared(caveat)));
            for patch in &changes.patches {
                if self.spent < limit {
                    let file = File::of(patch);
                    self.spent += file.path.len() + file.text.len();
                    diff.files.push(file);
                } else {
                    left_out += 1;
                }
            }
        }
        diff.notes.extend((left_out > 0).then(|| no_room(&text::count(left_out, "more file"))));
        diff
    }
}

impl File {
    fn of(patch: &Patch) -> Self {
        // The page has a heading of its own for the file.
        let body = text::decode(&patch.bytes[patch.hunks.first().map_or(0, |hunk| hunk.span.start)..]);
        // Whole lines are cleared, and more of them than are kept, so that no cut hides what gives a secret away.
        let cleared_body = secrets::redact_diff(whole_lines(&body, 2 * BYTES_OF_A_FILE));
        let kept = whole_lines(&cleared_body, BYTES_OF_A_FILE);
        Self {
            path: cleared(&patch.file.path.to_string_lossy()),
            is_cut: body.len() > 2 * BYTES_OF_A_FILE || kept.len() < cleared_body.len(),
            text: kept.to_owned(),
        }
    }
}

/// As many of the first lines as fit in `limit` bytes.
fn whole_lines(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    &text[..text[..text.floor_char_boundary(limit)].rfind('\n').map_or(0, |end| end + 1)]
}
