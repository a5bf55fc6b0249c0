//! Shells and language interpreters: where their code comes from.

use alfred_core::checkpoint::Operation;

use super::{Call, scripts};
use crate::arguments::Arguments;
use crate::effects::Change;
use crate::shell::{Shell, text_of};
use crate::value::{self, is_among};

pub(super) fn shell(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (options, rest) = Arguments::leading(call.words, "-o -O --rcfile --init-file");
    shell.name_operation(Operation::Script);
    let (script, arguments) = match rest {
        _ if options.has("-n --version") => return None,
        [script, arguments @ ..] if options.has("-c") => (script.clone(), arguments.to_vec()),
        [file, ..] if !options.has("-s") => (text_of(&shell.contents(file, call.state)), rest.to_vec()),
        _ => (text_of(&shell.input), [&[call.program.to_owned()], rest].concat()),
    };
    Some(shell.run_script(&script, call.state.child(&arguments)))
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
    if matches!(call.words, [only] if is_among(only, "--version -V") || (only == "-v" && code_options != "-c")) {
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
    if options.has("-i") && is_among(call.program, "perl ruby") {
        let keeps_copy = call.words.iter().any(|word| word.starts_with('-') && word.contains("i."));
        rest.iter()
            .for_each(|file| shell.change(file, if keeps_copy { Change::Add } else { Change::Rewrite }, call.state));
    }
    let code = match rest.first() {
        _ if !inline.is_empty() => inline.join("\n"),
        Some(file) => text_of(&shell.contents(file, call.state)),
        None => text_of(&shell.input),
    };
    if inline.is_empty() && !rest.is_empty() && value::starts_unknown(&code) {
        // A framework's own command line, such as `manage.py` or `artisan`.
        let program = super::program_name(&rest[0]);
        return crate::rules::apply_table(shell, Call { program, words: &rest[1..], ..call });
    }
    let words = if inline.is_empty() { rest.get(1..).unwrap_or_default() } else { rest };
    scripts::run(shell, &code, Call { words, ..call });
    None
}

/// Runs `./script` if the same command wrote it.
pub(super) fn run_written_file(shell: &mut Shell<'_>, path: &str, call: Call<'_>) -> Option<String> {
    let text = text_of(&shell.contents(path, call.state));
    if value::starts_unknown(&text) {
        return None;
    }
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or("sh");
    let interpreter = interpreter.split_whitespace().map(value::base_name).find(|word| !is_among(word, "env -S"))?;
    Some(shell.run_program(&[&[interpreter.to_owned(), path.to_owned()], call.words].concat(), call.state))
}
