//! The files that a database client reads: those that it is given, and those that they include.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::limits::{MAX_ENTRIES, MAX_FILE_BYTES, MAX_NESTING};
use crate::shell::{Shell, State};
use crate::value::{self, CONTENTS, FOUND, is_listed};

/// The clients' commands that run a file. The second kind looks for it beside the file that names it.
const INCLUDES: &str = "\\i \\include source \\. .read :r";
const RELATIVE_INCLUDES: &str = "\\ir \\include_relative";

/// A stream with the files that it refers to read from disk.
pub(crate) fn with_files_read(shell: &mut Shell<'_>, stream: &str, state: &State) -> String {
    let mut reader = Reader { shell, state, left: MAX_FILE_BYTES, open: Vec::new(), text: String::new() };
    reader.stream(stream);
    reader.text
}

struct Reader<'a, 'b> {
    shell: &'a mut Shell<'b>,
    state: &'a State,
    left: u64,
    /// The file at hand, after those that include it.
    open: Vec<String>,
    text: String,
}

impl Reader<'_, '_> {
    fn stream(&mut self, stream: &str) {
        for line in stream.split_inclusive('\n') {
            match line.strip_prefix(CONTENTS) {
                Some(path) => self.paths(path.trim_end()).iter().for_each(|path| self.file(path)),
                None => line.split_inclusive(';').for_each(|piece| self.piece(piece)),
            }
        }
    }

    fn piece(&mut self, piece: &str) {
        let Some(path) = self.included(piece).filter(|_| self.open.len() < MAX_NESTING) else {
            return self.text.push_str(piece);
        };
        let contents = self.shell.contents(&path, self.state);
        if !self.open.contains(&path) && self.shell.spend(contents.len() + 2048) {
            self.open.push(path);
            self.stream(&contents);
            self.open.pop();
            self.text.push_str("\n;");
        }
    }

    fn included(&mut self, piece: &str) -> Option<String> {
        let (command, path) = piece.trim().split_once(' ').filter(|(command, _)| command.len() < 20)?;
        let folder = match self.open.last() {
            Some(file) if is_listed(command, RELATIVE_INCLUDES) => value::parent(file),
            _ if is_listed(&command.to_lowercase(), INCLUDES) || is_listed(command, RELATIVE_INCLUDES) => ".".into(),
            _ => return None,
        };
        let path = value::absolute(&folder, path.trim_matches([' ', ';', '\'', '"']));
        let path = value::normalised(&self.state.path(&path));
        // A column may be called `source`.
        (self.shell.written.contains_key(&path) || !self.paths(&path).is_empty()).then_some(path)
    }

    /// The files that a path with wildcards, or a `find`'s result, stands for.
    fn paths(&mut self, path: &str) -> Vec<String> {
        let mut pieces = path.split(FOUND);
        let start = pieces.next().unwrap_or_default();
        let search = pieces.next().and_then(|number| self.shell.effects.searches.get(number.parse::<usize>().ok()?));
        let mut paths = match search.cloned() {
            Some(search) => {
                let walk = walkdir::WalkDir::new(start).max_depth(search.max_depth).into_iter();
                let is_match = |entry: &walkdir::DirEntry| {
                    entry.path().strip_prefix(start).is_ok_and(|inner| search.evaluate(entry, inner).matched.is_some())
                };
                let entries = walk.take(MAX_ENTRIES).take_while(|_| self.shell.spend(512)).flatten();
                entries.filter(is_match).map(|entry| entry.path().to_string_lossy().into_owned()).collect()
            }
            None if path.starts_with('/') && !value::is_known(path) => self.shell.matching_paths(path),
            None => vec![path.to_owned()],
        };
        paths.retain(|path| Path::new(path).is_file());
        paths
    }

    /// A file that cannot be read gives the client nothing to run either.
    fn file(&mut self, path: &str) {
        let mut start = Vec::new();
        if let Some(file) = (self.left > 0 && self.shell.spend(2048)).then(|| File::open(path).ok()).flatten() {
            self.left -= file.take(self.left).read_to_end(&mut start).unwrap_or(0) as u64;
        }
        self.open.push(path.into());
        // What stands in a file is not a reference to another.
        self.stream(&alfred_base::text::decode(&start).replace(CONTENTS, ""));
        self.open.pop();
        self.text.push_str("\n;");
    }
}
