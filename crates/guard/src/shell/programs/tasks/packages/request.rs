//! What a package manager's command line asks for.

use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::value::{self, is_listed};

const VALUES: &str = "--workspace -F --filter --prefix -C --dir --cwd --loglevel --registry --reporter \
    --workspace-concurrency --include --exclude --from -j --jobs --env-file --script-shell --tag --access --otp --omit";
/// Without `run`, these are the manager's own commands, whatever scripts there are.
const COMMANDS: &str = "add remove upgrade link unlink exec dlx create init audit list outdated why config cache info";
const PNPM_COMMANDS: &str = "rm up update prune rebuild deploy setup env store fetch import patch";
const BUN_COMMANDS: &str = "rm x test build update pm patch";

const INSTALL: &str = "preinstall install postinstall prepublish preprepare prepare postprepare";
const PUBLISH: &str = "prepublishOnly prepack prepare postpack publish postpublish";

pub(super) struct Request<'a> {
    program: &'a str,
    pub(super) options: Arguments<'a>,
    /// What Yarn's `workspace NAME` or `workspaces` chooses.
    chosen: Option<&'a str>,
    pub(super) action: Action<'a>,
}

pub(super) enum Action<'a> {
    /// A script's name and arguments.
    Run(&'a str, Vec<&'a str>),
    /// A command of the manager's own, around which it runs these scripts.
    Lifecycle {
        scripts: &'static str,
        reaches_members: bool,
    },
    Other,
}

impl<'a> Request<'a> {
    pub(super) fn of(call: Call<'a>) -> Option<Self> {
        let request = match call.program {
            "npm" => Self::of_npm(call.words),
            "pnpm" | "yarn" | "bun" => Self::of_other(call),
            _ => return None,
        };
        (!request.options.has("-h --help -v --version -g --global")).then_some(request)
    }

    /// npm takes every option before `--` for its own.
    fn of_npm(words: &'a [String]) -> Self {
        let options = Arguments::parse(words, &format!("-w {VALUES}"));
        let action = match options.operands.as_slice() {
            ["run" | "run-script" | "rum" | "urn", name, rest @ ..]
            | [name @ ("start" | "stop" | "restart"), rest @ ..] => Action::Run(name, rest.to_vec()),
            ["test" | "t" | "tst", rest @ ..] => Action::Run("test", rest.to_vec()),
            operands => lifecycle("npm", operands, &options).unwrap_or(Action::Other),
        };
        Self { program: "npm", options, chosen: None, action }
    }

    /// The others hand all that follows the script's name on to it.
    fn of_other(Call { program, words, .. }: Call<'a>) -> Self {
        let after_options = |words: &'a [String]| Arguments::leading(words, VALUES).1;
        let (chosen, rest) = match after_options(words) {
            [first, name, rest @ ..] if first == "workspace" => (Some(name.as_str()), after_options(rest)),
            [first, second, rest @ ..] if first == "workspaces" && second == "foreach" => {
                (Some("*"), after_options(rest))
            }
            [first, rest @ ..] if first == "workspaces" || first == "recursive" => (Some("*"), rest),
            rest => (None, rest),
        };
        let own = match program {
            "pnpm" => PNPM_COMMANDS,
            "bun" => BUN_COMMANDS,
            _ => "up node",
        };
        let all = Arguments::parse(words, VALUES);
        let operands = Arguments::parse(rest, VALUES).operands;
        let operands = if operands.is_empty() && program == "yarn" { vec!["install"] } else { operands };
        let script = match (rest.split_first(), lifecycle(program, &operands, &all)) {
            (_, Some(action)) => return Self { program, options: all, chosen, action },
            (Some((first, rest)), _) if matches!(first.as_str(), "run" | "run-script") => after_options(rest),
            (Some((first, _)), _) if is_listed(first, COMMANDS) || is_listed(first, own) => {
                return Self { program, options: Arguments::leading(words, VALUES).0, chosen, action: Action::Other };
            }
            _ => rest,
        };
        let options = Arguments::parse(&words[..words.len() - script.len()], VALUES);
        let action = script.split_first().map_or(Action::Other, |(name, arguments)| {
            let name = if name == "t" && program == "pnpm" { "test" } else { name };
            Action::Run(name, arguments.iter().map(String::as_str).skip_while(|word| *word == "--").collect())
        });
        Self { program, options, chosen, action }
    }

    pub(super) fn folder(&self) -> &'a str {
        self.options.value("--prefix -C --dir --cwd").unwrap_or(".")
    }

    /// What chooses among the members of a workspace, in pnpm's notation, unless the package at hand is meant.
    pub(super) fn selectors(&self) -> Option<Vec<String>> {
        let options = &self.options;
        // npm's `-ws` reads as `-w s`.
        let named =
            options.values(if self.program == "npm" { "-w --workspace" } else { "-F --filter --include --from" });
        let mut selectors = Vec::from_iter(named.map(|name| if name == "s" { "*".into() } else { value::shown(name) }));
        if selectors.is_empty() && !options.has("--since") {
            selectors
                .extend(self.chosen.or(options.has("-r --recursive --workspaces").then_some("*")).map(String::from));
        }
        let is_chosen = !selectors.is_empty() || self.chosen.is_some() || self.takes_root();
        selectors.extend(options.values("--exclude").map(|name| format!("!{name}")));
        is_chosen.then_some(selectors)
    }

    pub(super) fn takes_root(&self) -> bool {
        self.options.has("--include-workspace-root")
            || (self.program == "pnpm" && self.options.has("-w --workspace-root"))
    }
}

fn lifecycle<'a>(program: &str, operands: &[&str], options: &Arguments<'_>) -> Option<Action<'a>> {
    let scripts = match operands {
        ["i" | "ci", ..] if program == "yarn" => return None,
        ["ci", ..] if program == "pnpm" => return None,
        ["install" | "i" | "ci" | "clean-install"] if !options.has("--dry-run --package-lock-only --lockfile-only") => {
            INSTALL
        }
        // With names, it runs only the scripts of those packages.
        ["install" | "i" | "ci", ..] | ["version"] => "",
        ["publish"] => PUBLISH,
        ["pack"] => "prepack prepare postpack",
        ["version", _] => "preversion version postversion",
        _ => return None,
    };
    Some(Action::Lifecycle { scripts, reaches_members: scripts == INSTALL })
}
