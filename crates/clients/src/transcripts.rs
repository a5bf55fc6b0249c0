//! What finding and reading transcripts takes, whichever the client.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use alfred_base::fields::Fields;
use alfred_base::{files, text};
use alfred_protocol::transcript::Transcript;
use jiff::Timestamp;

/// A call that has just ended is within this many bytes of the end.
const TAIL: u64 = 4 << 20;
/// Most often it is within this many.
const NEAR: u64 = 64 << 10;

/// What `find` makes of the transcript's end. It is tried on a short piece first.
pub(crate) fn in_tail<T>(transcript: &Path, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    let (text, is_whole) = last_bytes(transcript, NEAR)?;
    find(&text).or_else(|| if is_whole { None } else { find(&tail(transcript)?) })
}

pub(crate) fn tail(transcript: &Path) -> Option<String> {
    Some(last_bytes(transcript, TAIL)?.0)
}

fn last_bytes(transcript: &Path, count: u64) -> Option<(String, bool)> {
    let (mut file, mut bytes) = (File::open(transcript).ok()?, Vec::new());
    let start = file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(count))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    Some((text::decode(&bytes).into_owned(), start == 0))
}

/// The rows of `text` that hold `word`, oldest first.
pub(crate) fn mentions<'a>(text: &'a str, word: &'a str) -> impl DoubleEndedIterator<Item = Fields<'a>> {
    let finder = memchr::memmem::Finder::new(word);
    text.lines().filter(move |row| finder.find(row.as_bytes()).is_some()).filter_map(|row| Fields::parse(row).ok())
}

pub(crate) fn time(row: &Fields<'_>) -> Option<Timestamp> {
    row.text("timestamp")?.parse().ok()
}

/// The texts of a member that is a string or a list of blocks.
pub(crate) fn texts(holder: &Fields<'_>, key: &str) -> Vec<String> {
    match holder.text(key).filter(|_| holder.raw(key).is_some_and(|json| json.starts_with('"'))) {
        Some(text) => vec![text],
        None => holder.objects(key).iter().filter_map(|block| block.text("text")).collect(),
    }
}

/// The files of JSON lines that lie at most `depth` below `folder`, by name.
pub(crate) fn beneath(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
}

/// Those of `paths` whose conversation began in the project at `root`, by the first row in which `start` finds a folder.
pub(crate) fn begun_in(
    root: &Path,
    paths: impl Iterator<Item = PathBuf>,
    start: fn(&Fields<'_>) -> Option<String>,
) -> Vec<Transcript> {
    let is_ours = |path: &PathBuf| {
        let mut lines = BufReader::new(File::open(path).ok()?).lines().map_while(Result::ok);
        Some(is_in_project(root, lines.find_map(|line| start(&Fields::parse(&line).ok()?))?.as_ref()))
    };
    paths.filter(|path| is_ours(path) == Some(true)).map(Transcript::from).collect()
}

/// Whether `folder` is in the project at `root`, and in no repository of its own there.
pub(crate) fn is_in_project(root: &Path, folder: &Path) -> bool {
    let resolved = files::resolve(folder);
    let mut inner = resolved.ancestors().take_while(|folder| *folder != root);
    folder.is_absolute() && resolved.starts_with(root) && !inner.any(|folder| folder.join(".git").is_dir())
}
