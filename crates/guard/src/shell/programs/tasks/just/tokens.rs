//! The tokens of a `justfile`, outside the text of its recipes.

use crate::value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Name(String),
    Text(String),
    /// A command in backticks.
    Command(String),
    Sign(&'static str),
}

const SIGNS: [&str; 25] = [
    "}}", ":=", "::", "==", "!=", "=~", "!~", "&&", "||", "(", ")", "[", "]", "{", "}", ":", "=", "+", "*", "/", ",",
    "@", "$", "?", "!",
];

impl Token {
    pub(super) fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// Reads through the end of the line or through `}}`, whichever comes first outside brackets and strings.
pub(super) fn statement(rest: &mut &str) -> Vec<Token> {
    let (mut tokens, mut depth) = (Vec::new(), 0_usize);
    while let Some(first) = rest.chars().next() {
        let is_name = |next: char| next.is_ascii_alphanumeric() || matches!(next, '_' | '-');
        let mut length = first.len_utf8();
        match first {
            '\n' if depth == 0 => {
                *rest = &rest[1..];
                break;
            }
            '\\' if rest.starts_with("\\\n") => length = 2,
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' | '`' => {
                let token;
                (token, length) = string(rest);
                tokens.push(token);
            }
            _ if is_name(first) => {
                length = rest.find(|next| !is_name(next)).unwrap_or(rest.len());
                tokens.push(Token::Name(rest[..length].into()));
            }
            _ => {
                let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign) && (*sign != "}}" || depth == 0));
                length = sign.map_or(length, str::len);
                match sign {
                    Some("}}") => {
                        *rest = &rest[2..];
                        break;
                    }
                    Some("(" | "[" | "{") => depth += 1,
                    Some(")" | "]" | "}") => depth = depth.saturating_sub(1),
                    _ => {}
                }
                tokens.extend(sign.map(Token::Sign));
            }
        }
        *rest = &rest[length..];
    }
    tokens
}

/// The string or command that starts `text`, and its length.
fn string(text: &str) -> (Token, usize) {
    let quote = ["\"\"\"", "'''", "```"].into_iter().find(|quote| text.starts_with(quote)).unwrap_or(&text[..1]);
    let inner = &text[quote.len()..];
    let has_escapes = quote.starts_with('"');
    let end =
        if has_escapes { value::find_unescaped(inner, |rest| rest.starts_with(quote)) } else { inner.find(quote) };
    let body = &inner[..end.unwrap_or(inner.len())];
    let length = text.len().min(body.len() + 2 * quote.len());
    let unescaped =
        |part: &str| part.replace("\\\n", "").replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
    let body = if has_escapes { Vec::from_iter(body.split("\\\\").map(unescaped)).join("\\") } else { body.into() };
    (if quote.starts_with('`') { Token::Command(body) } else { Token::Text(body) }, length)
}

/// Takes one value off `rest`: a token, a group in brackets, or a call.
pub(super) fn value_of<'a>(rest: &mut &'a [Token]) -> &'a [Token] {
    let start = usize::from(matches!(rest, [Token::Name(_), Token::Sign("("), ..]));
    let mut depth = 0_usize;
    let last = rest.iter().skip(start).position(|token| {
        depth += usize::from(matches!(token, Token::Sign("(" | "[" | "{")));
        depth = depth.saturating_sub(usize::from(matches!(token, Token::Sign(")" | "]" | "}"))));
        depth == 0
    });
    let value;
    (value, *rest) = rest.split_at(last.map_or(rest.len(), |last| start + last + 1));
    value
}

/// Takes a name such as `db::reset` off `rest`.
pub(super) fn path_of(rest: &mut &[Token]) -> Option<String> {
    let mut path = rest.split_off_first()?.name()?.to_owned();
    while let [Token::Sign("::"), Token::Name(name), after @ ..] = *rest {
        path.extend(["::", name]);
        *rest = after;
    }
    Some(path)
}
