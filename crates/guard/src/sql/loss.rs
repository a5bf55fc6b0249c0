//! Which statements lose data, and which of those a `ROLLBACK` takes back.

use std::collections::BTreeSet;

use super::conditions::spares_nothing;
use super::statements::{Syntax, statements};
use crate::effects::Hazard;
use crate::limits::MAX_NESTING;
use crate::value::{self, is_listed};

/// Kinds of object that hold data.
const DATA_OBJECTS: &str =
    "TABLE TABLES DATABASE SCHEMA KEYSPACE TABLESPACE OWNED USER COLUMNFAMILY MEASUREMENT SERIES STREAM CATALOG";
/// What `ALTER TABLE … DROP` can drop without losing data.
const NOT_DATA: &[&str] =
    &["CONSTRAINT", "INDEX", "KEY", "FOREIGN", "PRIMARY", "DEFAULT", "NOT", "CHECK", "IDENTITY", "EXPRESSION"];
/// The statements that leave a transaction open in every database. MySQL and Oracle commit at most others.
const KEEP_TRANSACTION: &str = "SELECT INSERT UPDATE DELETE REPLACE MERGE WITH SHOW EXPLAIN DESCRIBE SAVEPOINT USE SET";

/// What is known of the database behind a client.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// A transaction covers changes to tables as well as to rows.
    Transactional,
    MySql,
    /// Each statement takes effect at once.
    Immediate,
    Unknown,
}

impl Dialect {
    /// From a `dialect` line of the rule table.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "transactional" => Self::Transactional,
            "mysql" => Self::MySql,
            "immediate" => Self::Immediate,
            _ => Self::Unknown,
        }
    }

    /// The first statement that loses data and is not rolled back, in any syntax that the database may have.
    pub(crate) fn loss(self, scripts: &[impl AsRef<str>]) -> Option<Hazard> {
        self.loss_besides(scripts, &[])
    }

    /// The same, if the `spared` objects do not count. Each is a kind and a name, as in `TABLE ORDERS`.
    pub(crate) fn loss_besides(self, scripts: &[impl AsRef<str>], spared: &[String]) -> Option<Hazard> {
        let syntaxes: &[Syntax] = match self {
            Self::Transactional => &[Syntax::Standard],
            Self::MySql => &[Syntax::MySql],
            Self::Immediate | Self::Unknown => &[Syntax::Standard, Syntax::MySql],
        };
        let read_as = |syntax| scripts.iter().flat_map(move |text| statements(text.as_ref(), syntax));
        syntaxes.iter().find_map(|syntax| self.first_loss(read_as(*syntax), spared))
    }

    fn first_loss(self, statements: impl Iterator<Item = Vec<String>>, spared: &[String]) -> Option<Hazard> {
        let (mut pending, mut in_transaction) = (None, false);
        let mut new_objects = BTreeSet::from_iter(spared.iter().cloned());
        for statement in statements.filter(|statement| !statement.is_empty()) {
            let words: Vec<&str> = statement.iter().map(String::as_str).collect();
            if in_transaction
                && matches!(words[..], ["ROLLBACK" | "ABORT"] | ["ROLLBACK", "TRANSACTION" | "TRAN" | "WORK"])
            {
                (pending, in_transaction) = (None, false);
            }
            in_transaction &= !self.commits(&words);
            if pending.is_some() && !in_transaction {
                break;
            }
            if matches!(words[..], ["BEGIN"] | ["BEGIN" | "START", "TRANSACTION" | "TRAN" | "WORK" | "ISOLATION", ..]) {
                in_transaction = self != Self::Immediate;
            }
            new_objects.extend(created(&words));
            for name in adopting(&words) {
                new_objects.retain(|object| super::bare_name(object) != name);
            }
            if emptied(&words).is_some_and(|object| new_objects.contains(&object)) {
                continue;
            }
            pending = pending.or_else(|| parts(&words).iter().find_map(|part| self.statement_loss(part)));
        }
        pending
    }

    /// Whether the statement ends an open transaction and keeps its changes.
    fn commits(self, words: &[&str]) -> bool {
        match words {
            ["COMMIT", ..] | ["END"] | ["END", "TRANSACTION" | "WORK" | "AND", ..] => true,
            _ if self == Self::Transactional => false,
            ["SET", rest @ ..] => rest.iter().any(|word| word.ends_with("AUTOCOMMIT") || *word == "PASSWORD"),
            _ => !words.first().is_some_and(|first| is_listed(first, KEEP_TRANSACTION)),
        }
    }

    fn statement_loss(self, words: &[&str]) -> Option<Hazard> {
        let position = words.iter().position(|word| *word == "WHERE");
        let has_condition = position.is_some_and(|position| !spares_nothing(words, &words[position + 1..]));
        let drops_data = |pair: &[&str]| match pair {
            ["DROP", what] => !NOT_DATA.contains(what),
            _ => matches!(pair, ["DELETE", "WHERE"] | ["TRUNCATE", "PARTITION"]),
        };
        let (rule, does) = match words {
            ["DROP", kind, ..] if is_listed(kind, DATA_OBJECTS) || words.contains(&"CASCADE") => {
                ("sql-drop", "drops data from a database")
            }
            // SurrealDB's word for it.
            ["REMOVE", kind, _] | ["REMOVE", kind, "IF", "EXISTS", _]
                if is_listed(kind, "TABLE DATABASE DB NAMESPACE NS") =>
            {
                ("sql-drop", "drops data from a database")
            }
            ["CREATE", "OR", "REPLACE", "TABLE" | "DATABASE" | "SCHEMA", ..] => {
                ("sql-drop", "replaces data in a database")
            }
            ["ALTER", "TABLE", ..] if words.windows(2).any(drops_data) => ("sql-drop", "drops data from a table"),
            ["RESET", "MASTER" | "BINARY", ..] | ["PURGE", "BINARY" | "MASTER", ..] => {
                ("sql-drop", "deletes the logs that a database is recovered from")
            }
            ["TRUNCATE", _, ..] => ("sql-empty", "empties a table"),
            ["DELETE", _, ..] if !has_condition => ("sql-empty", "deletes every row of a table"),
            ["DELETE" | "MERGE", _, ..] if words.contains(&"DELETE") => {
                ("sql-delete-rows", "deletes rows from a database")
            }
            ["UPDATE", ..] if !has_condition && words.contains(&"SET") => {
                ("sql-empty", "overwrites every row of a table")
            }
            _ => return None,
        };
        let start = words.iter().copied().take_while(|word| !matches!(*word, "WHERE" | "SET")).take(6);
        let quoted = Vec::from_iter(start).join(" ");
        let does = format!("{does} ({})", value::shown(&quoted.to_lowercase()));
        // A model follows the advice. Even MySQL's rows do not come back if the table is MyISAM's.
        let can_be_tried = self == Self::Transactional && !matches!(words, ["DROP", "DATABASE" | "TABLESPACE", ..]);
        let instead = match can_be_tried {
            true => "Dump the data first, or try it in a transaction that ends in ROLLBACK.",
            false => "Dump the data first, or look at what would go with SELECT.",
        };
        Some(Hazard::new(rule, does, instead))
    }
}

/// The statements that a statement carries out: itself, or those that it holds.
fn parts<'a>(words: &[&'a str]) -> Vec<Vec<&'a str>> {
    let changes = |word: &str| matches!(word, "DELETE" | "UPDATE" | "MERGE" | "TRUNCATE" | "DROP");
    let starts_after = |fits: &dyn Fn(&str) -> bool| {
        let starts = (1..words.len()).filter(|index| changes(words[*index]) && fits(words[index - 1]));
        starts.take(MAX_NESTING).map(|start| own_words(&words[start..])).collect()
    };
    match words {
        ["EXPLAIN", options @ ..] if !options.iter().take(8).any(|word| matches!(*word, "ANALYZE" | "ANALYSE")) => {
            Vec::new()
        }
        ["WITH" | "COPY", ..] => starts_after(&|before| matches!(before, "(" | ")")),
        ["EXPLAIN" | "ANALYZE" | "DO" | "BEGIN" | "IF" | "MATCH", ..] => {
            // `FOR UPDATE` and `ON DELETE` are clauses of other statements.
            starts_after(&|before| !matches!(before, "FOR" | "ON" | "DO" | "KEY"))
        }
        _ => vec![own_words(words)],
    }
}

/// The words of the statement that `words` starts with. Parentheses and a subquery's `WHERE` are among
/// them only in its condition.
fn own_words<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let (mut own, mut depth, mut is_condition) = (Vec::new(), 0_usize, false);
    for word in words {
        match *word {
            "(" => depth += 1,
            ")" if depth == 0 => break,
            ")" => depth -= 1,
            "WHERE" if depth == 0 => is_condition = true,
            _ => {}
        }
        if is_condition || !matches!(*word, "(" | ")" | "WHERE") {
            own.push(*word);
        }
    }
    own
}

/// The object that the statement creates, if it fails where that exists.
pub(super) fn created(words: &[&str]) -> Option<String> {
    match *words {
        ["CREATE", _, "IF", ..] => None,
        ["CREATE", kind @ ("TABLE" | "DATABASE" | "SCHEMA"), name, ..] => Some(format!("{kind} {name}")),
        ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..] if name != "IF" => Some(format!("TABLE {name}")),
        ["DEFINE", kind @ ("NAMESPACE" | "DATABASE" | "TABLE"), name] => Some(format!("{kind} {name}")),
        _ => None,
    }
    // Two names of which nothing is known need not be the same.
    .filter(|object| object.split(' ').nth(1).is_some_and(|name| !name.starts_with(value::is_mark)))
}

/// The bare names that the statement gives to data which was there before, or moves such data under.
pub(super) fn adopting(words: &[&str]) -> Vec<String> {
    let renames = words.contains(&"RENAME") && !words.contains(&"COLUMN");
    let names = words.windows(3).filter(|_| matches!(words[0], "ALTER" | "RENAME")).filter_map(|near| match *near {
        ["SET", "SCHEMA", name] | [_, "INHERIT", name] | [name, "ATTACH" | "EXCHANGE", "PARTITION"] => Some(name),
        ["WITH", "TABLE", name] => Some(name),
        [_, "TO" | "AS", name] if renames => Some(name),
        [_, "RENAME", name] if !matches!(name, "TO" | "AS" | "COLUMN") => Some(name),
        _ => None,
    });
    names.flat_map(|name| name.split('.')).take(MAX_NESTING).map(str::to_lowercase).collect()
}

/// The object whose data the statement destroys, if that is all that it does.
pub(super) fn emptied(words: &[&str]) -> Option<String> {
    match *words {
        ["DROP" | "REMOVE", kind, name] | ["DROP" | "REMOVE", kind, "IF", "EXISTS", name] => {
            Some(format!("{kind} {name}"))
        }
        ["DROP", "SCHEMA", name, "CASCADE"] | ["DROP", "SCHEMA", "IF", "EXISTS", name, "CASCADE"] => {
            Some(format!("SCHEMA {name}"))
        }
        ["DELETE", "FROM", name, ..] | ["TRUNCATE", name] | ["TRUNCATE", "TABLE", name] => {
            Some(format!("TABLE {name}"))
        }
        _ => None,
    }
}
