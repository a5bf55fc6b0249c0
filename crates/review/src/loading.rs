//! Reads turns and diffs and colours code on other threads, so that keys are answered at once.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::spawn;
use std::time::{Duration, Instant};

use alfred_core::checkpoint::{Binaries, Selection, TurnFilter};
use alfred_router::Run;
use alfred_router::history::Turn;
use anyhow::Result;
use ratatui::crossterm::event::Event;

use crate::colours::{Colours, Painter};
use crate::page::{Page, Stretch};

/// How many turns are read at first, and whenever the agent has done something.
const NEWEST: usize = 20;
const POLL: Duration = Duration::from_millis(250);
/// Older turns change seldom, so reading them again takes at most this share of the time.
const SHARE_OF_TIME: u32 = 10;

pub(crate) enum News {
    Input(io::Result<Event>),
    /// The newest turns, and whether there may be older ones.
    Turns(Result<Vec<Turn>>, bool),
    Diff(Selection, Result<Page>),
    Colours(Stretch, Vec<Colours>),
}

/// A loader ends when its sender is dropped.
pub(crate) struct Loaders {
    /// Asks for at least so many turns.
    pub(crate) turns: Sender<usize>,
    pub(crate) diffs: Sender<Selection>,
    pub(crate) colours: Sender<Vec<Stretch>>,
}

impl Loaders {
    pub(crate) fn start(run: &Arc<Run>, filter: TurnFilter, news: &Sender<News>) -> Self {
        let ((turns, counts), (diffs, selections), (colours, stretches)) =
            (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let ([for_turns, for_diffs], paths) = ([run, run].map(Arc::clone), filter.paths.clone());
        let [of_turns, of_diffs, of_colours] = [(); 3].map(|()| news.clone());
        spawn(move || watch_turns(&for_turns, &filter, &counts, &of_turns));
        spawn(move || load_diffs(&for_diffs, &paths, &selections, &of_diffs));
        spawn(move || paint(&stretches, &of_colours));
        Self { turns, diffs, colours }
    }
}

fn watch_turns(run: &Run, filter: &TurnFilter, counts: &Receiver<usize>, news: &Sender<News>) {
    let load = |count: usize| {
        let turns = run.history(&TurnFilter { limit: Some(count), ..filter.clone() });
        let may_have_more = turns.as_ref().is_ok_and(|turns| turns.len() == count);
        let _ = news.send(News::Turns(turns, may_have_more));
    };
    let (mut count, mut of_newest, mut of_all, mut due) = (NEWEST, None, None, Instant::now());
    loop {
        let version = Some(run.history_version());
        if of_newest != version {
            of_newest = version;
            load(NEWEST);
        }
        if count > NEWEST && of_all != version && Instant::now() >= due {
            let started = Instant::now();
            load(count);
            (of_all, due) = (version, started + started.elapsed() * SHARE_OF_TIME);
        }
        match counts.recv_timeout(POLL).map(|wanted| counts.try_iter().fold(wanted, usize::max)) {
            Ok(wanted) if wanted > count => (count, of_all, due) = (wanted, None, Instant::now()),
            Err(RecvTimeoutError::Disconnected) => return,
            _ => {}
        }
    }
}

fn load_diffs(run: &Run, paths: &[PathBuf], selections: &Receiver<Selection>, news: &Sender<News>) {
    while let Ok(first) = selections.recv() {
        let selection = selections.try_iter().last().unwrap_or(first);
        let page = run.agent_diffs(&selection, paths, Binaries::Named).map(|diffs| Page::of(&diffs));
        let _ = news.send(News::Diff(selection, page));
    }
}

/// What was asked for last is in view, and so comes first.
fn paint(requests: &Receiver<Vec<Stretch>>, news: &Sender<News>) {
    let (mut painter, mut waiting) = (None, Vec::new());
    while let Ok(first) = requests.recv() {
        waiting.extend(first.into_iter().rev());
        while let Some(stretch) = waiting.pop() {
            let colours = painter.get_or_insert_with(Painter::new).paint(&stretch.path, &stretch.lines);
            let _ = news.send(News::Colours(stretch, colours));
            waiting.extend(requests.try_iter().flat_map(|more| more.into_iter().rev()));
        }
    }
}
