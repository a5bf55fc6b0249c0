//! The whole of a thin binary.

use std::io::Write;
use std::process::Command;

use alfred_base::{process, sys};
use alfred_protocol::{EventName, Outcome};

/// Carries on as `alfred-hooks EVENT`. Without that program the event is still answered, and a call asked about.
pub(crate) fn hand_over(event: EventName) {
    let run = |program| sys::exec(Command::new(program).arg(event.as_str()).args(std::env::args_os().skip(1)));
    let error = process::sibling("alfred-hooks").map_or_else(|error| error, run);
    let cause =
        format!("alfred-hooks cannot start ({error}); install it again, with all of its binaries in one folder.");
    let _ = std::io::stdout().write_all(&alfred_clients::DEFAULT.answer(Some(event), None, Outcome::ask(cause)));
}
