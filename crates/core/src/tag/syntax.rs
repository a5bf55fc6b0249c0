//! What a TAG looks like, and where it counts.

use std::ops::Range;
use std::str::FromStr;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::spec;

/// The project's own documents, such as `product.md`.
pub(super) const PROJECT_DOCUMENTS: &str = ".moai/project";

/// Folders that are read whatever git says of them, because people who work alone often have it ignore
/// `.moai`. In the order of their names.
pub(super) const ALWAYS_READ: [&str; 2] = [PROJECT_DOCUMENTS, spec::FOLDER];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(inline)]
pub enum TagType {
    Spec,
    Test,
    Code,
    Doc,
}

impl TagType {
    pub const ALL: [Self; 4] = [Self::Spec, Self::Test, Self::Code, Self::Doc];

    pub fn as_str(self) -> &'static str {
        ["SPEC", "TEST", "CODE", "DOC"][self as usize]
    }

    /// Whether a TAG of this type in the file at `path` is a link of its chain, and not a quotation.
    pub(super) fn counts_in(self, path: &[u8]) -> bool {
        match self {
            Self::Spec => path.starts_with(b".moai/specs/"),
            // Beside MoAI's scripts lie its SPECs, reports and settings, which only quote.
            Self::Test | Self::Code => match path.strip_prefix(b".moai/") {
                Some(inner) => {
                    crate::language::is_source(path) && !inner.starts_with(b"specs/") && !inner.starts_with(b"reports/")
                }
                None => !is_markdown(path),
            },
            Self::Doc => {
                !path.starts_with(b".moai/") || path.starts_with(b".moai/docs/") || path.starts_with(b".moai/project/")
            }
        }
    }
}

impl std::fmt::Display for TagType {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl FromStr for TagType {
    type Err = String;

    /// Takes `CODE`, `code` and `@CODE:` alike.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().trim_matches(['@', ':']);
        let found = Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("`{text}` is not a TAG type; use SPEC, TEST, CODE or DOC"))
    }
}

/// A TAG within a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tag<'a> {
    pub(super) kind: TagType,
    pub(super) id: &'a str,
    /// From the `@` to the end of any suffix.
    pub(super) range: Range<usize>,
}

const LONGEST_ID: usize = 100;

/// The place and type of every `@TYPE:`, be it a TAG or a placeholder.
pub(super) fn openings(text: &[u8]) -> impl Iterator<Item = (usize, TagType)> {
    memchr::memchr_iter(b'@', text).filter_map(|at| {
        let opens = |kind: &TagType| {
            text[at + 1..].strip_prefix(kind.as_str().as_bytes()).is_some_and(|rest| rest.starts_with(b":"))
        };
        Some((at, TagType::ALL.into_iter().find(opens)?))
    })
}

pub(super) fn tags(text: &[u8]) -> impl Iterator<Item = Tag<'_>> {
    openings(text).filter_map(|(at, kind)| {
        let (id, length) = leading_id(&text[at + kind.as_str().len() + 2..])?;
        let mut end = at + kind.as_str().len() + 2 + length;
        while let [b':' | b'-', next, ..] = text[end..]
            && next.is_ascii_alphanumeric()
        {
            end += 1 + text[end + 1..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        }
        Some(Tag { kind, id, range: at..end })
    })
}

/// The id at the start of `text`, and the bytes that it takes up. It ends at the first part of
/// exactly three digits, so `RBAC-001-US1` is `RBAC-001`, and a folder's `SPEC-` is no part of it.
pub(super) fn leading_id(text: &[u8]) -> Option<(&str, usize)> {
    let text = &text[..text.len().min(LONGEST_ID)];
    let mut start = 0;
    loop {
        let part = &text[start..];
        let part = &part[..part.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        let end = start + part.len();
        if start > 0 && part.len() == 3 && part.iter().all(u8::is_ascii_digit) {
            let id = text[..end].strip_prefix(b"SPEC-").filter(|id| id.len() > 4).unwrap_or(&text[..end]);
            let domain = &id[..id.len() - 4];
            let is_real = domain.iter().any(u8::is_ascii_uppercase) && domain != b"XXX";
            return is_real.then_some((id.to_str().ok()?, end));
        }
        if part.is_empty() || part.iter().any(u8::is_ascii_lowercase) || text.get(end) != Some(&b'-') {
            return None;
        }
        start = end + 1;
    }
}

/// The id that a person means by `auth-001`, `SPEC-AUTH-001` or `@CODE:AUTH-001:API`.
pub fn parse_id(typed: &str) -> anyhow::Result<String> {
    let upper = typed.trim().to_ascii_uppercase();
    let mut parts = upper.split(':').filter_map(|part| Some(leading_id(part.as_bytes())?.0.to_owned()));
    parts.next().ok_or_else(|| anyhow::anyhow!("`{typed}` is not a TAG id; one looks like AUTH-001"))
}

/// The ids that a prompt may name, in any letter case, each once.
pub fn ids_named_in(text: &str) -> Vec<String> {
    const MOST: usize = 200;
    let bytes = text.as_bytes();
    let mut ids = Vec::new();
    let numbers = memchr::memchr_iter(b'-', bytes)
        .filter(|&dash| bytes.get(dash + 1..dash + 4).is_some_and(|digits| digits.iter().all(u8::is_ascii_digit)));
    for dash in numbers {
        let is_in_id = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'-';
        let length = bytes[..dash].iter().rev().take(LONGEST_ID).take_while(is_in_id).count();
        let word = bytes[dash - length..bytes.len().min(dash + 5)].to_ascii_uppercase();
        let id = leading_id(word.trim_start_with(|first| first == '-')).map(|(id, _)| id.to_owned());
        let new_id = id.filter(|id| !ids.contains(id));
        ids.extend(new_id);
        if ids.len() == MOST {
            break;
        }
    }
    ids
}

/// An id less its number.
pub fn domain(id: &str) -> &str {
    id.rsplit_once('-').map_or(id, |(domain, _)| domain)
}

pub(super) fn is_markdown(path: &[u8]) -> bool {
    let extension = path.rsplit_str(".").next().unwrap_or_default();
    [&b"md"[..], b"mdx", b"markdown"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The one of [`ALWAYS_READ`] that holds `path`, and the path from there.
pub(super) fn split_always_read(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut folders = ALWAYS_READ.into_iter().map(str::as_bytes);
    folders.find_map(|folder| Some((folder, path.strip_prefix(folder)?.strip_prefix(b"/")?)))
}

/// Whether the last part of `path` holds only examples or copies of TAGs.
pub(super) fn is_example_place(path: &[u8]) -> bool {
    let (folder, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
    let in_moai = folder == b".moai" || folder.ends_with(b"/.moai");
    matches!(name, b".git" | b".claude")
        || (in_moai && matches!(name, b"memory" | b"indexes" | b"cache"))
        || ((in_moai || name.starts_with(b".")) && name.contains_str("backup"))
        || path == b"backups"
        || [".backup-", ".backup_", ".backup.2"].iter().any(|dated| name.contains_str(dated))
        || [&b".bak"[..], b".backup", b".orig", b"~"].iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<(&str, &str)> {
        tags(line.as_bytes()).map(|tag| (tag.id, &line[tag.range])).collect()
    }

    #[test]
    fn suffixes_belong_to_their_id() {
        for (tag, id) in [
            ("@CODE:AUTH-001", "AUTH-001"),
            ("@CODE:AUTH-001:ADMIN-WIDGETS", "AUTH-001"),
            ("@TEST:RBAC-001-US1", "RBAC-001"),
            ("@TEST:I18N-001:unit", "I18N-001"),
            ("@SPEC:UPDATE-REFACTOR-002-001", "UPDATE-REFACTOR-002"),
            ("@SPEC:SPEC-AUTH-001", "AUTH-001"),
            ("@SPEC:SPEC-001", "SPEC-001"),
            ("@DOC:2FA-007", "2FA-007"),
        ] {
            assert_eq!(found(&format!("// {tag}: 설명 | SPEC: SPEC-OTHER-001.md")), [(id, tag)]);
        }
    }

    #[test]
    fn placeholders_are_not_tags() {
        let line = "@CODE:ID @SPEC:<ID> @SPEC:{ID} @CODE:AUTH-0012 @CODE:AUTH-01 @CODE:auth-001 @SPEC:AUTH-XXX @SPEC:XXX-001 @SPEC:001 @DOC:";
        assert_eq!(found(line), []);
    }

    #[test]
    fn prompts_name_ids_in_any_form() {
        let prompt = "run SPEC-AUTH-001, then @TEST:pay-002를 and auth-001; not AUTH-0012, -003 or 2027-123";
        assert_eq!(ids_named_in(prompt), ["AUTH-001", "PAY-002"]);
    }
}
