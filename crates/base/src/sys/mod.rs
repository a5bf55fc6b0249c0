//! All that depends on the operating system. Nothing outside this module may name a Unix type or call.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is their one place")]

pub mod child;
mod dir;
mod dir_write;
mod disk;
mod file;
mod in_use;
mod names;
mod process;
mod stat;
mod wait;

pub use dir::Dir;
pub use dir_write::{hand_over_new, is_refused_by_mode};
pub use disk::{clone_file, sync_file_system};
pub use file::{
    Links, Positioned, create_folders, free_space, is_executable, is_link_error, open, permissions, symlink, with_mode,
};
pub use in_use::InUse;
pub use names::{bytes, path, path_buf};
pub(crate) use process::look_up_users_in_files;
pub use process::{detach, exec, exit_now, has_young_child, is_alive, notifier, own_group, parent};
pub use stat::{FileId, Kind, Stat, Time};
pub(crate) use wait::read_stdin;
pub use wait::{Descendants, StopSignals, run_in_foreground};
