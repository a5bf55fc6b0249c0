//! Applies the lines of the rule table, and the user's own rules, to a program.

use super::credentials::SECRET;
use super::{Call, databases, scripts, tasks, things, unknown};
use crate::arguments::{Arguments, split_while};
use crate::effects::{Change, Hazard};
use crate::rules::hazard_of;
use crate::rules::pattern::{DRY_RUN, Words, matches_term};
use crate::rules::table::Tool;
use crate::shell::{Machine, Shell, State, text_of};
use crate::sql::Dialect;
use crate::value::{self, is_listed};

/// Task runners whose files are not read.
const OTHER_RUNNERS: &str = "invoke inv mage nx moon rake deno";

pub(super) fn apply_users_rules(shell: &mut Shell<'_>, call: Call<'_>) {
    for (name, rule) in &shell.settings.rules {
        let matches = |pattern: &String| {
            let (program, pattern) = pattern.trim().split_once(' ').unwrap_or((pattern.trim(), ""));
            let words = || Words::new(call.words, "");
            program.split('|').any(|program| matches_term(value::base_name(program), call.program))
                && words().may_match(pattern)
                && !words().has(DRY_RUN)
        };
        if rule.commands.iter().any(matches) {
            let does = format!("matches the guard rule {name}");
            shell.object(Hazard::new(name, does, rule.reason.as_deref().unwrap_or("Ask the user first.")));
        }
    }
}

/// Applies the program's lines of the table. Returns what it prints, if that is known.
pub(super) fn apply(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let Some(tool) = Tool::named(call.program) else {
        unknown::run(shell, call);
        return None;
    };
    shell.spend(4096 + call.words.len() * 512);
    let words = Words::new(&separated(call.words, tool.line("joined")), tool.line("values"));
    if tool.lines("reveals").any(|pattern| words.may_match(pattern)) && !words.has(DRY_RUN) {
        return Some(format!("{SECRET}\n"));
    }
    let asks_version = call.words.len() == 1 && unknown::asks_for_usage(call);
    if asks_version || only_reads(tool, call.words, &words) {
        let mut prints = tool.lines("prints").filter_map(|line| line.split_once(' '));
        let (prefix, _) = prints.find(|(_, pattern)| words.must_match(pattern))?;
        return Some(format!("{prefix}{}\n", value::NAME));
    }
    let asks_help = words.must_match("help") || call.words.last().is_some_and(|word| word == "-h");
    let is_harmless = asks_help || words.has(DRY_RUN) || tool.lines("dry").any(|pattern| words.must_match(pattern));
    let is_exception = tool.lines("except").any(|pattern| words.may_match(pattern));
    if !is_harmless && !is_exception {
        if let Some(hazard) =
            tool.with_key("when").find(|line| words.may_match(line.value)).and_then(|line| hazard_of(line.rule))
        {
            things::object(shell, tool, call, hazard);
            return None;
        }
        things::note_creations(shell, tool, call);
        follow_data(shell, tool, &words, call);
    }
    let output = if is_exception { None } else { follow_command(shell, tool, &words, call) };
    if output.is_none() && !is_exception {
        unknown::suspect_after_separator(shell, call);
    }
    let is_help = unknown::asks_for_usage(call) || (call.words.len() > 1 && call.words[0] == "help");
    let changes_nothing_itself = match output {
        // A task runner hands `--help` on to the task.
        None => {
            is_help
                && (call.program == "npm" || !tasks::is_runner(call.program))
                && !is_listed(call.program, OTHER_RUNNERS)
        }
        Some(_) if tool.lines("enters").next().is_some() => words.may_match("exec") || words.may_match("compose exec"),
        Some(_) => tool.lines("wraps").next().is_some(),
    };
    if !changes_nothing_itself || shell.effects.may_write && tool.lines("wraps").next().is_none() {
        shell.may_write();
    }
    output
}

/// A word that is not known may be any option. That is no matter after a subcommand which reads whatever its options.
fn only_reads(tool: Tool, given: &[String], words: &Words) -> bool {
    let (known, rest) = split_while(given, |word| !value::starts_unknown(word));
    let holds_anyway = |pattern: &str| {
        !pattern.contains('!')
            && tool.line("only").is_empty()
            && Words::new(known, tool.line("values")).must_match(pattern)
    };
    tool.lines("reads").any(|pattern| words.must_match(pattern) && (rest.is_empty() || holds_anyway(pattern)))
        && has_known_options(tool, given)
}

/// The words with `-Fc` as `-F=c`, if `-F` is one of the `options`.
fn separated(words: &[String], options: &str) -> Vec<String> {
    let parts = |word: &String| match word.split_at_checked(2) {
        Some((option, value)) if !value.is_empty() && is_listed(option, options) => format!("{option}={value}"),
        _ => word.clone(),
    };
    words.iter().map(parts).collect()
}

/// Whether all the options are on the program's `only` lines, if it has any.
fn has_known_options(tool: Tool, words: &[String]) -> bool {
    let known = Vec::from_iter(tool.lines("only")).join(" ");
    let mut arguments = Arguments::parse(words, &[tool.line("output"), tool.line("values")].join(" "));
    arguments.options.retain(|flag| !flag.is(tool.line("output")) || !matches!(flag.value, Some("/dev/null" | "-")));
    known.is_empty() || arguments.has_only(&known)
}

/// Judges the SQL, code and files that the program is given.
fn follow_data(shell: &mut Shell<'_>, tool: Tool, words: &Words, call: Call<'_>) {
    if tool.lines("sql").any(|pattern| words.may_match(pattern)) {
        databases::client(shell, call, Dialect::named(tool.line("dialect")));
    }
    if tool.lines("code").any(|pattern| words.may_match(pattern)) {
        let input = databases::with_files_read(shell, &shell.input.clone(), call.state);
        let is_code = |word: &&String| word.contains(['(', '.']);
        let code = call.words.iter().filter(is_code).map(|word| word.strip_prefix("--eval=").unwrap_or(word));
        code.chain([input.as_str()]).for_each(|code| scripts::run(shell, code, call));
    }
    if tool.lines("commands").next().is_some() {
        let input = text_of(&shell.input);
        for line in input.lines().filter(|line| !line.is_empty() && !value::starts_unknown(line)) {
            let command: Vec<String> =
                [call.program].into_iter().chain(line.split_whitespace()).map(String::from).collect();
            shell.with_input("".into(), |shell| shell.run_program(&command, call.state));
        }
    }
    let outputs = tool.line("output");
    let arguments = Arguments::parse(call.words, &[outputs, tool.line("values")].join(" "));
    for (key, change) in [("mirrors", Change::DeleteTree), ("overwrites", Change::Overwrite)] {
        if tool.lines(key).any(|pattern| words.may_match(pattern)) {
            let with_filters = Arguments::parse(call.words, &["--exclude --include -x", tool.line("values")].join(" "));
            shell.change(with_filters.operands.last().unwrap_or(&""), change, call.state);
        }
    }
    shell.change_all(arguments.values(outputs).filter(|path| *path != "-"), Change::Overwrite, call.state);
}

/// Runs the command that the program is given, if any, and returns what that prints.
fn follow_command(shell: &mut Shell<'_>, tool: Tool, words: &Words, call: Call<'_>) -> Option<String> {
    let elsewhere = |name: &str| State::new("~".into(), Machine::Remote(name.into()));
    for (key, is_remote) in [("script", false), ("remote-script", true)] {
        for line in tool.lines(key) {
            let (pattern, options) = line.split_at(line.find('-').unwrap_or(0));
            let arguments = Arguments::parse(call.words, options);
            if let Some(script) = arguments.value(options).filter(|_| words.may_match(pattern)) {
                let state = if is_remote { elsewhere("the remote machine") } else { call.state.child(&[]) };
                return Some(shell.run_script(script, state));
            }
        }
    }
    let with_values = [tool.line("values"), tool.line("folder")].join(" ");
    for key in ["wraps", "runs", "enters"] {
        for pattern in tool.lines(key) {
            let Some((command, last)) = command_after(pattern, call.words, &with_values) else {
                continue;
            };
            let own = &call.words[..call.words.len() - command.len()];
            if !has_known_options(tool, own) {
                shell.may_write();
            }
            let own = Arguments::parse(own, &with_values);
            let machine = if pattern.ends_with('*') { last } else { call.program };
            let state = if key == "enters" { elsewhere(machine) } else { call.state.clone() };
            let mut state = state.in_folders(own.values(tool.line("folder")));
            state.allow_any_variable(tool.lines("loads").next().is_some());
            return Some(shell.run_wrapped(command, &state));
        }
    }
    None
}

/// The words after the operands that `pattern` describes, and the last of those operands.
fn command_after<'a>(pattern: &str, words: &'a [String], with_values: &str) -> Option<(&'a [String], &'a str)> {
    let (mut rest, mut last) = (words, "");
    for term in pattern.split_whitespace() {
        let (operand, after) = Arguments::leading(rest, with_values).1.split_first()?;
        if !matches_term(term, operand) {
            return None;
        }
        (rest, last) = (after, operand);
    }
    Some((Arguments::leading(rest, with_values).1, last))
}
