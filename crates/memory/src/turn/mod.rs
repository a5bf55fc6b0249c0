//! From the events of a turn to one memory.

pub(crate) mod buffer;
pub(crate) mod call;
pub(crate) mod chunk;
pub(crate) mod conclusion;
pub(crate) mod draft;
pub(crate) mod errors;
mod fixes;
pub(crate) mod injected;
mod prompt;
pub(crate) mod quality;
mod retry;
pub(crate) mod transcript;

use std::borrow::Cow;
use std::path::Path;

use alfred_base::secrets;
pub(crate) use draft::Draft;
pub use fixes::Shell;
pub(crate) use fixes::UnknownShell;
pub use prompt::Prompt;

/// `text` as it may be kept: without secrets, terminal codes or memories that we injected.
pub(crate) fn clean(text: &str) -> String {
    secrets::redact(injected::without_injected(&without_controls(text)).trim()).into_owned()
}

/// As [`clean`], for what the user answered to `question`.
pub(crate) fn clean_answer(question: &str, text: &str) -> String {
    secrets::redact_answer(question, injected::without_injected(&without_controls(text)).trim()).into_owned()
}

/// Whether nothing is left of a text that has been cleared.
pub(crate) fn is_void(text: &str) -> bool {
    let is_left = |part: &str| part.contains(|sign: char| !sign.is_whitespace() && !".,;".contains(sign));
    text.trim().is_empty() || text.contains(secrets::REDACTED) && !text.split(secrets::REDACTED).any(is_left)
}

/// Pasted output comes with colour codes, which would stick to the words after them.
pub(crate) fn without_controls(text: &str) -> Cow<'_, str> {
    let is_unwanted = |byte: u8| byte < b' ' && byte != b'\n' && byte != b'\t';
    // With no early exit, this is compiled to vector instructions.
    if !text.bytes().fold(false, |found, byte| found | is_unwanted(byte)) {
        return Cow::Borrowed(text);
    }
    // A line at a time, so that a code that never ends takes no more than its line with it.
    let lines = text.lines().map(|line| anstream::adapter::strip_str(line).to_string().replace(['\r', '\x0c'], " "));
    Cow::Owned(lines.collect::<Vec<_>>().join("\n"))
}

/// `text` with its paths from `root` on, so that it holds in every worktree.
fn from_root(text: &str, root: &Path) -> String {
    if root.parent().is_some() { text.replace(&*root.join("").to_string_lossy(), "") } else { text.to_owned() }
}

/// What comes before the first run of characters that belong, that run, and the rest.
fn split_at_run(text: &str, belongs: impl Fn(char) -> bool) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_at(text.find(&belongs)?);
    let (run, after) = rest.split_at(rest.find(|character| !belongs(character)).unwrap_or(rest.len()));
    Some((before, run, after))
}

#[cfg(test)]
mod tests {
    #[test]
    fn pasted_output_loses_its_codes_and_keeps_its_words() {
        assert_eq!(super::clean("\x1b[31merror\x1b[0m: 실패\r\n\x1b]open\nnext\0"), "error: 실패\n\nnext");
    }
}
