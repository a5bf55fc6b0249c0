//! Database clients, and where their SQL comes from.

mod location;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(crate) use self::location::uses_file_database;
use super::Call;
use crate::arguments::Arguments;
use crate::effects::{Change, Effect};
use crate::limits::MAX_FILE_BYTES;
use crate::shell::Shell;
use crate::sql::{Dialect, WRITTEN, writes};
use crate::value::{self, CONTENTS};

/// Judges every argument, the files that options name and standard input as SQL.
pub(crate) fn client(shell: &mut Shell<'_>, call: Call<'_>, dialect: Dialect) {
    let scripts = scripts(shell, call);
    if let Some(hazard) = dialect.loss(&scripts) {
        shell.object(hazard);
    } else if writes(&scripts) {
        shell.record(Effect::Lasting(WRITTEN));
    }
}

/// SQLite and DuckDB, whose database is a file that a checkpoint may hold.
pub(super) fn file_database(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    shell.may_write();
    let arguments = Arguments::parse(call.words, "-cmd -init -separator -c");
    let file = Some(arguments.first()).filter(|file| !file.is_empty() && *file != ":memory:")?;
    match Dialect::Transactional.loss(&scripts(shell, call)) {
        Some(hazard) if value::starts_unknown(file) => shell.object(hazard),
        Some(_) => shell.change(file, Change::Rewrite, call.state),
        None => {}
    }
    None
}

/// Every text that the client may run.
fn scripts(shell: &mut Shell<'_>, call: Call<'_>) -> Vec<String> {
    let mut texts = Vec::new();
    for word in call.words {
        let text = match word.strip_prefix("--") {
            Some(option) if !option.starts_with(' ') => option.split_once('=').map_or("", |(_, value)| value),
            None if word.starts_with('-') => word.get(2..).unwrap_or_default(),
            _ => word,
        };
        let is_script = [".sql", ".cql"].iter().any(|extension| text.ends_with(extension));
        let file = text.rsplit([' ', '@']).next().filter(|_| is_script);
        texts.push(file.map_or_else(|| text.into(), |file| shell.contents(file, call.state)));
    }
    texts.push(shell.input.clone());
    let script: Vec<String> = texts.iter().map(|text| with_files_read(text)).collect();
    shell.spend(script.iter().map(|text| text.len() * 4).sum());
    script
}

/// A stream with the files that it refers to read from disk.
pub(crate) fn with_files_read(stream: &str) -> String {
    let mut left = MAX_FILE_BYTES;
    let read = |line: &str| {
        let Some(path) = line.strip_prefix(CONTENTS) else {
            return line.to_owned();
        };
        let path = Path::new(path.trim_end());
        let mut start = Vec::new();
        // A file that cannot be read gives the client nothing to run either.
        if let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() {
            left -= file.take(left).read_to_end(&mut start).unwrap_or(0) as u64;
        }
        alfred_base::text::decode(&start).into_owned()
    };
    stream.split_inclusive('\n').map(read).collect()
}
