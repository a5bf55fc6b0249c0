//! Desktop notifications, through the system's own notifier.

use std::process::{Command, Stdio};

use crate::{Environment, text};

/// Raises a notification without waiting for it. Returns whether a notifier was started: never in a
/// remote session, whose desktop is not the user's.
pub fn notify(environment: &Environment, title: &str, message: &str) -> bool {
    if environment.agent.is_remote {
        return false;
    }
    let (title, message) = (text::excerpt(title, 80), text::excerpt(message, 200));
    let mut command;
    if cfg!(target_os = "macos") {
        // The text goes in as arguments, so that it is never read as AppleScript.
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        command = Command::new("osascript");
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", &title, &message]);
    } else {
        // The body is read as markup, after backslash escapes.
        let message = message.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        command = Command::new("notify-send");
        command.args(["--app-name=alfred-hooks", "--", &title, &message]);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok()
}
