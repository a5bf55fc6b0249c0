//! Finds and reads the files that a command runs, as they will be when it gets to them.

use std::path::Path;
use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::document::Node;
use super::{Machine, Shell, State};
use crate::limits::{MAX_FOLLOWED_BYTES, MAX_FOLLOWED_FILES};
use crate::value::{self, BRACKET, CONTENTS, QUESTION_MARK, STAR, STAR_WITH_HIDDEN};

/// What looking at one path costs, in the units of [`crate::limits::MAX_WORK`].
const WORK_OF_A_LOOK: usize = 2048;
/// How many folders deep `**` looks.
const MAX_WILDCARD_DEPTH: usize = 3;

pub(crate) struct File {
    /// Where its text stands. For a copy that the command makes, that is the original.
    pub(crate) path: String,
    /// The folder in which the command finds it.
    pub(crate) folder: String,
    pub(crate) text: String,
    /// The command spells it out.
    pub(crate) is_typed: bool,
    document: OnceCell<Node>,
}

impl File {
    fn new(path: &str, text: String) -> Self {
        Self { path: path.into(), folder: value::parent(path), text, is_typed: false, document: OnceCell::new() }
    }

    /// The file as JSON, TOML or YAML.
    pub(crate) fn document(&self) -> &Node {
        self.document.get_or_init(|| Node::parse(&self.path, &self.text))
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.text == other.text
    }
}

impl Eq for File {}

impl Shell<'_> {
    /// The file on disk that is all of `stream`, if it is within the limits.
    pub(crate) fn file_behind(&mut self, stream: &str) -> Option<Rc<File>> {
        let path = stream.strip_prefix(CONTENTS)?.strip_suffix('\n').filter(|path| value::is_known(path))?;
        if !self.files.contains_key(path) && self.files.len() < MAX_FOLLOWED_FILES && self.spend(WORK_OF_A_LOOK) {
            let text = read(path)?;
            self.spend(2 * text.len());
            self.files.insert(path.into(), File::new(path, text).into());
        }
        self.files.get(path).cloned()
    }

    /// The file at `path`, with what the command has written or copied there so far.
    pub(crate) fn file(&mut self, path: &str, state: &State) -> Option<Rc<File>> {
        let (stream, path) = (self.contents(path, state), value::normalised(&state.path(path)));
        if let Some(file) = self.file_behind(&stream) {
            if file.path == path {
                return Some(file);
            }
            let copy = || File { folder: value::parent(&path), ..File::new(&file.path, file.text.clone()) }.into();
            return self.spend(8 * file.text.len()).then(copy);
        }
        self.written.get(&path).filter(|_| !path.starts_with("/dev/") && stream.len() <= MAX_FOLLOWED_BYTES)?;
        let mut text = String::new();
        for line in stream.split_inclusive('\n') {
            text += &if line.contains(CONTENTS) { self.file_behind(line)?.text.clone() } else { line.into() };
            (text.len() <= MAX_FOLLOWED_BYTES).then_some(())?;
        }
        let is_known = !value::starts_unknown(&text) && self.spend(8 * text.len());
        is_known.then(|| File { is_typed: true, ..File::new(&path, text) }.into())
    }

    /// Whether there is something at `path`, or will be by this point of the command.
    pub(crate) fn exists(&mut self, path: &str, state: &State) -> bool {
        let path = value::normalised(&state.path(path));
        self.files.contains_key(&path)
            || self.written.contains_key(&path)
            || (self.spend(WORK_OF_A_LOOK) && value::is_known(&path) && Path::new(&path).exists())
    }

    /// The first of the files `names` in `folder`.
    pub(crate) fn file_among(&mut self, names: &str, folder: &str, state: &State) -> Option<Rc<File>> {
        let path =
            names.split_whitespace().map(|name| format!("{folder}/{name}")).find(|path| self.exists(path, state))?;
        self.file(&path, state)
    }

    /// The first of the files `names` in the working folder, or else in the nearest one above it that has one.
    pub(crate) fn nearest_file(&mut self, names: &str, state: &State) -> Option<Rc<File>> {
        let mut has_one =
            |folder: &&str| names.split_whitespace().any(|name| self.exists(&format!("{folder}/{name}"), state));
        let folder = folders_around(state).find(&mut has_one)?;
        self.file_among(names, folder, state)
    }

    /// The paths that an absolute path with `*` and `**` in it stands for. One without stands for itself.
    pub(crate) fn matching_paths(&mut self, pattern: &str) -> Vec<String> {
        let mut paths = vec![String::new()];
        for wanted in value::normalised(pattern).split('/').skip(1) {
            if wanted == "**" {
                let mut level = paths.clone();
                for _ in 0..MAX_WILDCARD_DEPTH {
                    level = level.iter().flat_map(|folder| self.entries(folder, "*")).collect();
                    level.retain(|path| Path::new(path).is_dir());
                    paths.extend(level.iter().cloned());
                }
            } else if wanted.contains(['*', STAR, STAR_WITH_HIDDEN, QUESTION_MARK, BRACKET]) {
                paths = paths.iter().flat_map(|folder| self.entries(folder, wanted)).collect();
            } else {
                paths.iter_mut().for_each(|path| path.extend(["/", wanted]));
            }
            if !self.spend(paths.iter().map(String::len).sum()) {
                return Vec::new();
            }
        }
        paths.sort();
        paths
    }

    fn entries(&mut self, folder: &str, wanted: &str) -> Vec<String> {
        let entries = self.spend(WORK_OF_A_LOOK).then(|| std::fs::read_dir(format!("{folder}/")).ok()).flatten();
        let entries = entries.into_iter().flatten().flatten().take_while(|_| self.spend(1024));
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let is_seen = |name: &str| name != "node_modules" && (wanted.starts_with('.') || !name.starts_with('.'));
        let pattern = value::pattern(wanted).filter(|_| !value::is_known(wanted));
        let fits =
            |name: &str| value::matches_loosely(wanted, name) || pattern.as_ref().is_some_and(|it| it.matches(name));
        let names = names.filter(|name| is_seen(name) && fits(name));
        names.map(|name| format!("{folder}/{name}")).collect()
    }
}

/// The working folder and those above it. One that is not there yet may get files of its own, which would hide theirs.
pub(crate) fn folders_around(state: &State) -> impl Iterator<Item = &str> {
    let folder = Path::new(&state.folder);
    let is_here = state.machine == Machine::Local && folder.is_absolute();
    let levels =
        folder.ancestors().enumerate().take_while(move |(level, _)| is_here && (*level != 1 || folder.is_dir()));
    levels.filter_map(|(_, folder)| folder.to_str())
}

/// A file that cannot be read, or that is a compiled program, is not followed.
fn read(path: &str) -> Option<String> {
    Path::new(path).metadata().ok().filter(|facts| facts.is_file() && facts.len() <= MAX_FOLLOWED_BYTES as u64)?;
    let bytes = std::fs::read(path).ok().filter(|bytes| memchr::memchr(0, bytes).is_none())?;
    let text = alfred_base::text::decode(&bytes);
    Some(if text.contains('\r') { text.replace("\r\n", "\n") } else { text.into_owned() })
}
