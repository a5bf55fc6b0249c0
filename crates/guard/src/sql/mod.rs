//! What SQL does to a database.

mod conditions;
mod loss;
mod statements;

pub(crate) use self::loss::Dialect;
use self::statements::{Syntax, statements};
use crate::value::{self, is_listed};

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

/// The objects that the scripts create, and those that they drop or empty.
pub(crate) fn objects(scripts: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut created, mut emptied) = (Vec::new(), Vec::new());
    for words in scripts.iter().flat_map(|script| statements(script, Syntax::Standard)) {
        let words = Vec::from_iter(words.iter().map(String::as_str));
        // Such a script goes on in another database, or may take back what it creates.
        if matches!(words[..], ["USE" | "ROLLBACK" | "COMMIT", ..] | ["SET", "SEARCH_PATH", ..]) {
            return Default::default();
        }
        created.extend(loss::created(&words).filter(|_| !words[1].starts_with("TEMP")));
        emptied.extend(loss::emptied(&words));
    }
    (created, emptied)
}

/// The names under which the scripts put older data.
pub(crate) fn adopting(scripts: &[String]) -> Vec<String> {
    let statements = scripts.iter().flat_map(|script| statements(script, Syntax::Standard));
    statements.flat_map(|words| loss::adopting(&Vec::from_iter(words.iter().map(String::as_str)))).collect()
}

/// `orders`, of `TABLE SHOP.ORDERS` and whatever follows that.
pub(crate) fn bare_name(object: &str) -> String {
    object.split(' ').nth(1).and_then(|name| name.rsplit('.').next()).unwrap_or_default().to_lowercase()
}

/// Whether the scripts reach no database but the one that the client connects to.
pub(crate) fn stays_in_database(scripts: &[String], dialect: Dialect) -> bool {
    let is_mysql = dialect == Dialect::MySql;
    let leaves = |word: &String| {
        is_listed(word, "USE CONNECT DATABASE TABLESPACE USER OWNED MASTER BINARY")
            || (is_mysql && (word == "SCHEMA" || word.contains('.')))
    };
    let syntax = if is_mysql { Syntax::MySql } else { Syntax::Standard };
    let has_client_command = |script: &str| is_mysql && script.contains("\\u");
    !scripts.iter().any(|script| has_client_command(script) || statements(script, syntax).iter().flatten().any(leaves))
}

/// Whether the script is nothing but queries, and a client's commands that list.
pub(crate) fn only_reads(script: &str) -> bool {
    const LISTING: &str = ".tables .schema .indexes .indices .databases .headers .header .mode .width .dbinfo .dump \
        \\d \\d+ \\dt \\dt+ \\di \\dn \\du \\dv \\df \\dx \\l \\l+ \\x \\conninfo";
    const PRAGMAS: &str = "TABLE_INFO TABLE_XINFO TABLE_LIST INDEX_LIST INDEX_INFO FOREIGN_KEY_LIST INTEGRITY_CHECK";
    // Before a parenthesis, any other word may be a function that writes.
    const PURE: &str = "( SELECT FROM JOIN ON IN AS AND OR NOT WHERE BY EXISTS OVER FILTER USING ANY UNION ALL DISTINCT = \
        EXPLAIN COUNT SUM AVG MIN MAX ROUND ABS LENGTH LOWER UPPER SUBSTR SUBSTRING LEFT RIGHT TRIM REPLACE COALESCE \
        IFNULL NULLIF CAST TYPEOF NOW DATE DATETIME STRFTIME DATE_TRUNC EXTRACT TO_CHAR JSON_EXTRACT GROUP_CONCAT \
        STRING_AGG ARRAY_AGG ROW_NUMBER VERSION PG_SIZE_PRETTY PG_DATABASE_SIZE PG_RELATION_SIZE PG_TOTAL_RELATION_SIZE \
        WHEN THEN ELSE HAVING BETWEEN JULIANDAY TO_TIMESTAMP JSON_ARRAY_LENGTH INSTR CONCAT GREATEST LEAST FLOOR CEIL";
    let is_plain = |line: &str| {
        let (first, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let is_command = first.starts_with('\\') || line.contains(";.") || first.starts_with('.');
        (if is_command { is_listed(first, LISTING) } else { !first.contains('\\') }) && !rest.contains(['\\', '`'])
    };
    let is_query = |words: &Vec<String>| match words.first().map_or("", String::as_str) {
        "" => true,
        "PRAGMA" => words.get(1).is_some_and(|name| is_listed(name, PRAGMAS)),
        "SELECT" | "WITH" | "EXPLAIN" | "SHOW" | "DESCRIBE" | "DESC" => {
            !words.iter().any(|word| is_listed(word, "INTO INSERT UPDATE DELETE MERGE CREATE EXECUTE"))
                && words.windows(2).all(|pair| pair[1] != "(" || is_listed(&pair[0], PURE))
        }
        _ => false,
    };
    value::is_known(script)
        && script.lines().all(is_plain)
        && [Syntax::Standard, Syntax::MySql].iter().all(|syntax| statements(script, *syntax).iter().all(is_query))
}
