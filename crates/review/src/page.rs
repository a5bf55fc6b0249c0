//! Patches as rows that can be scrolled through, with the files and hunks that can be picked.

use std::ops::Range;
use std::path::PathBuf;

use alfred_base::text;
use alfred_core::checkpoint::{AgentDiff, FileChange, LineCounts, Patch};
use alfred_router::history::caveats;

use crate::colours::Colours;

/// So many rows of a hunk are coloured at a time.
const STRETCH: usize = 400;

#[derive(Default)]
pub(crate) struct Page {
    /// What stays in view above the rows.
    pub(crate) warnings: Vec<String>,
    pub(crate) rows: Vec<Row>,
    pub(crate) files: Vec<File>,
    pub(crate) hunks: Vec<Hunk>,
    /// The runs of code that are coloured together, in order, each with whether that has been asked for.
    stretches: Vec<(Range<usize>, bool)>,
    /// The first row and the first column in view.
    pub(crate) top: usize,
    pub(crate) left: u16,
}

/// Its texts are safe to print.
pub(crate) enum Row {
    Note(String),
    /// The heading of the file at that place in [`Page::files`].
    File(usize),
    Hunk {
        header: String,
        is_undone: bool,
    },
    Code {
        sign: char,
        number: usize,
        text: String,
        colours: Colours,
    },
}

pub(crate) struct File {
    pub(crate) change: FileChange,
    pub(crate) lines: Option<LineCounts>,
    pub(crate) is_undone: bool,
    pub(crate) row: usize,
}

/// A file that has no hunks has one that stands for it, with no id.
pub(crate) struct Hunk {
    pub(crate) id: Option<String>,
    pub(crate) file: usize,
    pub(crate) rows: Range<usize>,
}

/// Code to be coloured.
pub(crate) struct Stretch {
    pub(crate) path: PathBuf,
    pub(crate) first_row: usize,
    pub(crate) lines: Vec<(char, String)>,
}

/// `line` as cells can hold it.
pub(crate) fn printable(line: &str) -> String {
    text::inert(line).replace('\t', "    ")
}

impl Page {
    pub(crate) fn of(diffs: &[(Option<PathBuf>, AgentDiff)]) -> Self {
        let mut page = Self::default();
        for (worktree, diff) in diffs {
            page.warnings.extend(caveats(worktree.as_deref(), diff));
            for patch in &diff.patches {
                let is_undone = diff.undone_files.binary_search(&patch.file.path).is_ok();
                page.add(patch, is_undone, &diff.undone_hunks);
            }
        }
        page
    }

    pub(crate) fn add(&mut self, patch: &Patch, is_undone: bool, undone_hunks: &[String]) {
        let (file, row) = (self.files.len(), self.rows.len());
        self.files.push(File { change: patch.file.clone(), lines: patch.lines, is_undone, row });
        self.rows.push(Row::File(file));
        let header =
            text::decode(&patch.bytes[..patch.hunks.first().map_or(patch.bytes.len(), |first| first.span.start)]);
        let says_more = |line: &&str| {
            !["diff --git ", "--- ", "+++ ", "new file ", "deleted file "].iter().any(|start| line.starts_with(start))
        };
        self.rows.extend(header.lines().filter(says_more).map(|line| Row::Note(printable(line))));
        if patch.hunks.is_empty() {
            self.hunks.push(Hunk { id: None, file, rows: row..self.rows.len() });
        }
        for hunk in &patch.hunks {
            let (start, body) = (self.rows.len(), text::decode(&patch.bytes[hunk.span.clone()]));
            let [mut old, mut new] = hunk.first_lines();
            for line in body.lines() {
                let sign = line.chars().next().unwrap_or(' ');
                let number = if sign == '-' { old } else { new };
                (old, new) =
                    (old + usize::from(matches!(sign, ' ' | '-')), new + usize::from(matches!(sign, ' ' | '+')));
                self.rows.push(match sign {
                    ' ' | '+' | '-' => Row::Code {
                        sign,
                        number,
                        text: printable(line.get(1..).unwrap_or_default()),
                        colours: Vec::new(),
                    },
                    '@' => {
                        Row::Hunk { header: printable(line), is_undone: is_undone || undone_hunks.contains(&hunk.id) }
                    }
                    _ => Row::Note(printable(line)),
                });
            }
            let end = self.rows.len();
            self.stretches.extend((start..end).step_by(STRETCH).map(|first| (first..end.min(first + STRETCH), false)));
            self.hunks.push(Hunk { id: Some(hunk.id.clone()), file, rows: start..end });
        }
        self.rows.push(Row::Note(String::new()));
    }

    pub(crate) fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.rows.len().saturating_sub(1));
    }

    /// The code among the `height` rows in view whose colours have not been asked for yet.
    pub(crate) fn take_uncoloured(&mut self, height: usize) -> Vec<Stretch> {
        let first = self.stretches.partition_point(|(rows, _)| rows.end <= self.top);
        let in_view = self.stretches[first..].iter_mut().take_while(|(rows, _)| rows.start < self.top + height);
        let new = in_view.filter_map(|(rows, is_asked)| (!std::mem::replace(is_asked, true)).then(|| rows.clone()));
        let stretch = |rows: Range<usize>| {
            let file = &self.files[self.files.partition_point(|file| file.row <= rows.start) - 1];
            let line = |row: &Row| match row {
                Row::Code { sign, text, .. } => (*sign, text.clone()),
                _ => (' ', String::new()),
            };
            Stretch {
                path: file.change.path.clone(),
                first_row: rows.start,
                lines: self.rows[rows].iter().map(line).collect(),
            }
        };
        new.map(stretch).collect()
    }

    /// Takes the `colours` of `stretch`, if that is still what the page has there.
    pub(crate) fn colour(&mut self, stretch: &Stretch, all: Vec<Colours>) {
        for ((row, (_, line)), new) in self.rows.iter_mut().skip(stretch.first_row).zip(&stretch.lines).zip(all) {
            if let Row::Code { text, colours, .. } = row
                && text == line
            {
                *colours = new;
            }
        }
    }
}
