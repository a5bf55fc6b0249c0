//! Git: which commands only read, which discard work that a checkpoint holds, and which go further.

mod configured;
mod push;
mod reading;
mod sparing;
mod sweeps;

use std::path::{Path, PathBuf};

use alfred_core::checkpoint::Operation;
use alfred_protocol::GitCall;

use super::{Call, copying, owned};
use crate::arguments::Arguments;
use crate::effects::{Change, Effect, Hazard};
use crate::shell::{Machine, Shell, State};
use crate::value::{self, NAME};

const GLOBAL_VALUES: &str = "-C -c --git-dir --work-tree --namespace --config-env";
/// The options of `filter-branch` whose value is shell text.
const FILTERS: &str = "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter \
    --tag-name-filter";

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (global, rest) = Arguments::leading(call.words, GLOBAL_VALUES);
    let (subcommand, words) = rest.split_first().map(|(first, rest)| (first.as_str(), rest))?;
    let mut state = call.state.in_folders(global.values("-C"));
    let variable = |name| state.known(name, shell.environment);
    let work_tree = global.value("--work-tree").map(String::from).or_else(|| variable("GIT_WORK_TREE"));
    let git_folder = global.value("--git-dir").map(String::from).or_else(|| variable("GIT_DIR"));
    let history = state.path(git_folder.as_deref().unwrap_or("."));
    if let Some(folder) = work_tree.or(git_folder) {
        let above = folder.strip_suffix(".git").filter(|rest| rest.is_empty() || rest.ends_with('/'));
        state = state.in_folder(above.unwrap_or(&folder));
    }
    if state.machine == Machine::Local {
        shell.effects.git_calls.push(GitCall {
            folder: value::is_known(&state.folder).then(|| PathBuf::from(&state.folder)),
            subcommand: subcommand.into(),
            arguments: words.iter().map(|word| value::shown(word)).collect(),
        });
    }
    let arguments = Arguments::parse(words, values_of(subcommand));
    // Configuration can name any program to run.
    if global.values("-c").any(|setting| !setting.starts_with("color.") && !setting.starts_with("core.quote")) {
        shell.may_write();
    }
    configured::follow(shell, call, &global, rest);
    if arguments.has("--help") || reading::only_reads(subcommand, &arguments) {
        return reading::output(subcommand, &arguments, &state);
    }
    shell.effects.runs_git |= state.machine == Machine::Local;
    match sparing::spares_working_tree(subcommand, &arguments, &state) {
        true => shell.writes_as_listed(),
        false => shell.may_write(),
    }
    shell.change_all(arguments.values("--output"), Change::Overwrite, &state);
    let has_short_dry_run = matches!(subcommand, "clean" | "push" | "prune" | "rm" | "reflog" | "mv");
    let is_dry_run = arguments.has("--dry-run") || (has_short_dry_run && arguments.has("-n"));
    if !is_dry_run {
        let expires_now = global.values("-c").any(|setting| setting.starts_with("gc.") && is_immediate(setting));
        if let Some(hazard) = history_loss(subcommand, &arguments, expires_now) {
            match state.machine {
                Machine::Local => shell.record(Effect::LoseHistory { folder: history, hazard }),
                _ => shell.object(hazard),
            }
        }
        local_changes(shell, subcommand, &arguments, &state);
        sweeps::record(shell, subcommand, &arguments, &state);
        match subcommand {
            "clone" | "init" => new_repository(shell, subcommand, &arguments, &state),
            "worktree" => name_worktrees(shell, &arguments, &state),
            "push" => push::run(shell, &arguments, &state),
            "mv" => copying::transfer(shell, Call { program: "mv", words, state: &state }),
            "submodule" if arguments.first() == "foreach" => {
                let script = Arguments::leading(&words[1..], "").1.join(" ");
                shell.run_script(&script, state.in_folder(&NAME.to_string()).child(&[]));
            }
            "bisect" if arguments.first() == "run" => drop(shell.run_program(&owned(arguments.after_first()), &state)),
            _ => {}
        }
    }
    None
}

/// Git on our own store, where it cannot reach the project's files or refs.
pub(super) fn on_checkpoints(shell: &mut Shell<'_>, call: Call<'_>) {
    let (global, rest) = Arguments::leading(call.words, GLOBAL_VALUES);
    let Some((subcommand, words)) = rest.split_first() else {
        return shell.may_write();
    };
    let arguments = Arguments::parse(words, values_of(subcommand));
    shell.change_all(arguments.values("--output"), Change::Overwrite, call.state);
    if !global.has_only("-P --no-pager --json") || !reading::only_reads(subcommand, &arguments) {
        shell.may_write();
    }
}

fn values_of(subcommand: &str) -> &'static str {
    match subcommand {
        "clean" => "-e --exclude",
        "checkout" | "switch" => "-b -B -c -C --orphan --create",
        "restore" => "-s --source",
        "push" => "-o --push-option --repo",
        "commit" | "stash" | "tag" | "merge" | "notes" => "-m --message -F --ref",
        "config" => "-f --file",
        "worktree" => "-b -B --reason --expire",
        "branch" => "--contains --merged --no-merged --points-at --sort --format",
        "clone" | "init" => "-b -o -c --branch --origin --depth --filter --reference --initial-branch --template",
        "rebase" => "-x --exec --onto",
        "filter-branch" => FILTERS,
        "filter-repo" => "--refs --path --path-glob --path-regex --path-rename --replace-text --mailmap",
        "gc" | "repack" => "",
        "diff" | "log" | "show" | "archive" => "--output",
        _ => "--expire -e",
    }
}

fn is_immediate(setting: &str) -> bool {
    setting.rsplit('=').next().is_some_and(|time| matches!(time, "now" | "all" | "0"))
}

fn history_loss(subcommand: &str, arguments: &Arguments<'_>, expires_now: bool) -> Option<Hazard> {
    let is_soon = |time: &str| time != "never" && !time.contains("week") && !time.contains("month");
    let prunes = match subcommand {
        "gc" => expires_now || arguments.value("--prune").is_some_and(is_soon),
        "prune" => true,
        "reflog" => matches!(arguments.first(), "expire" | "delete" | "drop"),
        "repack" => arguments.value("--cruft-expiration --unpack-unreachable").is_some_and(is_immediate),
        "lfs" => arguments.first() == "prune" && arguments.has("-f --force") && !arguments.has("-d"),
        _ => false,
    };
    let rewrites = match subcommand {
        "filter-branch" | "filter-repo" => {
            !arguments.has("--analyze -h --version") && !filters_range(subcommand, arguments)
        }
        "lfs" => {
            matches!(arguments.operands[..], ["migrate", "import" | "export", ..]) && !arguments.has("--no-rewrite")
        }
        _ => false,
    };
    if prunes {
        let does = "removes the unreachable commits and reflog entries that lost work is recovered from";
        Some(Hazard::new("git-prune", does, "A plain `git gc` keeps recent ones."))
    } else {
        let does = "rewrites the repository's whole history";
        rewrites.then(|| Hazard::new("git-rewrite", does, "Run it in a fresh clone under /tmp."))
    }
}

/// Whether it rewrites one range of commits and keeps the old ones, as a rebase does.
fn filters_range(subcommand: &str, arguments: &Arguments<'_>) -> bool {
    let (range, flags) = match (subcommand, &arguments.operands[..]) {
        ("filter-branch", [range]) => (*range, "-f --force --prune-empty"),
        ("filter-repo", []) => (arguments.value("--refs").unwrap_or_default(), "-f --force --invert-paths --partial"),
        _ => return false,
    };
    range.contains("..") && arguments.has_only(&format!("{flags} {}", values_of(subcommand)))
}

/// What happens to the working tree and the refs.
fn local_changes(shell: &mut Shell<'_>, subcommand: &str, arguments: &Arguments<'_>, state: &State) {
    let forced = arguments.has("-f --force");
    let discards = match subcommand {
        "reset" => arguments.has("--hard --merge"),
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" => arguments.has("--abort --skip"),
        "checkout" => {
            let is_path =
                |operand: &&str| Path::new(&state.path(operand)).exists() || operand.contains([value::STAR, '*']);
            let names_path = || !arguments.has("-b -B --orphan") && arguments.operands.iter().any(is_path);
            forced || arguments.separator.is_some() || names_path()
        }
        "switch" => forced || arguments.has("--discard-changes"),
        "restore" => !arguments.has("-S --staged") || arguments.has("-W --worktree"),
        "rm" => forced && !arguments.has("--cached"),
        "checkout-index" => forced,
        "read-tree" => arguments.has("-u") && arguments.has("--reset"),
        "branch" => forced || arguments.has("-D -M -C"),
        "tag" => forced || arguments.has("-d --delete"),
        "stash" => matches!(arguments.first(), "drop" | "clear"),
        "update-ref" => true,
        _ => filters_range(subcommand, arguments),
    };
    if discards {
        discard(shell, state);
    }
    if matches!(subcommand, "rm" | "rebase") && !arguments.has("--cached") || arguments.has("--amend") {
        shell.record(Effect::Supersede);
    }
    match (subcommand, arguments.first()) {
        ("merge" | "rebase", _) => shell.name_operation(Operation::Merge),
        ("reset", _) if discards => shell.name_operation(Operation::Merge),
        ("rm", _) if !arguments.has("--cached") => shell.name_operation(Operation::Delete),
        ("clean", _) => clean(shell, arguments, state),
        ("stash", _) if arguments.has("-a --all") => shell.record(Effect::Supersede),
        ("worktree", "remove") | ("submodule", "deinit") if forced => {
            let paths = if arguments.has("--all") { &["."] } else { arguments.after_first() };
            shell.change_all(paths, Change::Clean, state);
        }
        // Git refuses to lose any other file there, but not an ignored one.
        ("worktree", "remove") => {
            let folders = arguments.after_first().iter();
            let local = folders.flat_map(|folder| [".env", ".env.local"].map(|name| format!("{folder}/{name}")));
            shell.change_all(local.filter(|file| Path::new(&state.path(file)).exists()), Change::Delete, state);
        }
        ("checkout" | "switch", branch) if !discards => {
            shell.branch = Some(arguments.value("-b -B -c -C --orphan --create").unwrap_or(branch).to_owned());
        }
        _ => {}
    }
}

/// Which files are ignored by the time that it runs is not known, so all beneath its paths are at stake.
fn clean(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    shell.name_operation(Operation::Delete);
    discard(shell, state);
    for path in arguments.operands.iter().copied().chain(arguments.operands.is_empty().then_some(".")) {
        // A pattern or a magic pathspec can match anywhere beneath the folder.
        shell.change(if path.starts_with(':') || path.contains('*') { "." } else { path }, Change::Clean, state);
    }
}

fn new_repository(shell: &mut Shell<'_>, subcommand: &str, arguments: &Arguments<'_>, state: &State) {
    let folder = match (subcommand, arguments.operands.as_slice()) {
        ("clone", [address]) => value::base_name(address).trim_end_matches(".git"),
        ("clone", [_, folder]) | ("init", [folder]) => folder,
        _ => return,
    };
    if state.machine == Machine::Local {
        shell.record(Effect::NewFolder(state.path(folder)));
    }
}

/// A worktree outside the project is saved, if only as absent, when the command names it.
fn name_worktrees(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    let count = match arguments.first() {
        "add" | "remove" => 1,
        "move" => 2,
        _ => 0,
    };
    for folder in arguments.after_first().iter().take(count).filter(|_| state.machine == Machine::Local) {
        shell.change(folder, Change::Add, state);
        shell.record(Effect::Worktree(state.path(folder)));
    }
}

fn discard(shell: &mut Shell<'_>, state: &State) {
    if state.machine == Machine::Local {
        shell.record(Effect::Discard(state.folder.clone()));
    } else {
        shell.change(".", Change::Rewrite, state);
    }
}
