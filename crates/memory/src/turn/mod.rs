//! From the events of a turn to one memory.

mod chunk;
mod conversation;
mod draft;
pub(crate) mod journal;
mod prompt;
pub(crate) mod quality;
pub(crate) mod transcript;

pub use conversation::Conversation;
pub(crate) use draft::Draft;
pub use prompt::Prompt;

/// `text` as it may be kept: without secrets, control characters or memories that we injected.
pub(crate) fn clean(text: &str) -> String {
    let mut text = crate::recall::without_injected(text);
    let is_unwanted = |byte: u8| byte < b' ' && byte != b'\n' && byte != b'\t';
    if text
        .bytes()
        .fold(false, |found, byte| found | is_unwanted(byte))
    {
        let mut characters = text.replace("\r\n", "\n");
        characters = characters.replace(
            |character| u8::try_from(character).is_ok_and(is_unwanted),
            " ",
        );
        text = characters.into();
    }
    alfred_core::secrets::redact(text.trim()).into_owned()
}
