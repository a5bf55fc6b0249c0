//! Draws the rows of a page that are in view.

use std::ops::Range;

use alfred_core::checkpoint::{Change, LineCounts};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use crate::page::{File, Page, Row, printable};

/// The mark of the picked hunk, a line's number, its sign and a space.
const GUTTER: u16 = 8;

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, page: &Page, picked: Option<Range<usize>>) {
    for ((at, row), area) in page.rows.iter().enumerate().skip(page.top).zip(area.rows()) {
        let mark = if picked.as_ref().is_some_and(|rows| rows.contains(&at)) { "▌".cyan() } else { " ".into() };
        let mut line = Line::from(mark);
        match row {
            Row::Note(text) => line.push_span(text.as_str().dim()),
            Row::File(file) => line.extend(file_line(&page.files[*file]).into_iter().map(Stylize::bold)),
            Row::Hunk { header, is_undone } => {
                line.extend(undone(*is_undone).into_iter().chain([header.as_str().cyan()]))
            }
            Row::Code { sign, number, text, colours } => {
                let style = match sign {
                    '+' => Style::new().black().on_green(),
                    '-' => Style::new().black().on_red(),
                    _ => Style::new().dim(),
                };
                line.push_span(Span::styled(format!("{number:5}{sign}"), style));
                let code = match colours.is_empty() {
                    true => Line::from(text.as_str()),
                    false => colours.iter().map(|(colour, part)| text[part.clone()].fg(*colour)).collect(),
                };
                let [_, rest] = Layout::horizontal([Length(GUTTER), Fill(1)]).areas(area);
                let is_cut = code.width() > usize::from(page.left) + usize::from(rest.width);
                frame.render_widget(Paragraph::new(code).scroll((0, page.left)), rest);
                if is_cut {
                    frame.render_widget(Line::from(" ›".dim()).right_aligned(), rest);
                }
            }
        }
        frame.render_widget(line, area);
    }
}

/// `M src/main.rs +3 -1`.
pub(super) fn file_line(file: &File) -> Vec<Span<'static>> {
    let letter = format!("{} ", file.change.change.letter());
    let letter = match file.change.change {
        Change::Added => letter.green(),
        Change::Modified => letter.yellow(),
        Change::Deleted => letter.red(),
    };
    let name = Span::from(printable(&file.change.path.to_string_lossy()));
    undone(file.is_undone).into_iter().chain([letter, name]).chain(file.lines.into_iter().flat_map(counts)).collect()
}

pub(super) fn counts(LineCounts { added, removed }: LineCounts) -> impl Iterator<Item = Span<'static>> {
    let parts =
        [(added > 0).then(|| format!(" +{added}").green()), (removed > 0).then(|| format!(" -{removed}").red())];
    parts.into_iter().flatten()
}

fn undone(is_undone: bool) -> Option<Span<'static>> {
    is_undone.then(|| "(undone) ".yellow())
}
