//! Finds words and phrases in a prompt as words, never as parts of longer ones.

/// Whether `prompt`, which is in lower case, has `phrase`, with any spacing. A `*` at its end stands for any ending.
pub(super) fn has(prompt: &str, phrase: &str) -> bool {
    let phrase = phrase.trim().to_lowercase();
    let stem = phrase.trim_end_matches('*');
    let Some(first) = stem.split_whitespace().next() else {
        return false;
    };
    memchr::memmem::find_iter(prompt.as_bytes(), first).any(|start| {
        let after =
            stem.split_whitespace().try_fold(&prompt[start..], |rest, word| rest.trim_start().strip_prefix(word));
        after.is_some_and(|after| {
            !joins(prompt[..start].chars().next_back(), stem.chars().next())
                && (phrase.ends_with('*') || !joins(stem.chars().next_back(), after.chars().next()))
        })
    })
}

/// Whether two neighbours belong to one word. Chinese and Japanese have no spaces, and Korean
/// attaches particles, so their characters never extend a word.
fn joins(left: Option<char>, right: Option<char>) -> bool {
    let is_in_word = |character: char| character == '_' || (character.is_alphanumeric() && character < '\u{2E80}');
    left.is_some_and(is_in_word) && right.is_some_and(is_in_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_match_as_whole_words() {
        for (prompt, phrase, expected) in [
            ("Run the TEST.", "test", true),
            ("the latest contest, a testament, test_x, testé", "test", false),
            ("test를 실행해", "test", true),
            ("배포를 해줘", "배포", true),
            ("/Alfred:1-PLAN login", "/alfred:1-plan", true),
            ("/alfred:1-planet", "/alfred:1-plan", false),
            ("the data\n base schema", "data base", true),
            ("deployment", "deploy*", true),
            ("redeploy", "deploy*", false),
            ("anything", "*", false),
        ] {
            assert_eq!(has(&prompt.to_lowercase(), phrase), expected, "{phrase} in {prompt}");
        }
    }
}
