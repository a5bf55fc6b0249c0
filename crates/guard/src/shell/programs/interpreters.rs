//! Shells and language interpreters: where their code comes from.

use alfred_core::checkpoint::Operation;

use super::{Call, scripts};
use crate::arguments::{Arguments, split_while};
use crate::effects::Change;
use crate::shell::{Ending, Origin, Shell, State, text_of};
use crate::value;

pub(super) const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ash", "ksh"];

/// The interpreters whose files are followed.
const FOLLOWED: &[&str] = &["python", "pypy", "node", "tsx", "ts-node"];

pub(super) fn shell(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let words = with_options_apart(call.words);
    let (options, rest) = Arguments::leading(&words, "-o -O --rcfile --init-file");
    shell.name_operation(Operation::Script);
    let child = |arguments: &[String]| {
        let mut state = call.state.child(arguments);
        state.set_options(&words);
        state.set("BASH_SOURCE", arguments.iter().take(1).cloned().collect(), false);
        state
    };
    // A fish script is in another language.
    let is_fish = call.program == "fish";
    match rest {
        _ if options.has("-n --version") => None,
        [script, arguments @ ..] if options.has("-c") => Some(shell.run_script(script, child(arguments))),
        [file, ..] if !options.has("-s") && !matches!(file.as_str(), "-" | "/dev/stdin") => match is_fish {
            true => Some(shell.run_script(&text_of(&shell.contents(file, call.state)), child(rest))),
            false => shell.with_script_at(file, call.state, |shell, text| shell.run_script(text, child(rest))),
        },
        _ => {
            let stream = if is_fish { text_of(&shell.input).into() } else { shell.input.clone() };
            let state =
                child(&if options.has("-s") { [&[call.program.to_owned()], rest].concat() } else { rest.to_vec() });
            let run = |shell: &mut Shell<'_>| shell.with_script(&stream, |shell, text| shell.run_script(text, state));
            shell.with_input(value::unknown().into(), run)
        }
    }
}

/// In a shell's `-oe NAME` the `e` is an option, and not the start of the name.
fn with_options_apart(words: &[String]) -> Vec<String> {
    let is_group = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('o');
    let (options, rest) = split_while(words, |word| word.starts_with('-'));
    let last = |word: &String| if is_group(word) { word.replace('o', "") + "o" } else { word.clone() };
    options.iter().map(last).chain(rest.iter().cloned()).collect()
}

/// Python, Node, Ruby, Perl or PHP.
pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (code_options, other_values) = match call.program {
        "python" | "pypy" => ("-c", "-m -W -X"),
        "php" => ("-r", "-d -c"),
        "ruby" | "perl" => ("-e -E", "-r -I -M"),
        _ => (
            "-e -p -pe --eval --print",
            "-r --require --import --loader --env-file --tsconfig -P --project -O --compiler-options -C --conditions",
        ),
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
        if let Some((module, words)) = call.words[position + 1..].split_first() {
            let mut paths = [".py", "/__main__.py"].into_iter().map(|ending| module.replace('.', "/") + ending);
            paths.find_map(|path| follow_file(shell, &path, Call { words, ..call }));
        }
        return Some(shell.run_program(&call.words[position + 1..], call.state));
    }
    // Node's `-p` takes the code only where no `-e` does.
    let words = match call.words {
        [print, eval, ..] if call.program == "node" && print == "-p" && eval == "-e" => &call.words[1..],
        words => words,
    };
    let (options, rest) = Arguments::leading(words, &format!("{code_options} {other_values}"));
    let rest =
        if call.program == "tsx" && rest.first().is_some_and(|word| word == "watch") { &rest[1..] } else { rest };
    if let [first, ..] = call.words
        && call.program == "node"
        && first.starts_with("--run")
    {
        return super::tasks::run(shell, call);
    }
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
        if FOLLOWED.contains(&call.program) && !options.has("-c --check") {
            follow_file(shell, &rest[0], Call { words: &rest[1..], ..call });
        }
        // A framework's own command line, such as `manage.py` or `artisan`.
        let program = super::program_name(&rest[0]);
        let run = if super::tasks::is_runner(program) { super::tasks::run } else { super::table::apply };
        return run(shell, Call { program, words: &rest[1..], ..call });
    }
    let words = if inline.is_empty() { rest.get(1..).unwrap_or_default() } else { rest };
    scripts::run(shell, &code, Call { words, ..call });
    None
}

/// A file of Python or JavaScript, unless it is an installed package's.
fn follow_file(shell: &mut Shell<'_>, path: &str, call: Call<'_>) -> Option<()> {
    let file = (!is_installed(path)).then(|| shell.file(path, call.state))??;
    let path = call.state.path(path);
    shell.with_file(&file, |shell, code| scripts::follow(shell, code, &path, call))
}

fn is_installed(path: &str) -> bool {
    path.split('/').any(|name| matches!(name, "node_modules" | "site-packages" | ".venv" | "venv"))
}

/// Runs `./script`, if it is one. Returns what it prints, if nothing more is to be said of the call.
pub(super) fn run_file(shell: &mut Shell<'_>, path: &str, call: Call<'_>) -> Option<String> {
    let file = shell.file(path, call.state);
    let typed = text_of(&shell.contents(path, call.state));
    let is_typed = !value::starts_unknown(&typed);
    let text = file.as_ref().map(|file| &file.text).or(is_typed.then_some(&typed))?;
    // A shell runs a file that names no interpreter by itself.
    let is_plain = (is_typed && !is_source(path)) || !value::base_name(path).contains('.') || path.ends_with(".sh");
    let default = language_of(path).or(is_plain.then_some("sh"));
    let interpreter = interpreter_of(text).or_else(|| Some(vec![default?.to_owned()]))?;
    let program = super::program_name(&interpreter[0]);
    if !is_typed && FOLLOWED.contains(&program) {
        follow_file(shell, path, Call { program, ..call });
    } else if is_typed || SHELLS.contains(&program) {
        let output = shell.run_program(&[&interpreter, &[path.to_owned()][..], call.words].concat(), call.state);
        // A script on disk may only start the tool of its name, as `gradlew` does, so that tool's rules still apply.
        if is_typed || !(is_installed(path) || super::unknown::is_known(call.program)) {
            super::table::apply_users_rules(shell, call);
            return Some(output);
        }
    }
    None
}

/// Whether the file is in a language that is not read, so that only a tool such as `go run` is given it.
fn is_source(path: &str) -> bool {
    let endings = "go rs c cc cpp java kt swift cs dart zig tsx jsx rb php pl lua exs";
    path.rsplit_once('.').is_some_and(|(_, ending)| value::is_listed(ending, endings))
}

/// The interpreter for a file that `uv run`, `bun` and their like are given in place of a program.
pub(super) fn language_of(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "py" => Some("python"),
        "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some("node"),
        _ => None,
    }
}

/// The program of a script's `#!` line, and its options.
pub(super) fn interpreter_of(script: &str) -> Option<Vec<String>> {
    let words = script.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let mut words = words.skip_while(|word| value::base_name(word) == "env" || *word == "-S" || word.contains('='));
    Some(match value::base_name(words.next()?) {
        "uv" => vec!["python".into()],
        "bun" | "deno" => vec!["node".into()],
        program => [program].into_iter().chain(words).map(String::from).collect(),
    })
}

/// Runs code that stands in a file of tasks, as `interpreter` would with a file of it and `arguments`, `$0` first.
pub(super) fn run_code(
    shell: &mut Shell<'_>,
    origin: Origin,
    interpreter: &[String],
    code: &str,
    arguments: &[String],
    state: &State,
) -> Ending {
    let Some((program, options)) = interpreter.split_first() else { return Ending::UNKNOWN };
    let program = super::program_name(program);
    if SHELLS.contains(&program) {
        let mut state = state.child(arguments);
        state.set_options(options);
        return shell.run_from(origin, code, state);
    } else if FOLLOWED.contains(&program) {
        let call = Call { program, words: arguments.get(1..).unwrap_or_default(), state };
        shell.follow(Some(origin), |shell| scripts::follow(shell, code, &value::unknown(), call));
    }
    Ending::UNKNOWN
}
