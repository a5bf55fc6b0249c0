//! Draws the lists of turns, steps and files.

use alfred_base::text;
use alfred_core::checkpoint::Undone;
use alfred_router::history::{Step, Turn};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::{border, rows};
use crate::page::printable;
use crate::view::{Panel, View};

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, view: &View, panel: Panel, is_browsing: bool) {
    let (cursor, length, is_focused) = (view.cursor(panel), view.length(panel), is_browsing && view.focus == panel);
    let title = match panel {
        Panel::Turns if view.search.is_empty() => "[1] Turns".to_owned(),
        Panel::Turns => format!("[1] Turns /{}", printable(&view.search)),
        Panel::Steps => "[2] Steps".to_owned(),
        Panel::Files | Panel::Diff => "[3] Files".to_owned(),
    };
    let more = if panel == Panel::Turns && view.may_have_more { "+" } else { "" };
    let count = Line::from(format!("{} of {length}{more}", length.min(cursor + 1))).right_aligned();
    let block = border(title, is_focused).title_bottom(count);
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let height = usize::from(inner.height);
    let first = cursor.saturating_sub(height / 2).min(length.saturating_sub(height));
    for (row, area) in (first..length).zip(inner.rows()) {
        let (line, tail) = match panel {
            Panel::Turns => view.listed(row).map(turn_line).unwrap_or_default(),
            Panel::Steps => view
                .turn()
                .and_then(|turn| turn.steps.get(row.checked_sub(1)?))
                .map_or(("The whole turn".into(), Line::default()), step_line),
            Panel::Files | Panel::Diff => (rows::file_line(&view.page.files[row]).into(), Line::default()),
        };
        let [start, end] = Layout::horizontal([Fill(1), Length(tail.width() as u16)]).areas(area);
        frame.render_widget(line, start);
        frame.render_widget(tail, end);
        if row == cursor {
            let style = if is_focused { Style::reset().reversed() } else { Style::new().bold() };
            frame.buffer_mut().set_style(area, style);
        }
    }
}

/// The line, and what stands at its right end.
fn turn_line(turn: &Turn) -> (Line<'static>, Line<'static>) {
    let age = text::ago(turn.time);
    // `12 minutes ago` becomes `12m`.
    let age = age.split_once(' ').map_or(String::new(), |(number, unit)| format!("{number}{}", &unit[..1]));
    let title = Span::from(printable(turn.title()));
    let title = if turn.changes.is_empty() { title.dim() } else { title };
    (Line::from_iter([format!("{age:>3} ").blue(), mark(turn.state), title]), rows::counts(turn.lines).collect())
}

fn step_line(step: &Step) -> (Line<'static>, Line<'static>) {
    let what = Span::from(printable(&format!("{} {}", step.tool, step.summary)));
    let tail = match step.changes.len() {
        _ if !step.has_ended => " running".yellow(),
        0 => Span::default(),
        files => format!(" {}", text::count(files, "file")).dim(),
    };
    (Line::from_iter([mark(step.state), if step.has_changes() { what } else { what.dim() }]), tail.into())
}

fn mark(state: Undone) -> Span<'static> {
    match state {
        Undone::No => Span::default(),
        Undone::Partly => "(partly undone) ".yellow(),
        Undone::Wholly => "(undone) ".yellow(),
    }
}
