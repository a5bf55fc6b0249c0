//! What is listed, what is picked in each panel, and how that moves.

use std::cmp::Reverse;
use std::collections::HashSet;

use alfred_core::checkpoint::Selection;
use alfred_router::history::{Step, Turn};

use crate::loading::{Loaders, News};
use crate::page::Page;

/// More turns are read when the cursor comes this close to the last.
const LOOKAHEAD: usize = 40;

/// From the outermost in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Panel {
    #[default]
    Turns,
    Steps,
    Files,
    Diff,
}

impl Panel {
    pub(crate) const ALL: [Self; 4] = [Self::Turns, Self::Steps, Self::Files, Self::Diff];
}

pub(crate) struct View {
    pub(crate) loaders: Loaders,
    /// Newest first. `None` until they have been read.
    turns: Option<Vec<Turn>>,
    pub(crate) may_have_more: bool,
    /// The places of the turns that match the search.
    matches: Vec<usize>,
    pub(crate) search: String,
    pub(crate) is_typing: bool,
    pub(crate) focus: Panel,
    /// By panel. The first row of the steps stands for the whole turn, and the diff's rows are its hunks.
    cursors: [usize; 4],
    pub(crate) page: Page,
    /// What the page shows.
    shown: Option<Selection>,
    /// How many of its rows fit.
    pub(crate) height: usize,
    pub(crate) message: String,
    pub(crate) shows_keys: bool,
}

impl View {
    pub(crate) fn new(loaders: Loaders) -> Self {
        Self {
            loaders,
            turns: None,
            may_have_more: false,
            matches: Vec::new(),
            search: String::new(),
            is_typing: false,
            focus: Panel::Turns,
            cursors: [0; 4],
            page: Page::default(),
            shown: None,
            height: 1,
            message: String::new(),
            shows_keys: false,
        }
    }

    pub(crate) fn is_loading(&self) -> bool {
        self.turns.is_none() || self.shown != self.selection()
    }

    pub(crate) fn listed(&self, row: usize) -> Option<&Turn> {
        self.turns.as_ref()?.get(*self.matches.get(row)?)
    }

    pub(crate) fn cursor(&self, panel: Panel) -> usize {
        self.cursors[panel as usize]
    }

    pub(crate) fn length(&self, panel: Panel) -> usize {
        match panel {
            Panel::Turns => self.matches.len(),
            Panel::Steps => self.turn().map_or(0, |turn| turn.steps.len() + 1),
            Panel::Files => self.page.files.len(),
            Panel::Diff => self.page.hunks.len(),
        }
    }

    pub(crate) fn turn(&self) -> Option<&Turn> {
        self.listed(self.cursor(Panel::Turns))
    }

    pub(crate) fn step(&self) -> Option<&Step> {
        self.turn()?.steps.get(self.cursor(Panel::Steps).checked_sub(1)?)
    }

    /// The picked step, or else the picked turn.
    pub(crate) fn selection(&self) -> Option<Selection> {
        Some(self.step().map_or(Selection::Turn(self.turn()?.id.clone()), |step| Selection::Call(step.id.clone())))
    }

    pub(crate) fn learn(&mut self, news: News) {
        match news {
            News::Turns(Ok(turns), may_have_more) => self.take_turns(turns, may_have_more),
            News::Diff(selection, _) if Some(&selection) != self.selection().as_ref() => {}
            News::Diff(selection, page) => {
                let page = page.unwrap_or_else(|error| {
                    self.message = format!("{error:#}");
                    Page::default()
                });
                let old = std::mem::replace(&mut self.page, page);
                (self.page.top, self.page.left, self.shown) = (old.top, old.left, Some(selection));
                self.page.scroll(0);
                // The agent may have added hunks above the picked one, which is what an undo would take back.
                let picked = old.hunks.get(self.cursor(Panel::Diff));
                let is_it = |hunk: &crate::page::Hunk, picked: &crate::page::Hunk| {
                    self.page.files[hunk.file].change.path == old.files[picked.file].change.path
                };
                let place = picked.and_then(|picked| {
                    let hunks = || self.page.hunks.iter();
                    hunks()
                        .position(|hunk| is_it(hunk, picked) && hunk.id == picked.id)
                        .or_else(|| hunks().position(|hunk| is_it(hunk, picked)))
                });
                self.pick_hunk(place.unwrap_or(0));
            }
            News::Turns(Err(error), _) => {
                (self.message, _) = (format!("{error:#}"), self.turns.get_or_insert_default())
            }
            News::Colours(stretch, colours) => self.page.colour(&stretch, colours),
            News::Input(_) => {}
        }
    }

    /// The cursor stays on its turn, unless it rests on the newest, where it follows the agent.
    fn take_turns(&mut self, mut turns: Vec<Turn>, may_have_more: bool) {
        let follows = self.focus == Panel::Turns && self.cursor(Panel::Turns) == 0 && self.page.top == 0;
        let (before, picked) = (self.selection(), self.turn().filter(|_| !follows).map(|turn| turn.id.clone()));
        let known = self.turns.take().unwrap_or_default();
        if turns.len() >= known.len() || !may_have_more {
            self.may_have_more = may_have_more;
        }
        if may_have_more {
            let fresh = HashSet::<String>::from_iter(turns.iter().map(|turn| turn.id.clone()));
            turns.extend(known.into_iter().filter(|turn| !fresh.contains(&turn.id)));
            turns.sort_by_key(|turn| Reverse(turn.time));
        }
        self.turns = Some(turns);
        self.filter(picked.as_deref(), before.as_ref());
        self.reload();
    }

    pub(crate) fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        let (before, picked) = (self.selection(), self.turn().map(|turn| turn.id.clone()));
        edit(&mut self.search);
        self.filter(picked.as_deref().filter(|_| self.search.is_empty()), before.as_ref());
    }

    fn filter(&mut self, picked: Option<&str>, before: Option<&Selection>) {
        let (turns, search) = (self.turns.as_deref().unwrap_or_default(), self.search.to_lowercase());
        self.matches = (0..turns.len()).filter(|at| search.is_empty() || has_words(&turns[*at], &search)).collect();
        match self.matches.iter().position(|at| Some(&*turns[*at].id) == picked) {
            Some(row) => self.cursors[Panel::Turns as usize] = row,
            None if self
                .matches
                .first()
                .is_some_and(|first| before == Some(&Selection::Turn(turns[*first].id.clone()))) =>
            {
                self.cursors[Panel::Turns as usize] = 0
            }
            None => self.cursors = [0; 4],
        }
        self.follow_selection(before);
    }

    /// Moves the focused panel's cursor.
    pub(crate) fn step_by(&mut self, rows: isize) {
        let (panel, before) = (self.focus, self.selection());
        let row = self.cursor(panel).saturating_add_signed(rows).min(self.length(panel).saturating_sub(1));
        match panel {
            _ if row == self.cursor(panel) && panel != Panel::Diff => {}
            Panel::Turns => self.cursors = [row, 0, 0, 0],
            Panel::Steps => self.cursors[1..].copy_from_slice(&[row, 0, 0]),
            Panel::Files => {
                self.pick_hunk(self.page.hunks.partition_point(|hunk| hunk.file < row));
                self.page.top = self.page.files[row].row;
            }
            Panel::Diff => self.step_through_hunks(row, rows),
        }
        self.follow_selection(before.as_ref());
    }

    /// What is left of a long hunk is scrolled through before the next one is picked.
    fn step_through_hunks(&mut self, next: usize, direction: isize) {
        let Some(rows) = self.page.hunks.get(self.cursor(Panel::Diff)).map(|hunk| hunk.rows.clone()) else { return };
        let (top, height) = (self.page.top, self.height);
        if direction == 1 && rows.end > top + height || direction == -1 && rows.start < top {
            return self.page.scroll(direction * (height as isize / 2).max(1));
        }
        self.pick_hunk(next);
        let rows = &self.page.hunks[next].rows;
        if rows.start < top || rows.end > top + height {
            self.page.top = rows.start.saturating_sub(2);
        }
    }

    fn pick_hunk(&mut self, place: usize) {
        self.cursors[Panel::Diff as usize] = place;
        self.cursors[Panel::Files as usize] = self.page.hunks.get(place).map_or(0, |hunk| hunk.file);
    }

    /// In the diff, the picked hunk stays in view.
    pub(crate) fn scroll(&mut self, rows: isize) {
        self.page.scroll(rows);
        let (top, hunks) = (self.page.top, &self.page.hunks);
        let is_in_view = |hunk: &crate::page::Hunk| hunk.rows.end > top && hunk.rows.start < top + self.height;
        if !hunks.get(self.cursor(Panel::Diff)).is_some_and(is_in_view)
            && let Some(place) = hunks.iter().position(is_in_view)
        {
            self.pick_hunk(place);
        }
    }

    fn follow_selection(&mut self, before: Option<&Selection>) {
        if self.selection().as_ref() != before {
            (self.page, self.shown) = (Page::default(), None);
            self.reload();
        }
        let count = self.turns.as_ref().map_or(0, Vec::len);
        if self.may_have_more && (!self.search.is_empty() || self.cursor(Panel::Turns) + LOOKAHEAD > count) {
            let _ = self.loaders.turns.send(count * 3);
        }
    }

    pub(crate) fn reload(&self) {
        let _ = self.selection().map(|selection| self.loaders.diffs.send(selection));
    }
}

/// Whether each word of the lower-case `search` is in the turn's prompt, ids, commands or paths.
fn has_words(turn: &Turn, search: &str) -> bool {
    let of_steps = turn.steps.iter().flat_map(|step| {
        let paths = step.changes.iter().map(|file| file.path.to_string_lossy());
        paths.chain([&step.id, &step.summary].map(Into::into))
    });
    let texts =
        Vec::from_iter(of_steps.chain([&turn.prompt, &turn.id].map(Into::into)).map(|text| text.to_lowercase()));
    search.split_whitespace().all(|word| texts.iter().any(|text| text.contains(word)))
}
