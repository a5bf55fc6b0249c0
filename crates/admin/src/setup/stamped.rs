//! Our files among the user's: the slash commands, and two scripts that forward to ours.
//!
//! Each carries a checksum of itself, so any version on any machine can tell a file that it may
//! replace from one that somebody wrote or edited.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static COMMANDS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../templates/commands");

/// How the templates, which the plugin uses as they are, name the program.
const PROGRAM_IN_TEMPLATES: &str = "\"${CLAUDE_PLUGIN_ROOT}/alfred-hooks\"";

const STAMP: &str = "# Written by alfred-hooks";

pub(super) struct StampedFile {
    pub(super) path: PathBuf,
    pub(super) text: String,
    pub(super) mode: u32,
}

/// The slash commands for a `.claude` folder. `program` is a shell word.
pub(super) fn commands(client_folder: &Path, program: &str) -> Vec<StampedFile> {
    let command = |file: &include_dir::File<'_>| StampedFile {
        path: client_folder.join("commands/alfred").join(file.path()),
        text: stamp(&file.contents_utf8().unwrap_or_default().replace(PROGRAM_IN_TEMPLATES, program)),
        mode: 0o644,
    };
    COMMANDS.files().map(command).collect()
}

/// The slash commands that a `.claude` folder lacks.
pub(crate) fn missing_commands(client_folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = commands(client_folder, "").into_iter().map(|file| file.path);
    paths.filter(|path| path.symlink_metadata().is_err())
}

/// Where the shell executor's scripts look for their library.
pub(super) fn library_forwarder(root: &Path) -> StampedFile {
    let text = stamp(include_str!("../../../../templates/forwarders/common.sh"));
    StampedFile { path: root.join(".claude/hooks/_lib/common.sh"), text, mode: 0o644 }
}

/// Where they look for the executor.
pub(super) fn executor_forwarder(root: &Path) -> StampedFile {
    let text = stamp(include_str!("../../../../templates/forwarders/chain-executor.sh"));
    StampedFile { path: root.join(".claude/hooks/_orchestration/chain-executor.sh"), text, mode: 0o755 }
}

/// Whether `bytes` are a file as some version wrote it, whatever git did to its line ends.
pub(super) fn is_unedited(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    matches!(text.splitn(3, '\n').collect::<Vec<_>>()[..], [first, _, rest] if stamp(&format!("{first}\n{rest}")) == text)
}

/// Whether `bytes` began as a file of ours, edited since or not.
pub(super) fn was_ours(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(STAMP)
}

/// The second line is a comment both after a shebang and in front matter.
fn stamp(text: &str) -> String {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let checksum = crc32fast::hash(text.as_bytes());
    format!("{first}\n{STAMP} ({checksum:08x}), which leaves this file alone once you edit it.\n{rest}")
}
