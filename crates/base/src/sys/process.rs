//! Other processes.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// Gives the command a session of its own, so that our parent neither waits for it nor kills it.
#[expect(unsafe_code, reason = "`setsid` has to run between fork and exec")]
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

/// Keeps the command from the signals that are sent to our group, such as Ctrl-C's.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Carries on as `command`, with this process's stdio. Returns only if that cannot start.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// Whether a process has this id, whoever owns it.
pub fn is_alive(id: i32) -> bool {
    Pid::from_raw(id.max(0)).is_some_and(|process| test_kill_process(process) != Err(Errno::SRCH))
}

/// Ends the process without waiting for other threads or running any clean-up.
pub fn exit_now(code: i32) -> ! {
    signal_hook::low_level::exit(code)
}

/// Has users looked up in `/etc/passwd` alone. A static glibc crashes in the modules that know other places.
#[cfg_attr(target_env = "gnu", expect(unsafe_code, reason = "the C library has no other way to be told"))]
pub(crate) fn look_up_users_in_files() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const std::ffi::c_char, services: *const std::ffi::c_char) -> i32;
        }
        // SAFETY: both are C strings that last as long as the process.
        unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
    }
}

/// A command that shows `title` and `message` on the desktop, as plain text.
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
