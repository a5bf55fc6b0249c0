//! Splits SQL into statements, and those into words.

use crate::value;

/// A quoted name must not be taken for one of these.
const KEYWORDS: &[&str] = &["WHERE", "SET", "DELETE", "UPDATE", "DROP", "TRUNCATE", "CASCADE", "(", ")"];

/// The rules for quotes and comments, on which databases disagree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Standard,
    MySql,
}

/// The words of each statement in capitals and its parentheses, without comments.
/// Signs and strings are kept only after a `WHERE`, each string with a `'` before it.
pub(super) fn statements(script: &str, syntax: Syntax) -> Vec<Vec<String>> {
    split(script, syntax, false)
}

/// A string that is run is split in turn, but not the strings in that one.
fn split(script: &str, syntax: Syntax, is_string: bool) -> Vec<Vec<String>> {
    let is_mysql = syntax == Syntax::MySql;
    let (mut statements, mut words, mut rest) = (Vec::new(), Vec::<String>::new(), script);
    let runs_results = script.contains("\\gexec");
    let mut delimiter = ";";
    let mut has_condition = false;
    while let Some(first) = rest.chars().next() {
        has_condition = !words.is_empty() && (has_condition || words.last().is_some_and(|word| word == "WHERE"));
        let length = match first {
            _ if first == ';' || rest.starts_with(delimiter) => {
                statements.push(std::mem::take(&mut words));
                if first == ';' { 1 } else { delimiter.len() }
            }
            // To MySQL, `1--1` is a subtraction.
            '-' if rest.starts_with("--") && (!is_mysql || rest[2..].starts_with(char::is_whitespace)) => {
                after(rest, 2, "\n")
            }
            // MySQL runs what such a comment holds after its version number.
            '/' if is_mysql && (rest.starts_with("/*!") || rest.starts_with("/*M!")) => {
                rest.len() - rest[after(rest, 2, "!")..].trim_start_matches(|digit: char| digit.is_ascii_digit()).len()
            }
            '/' if rest.starts_with("/*") => after(rest, 2, "*/"),
            '#' if is_mysql || words.is_empty() => after(rest, 1, "\n"),
            '\\' if rest[1..].starts_with(['g', 'G']) => {
                statements.push(std::mem::take(&mut words));
                if is_mysql { 2 } else { after(rest, 1, "\n") }
            }
            // A command of the client's own. A new connection is in no transaction.
            '\\' | '.' if words.is_empty() => {
                if matches!(&rest[1..1 + word_length(&rest[1..])], "c" | "connect" | "r" | "open") {
                    statements.push(vec!["COMMIT".into(), "CONNECT".into()]);
                }
                after(rest, 1, "\n")
            }
            '$' if !is_mysql => match dollar_quote(rest) {
                // The body of `DO` runs now. Any other is a string, or a function's, which runs later.
                Some(quote) if words.first().is_some_and(|word| word != "DO") && !runs_string(&words) => {
                    if runs_results { quote.len() } else { after(rest, quote.len(), quote) }
                }
                Some(quote) => quote.len(),
                None => 1,
            },
            '\'' | '"' | '`' => {
                let before = &script[..script.len() - rest.len()];
                let is_escape_string = before.ends_with(['E', 'e']) && words.last().is_some_and(|word| word == "E");
                let length = quoted_length(rest, first != '`' && (is_mysql || is_escape_string));
                let text = rest[1..length].trim_end_matches(first);
                if first == '`' || (first == '"' && !is_mysql) {
                    let name = text.to_ascii_uppercase();
                    words.push(if KEYWORDS.contains(&name.as_str()) { format!("\"{name}\"") } else { name });
                } else if !is_string && (runs_results || runs_string(&words)) {
                    // The rest of such a statement, such as a table's name, is often joined on.
                    let code = format!("{} {}", text.trim_end_matches(';'), value::NAME);
                    statements.extend(split(&code, syntax, true));
                } else if first == '"' {
                    // It is a name under ANSI_QUOTES.
                    words.push(value::NAME.into());
                } else if has_condition {
                    words.push(format!("'{text}"));
                }
                length
            }
            '(' | ')' => {
                words.push(first.into());
                1
            }
            _ if is_word(first) => {
                let length = word_length(rest);
                match rest[..length].to_ascii_uppercase() {
                    word if word == "GO" && rest[length..].starts_with(['\n', '\r']) => {
                        statements.push(std::mem::take(&mut words));
                        length
                    }
                    word if word == "DELIMITER" && words.is_empty() => {
                        let end = after(rest, length, "\n");
                        delimiter = rest[length..end].split_whitespace().find(|word| word.len() <= 16).unwrap_or(";");
                        end
                    }
                    word => {
                        words.push(word);
                        length
                    }
                }
            }
            '=' | '<' | '>' | '!' | '-' | '+' | '*' | '%' | '?' | ':' if has_condition => {
                let length = rest.find(|sign| !"=<>!".contains(sign)).unwrap_or(rest.len()).max(1);
                words.push(rest[..length].into());
                length
            }
            other => other.len_utf8(),
        };
        rest = &rest[length..];
    }
    statements.push(words);
    statements
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.') || value::is_mark(character)
}

fn word_length(text: &str) -> usize {
    text.find(|character| !is_word(character)).unwrap_or(text.len())
}

/// The offset just past the first `end` from `start` on.
fn after(text: &str, start: usize, end: &str) -> usize {
    text[start..].find(end).map_or(text.len(), |offset| start + offset + end.len())
}

/// The `$$` or `$tag$` that `text` starts with.
fn dollar_quote(text: &str) -> Option<&str> {
    let length = 1 + word_length(&text[1..]);
    text[length..].starts_with('$').then(|| &text[..=length])
}

/// The length of the quoted text that `text` starts with, quotes included.
fn quoted_length(text: &str, has_escapes: bool) -> usize {
    let (quote, rest) = text.split_at(1);
    let end = if has_escapes { value::find_unescaped(rest, |rest| rest.starts_with(quote)) } else { rest.find(quote) };
    end.map_or(text.len(), |end| end + 2)
}

/// Whether a string after these words is itself run as SQL.
fn runs_string(words: &[String]) -> bool {
    let latest = words.iter().rev().take(4).map(String::as_str).find(|word| !matches!(*word, "FORMAT" | "N" | "("));
    matches!(latest, Some("EXECUTE" | "EXEC" | "IMMEDIATE" | "SP_EXECUTESQL" | "SP_MSFOREACHTABLE"))
        || matches!(words, [first, _, last] if first == "PREPARE" && last == "FROM")
}
