//! Tokens of Python, JavaScript, Ruby, Perl and PHP: enough to tell code from strings and comments.

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Text {
        body: &'a str,
        interpolates: bool,
    },
    /// A string in backticks: a template in JavaScript, a shell command elsewhere.
    Backticks(&'a str),
    Sign(char),
}

pub(super) fn tokens(code: &str, is_javascript: bool) -> Vec<Token<'_>> {
    let is_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let (mut tokens, mut rest) = (Vec::new(), code);
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |offset| offset + 1);
        let length = match first {
            '#' if !is_javascript => through("\n"),
            '/' if is_javascript && rest.starts_with("//") => through("\n"),
            '/' if is_javascript && rest.starts_with("/*") => through("*/"),
            '\'' | '"' | '`' => {
                let quote = ["'''", "\"\"\""].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or(&rest[..1]);
                let body = string_body(&rest[quote.len()..], quote);
                let prefix = tokens.pop_if(|last| matches!(last, Token::Name("f" | "r" | "b" | "rf" | "fr" | "rb")));
                let interpolates = matches!(prefix, Some(Token::Name("f" | "rf" | "fr")))
                    || (first == '"' && body.contains(['$', '#']));
                tokens.push(if first == '`' { Token::Backticks(body) } else { Token::Text { body, interpolates } });
                rest.floor_char_boundary(body.len() + 2 * quote.len())
            }
            _ if is_name(first) => {
                let length = rest.find(|character| !is_name(character)).unwrap_or(rest.len());
                tokens.push(Token::Name(&rest[..length]));
                length
            }
            // Perl's `unlink <*.bak>`.
            '<' if tokens.last() == Some(&Token::Name("unlink")) => {
                let length = through(">");
                tokens.extend([Token::Name("glob"), Token::Text { body: &rest[1..length], interpolates: false }]);
                length
            }
            ':' | '-' if rest.starts_with("::") || rest.starts_with("->") => {
                tokens.push(Token::Sign('.'));
                2
            }
            sign => {
                tokens.extend((sign == '\n' || !sign.is_whitespace()).then_some(Token::Sign(sign)));
                sign.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    tokens
}

/// The text up to the closing quote. A stray quote, as in a regular expression, ends with its line.
fn string_body<'a>(text: &'a str, quote: &str) -> &'a str {
    let spans_lines = quote.len() > 1 || quote == "`";
    let is_end = |rest: &str| rest.starts_with(quote) || (!spans_lines && rest.starts_with('\n'));
    &text[..crate::value::find_unescaped(text, is_end).unwrap_or(text.len())]
}
