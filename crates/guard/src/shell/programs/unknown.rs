//! Programs that nothing is known of, and commands that a program may or may not run.

use std::io::Read;

use super::interpreters::SHELLS;
use super::{Call, program_name};
use crate::arguments::{is_option, split_while};
use crate::effects::{Effect, Effects};
use crate::rules::table::Tool;
use crate::shell::{Machine, Shell};
use crate::value::{self, is_listed};

/// The programs that can destroy something and are not in the rule table.
const CODED: &str =
    "rm rimraf shred truncate dd mv cp sed rsync find xargs chmod chown git ssh sqlite3 python node ruby perl php";
/// A program or a subcommand of this name talks about the words after it.
const MENTIONING: &str = "man info tldr cheat help explain search which why install reinstall uninstall add upgrade link \
    print log say debug warn error notify alias hash complete pkill killall";
/// One of this name edits or inspects a script that it is given.
const INSPECTING: &str = "shellcheck shfmt shellharden bashate beautysh checkbashisms prettier dos2unix unix2dos vi vim nvim \
    nano emacs code cursor subl zed open xdg-open xattr chgrp delta difft semgrep codespell typos pre-commit trash \
    check lint fmt format edit view show scan upload";
/// After one of these, a single word is shell text.
const BEFORE_TEXT: &str = "-- -c -x --command --cmd --exec --run exec run";
/// How many words of its own a wrapper may have.
const MAX_OWN_WORDS: usize = 24;
/// Variables whose value other programs run.
const COMMAND_VARIABLES: [&str; 14] = [
    "GIT_SSH_COMMAND",
    "GIT_EDITOR",
    "GIT_SEQUENCE_EDITOR",
    "GIT_PAGER",
    "GIT_EXTERNAL_DIFF",
    "EDITOR",
    "VISUAL",
    "PAGER",
    "MANPAGER",
    "GIT_ASKPASS",
    "GIT_PROXY_COMMAND",
    "RSYNC_RSH",
    "BROWSER",
    "PROMPT_COMMAND",
];

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) {
    if asks_for_usage(call) && !is_shell_script(shell, call) {
        return;
    }
    shell.may_write();
    // Whatever the program, `run … -- COMMAND` means what it always does.
    let runs = call.words.first().is_some_and(|word| word == "run" || word == "exec");
    if let Some(separator) = call.words.iter().position(|word| runs && word == "--") {
        shell.run_program(&call.words[separator + 1..], call.state);
        return;
    }
    // The file systems of macOS find a program in any letter case.
    let program = call.program.to_lowercase();
    if program != call.program && is_known(&program) {
        return suspect(shell, |shell| shell.run_program(&[&[program], call.words].concat(), call.state));
    }
    let inspects =
        call.words.iter().map(String::as_str).take(2).chain([call.program]).any(|word| is_listed(word, INSPECTING));
    let mut before = call.program;
    for (index, word) in call.words.iter().enumerate().take(MAX_OWN_WORDS) {
        if is_listed(before, MENTIONING) || !shell.spend(4096) {
            return;
        } else if word.contains(' ') {
            if is_listed(before, BEFORE_TEXT) {
                return suspect_script(shell, word, call);
            }
        } else if !is_option(word)
            && ((index + 1 < call.words.len() && is_known(program_name(word)))
                || (!inspects && is_script(shell, word, call)))
        {
            return suspect(shell, |shell| shell.run_program(&call.words[index..], call.state));
        }
        before = word;
    }
}

/// Whether the word is a shell script's path, written as it would be to run it.
fn is_script(shell: &mut Shell<'_>, word: &str, call: Call<'_>) -> bool {
    let is_path = word.contains('/') && (word.ends_with(".sh") || !value::base_name(word).contains('.'));
    let file = is_path.then(|| shell.on_budget_of_files(|shell| shell.file(word, call.state))).flatten().flatten();
    file.is_some_and(|file| word.ends_with(".sh") || file.text.starts_with("#!"))
}

pub(super) fn is_known(program: &str) -> bool {
    is_listed(program, CODED) || SHELLS.contains(&program) || Tool::named(program).is_some()
}

/// Judges what follows `run … --` in a program whose rules name no command there.
pub(super) fn suspect_after_separator(shell: &mut Shell<'_>, call: Call<'_>) {
    if let (own, [_, command @ ..]) = split_while(call.words, |word| word != "--")
        && own.iter().any(|word| word == "run" || word == "exec")
        && command.first().is_some_and(|word| is_known(program_name(word)))
    {
        suspect(shell, |shell| shell.run_program(command, call.state));
    }
}

/// Whether it is `--version`, or `--help` after nothing but subcommands.
pub(super) fn asks_for_usage(call: Call<'_>) -> bool {
    let is_subcommand = |word: &String| {
        !is_option(word) && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-:".contains(letter))
    };
    match call.words {
        [only] if only == "--version" => true,
        [subcommands @ .., last] => last == "--help" && subcommands.iter().all(is_subcommand),
        [] => false,
    }
}

/// Somebody's own script may do its work whatever it is given.
fn is_shell_script(shell: &Shell<'_>, call: Call<'_>) -> bool {
    let Some(file) = shell.environment.on_path(call.program).next().filter(|_| call.state.machine == Machine::Local)
    else {
        return call.program.contains('.') || !value::is_known(call.program);
    };
    let mut start = Vec::new();
    let is_read = std::fs::File::open(file).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    !is_read
        || (start.starts_with(b"#!")
            && start.split(|byte| *byte == b'\n').next().is_some_and(|line| line.windows(2).any(|pair| pair == b"sh")))
}

/// Judges the editors, pagers and the like that the command itself has named.
pub(super) fn suspect_variables(shell: &mut Shell<'_>, call: Call<'_>) {
    for name in COMMAND_VARIABLES.iter().filter(|_| call.state.variable_count() > 0) {
        let text = call.state.text(name, shell.environment);
        if text.contains(' ') && shell.environment.variable(name) != Some(&text) {
            suspect_script(shell, &text, call);
        }
    }
}

pub(super) fn suspect_script(shell: &mut Shell<'_>, text: &str, call: Call<'_>) {
    let mut state = call.state.child(&[]);
    COMMAND_VARIABLES.iter().for_each(|name| state.set(name, Vec::new(), false));
    suspect(shell, |shell| shell.run_script(text, state));
}

/// Of all that `run` finds, keeps only what could be a reason to ask.
pub(super) fn suspect(shell: &mut Shell<'_>, run: impl FnOnce(&mut Shell<'_>) -> String) {
    let apart = Effects { searches: std::mem::take(&mut shell.effects.searches), ..Effects::default() };
    let certain = std::mem::replace(&mut shell.effects, apart);
    run(shell);
    let Effects { list, searches, .. } = std::mem::replace(&mut shell.effects, certain);
    shell.effects.searches = searches;
    for (effect, source) in list {
        match effect {
            Effect::Hazard(hazard) if hazard.rule == "unreadable" => {}
            Effect::Lasting(_) | Effect::Copy { .. } | Effect::Create { .. } => {}
            effect => shell.effects.list.push((Effect::Suspected(effect.into()), source)),
        }
    }
}
