//! Lays the screen out. Every text of the user's or the agent's passes through [`printable`] on its way to a cell.

mod lists;
mod rows;

use alfred_base::text;
use alfred_router::history::short_session;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Paragraph};

use crate::keys::HELP;
use crate::page::printable;
use crate::undoing::Undoing;
use crate::view::{Panel, View};

/// In a narrower terminal, one list is shown above the diff.
const SIDE_BY_SIDE: u16 = 80;
const MOST_HEADING_ROWS: u16 = 10;
const MOST_FOOTER_ROWS: usize = 4;

pub(crate) fn frame(frame: &mut Frame<'_>, view: &mut View, undoing: &mut Undoing) {
    let footer = wrapped(&footer(view, undoing), frame.area().width);
    let [main, bottom] =
        Layout::vertical([Fill(1), Length(footer.len().min(MOST_FOOTER_ROWS) as u16)]).areas(frame.area());
    let is_browsing = undoing.preview.is_none();
    let diff = if main.width >= SIDE_BY_SIDE {
        let [left, right] = Layout::horizontal([Length((main.width * 2 / 5).min(64)), Fill(1)]).areas(main);
        let areas: [Rect; 3] = Layout::vertical([Fill(2), Fill(1), Fill(1)]).areas(left);
        Panel::ALL.into_iter().zip(areas).for_each(|(panel, area)| lists::draw(frame, area, view, panel, is_browsing));
        right
    } else {
        let [top, rest] = Layout::vertical([Percentage(35), Fill(1)]).areas(main);
        lists::draw(frame, top, view, if view.focus == Panel::Diff { Panel::Files } else { view.focus }, is_browsing);
        rest
    };
    match &mut undoing.preview {
        Some(preview) => {
            let block =
                border(format!("Take back {}?", printable(&preview.subject)), true).border_style(Style::new().yellow());
            let inner = block.inner(diff);
            frame.render_widget(block, diff);
            let remarks = Vec::from_iter(preview.page.warnings.iter().map(|text| text.as_str().yellow()));
            let rest = heading(frame, inner, &remarks, inner.height / 2);
            rows::draw(frame, rest, &preview.page, None);
            view.height = rest.height.into();
        }
        None => draw_diff(frame, diff, view),
    }
    if view.is_typing {
        frame.set_cursor_position((Span::from(printable(&view.search)).width() as u16 + 1, bottom.y));
    }
    frame.render_widget(Paragraph::new(footer), bottom);
    if view.shows_keys {
        let lines = Vec::from_iter(
            HELP.iter().map(|(keys, what)| Line::from(vec![format!(" {keys:14}").cyan(), Span::from(*what)])),
        );
        let area = frame.area().centered(Length(64), Length(HELP.len() as u16 + 2));
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(lines).block(border("Keys", true)), area);
    }
}

fn draw_diff(frame: &mut Frame<'_>, area: Rect, view: &mut View) {
    let block = border("[0] Diff", view.focus == Panel::Diff);
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let rest = heading(frame, inner, &about(view), MOST_HEADING_ROWS.min(inner.height / 3));
    view.height = usize::from(rest.height).max(1);
    if view.page.rows.is_empty() {
        let words = match view.turn() {
            _ if view.is_loading() => "Reading…",
            Some(_) => "No files changed.",
            None if view.search.is_empty() => "No turns yet. They appear here while the agent works.",
            None if view.may_have_more => "Searching older turns…",
            None => "No turn matches.",
        };
        return frame.render_widget(Paragraph::new(wrapped(&words.dim(), rest.width)), rest);
    }
    let picked = view.page.hunks.get(view.cursor(Panel::Diff)).filter(|_| view.focus == Panel::Diff);
    rows::draw(frame, rest, &view.page, picked.map(|hunk| hunk.rows.clone()));
    let uncoloured = view.page.take_uncoloured(view.height);
    if !uncoloured.is_empty() {
        let _ = view.loaders.colours.send(uncoloured);
    }
}

/// Draws `lines` at the top of `area`, and returns the rest of that. Each gets a row before any gets a second.
fn heading(frame: &mut Frame<'_>, area: Rect, lines: &[Span<'_>], most_rows: u16) -> Rect {
    let (mut rows, most_rows) = (Vec::new(), usize::from(most_rows));
    for (at, line) in lines.iter().enumerate() {
        let room = most_rows.saturating_sub(rows.len() + lines.len() - at - 1).max(1);
        rows.extend(wrapped(line, area.width).into_iter().take(room));
    }
    let height = rows.len().min(most_rows) as u16;
    let [top, _, rest] = Layout::vertical([Length(height), Length(height.min(1)), Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(rows), top);
    rest
}

/// Ratatui's own wrapping lets a wide character run over the edge.
fn wrapped(line: &Span<'_>, width: u16) -> Vec<Line<'static>> {
    let text = printable(&line.content);
    textwrap::wrap(&text, usize::from(width))
        .into_iter()
        .map(|row| Line::styled(row.into_owned(), line.style))
        .collect()
}

fn border<'a>(title: impl Into<Line<'a>>, is_focused: bool) -> Block<'a> {
    let style = if is_focused { Style::new().green().bold() } else { Style::new() };
    Block::bordered()
        .border_type(if is_focused { BorderType::Thick } else { BorderType::Rounded })
        .border_style(style)
        .title(title)
}

fn footer(view: &View, undoing: &Undoing) -> Span<'static> {
    let subject = ["turn", "step", "file", "hunk"]
        [if view.focus == Panel::Steps && view.step().is_none() { 0 } else { view.focus as usize }];
    match &undoing.preview {
        _ if view.is_typing => format!("/{}", view.search).into(),
        _ if !view.message.is_empty() => text::one_line(&view.message, 1000).bold(),
        Some(preview) if preview.overwrites() => {
            "enter: take it back, over the later changes | f: keep those | esc: cancel".yellow()
        }
        Some(preview) if preview.has_conflicts => {
            "enter: take back the rest | f: overwrite the conflicts | esc: cancel".yellow()
        }
        Some(_) => "enter: take it back | esc: cancel".yellow(),
        None => format!("u: take back {subject} | r: redo | enter: go in | /: search | ?: keys | q: quit").blue(),
    }
}

/// What there is to say of the picked turn and step, beside their diff.
fn about(view: &View) -> Vec<Span<'_>> {
    let Some(turn) = view.turn() else { return Vec::new() };
    let subagents =
        (!turn.subagents.is_empty()).then(|| format!(", {}", text::count(turn.subagents.len(), "subagent")));
    let (time, session) = (text::local_time(turn.time), short_session(&turn.session));
    let origin = format!("turn {}, {time}, conversation {session}{}", turn.id, subagents.unwrap_or_default());
    let mut lines = vec![turn.title().to_owned().bold(), origin.dim()];
    lines.extend(view.step().map(|step| format!("step {}: {} {}", step.id, step.tool, step.summary).cyan()));
    let steps = view.step().map_or(&turn.steps[..], std::slice::from_ref);
    let git = Vec::from_iter(steps.iter().flat_map(|step| &step.git));
    lines.extend((!git.is_empty()).then(|| format!("git: {}", text::list(&git, 3)).into()));
    let lasting = steps.iter().flat_map(|step| &step.lasting).map(|what| format!("cannot be undone: {what}"));
    lines.extend(lasting.chain(view.page.warnings.iter().cloned()).map(Stylize::yellow));
    lines.extend(turn.recalled.iter().map(|memory| format!("recalled {}: {}", memory.id, memory.summary).dim()));
    lines
}
