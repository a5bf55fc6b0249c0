//! Clears a piece of a streamed answer of secrets that may have begun in another piece.
//!
//! Pieces are handled by processes that run at once and in any order, so none can ask what came
//! before. Whatever could be part of a key is withheld instead. Little is lost by that: the whole
//! message replaces its pieces when the turn ends.

use alfred_base::secrets::{REDACTED, redact};
use alfred_protocol::Chunk;

/// Whether a private passage may reach into another piece.
pub(crate) fn has_private_tag(chunk: &Chunk) -> bool {
    !(chunk.index == 0 && chunk.is_final) && chunk.text.to_ascii_lowercase().contains("private>")
}

pub(crate) fn cleared(chunk: &Chunk) -> String {
    let text = redact(&chunk.text);
    if chunk.index == 0 && chunk.is_final {
        return text.into_owned();
    }
    let is_encoded = |character: char| character.is_ascii_alphanumeric() || "+/=_-".contains(character);
    let mut cleared = String::with_capacity(text.len());
    let mut follows_secret = chunk.index > 0;
    let mut rest = &text[..];
    while let Some((gap, run, after)) = super::split_at_run(rest, is_encoded) {
        // A line number, or the `n` of an escaped line break, may stand between two lines of a key.
        let is_gap = run == "n" || run == "+" || run.len() < 6 && run.bytes().all(|byte| byte.is_ascii_digit());
        let is_withheld = could_be_secret(run, follows_secret || after.is_empty() && !chunk.is_final);
        cleared.push_str(gap);
        cleared.push_str(if is_withheld { REDACTED } else { run });
        follows_secret = is_withheld || run == REDACTED.trim_matches(['[', ']']) || follows_secret && is_gap;
        rest = after;
    }
    cleared + rest
}

/// Random text keeps changing between capitals, small letters and digits. Where a secret may have
/// been cut, a few characters are enough.
fn could_be_secret(run: &str, is_at_cut: bool) -> bool {
    let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = run.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let has_capital = run.bytes().any(|byte| byte.is_ascii_uppercase());
    match run.len() {
        48.. if has_capital && !run.contains(['_', '-']) => true,
        length if is_at_cut => changes >= 2 && changes * 5 >= length || length > 2 && run.ends_with('='),
        length @ 16.. => has_capital && changes * 5 >= length * 2,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn piece(index: usize, text: &str) -> String {
        cleared(&Chunk { message_id: String::new(), index: index as u64, is_final: false, text: text.to_owned() })
    }

    #[test]
    fn prose_and_code_pass() {
        let text = "Step 2 calls parse_settings_file() in crates/core/src/settings.rs.\nDone\n";
        assert_eq!(piece(3, text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_line_of_a_key_passes_however_it_is_cut(
            lines in proptest::collection::vec("[A-Za-z0-9+/]{64}", 2..6),
            last in "[A-Za-z0-9+/]{10,42}==",
            prefix in "(|    |> |12\t|\")",
            per_piece in 1..4_usize,
        ) {
            let secret: Vec<String> = lines.into_iter().chain([last]).collect();
            let marker = |word| [format!("-----{word} RSA PRIVATE KEY-----")];
            let all = [&marker("BEGIN")[..], &secret, &marker("END")].concat();
            for (index, lines) in all.chunks(per_piece).enumerate() {
                let kept = piece(index, &lines.iter().flat_map(|line| [&prefix, line, "\n"]).collect::<String>());
                prop_assert!(secret.iter().all(|line| !kept.contains(&line[1..9])), "{kept}");
            }
        }
    }
}
