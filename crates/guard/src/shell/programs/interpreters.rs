//! Shells and language interpreters: where their code comes from.

use alfred_core::checkpoint::Operation;

use super::{Call, scripts};
use crate::arguments::Arguments;
use crate::effects::Change;
use crate::shell::{Shell, text_of};
use crate::value;

pub(super) const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ash", "ksh"];

pub(super) fn shell(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (options, rest) = Arguments::leading(call.words, "-o -O --rcfile --init-file");
    shell.name_operation(Operation::Script);
    let (stream, arguments) = match rest {
        _ if options.has("-n --version") => return None,
        [script, arguments @ ..] if options.has("-c") => {
            return Some(shell.run_script(script, call.state.child(arguments)));
        }
        [file, ..] if !options.has("-s") => (shell.contents(file, call.state), rest.to_vec()),
        _ => (shell.input.clone(), [&[call.program.to_owned()], rest].concat()),
    };
    let mut state = call.state.child(&arguments);
    state.set("BASH_SOURCE", arguments[..1].to_vec(), false);
    // A fish script is in another language.
    let stream = if call.program == "fish" { text_of(&stream).into() } else { stream };
    let input = if stream == shell.input { value::unknown().into() } else { shell.input.clone() };
    shell.with_input(input, |shell| shell.with_script(&stream, |shell, text| shell.run_script(text, state)))
}

/// Python, Node, Ruby, Perl or PHP.
pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (code_options, other_values) = match call.program {
        "python" | "pypy" => ("-c", "-m -W -X"),
        "php" => ("-r", "-d -c"),
        "ruby" | "perl" => ("-e -E", "-r -I -M"),
        _ => ("-e -p --eval --print", "-r --require --import --loader"),
    };
    // Python's `-v` is verbose, and it goes on to run its input.
    if matches!(call.words, [only] if matches!(only.as_str(), "--version" | "-V") || (only == "-v" && code_options != "-c"))
    {
        return None;
    }
    shell.may_write();
    shell.name_operation(Operation::Script);
    // What follows `-m module` belongs to the module.
    if let Some(position) = call.words.iter().take(3).position(|word| word == "-m").filter(|_| code_options == "-c") {
        return Some(shell.run_program(&call.words[position + 1..], call.state));
    }
    let (options, rest) = Arguments::leading(call.words, &format!("{code_options} {other_values}"));
    let inline: Vec<&str> = options.values(code_options).collect();
    if options.has("-i") && matches!(call.program, "perl" | "ruby") {
        let keeps_copy = call.words.iter().any(|word| word.starts_with('-') && word.contains("i."));
        shell.change_all(rest, if keeps_copy { Change::Add } else { Change::Rewrite }, call.state);
    }
    let code = match rest.first() {
        _ if !inline.is_empty() => inline.join("\n"),
        Some(file) => text_of(&shell.contents(file, call.state)),
        None => text_of(&shell.input),
    };
    if inline.is_empty() && !rest.is_empty() && value::starts_unknown(&code) {
        // A framework's own command line, such as `manage.py` or `artisan`.
        let program = super::program_name(&rest[0]);
        return super::table::apply(shell, Call { program, words: &rest[1..], ..call });
    }
    let words = if inline.is_empty() { rest.get(1..).unwrap_or_default() } else { rest };
    scripts::run(shell, &code, Call { words, ..call });
    None
}

/// Runs `./script` if the same command wrote it or it is a shell script. Returns what the former prints.
pub(super) fn run_file(shell: &mut Shell<'_>, path: &str, call: Call<'_>) -> Option<String> {
    let stream = shell.contents(path, call.state);
    let run_with = |shell: &mut Shell<'_>, interpreter: &str| {
        shell.run_program(&[&[interpreter.to_owned(), path.to_owned()], call.words].concat(), call.state)
    };
    if let Some(file) = shell.file_behind(&stream) {
        // The script may only start a tool, as `gradlew` does, so the rules for its name still apply.
        run_with(shell, interpreter_of(&file.text).filter(|name| SHELLS.contains(name))?);
        return None;
    }
    let text = text_of(&stream);
    (!value::starts_unknown(&text)).then(|| run_with(shell, interpreter_of(&text).unwrap_or("sh")))
}

fn interpreter_of(script: &str) -> Option<&str> {
    let line = script.strip_prefix("#!")?.lines().next()?;
    line.split_whitespace().map(value::base_name).find(|word| !matches!(*word, "env" | "-S"))
}
