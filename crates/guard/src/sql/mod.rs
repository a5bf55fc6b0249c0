//! What SQL does to a database.

mod loss;
mod statements;

pub(crate) use self::loss::Dialect;
use self::statements::{Syntax, statements};

pub(crate) const WRITTEN: &str = "The database keeps what was written to it: reverse that by hand, or restore a dump.";

/// Whether a statement changes the database, and is not rolled back.
pub(crate) fn writes(scripts: &[impl AsRef<str>]) -> bool {
    let (mut kept, mut pending, mut in_transaction) = (false, false, false);
    for words in scripts.iter().flat_map(|script| statements(script.as_ref(), Syntax::Standard)) {
        match words.first().map_or("", String::as_str) {
            "BEGIN" | "START" => in_transaction = true,
            "ROLLBACK" => (pending, in_transaction) = (false, false),
            "COMMIT" | "END" => in_transaction = false,
            "WITH" => pending |= words.iter().any(|word| matches!(word.as_str(), "INSERT" | "UPDATE")),
            "INSERT" | "UPDATE" | "DELETE" | "REPLACE" | "MERGE" | "CREATE" | "ALTER" | "DROP" | "GRANT" | "REVOKE"
            | "RENAME" => pending |= words.len() > 2,
            _ => {}
        }
        kept |= pending && !in_transaction;
    }
    kept || pending
}
