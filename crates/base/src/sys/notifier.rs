//! The system's program for desktop notifications.

use std::process::Command;

/// A command that shows `title` and `message` as plain text.
pub fn notifier(title: &str, message: &str) -> Command {
    let mut command;
    if cfg!(target_os = "macos") {
        // The text goes in as arguments, so that it is never read as AppleScript.
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        command = Command::new("osascript");
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", title, message]);
    } else {
        // The body is read as markup, after backslash escapes.
        let message = message.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        command = Command::new("notify-send");
        command.args(["--app-name=alfred-hooks", "--", title, &message]);
    }
    command
}
