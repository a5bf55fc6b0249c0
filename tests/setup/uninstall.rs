//! What `uninstall` puts back, and what it says and asks before it reaches beyond this user and project.

use super::migration::python_project;
use super::{LOCAL, PROJECT, USER};
use crate::support::{Output, Sandbox};

const FOLDER: &str = ".claude/hooks/alfred";

/// Checks that `commands` leave every file, link, folder and mode as it was.
#[track_caller]
fn assert_comes_back(sandbox: &Sandbox, commands: &[&str]) {
    let before = (sandbox.tree(), sandbox.git_status());
    for command in commands {
        sandbox.shell(&format!("alfred-hooks {command}"));
    }
    assert_eq!((sandbox.tree(), sandbox.git_status()), before, "{commands:?}");
}

#[test]
fn all_that_project_scope_removed_comes_back_as_it_was() {
    let sandbox = python_project();
    for folder in ["", "/core"] {
        sandbox.write(format!("{FOLDER}{folder}/__pycache__/project.cpython-313.pyc"), b"\xf3\r\r\n\0\xff");
    }
    sandbox.write(".mcp.json", r#"{"mcpServers": {"alfred": {"command": "alfred-hooks", "args": ["mcp"]}}}"#);
    sandbox.write(format!("{FOLDER}/.gitattributes"), "*.pyc binary\n");
    sandbox.write(format!("{FOLDER}/common.sh"), "# the team's\n");
    sandbox.shell(&format!(
        "mkdir .claude/hooks/_orchestration && ln -s ../../../README.md .claude/hooks/_orchestration/chain-executor.sh
         cd {FOLDER} && mkdir empty && chmod 700 core && chmod 600 core/project.py
         ln -s core shared && ln -s project.py core/alias.py && ln -s gone dangling
         (echo x > core/$'\\xff.py'; git add -A && git commit -qm 'Add the rest') && echo mine > untracked.py"
    ));
    for init in [&["init --scope project"][..], &["init", "init --scope project", "init --scope project"]] {
        for uninstall in ["uninstall", "uninstall --scope project"] {
            assert_comes_back(&sandbox, &[init, &[uninstall]].concat());
        }
    }
}

#[test]
fn a_linked_hooks_folder_comes_back_and_what_it_leads_to_is_untouched() {
    let sandbox = python_project();
    sandbox.shell(&format!(
        "mv {FOLDER} tools && ln -s ../../tools {FOLDER} && echo x > tools/common.sh && git add -A && git commit -qm Link"
    ));
    assert_comes_back(&sandbox, &["init --scope project", "uninstall"]);
}

#[test]
fn a_file_in_a_templates_place_comes_back_from_either_scope() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(format!("{FOLDER}/common.sh"), "# mine\n");
    assert_comes_back(&sandbox, &["init", "init", "uninstall --scope local"]);
    assert_comes_back(&sandbox, &["init", "init --scope project", "uninstall --scope project"]);
}

#[test]
fn files_of_ours_that_were_committed_without_the_hooks_stay() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("alfred-hooks init && git add -f .claude/hooks .claude/commands && git commit -qm Share");
    sandbox.run(&["uninstall"]).success();
    assert_comes_back(&sandbox, &["init --scope project", "uninstall"]);
}

#[test]
fn what_a_later_init_removed_comes_back_unless_its_place_is_taken() {
    let sandbox = python_project();
    sandbox.run(&["init", "--scope", "project"]).success();
    sandbox.write(format!("{FOLDER}/mine.sh"), "mine\n");
    sandbox.run(&["init", "--scope", "project"]).success();
    sandbox.write(format!("{FOLDER}/core/project.py"), "newer\n");
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.shell(&format!("cd {FOLDER} && cat mine.sh core/project.py")), "mine\nnewer\n");
}

#[test]
fn a_local_file_with_nothing_but_the_python_alfred_gets_its_bytes_back() {
    let sandbox = python_project();
    let hook = format!(r#"{{"type": "command", "command": "uv run {FOLDER}/alfred_hooks.py Stop"}}"#);
    sandbox.write(LOCAL, format!(r#"{{ "hooks": {{"Stop": [ {{"hooks": [{hook}]}} ]}} }}"#));
    sandbox.shell(&format!("chmod 600 {LOCAL}"));
    for uninstall in ["uninstall", "uninstall --scope project"] {
        assert_comes_back(&sandbox, &["init --scope project", uninstall]);
    }
}

/// Each scope that is not this user's and this project's alone, its file, and what is said of it.
const WIDE_SCOPES: [(&str, &str, &str); 2] = [("project", PROJECT, "your team"), ("user", USER, "every project")];

#[test]
fn plain_uninstall_says_whom_else_it_reaches_and_off_a_terminal_goes_ahead() {
    for (scope, file, words) in WIDE_SCOPES {
        let sandbox = Sandbox::with_repository();
        sandbox.run(&["init", "--scope", scope]).success();
        assert!(sandbox.run(&["uninstall", "--dry-run", "--json"]).json()["notes"].to_string().contains(words));
        assert!(!sandbox.run(&["uninstall", "--dry-run", "--scope", scope]).success().contains(words));
        assert!(sandbox.run_with_input(&["uninstall"], b"n\n").success().contains(words));
        assert!(!sandbox.exists(file));
        sandbox.run(&["init"]).success();
        assert!(!sandbox.run(&["uninstall"]).success().contains("This removes"));
    }
}

#[test]
#[ignore = "needs script, from util-linux"]
fn on_a_terminal_plain_uninstall_asks_first() {
    for (scope, file, words) in WIDE_SCOPES {
        let sandbox = Sandbox::with_repository();
        let typed = |options: &str, keys: &str| {
            let command = format!("alfred-hooks uninstall {options}");
            Output::of(sandbox.command("script").args(["-qec", &command, "/dev/null"]), keys.as_bytes())
        };
        let init = || sandbox.run(&["init", "--scope", scope]).success();
        init();
        let before = sandbox.tree();
        for keys in ["\n", "n\n"] {
            let screen = typed("", keys).failure();
            assert!(screen.contains(words) && screen.contains("[y/N]"), "{screen}");
            assert!(sandbox.exists(file) && sandbox.tree() == before);
        }
        assert!(!typed("--dry-run", "").success().contains("[y/N]"));
        assert!(typed("", "y\n").success().contains("Uninstalled.") && !sandbox.exists(file));
        for options in ["--json", &format!("--scope {scope}")] {
            init();
            assert!(!typed(options, "").success().contains("[y/N]") && !sandbox.exists(file));
        }
        sandbox.run(&["init"]).success();
        assert!(!typed("", "").success().contains("[y/N]") && !sandbox.exists(LOCAL));
    }
}
