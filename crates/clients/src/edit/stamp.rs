//! Files of ours that stand among the user's. Each carries a checksum of itself, so any version on any machine can
//! tell a file that it may replace from one that somebody wrote or edited.

use alfred_base::text;

const STAMP: &str = "# Written by alfred-hooks";

/// The second line is a comment after a shebang, in front matter, in TOML and after a `/*`.
pub fn stamp(text: &str) -> String {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let checksum = crc32fast::hash(text.as_bytes());
    format!("{first}\n{STAMP} ({checksum:08x}), which leaves this file alone once you edit it.\n{rest}")
}

/// Whether `bytes` are a file as some version wrote it, whatever git did to its line ends.
pub fn is_unedited(bytes: &[u8]) -> bool {
    let text = text::decode(bytes).replace("\r\n", "\n");
    matches!(text.splitn(3, '\n').collect::<Vec<_>>()[..], [first, _, rest] if stamp(&format!("{first}\n{rest}")) == text)
}

/// Whether `bytes` began as a file of ours, edited since or not.
pub fn was_ours(bytes: &[u8]) -> bool {
    text::decode(bytes).contains(STAMP)
}

/// Whether a file that holds `old` is to get `stamped`: it is missing, or another version's.
pub fn is_due(old: Option<&[u8]>, stamped: &str) -> bool {
    old.is_none_or(|old| is_unedited(old) && text::decode(old).replace("\r\n", "\n") != stamped)
}
