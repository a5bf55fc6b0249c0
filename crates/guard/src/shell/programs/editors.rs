//! `sed` and `awk`, which only read unless their options or their script say otherwise.

use super::Call;
use crate::arguments::Arguments;
use crate::effects::Change;
use crate::shell::Shell;
use crate::value;

pub(super) fn sed(shell: &mut Shell<'_>, call: Call<'_>) {
    // In `-i.bak`, the letters after the `i` are a suffix, not options.
    let suffix_of = |word: &'_ str| match word.strip_prefix("--in-place") {
        Some(suffix) => Some(suffix.len()),
        None => word
            .strip_prefix('-')?
            .trim_start_matches(['n', 'r', 'E', 's', 'z', 'u', 'b', 'a'])
            .strip_prefix(['i', 'I'])
            .map(str::len),
    };
    let suffix_length = call.words.iter().find_map(|word| suffix_of(word));
    let words: Vec<String> =
        call.words.iter().filter(|word| suffix_of(word).is_none() && !word.is_empty()).cloned().collect();
    let arguments = Arguments::parse(&words, "-e --expression -f --file");
    let has_script = arguments.has("-e --expression -f --file");
    let files = if has_script { &arguments.operands } else { arguments.after_first() };
    if let Some(suffix_length) = suffix_length {
        let change = if suffix_length > 0 { Change::Add } else { Change::Rewrite };
        shell.change_all(files, change, call.state);
    }
    let mut scripts = arguments.values("-e --expression").chain((!has_script).then(|| arguments.first()));
    let is_plain = arguments.has_only("-neErsz --quiet --expression --regexp-extended");
    if suffix_length > Some(0) || !is_plain || !scripts.all(sed_only_prints) {
        shell.may_write();
    } else if suffix_length.is_some() {
        shell.writes_as_listed();
    }
}

/// Whether a script has nothing but addresses, substitutions and commands that print or skip.
fn sed_only_prints(script: &str) -> bool {
    let mut characters = script.chars();
    let skip_to = |delimiter: char, characters: &mut std::str::Chars<'_>| {
        let text = characters.as_str();
        let end = value::find_unescaped(text, |rest| rest.starts_with(delimiter));
        end.map(|end| *characters = text[end + delimiter.len_utf8()..].chars()).is_some()
    };
    while let Some(character) = characters.next() {
        let understood = match character {
            '/' => skip_to('/', &mut characters),
            's' | 'y' => characters
                .next()
                .is_some_and(|delimiter| skip_to(delimiter, &mut characters) && skip_to(delimiter, &mut characters)),
            other => "0123456789,$;!{}+~= \npPdDqQnNgGhHxIl".contains(other),
        };
        if !understood {
            return false;
        }
    }
    !script.contains([value::UNKNOWN, value::UNSET])
}

pub(super) fn awk(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments = Arguments::parse(call.words, "-F -v -f -i");
    if arguments.value("-i") == Some("inplace") {
        shell.change_all(arguments.after_first(), Change::Rewrite, call.state);
    }
    // `>` and `|` redirect only in a print statement; before the first one they compare.
    let program = arguments.first();
    if program.contains("system") {
        super::scripts::run(shell, &unescaped(program), call);
    }
    // `"COMMAND" | getline`, and `print "COMMAND" | "sh"`.
    let pieces = Vec::from_iter(program.split('"'));
    for (index, text) in pieces.iter().enumerate().skip(1).step_by(2) {
        let is_piped = pieces.get(index + 1).is_some_and(|after| match after.trim().strip_prefix('|') {
            Some("") => {
                pieces.get(index + 2).is_some_and(|to| super::interpreters::SHELLS.contains(&value::base_name(to)))
            }
            to => to.is_some_and(|to| to.trim_start().starts_with("getline")),
        });
        if is_piped || pieces[index - 1].trim_end().ends_with('|') {
            super::unknown::suspect_script(shell, &unescaped(text), call);
        }
    }
    let redirects = program.find("print").is_some_and(|start| program[start..].contains(['>', '|']));
    let has_other_options = arguments.options.iter().any(|flag| !matches!(flag.name.as_str(), "-F" | "-v"));
    let runs_more = ["system", "getline", "@"].iter().any(|word| program.contains(word));
    if redirects || has_other_options || !value::is_known(program) || runs_more {
        shell.may_write();
    }
}

/// An awk program with its escaped slashes and its octal and hexadecimal escapes as the characters that they stand for.
fn unescaped(program: &str) -> String {
    let mut pieces = program.split('\\');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, radix, most) = piece.strip_prefix('x').map_or((piece, 8, 3), |digits| (digits, 16, 2));
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        match u8::from_str_radix(&digits[..length], radix) {
            Ok(code) => text.extend([&char::from(code).to_string(), &digits[length..]]),
            Err(_) => text.extend([if piece.starts_with('/') { "" } else { "\\" }, piece]),
        }
    }
    text
}
