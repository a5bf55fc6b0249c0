//! What the user marks with `<private>…</private>`.

use std::ops::Range;

const OPENING_TAG: &str = "<private>";
const CLOSING_TAG: &str = "</private>";

/// The outermost sections with their tags. One that is not closed runs to the end.
pub(super) fn sections(text: &str) -> Vec<Range<usize>> {
    let (mut sections, mut depth) = (Vec::<Range<usize>>::new(), 0);
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let is = |tag: &str| text.get(start..start + tag.len()).is_some_and(|found| found.eq_ignore_ascii_case(tag));
        if is(OPENING_TAG) {
            sections.extend((depth == 0).then_some(start..text.len()));
            depth += 1;
        } else if depth > 0 && is(CLOSING_TAG) {
            depth -= 1;
            if let Some(section) = sections.last_mut().filter(|_| depth == 0) {
                section.end = start + CLOSING_TAG.len();
            }
        }
    }
    sections
}
