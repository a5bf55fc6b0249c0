//! All that depends on the operating system. Nothing outside this module may name a Unix type or call.

#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is their one place")]

pub mod child;
mod descendants;
mod dir;
mod dir_write;
mod disk;
mod file;
mod in_use;
mod names;
mod notifier;
mod open;
mod process;
mod signals;
mod stat;
pub(crate) mod stdin;

pub use descendants::Descendants;
pub use dir::Dir;
pub use dir_write::{hand_over_new, is_refused_by_mode};
pub use disk::{clone_file, sync_file_system};
pub use file::{Positioned, create_folders, free_space, is_executable, permissions, symlink, with_mode};
pub use in_use::InUse;
pub use names::{bytes, path, path_buf};
pub use notifier::notifier;
pub use open::{Links, is_link_error, open};
pub(crate) use process::look_up_users_in_files;
pub use process::{detach, exec, exit_now, is_alive, own_group};
pub use signals::StopSignals;
pub use stat::{FileId, Kind, Stat, Time};
