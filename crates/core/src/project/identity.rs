//! Names a project's state folder, and finds it again after the project has moved.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use alfred_base::{Environment, files, sys};
use bstr::ByteSlice;
use sha1::{Digest, Sha1};

pub(super) const TRUST_FILE: &str = "trusted";

/// Three lines: the format, the project's marks, and its path.
const IDENTITY_FILE: &str = "project";
const FORMAT: &[u8] = b"alfred-project 1";

/// Every project that has state, as its root and its state folder.
pub fn known_projects(environment: &Environment) -> Vec<(PathBuf, PathBuf)> {
    identities(environment).map(|identity| (identity.root, identity.state)).collect()
}

pub(crate) fn state_folder(environment: &Environment, root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let readable: String = name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
    let folder = format!("{readable}-{}", short_hash(sys::bytes(root)));
    environment.state_home.join("projects").join(folder)
}

/// The state folder for `root`, adopted from a vanished path or created if there is none yet.
///
/// A failure is left for whoever writes there to report.
pub(super) fn claim_state(environment: &Environment, root: &Path) -> PathBuf {
    let state = state_folder(environment, root);
    if !state.join(IDENTITY_FILE).exists() {
        let marks = marks(root);
        let moved =
            identities(environment).find(|old| old.marks.iter().any(|mark| marks.contains(mark)) && !old.root.exists());
        if let Some(old) = moved {
            let _ = fs::remove_file(old.state.join(TRUST_FILE));
            let _ = fs::rename(&old.state, &state);
        }
        let _ = record(&state, root);
    }
    state
}

pub(super) fn record(state: &Path, root: &Path) -> io::Result<()> {
    let content = [FORMAT, marks(root).join(" ").as_bytes(), sys::bytes(root)].join(&b'\n');
    let file = state.join(IDENTITY_FILE);
    if fs::read(&file).is_ok_and(|old| old == content) {
        return Ok(());
    }
    files::replace_private_unsynced(&file, &content)
}

struct Identity {
    root: PathBuf,
    state: PathBuf,
    marks: Vec<String>,
}

fn identities(environment: &Environment) -> impl Iterator<Item = Identity> {
    let folders = fs::read_dir(environment.state_home.join("projects")).into_iter().flatten();
    folders.filter_map(|folder| {
        let state = folder.ok()?.path();
        let content = fs::read(state.join(IDENTITY_FILE)).ok()?;
        let [FORMAT, marks, root] = content.splitn_str(3, "\n").collect::<Vec<_>>()[..] else {
            return None;
        };
        let root = sys::path(root).to_owned();
        let marks = marks.to_str().ok()?.split_whitespace().map(str::to_owned).collect();
        // A damaged file names some other path, whose absence says nothing about this project.
        (state_folder(environment, &root) == state).then_some(Identity { root, state, marks })
    })
}

/// What survives a move: within a file system the folder's inode with its time of birth, since
/// inodes are reused; across file systems the first entry of this clone's reflog with its time.
fn marks(root: &Path) -> Vec<String> {
    let inode = || {
        let metadata = root.metadata().ok()?;
        let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(format!("{}@{}", sys::Stat::from(&metadata).id.inode, born.as_nanos()))
    };
    let reflog = || {
        let mut line = Vec::new();
        let log = File::open(root.join(".git/logs/HEAD")).ok()?;
        BufReader::new(log).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
        Some(short_hash(&line))
    };
    [inode(), reflog()].into_iter().flatten().collect()
}

fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&Sha1::digest(bytes)[..8])
}
