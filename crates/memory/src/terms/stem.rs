//! Porter's stemmer for English.
//!
//! Stems are part of the stored index, so they must not change with a library's version.

const DERIVED: &[(&str, &str)] = &[
    ("ational", "ate"),
    ("tional", "tion"),
    ("enci", "ence"),
    ("anci", "ance"),
    ("izer", "ize"),
    ("bli", "ble"),
    ("alli", "al"),
    ("entli", "ent"),
    ("eli", "e"),
    ("ousli", "ous"),
    ("ization", "ize"),
    ("ation", "ate"),
    ("ator", "ate"),
    ("alism", "al"),
    ("iveness", "ive"),
    ("fulness", "ful"),
    ("ousness", "ous"),
    ("aliti", "al"),
    ("iviti", "ive"),
    ("biliti", "ble"),
    ("logi", "log"),
];

const QUALITIES: &[(&str, &str)] =
    &[("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""), ("ness", "")];

const ENDINGS: &[(&str, &str)] = &[
    ("al", ""),
    ("ance", ""),
    ("ence", ""),
    ("er", ""),
    ("ic", ""),
    ("able", ""),
    ("ible", ""),
    ("ant", ""),
    ("ement", ""),
    ("ment", ""),
    ("ent", ""),
    ("sion", "s"),
    ("tion", "t"),
    ("ou", ""),
    ("ism", ""),
    ("ate", ""),
    ("iti", ""),
    ("ous", ""),
    ("ive", ""),
    ("ize", ""),
];

/// Cuts a lower-case word down to its stem. Words with anything but `a` to `z` stay as they are.
pub(super) fn stem(word: &mut String) {
    if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return;
    }
    if word.ends_with("sses") || word.ends_with("ies") {
        word.truncate(word.len() - 2);
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
    drop_tense(word);
    if word.len() > 2 && word.ends_with('y') && !is_vowel(word, word.len() - 2) {
        word.pop();
        word.push('i');
    }
    replace_suffix(word, DERIVED, 1);
    replace_suffix(word, QUALITIES, 1);
    replace_suffix(word, ENDINGS, 2);
    let can_lose_e = |rest: &str| measure(rest) > 1 || measure(rest) == 1 && !ends_short(rest);
    if word.strip_suffix('e').is_some_and(can_lose_e) || word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

fn drop_tense(word: &mut String) {
    if let Some(rest) = word.strip_suffix("eed") {
        if measure(rest) > 0 {
            word.pop();
        }
        return;
    }
    let rest = word.strip_suffix("ed").or_else(|| word.strip_suffix("ing"));
    let Some(rest) = rest.filter(|rest| (0..rest.len()).any(|at| is_vowel(rest, at))) else {
        return;
    };
    word.truncate(rest.len());
    match word.as_bytes() {
        [.., b'a', b't'] | [.., b'b', b'l'] | [.., b'i', b'z'] => word.push('e'),
        // Three letters, so that `added` stays `add`.
        [_, _, .., first, second] if first == second && !b"aeioulsz".contains(first) => word.truncate(word.len() - 1),
        _ if measure(word) == 1 && ends_short(word) => word.push('e'),
        _ => {}
    }
}

fn replace_suffix(word: &mut String, rules: &[(&str, &str)], least_measure: usize) {
    let last = word.bytes().next_back();
    let rule = rules.iter().find(|(suffix, _)| suffix.bytes().next_back() == last && word.ends_with(suffix));
    if let Some((suffix, replacement)) = rule {
        // The `s` or `t` before `ion` belongs to the stem.
        let kept = usize::from(replacement.len() == 1 && suffix.ends_with("ion"));
        let cut = word.len() - suffix.len();
        if measure(&word[..cut + kept]) >= least_measure {
            word.truncate(cut);
            word.push_str(replacement);
        }
    }
}

fn is_vowel(word: &str, at: usize) -> bool {
    let is_plain_vowel = |at: usize| matches!(word.as_bytes()[at], b'a' | b'e' | b'i' | b'o' | b'u');
    is_plain_vowel(at) || word.as_bytes()[at] == b'y' && at > 0 && !is_plain_vowel(at - 1)
}

/// How many times a consonant follows a vowel.
fn measure(word: &str) -> usize {
    (1..word.len()).filter(|&at| is_vowel(word, at - 1) && !is_vowel(word, at)).count()
}

/// Whether the word ends like `hop`, which takes an `e` back, or is as short as `us(e)`.
fn ends_short(word: &str) -> bool {
    let length = word.len();
    length >= 2
        && !is_vowel(word, length - 1)
        && is_vowel(word, length - 2)
        && (length == 2 || !is_vowel(word, length - 3) && !word.ends_with(['w', 'x', 'y']))
}

#[cfg(test)]
mod tests {
    #[test]
    fn forms_of_a_word_share_a_stem() {
        let families = [
            ("connect", "connect connects connected connecting connection connections"),
            ("depend", "dependency dependencies dependent"),
            ("hope", "hope hoping hoped hopeful"),
            ("hop", "hop hopping"),
            ("add", "add added adding"),
            ("use", "use used using uses"),
            ("deploy", "deploy deploys deployed deployment"),
            ("retri", "retry retries retried retrying"),
            ("e0502", "e0502"),
        ];
        for (expected, forms) in families {
            for form in forms.split(' ') {
                let mut word = form.to_owned();
                super::stem(&mut word);
                assert_eq!(word, expected, "{form}");
            }
        }
    }
}
