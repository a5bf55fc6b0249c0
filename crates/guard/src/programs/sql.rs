//! SQL handed to a database client.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Call;
use crate::arguments::Arguments;
use crate::effects::{Change, Stop};
use crate::limits::MAX_FILE_BYTES;
use crate::shell::Shell;
use crate::value::{self, CONTENTS, is_among};

/// Kinds of object that hold data.
const HOLDERS: &str =
    "TABLE TABLES DATABASE SCHEMA KEYSPACE TABLESPACE OWNED USER COLUMNFAMILY MEASUREMENT SERIES STREAM CATALOG";
/// What `ALTER TABLE … DROP` can drop without losing data.
const NOT_DATA: &str = "CONSTRAINT INDEX KEY FOREIGN PRIMARY DEFAULT NOT CHECK IDENTITY EXPRESSION";

/// Judges every argument, the files that options name and standard input as SQL.
pub(crate) fn client(shell: &mut Shell<'_>, call: Call<'_>) {
    if let Some(stop) = first_loss(shell, call) {
        shell.stop(stop);
    }
}

/// SQLite and DuckDB, whose database is a file that a checkpoint may hold.
pub(super) fn file_database(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    shell.may_write();
    let arguments = Arguments::parse(call.words, "-cmd -init -separator -c");
    let file = Some(arguments.first()).filter(|file| !file.is_empty() && *file != ":memory:")?;
    match first_loss(shell, call) {
        Some(stop) if value::starts_unknown(file) => shell.stop(stop),
        Some(_) => shell.change(file, Change::Rewrite, call.state),
        None => {}
    }
    None
}

fn first_loss(shell: &mut Shell<'_>, call: Call<'_>) -> Option<Stop> {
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
    loss(script.iter().map(String::as_str))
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
        String::from_utf8_lossy(&start).into_owned()
    };
    stream.split_inclusive('\n').map(read).collect()
}

/// The first statement that loses data and is not rolled back.
pub(crate) fn loss<'a>(scripts: impl Iterator<Item = &'a str>) -> Option<Stop> {
    let (mut pending, mut in_transaction) = (None, false);
    let mut new_tables = BTreeSet::new();
    for statement in scripts.flat_map(statements) {
        let words: Vec<&str> = statement.iter().map(String::as_str).collect();
        match words[..] {
            ["BEGIN"] | ["BEGIN" | "START", "TRANSACTION" | "TRAN" | "WORK", ..] => in_transaction = true,
            ["ROLLBACK"] | ["ROLLBACK", "TRANSACTION" | "WORK"] if in_transaction => {
                (pending, in_transaction) = (None, false)
            }
            ["COMMIT", ..] => in_transaction = false,
            ["CREATE", "TABLE", name, ..] | ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..] => {
                new_tables.insert(name.to_owned());
            }
            ["DROP", "TABLE", name] | ["DELETE", "FROM", name, ..] if new_tables.contains(name) => {}
            _ => pending = pending.or_else(|| statement_loss(&words)),
        }
        if pending.is_some() && !in_transaction {
            break;
        }
    }
    pending
}

fn statement_loss(words: &[&str]) -> Option<Stop> {
    let words = match words {
        ["EXPLAIN", options @ ..] if !options.iter().take(4).any(|word| *word == "ANALYZE") => {
            return None;
        }
        // A common table expression or a block can hold the statement that matters.
        ["WITH", ..] => &words[words.windows(2).position(|pair| pair == ["DELETE", "FROM"])?..],
        ["EXPLAIN" | "DO" | "BEGIN" | "IF" | "MATCH", ..] => {
            let start = words.iter().position(|word| is_among(word, "DELETE TRUNCATE DROP"))?;
            &words[start..]
        }
        _ => words,
    };
    let has_condition = words
        .iter()
        .position(|word| *word == "WHERE")
        .is_some_and(|position| !matches!(words[position + 1..], ["TRUE"] | ["1"] | ["1", "1"]));
    let drops_data = |pair: &[&str]| match pair {
        ["DROP", what] => !is_among(what, NOT_DATA),
        _ => matches!(pair, ["DELETE", "WHERE"] | ["TRUNCATE", "PARTITION"]),
    };
    let (rule, does) = match words {
        ["DROP", kind, ..] if is_among(kind, HOLDERS) || words.contains(&"CASCADE") => {
            ("sql-drop", "drops data from a database")
        }
        ["CREATE", "OR", "REPLACE", "TABLE" | "DATABASE" | "SCHEMA", ..] => ("sql-drop", "replaces data in a database"),
        ["ALTER", "TABLE", ..] if words.windows(2).any(drops_data) => ("sql-drop", "drops data from a table"),
        ["RESET", "MASTER" | "BINARY", ..] | ["PURGE", "BINARY" | "MASTER", ..] => {
            ("sql-drop", "deletes the logs that a database is recovered from")
        }
        ["TRUNCATE", _, ..] => ("sql-empty", "empties a table"),
        ["DELETE", _, ..] if !has_condition => ("sql-empty", "deletes every row of a table"),
        ["DELETE", _, ..] => ("sql-delete-rows", "deletes rows from a database"),
        ["UPDATE", ..] if !has_condition && words.contains(&"SET") => ("sql-empty", "overwrites every row of a table"),
        _ => return None,
    };
    let quoted =
        words.iter().take_while(|word| !is_among(word, "WHERE SET")).take(6).copied().collect::<Vec<_>>().join(" ");
    let does = format!("{does} ({})", value::shown(&quoted.to_lowercase()));
    Some(Stop::new(rule, does, "Dump the data first, or try it in a transaction that ends in ROLLBACK."))
}

/// Whether a string after these words is itself run as SQL.
fn runs_string(words: &[String]) -> bool {
    let mut latest = words.iter().rev().take(2).skip_while(|word| is_among(word, "FORMAT N"));
    latest.next().is_some_and(|word| is_among(word, "EXECUTE EXEC IMMEDIATE SP_EXECUTESQL SP_MSFOREACHTABLE"))
}

/// The words of each statement in capitals, without comments and string literals.
fn statements(script: &str) -> Vec<Vec<String>> {
    let is_word =
        |character: char| character.is_alphanumeric() || matches!(character, '_' | '.') || value::is_mark(character);
    let (mut statements, mut words, mut rest) = (Vec::new(), Vec::<String>::new(), script);
    let after = |text: &str, start: usize, end: &str| {
        text[start..].find(end).map_or(text.len(), |offset| start + offset + end.len())
    };
    let runs_results = script.contains("\\gexec");
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '-' if rest.starts_with("--") => after(rest, 2, "\n"),
            '/' if rest.starts_with("/*") => after(rest, 2, "*/"),
            // A comment of MySQL's, or a command of psql's or SQLite's.
            '#' | '\\' | '.' if words.is_empty() => after(rest, 1, "\n"),
            // The body of a function runs later; that of `DO` runs now.
            '$' if rest.starts_with("$$") && words.first().is_some_and(|word| word == "CREATE") => after(rest, 2, "$$"),
            '\'' => {
                let length = after(rest, 1, "'");
                if runs_results || runs_string(&words) {
                    // The rest of such a statement, such as a table's name, is often joined on.
                    let code = rest[1..length].trim_end_matches('\'').trim_end_matches(';');
                    statements.extend(self::statements(&format!("{code} {}", value::NAME)));
                }
                length
            }
            ';' => {
                statements.push(std::mem::take(&mut words));
                1
            }
            _ if is_word(first) => {
                let length = rest.find(|character| !is_word(character)).unwrap_or(rest.len());
                match rest[..length].to_ascii_uppercase() {
                    word if word == "GO" && rest[length..].starts_with(['\n', '\r']) => {
                        statements.push(std::mem::take(&mut words))
                    }
                    word => words.push(word),
                }
                length
            }
            other => other.len_utf8(),
        };
        rest = &rest[length..];
    }
    statements.push(words);
    statements
}
