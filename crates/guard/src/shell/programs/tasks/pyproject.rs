//! The scripts of PDM, Hatch and Rye.

use std::rc::Rc;

use super::quoted;
use crate::arguments::Arguments;
use crate::shell::document::Node;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};

struct Scripts<'a> {
    file: &'a Rc<File>,
    /// Earlier ones win.
    tables: Vec<&'a Node>,
    state: State,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let values = "-e --env -p --project";
    let (options, words) = Arguments::leading(call.words, values);
    let words = match words {
        [run, rest @ ..] if run == "run" => Arguments::leading(rest, values).1,
        _ if call.program == "pdm" => words,
        _ => return None,
    };
    let (name, arguments) = words.split_first()?;
    let is_hatch = call.program == "hatch";
    let file = shell.nearest_file(if is_hatch { "hatch.toml pyproject.toml" } else { "pyproject.toml" }, call.state)?;
    let tool = file.document()["tool"][call.program].or(file.document());
    let chosen = options.value("-e --env").unwrap_or("default");
    let (environment, name) = name.split_once(':').filter(|_| is_hatch).unwrap_or((chosen, name));
    let tables = vec![&tool["envs"][environment]["scripts"], &tool["envs"]["default"]["scripts"], &tool["scripts"]];
    let mut state = call.state.child(&[]).in_folder(&file.folder);
    // Each can set variables, from its settings or from a file.
    state.allow_any_variable(true);
    Scripts { file: &file, tables, state }.run(shell, name, &quoted(arguments)).map(drop)
}

impl Scripts<'_> {
    /// Runs the script, if there is one, with `arguments`, which are shell text. Says whether that may succeed.
    fn run(&self, shell: &mut Shell<'_>, name: &str, arguments: &str) -> Option<bool> {
        let script = self.tables.iter().map(|table| &table[name]).find(|script| script.is_set())?;
        let hook = |shell: &mut Shell<'_>, when: &str| self.run(shell, &format!("{when}_{name}"), "").unwrap_or(true);
        let body = script.short_for("cmd").or(&script["shell"]).or(&script["composite"]).or(&script["chain"]);
        // A `cmd` that is a list is one command's words.
        let lines = match script["cmd"].items() {
            [_, _, ..] => vec![(quoted(body.texts()), body)],
            _ => body.items().iter().filter_map(|line| Some((line.text()?.to_owned(), line))).collect(),
        };
        let run = |shell: &mut Shell<'_>| {
            hook(shell, "pre")
                && lines.iter().all(|(text, line)| self.line(shell, name, text, line, arguments))
                && hook(shell, "post")
        };
        Some(shell.spend(1024 + self.file.text.len()) && shell.nested(run).unwrap_or(false))
    }

    fn line(&self, shell: &mut Shell<'_>, name: &str, text: &str, line: &Node, arguments: &str) -> bool {
        let text = match text.split_once("{args").and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
            Some((before, (default, after))) if arguments.is_empty() => {
                [before, default.trim_start_matches(':'), after].concat()
            }
            Some((before, (_, after))) => [before, arguments, after].concat(),
            None => format!("{text}{arguments}"),
        };
        let text = text.trim_start_matches("- ");
        let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
        let referred = (first != name).then(|| self.run(shell, first, rest)).flatten();
        referred.unwrap_or_else(|| {
            shell.run_from(Origin::new(self.file, line.span.clone()), text, self.state.clone()).goes_on()
        })
    }
}
