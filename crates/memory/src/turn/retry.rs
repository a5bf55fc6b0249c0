//! Whether a command is another try at one that failed.

/// What a command line runs, without where it starts and what becomes of its output.
pub(super) fn arguments(command: &str) -> Vec<&str> {
    let mut words: Vec<&str> = command.split_whitespace().collect();
    if matches!(words[..], ["cd", _, "&&", ..]) {
        words.drain(..3);
    }
    let words = words.into_iter().take_while(|word| !word.starts_with('|') && !word.contains("<<"));
    words.filter(|word| !word.contains('>')).collect()
}

/// Whether `later` does what `failed` was meant to: with other flags, another program, or something before it.
pub(super) fn is_retry(failed: &str, later: &str) -> bool {
    let (failed, later) = (arguments(failed), arguments(later));
    let adds_flag = later.strip_prefix(&failed[..]).and_then(<[_]>::first).is_some_and(|it| it.starts_with(['-', '&']));
    let [failed, later] =
        [failed, later].map(|words| Vec::from_iter(words.into_iter().filter(|it| !it.starts_with('-'))));
    !failed.is_empty()
        && (adds_flag
            || later.ends_with(&failed)
            || later.len() > 1 && (failed.ends_with(&later) || failed[1..] == later[1..]))
}

/// Whether the retry is itself a fix. It is not for running a further command after the same one, or one less before it.
pub(super) fn differs(failed: &str, retry: &str, is_alone: bool) -> bool {
    let (failed, retry) = (arguments(failed), arguments(retry));
    match failed.strip_suffix(&retry[..]) {
        Some(left_out) => is_alone && !left_out.is_empty() && !left_out.contains(&"&&"),
        None => !retry.strip_prefix(&failed[..]).is_some_and(|added| added.starts_with(&["&&"])),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_retry_does_the_same_work() {
        for (failed, later, is_retry) in [
            ("make check 2>&1 | tail -5", "cd app && make check", true),
            ("make check", "CC=clang make -j1 check", true),
            ("python app.py", "python3 app.py", true),
            ("git push", "git push -u origin main", true),
            ("git add . && git commit -m x", "git commit -m x", true),
            ("git add . && git commit -m x", "git add .", false),
            ("npm run test", "npm run lint", false),
            ("npm test", "npm test one.js", false),
            ("make", "ls", false),
        ] {
            assert_eq!(super::is_retry(failed, later), is_retry, "{failed}, then {later}");
        }
    }
}
