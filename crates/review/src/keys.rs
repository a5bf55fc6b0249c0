//! What each key does. They are lazygit's wherever it has one for the purpose.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use crate::undoing::{Action, Undoing};
use crate::view::{Panel, View};

const COLUMNS_PER_SCROLL: i16 = 20;

pub(crate) const HELP: &[(&str, &str)] = &[
    ("j k ↓ ↑", "next and previous turn, step, file or hunk"),
    (". ,  > < g G", "a page on, a page back; last, first"),
    ("l h → ← tab", "next and previous panel"),
    ("1 2 3 0", "turns, steps, files, diff"),
    ("enter  esc", "go in, go back"),
    ("J K ^d ^u", "scroll the diff; also page down and page up"),
    ("L H", "scroll it sideways"),
    ("/", "search prompts, paths, commands and ids"),
    ("u d", "take back what is picked, after a preview"),
    ("r z ^r", "redo it"),
    ("q", "quit"),
];

pub(crate) enum Next {
    Stay,
    Quit,
    Do(Action),
}

pub(crate) fn handle(view: &mut View, undoing: &mut Undoing, event: Event) -> Next {
    let key = match event {
        Event::Key(key) if !key.is_release() => key,
        Event::Paste(text) if view.is_typing => {
            view.edit_search(|search| search.push_str(&alfred_base::text::one_line(&text, 200)));
            return Next::Stay;
        }
        _ => return Next::Stay,
    };
    view.message.clear();
    let (code, with_control) = (key.code, key.modifiers.contains(KeyModifiers::CONTROL));
    if with_control && code == KeyCode::Char('c') {
        return Next::Quit;
    }
    if std::mem::take(&mut view.shows_keys) {
        return Next::Stay;
    }
    if view.is_typing {
        type_search(view, code, with_control);
        return Next::Stay;
    }
    if let Some((rows, columns)) = scrolling(key, view.height as isize, undoing.preview.is_some()) {
        match &mut undoing.preview {
            Some(preview) => preview.page.scroll(rows),
            None => view.scroll(rows),
        }
        let page = undoing.preview.as_mut().map_or(&mut view.page, |preview| &mut preview.page);
        page.left = page.left.saturating_add_signed(columns);
        return Next::Stay;
    }
    if undoing.preview.is_none() {
        return browse(view, code, with_control);
    }
    match code {
        KeyCode::Enter | KeyCode::Char('y') => return Next::Do(Action::Confirm),
        KeyCode::Char('f') => return Next::Do(Action::ToggleForce),
        KeyCode::Esc | KeyCode::Char('n' | 'q') => undoing.preview = None,
        _ => {}
    }
    Next::Stay
}

/// The rows and columns by which `key` scrolls a page of that `height`.
fn scrolling(key: KeyEvent, height: isize, is_preview: bool) -> Option<(isize, i16)> {
    let with_control = key.modifiers.contains(KeyModifiers::CONTROL);
    Some(match key.code {
        KeyCode::Char('J') => (2, 0),
        KeyCode::Char('K') => (-2, 0),
        KeyCode::Char('j') | KeyCode::Down if is_preview => (1, 0),
        KeyCode::Char('k') | KeyCode::Up if is_preview => (-1, 0),
        KeyCode::Char('d') if with_control => (height / 2, 0),
        KeyCode::Char('u') if with_control => (-height / 2, 0),
        KeyCode::PageDown => (height - 1, 0),
        KeyCode::PageUp => (1 - height, 0),
        KeyCode::Char('L') => (0, COLUMNS_PER_SCROLL),
        KeyCode::Char('H') => (0, -COLUMNS_PER_SCROLL),
        _ => return None,
    })
}

fn type_search(view: &mut View, code: KeyCode, with_control: bool) {
    match code {
        KeyCode::Char('u' | 'w') if with_control => view.edit_search(String::clear),
        KeyCode::Char(character) if !with_control => view.edit_search(|search| search.push(character)),
        KeyCode::Backspace => view.edit_search(|search| _ = search.pop()),
        KeyCode::Down => view.step_by(1),
        KeyCode::Up => view.step_by(-1),
        KeyCode::Enter => view.is_typing = false,
        KeyCode::Esc => {
            view.is_typing = false;
            view.edit_search(String::clear);
        }
        _ => {}
    }
}

fn browse(view: &mut View, code: KeyCode, with_control: bool) -> Next {
    const PAGE: isize = 10;
    let place = view.focus as usize;
    let panel = |offset: usize| Panel::ALL[(place + offset) % Panel::ALL.len()];
    match code {
        KeyCode::Char('r') if with_control => return Next::Do(Action::Redo),
        _ if with_control => {}
        KeyCode::Char('q') => return Next::Quit,
        KeyCode::Char('u' | 'd') => return Next::Do(Action::Preview),
        KeyCode::Char('r' | 'z' | 'Z') => return Next::Do(Action::Redo),
        KeyCode::Char('?') => view.shows_keys = true,
        KeyCode::Char('/') => (view.is_typing, view.focus) = (true, Panel::Turns),
        KeyCode::Char('j' | 'n') | KeyCode::Down => view.step_by(1),
        KeyCode::Char('k' | 'N') | KeyCode::Up => view.step_by(-1),
        KeyCode::Char('.') => view.step_by(PAGE),
        KeyCode::Char(',') => view.step_by(-PAGE),
        KeyCode::Char('>' | 'G') | KeyCode::End => view.step_by(isize::MAX),
        KeyCode::Char('<' | 'g') | KeyCode::Home => view.step_by(isize::MIN),
        KeyCode::Char('l') | KeyCode::Right | KeyCode::Tab => view.focus = panel(1),
        KeyCode::Char('h') | KeyCode::Left | KeyCode::BackTab => view.focus = panel(Panel::ALL.len() - 1),
        KeyCode::Char('0') => view.focus = Panel::Diff,
        KeyCode::Char(digit @ '1'..='4') => view.focus = Panel::ALL[digit as usize - '1' as usize],
        KeyCode::Enter if view.focus != Panel::Diff => view.focus = panel(1),
        KeyCode::Esc if view.focus == Panel::Turns => view.edit_search(String::clear),
        KeyCode::Esc => view.focus = Panel::ALL[place - 1],
        _ => {}
    }
    Next::Stay
}
