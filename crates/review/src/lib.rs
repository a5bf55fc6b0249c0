//! `review`: the agent's turns in a full-screen view. Each module uses only those that are listed before it.

mod colours;

mod page;

mod loading;

mod view;

mod undoing;

mod keys;

mod draw;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use alfred_core::checkpoint::TurnFilter;
use alfred_router::Run;
use anyhow::Result;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;

use crate::loading::{Loaders, News};
use crate::view::View;

/// The first frame waits this long for the turns and the first diff, so that it is not an empty one.
const FIRST_WAIT: Duration = Duration::from_millis(40);
/// Ages are drawn anew this often.
const TICK: Duration = Duration::from_secs(5);

/// Takes over the terminal until the user quits. The paths of `filter` are absolute.
pub fn show(run: Run, filter: TurnFilter) -> Result<()> {
    let (run, (sender, news)) = (Arc::new(run), mpsc::channel());
    let mut view = View::new(Loaders::start(&run, filter, &sender));
    let deadline = Instant::now() + FIRST_WAIT;
    while view.is_loading()
        && let Ok(item) = news.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        view.learn(item);
    }
    let mut terminal = ratatui::try_init()?;
    // Pasted text would otherwise be taken for keys.
    let result = execute!(io::stdout(), EnableBracketedPaste).map_err(Into::into).and_then(|()| {
        std::thread::spawn(move || while sender.send(News::Input(event::read())).is_ok() {});
        respond(&mut terminal, &run, &mut view, &news)
    });
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::try_restore()?;
    result
}

fn respond(terminal: &mut DefaultTerminal, run: &Run, view: &mut View, news: &Receiver<News>) -> Result<()> {
    let mut undoing = undoing::Undoing::default();
    loop {
        terminal.draw(|frame| draw::frame(frame, view, &mut undoing))?;
        let first = match news.recv_timeout(TICK) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            received => received.ok(),
        };
        for item in first.into_iter().chain(news.try_iter()) {
            let News::Input(input) = item else {
                view.learn(item);
                continue;
            };
            match keys::handle(view, &mut undoing, input?) {
                keys::Next::Stay => {}
                keys::Next::Quit => return Ok(()),
                // It runs on this thread, so that quitting cannot cut it short.
                keys::Next::Do(action) => {
                    view.message = "Working…".to_owned();
                    terminal.draw(|frame| draw::frame(frame, view, &mut undoing))?;
                    undoing.carry_out(run, view, action);
                }
            }
        }
    }
}
