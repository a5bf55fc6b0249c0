//! Desktop notifications, through the system's own notifier.

use std::process::Stdio;

use crate::{Environment, sys, text};

/// Raises a notification without waiting for it. Returns whether a notifier was started: never in a
/// remote session, whose desktop is not the user's.
pub fn notify(environment: &Environment, title: &str, message: &str) -> bool {
    if environment.agent.is_remote {
        return false;
    }
    let mut command = sys::notifier(&text::excerpt(title, 80), &text::excerpt(message, 200));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok()
}
