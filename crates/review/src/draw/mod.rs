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
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Wrap};

use crate::keys::HELP;
use crate::page::printable;
use crate::undoing::Undoing;
use crate::view::{Panel, View};

/// In a narrower terminal, one list is shown above the diff.
const SIDE_BY_SIDE: u16 = 80;
const MOST_HEADING_ROWS: u16 = 7;
const MOST_MESSAGE_ROWS: u16 = 4;

pub(crate) fn frame(frame: &mut Frame<'_>, view: &mut View, undoing: &mut Undoing) {
    let footer = footer(view, undoing);
    let footer_rows =
        if view.message.is_empty() { 1 } else { rows_for(&footer, frame.area().width).min(MOST_MESSAGE_ROWS) };
    let [main, bottom] = Layout::vertical([Fill(1), Length(footer_rows)]).areas(frame.area());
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
            let remarks = Vec::from_iter(preview.page.warnings.iter().map(|text| Line::from(printable(text)).yellow()));
            let rest = heading(frame, inner, remarks, inner.height / 2);
            rows::draw(frame, rest, &preview.page, None);
            view.height = rest.height.into();
        }
        None => draw_diff(frame, diff, view),
    }
    if view.is_typing {
        frame.set_cursor_position((bottom.x.saturating_add(footer.width() as u16), bottom.y));
    }
    frame.render_widget(Paragraph::new(footer).wrap(Wrap { trim: false }), bottom);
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
    let mut lines = Vec::new();
    if let Some(turn) = view.turn() {
        lines.push(Line::from(printable(turn.title())).bold());
        let subagents =
            (!turn.subagents.is_empty()).then(|| format!(", {}", text::count(turn.subagents.len(), "subagent")));
        let about = format!(
            "turn {}, {}, conversation {}{}",
            turn.id,
            text::local_time(turn.time),
            short_session(&turn.session),
            subagents.unwrap_or_default()
        );
        lines.push(Line::from(printable(&about)).dim());
        lines
            .extend(view.step().map(|step| {
                Line::from(printable(&format!("step {}: {} {}", step.id, step.tool, step.summary))).cyan()
            }));
        let steps = view.step().map_or(&turn.steps[..], std::slice::from_ref);
        let git = Vec::from_iter(steps.iter().flat_map(|step| &step.git));
        lines.extend((!git.is_empty()).then(|| Line::from(printable(&format!("git: {}", text::list(&git, 3))))));
        let lasting = steps.iter().flat_map(|step| &step.lasting).map(|what| format!("cannot be undone: {what}"));
        lines.extend(
            lasting.chain(view.page.warnings.iter().cloned()).map(|text| Line::from(printable(&text)).yellow()),
        );
        lines.extend(
            turn.recalled
                .iter()
                .map(|memory| Line::from(printable(&format!("recalled {}: {}", memory.id, memory.summary))).dim()),
        );
    }
    let rest = heading(frame, inner, lines, MOST_HEADING_ROWS.min(inner.height / 3));
    view.height = usize::from(rest.height).max(1);
    if view.page.rows.is_empty() {
        let words = match view.turn() {
            _ if view.is_loading() => "Reading…",
            Some(_) => "No files changed.",
            None if view.search.is_empty() => "No turns yet. They appear here while the agent works.",
            None if view.may_have_more => "Searching older turns…",
            None => "No turn matches.",
        };
        return frame.render_widget(Paragraph::new(words.dim()).wrap(Wrap { trim: false }), rest);
    }
    let picked = view.page.hunks.get(view.cursor(Panel::Diff)).filter(|_| view.focus == Panel::Diff);
    rows::draw(frame, rest, &view.page, picked.map(|hunk| hunk.rows.clone()));
    let uncoloured = view.page.take_uncoloured(view.height);
    if !uncoloured.is_empty() {
        let _ = view.loaders.colours.send(uncoloured);
    }
}

/// Draws `lines`, wrapped, at the top of `area`, and returns the rest of that.
fn heading(frame: &mut Frame<'_>, area: Rect, lines: Vec<Line<'_>>, most_rows: u16) -> Rect {
    let wanted = lines.iter().map(|line| rows_for(line, area.width)).fold(0, u16::saturating_add);
    let [top, _, rest] = Layout::vertical([Length(wanted.min(most_rows)), Length(wanted.min(1)), Fill(1)]).areas(area);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), top);
    rest
}

/// Wrapping at words leaves some of each row empty.
fn rows_for(line: &Line<'_>, width: u16) -> u16 {
    let width = usize::from(width.max(1));
    let rows = if line.width() <= width { 1 } else { line.width().div_ceil((width * 7).div_ceil(8)) };
    rows.try_into().unwrap_or(u16::MAX)
}

fn border<'a>(title: impl Into<Line<'a>>, is_focused: bool) -> Block<'a> {
    let style = if is_focused { Style::new().green().bold() } else { Style::new() };
    Block::bordered()
        .border_type(if is_focused { BorderType::Thick } else { BorderType::Rounded })
        .border_style(style)
        .title(title)
}

fn footer(view: &View, undoing: &Undoing) -> Line<'static> {
    let subject = ["turn", "step", "file", "hunk"]
        [if view.focus == Panel::Steps && view.step().is_none() { 0 } else { view.focus as usize }];
    match &undoing.preview {
        _ if view.is_typing => Line::from(format!("/{}", printable(&view.search))),
        _ if !view.message.is_empty() => Line::from(printable(&text::one_line(&view.message, 1000))).bold(),
        Some(preview) if preview.overwrites() => {
            "enter: take it back, over the later changes | f: keep those | esc: cancel".yellow().into()
        }
        Some(preview) if preview.has_conflicts => {
            "enter: take back the rest | f: overwrite the conflicts | esc: cancel".yellow().into()
        }
        Some(_) => "enter: take it back | esc: cancel".yellow().into(),
        None => {
            format!("u: take back {subject} | r: redo | enter: go in | /: search | ?: keys | q: quit").blue().into()
        }
    }
}
