//! Submodules, worktrees and clones inside the project.

use serde_json::json;

use crate::support::{BINARY, Output, Sandbox};

/// With an ignored clone `data/api`, a submodule `module` and an ignored worktree `data/tree`, all with unsaved work.
pub(super) fn project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "git init -q -b main --template= ../library; cd ../library; mkdir target; echo 1 | tee file target/code kept.log
         echo '*.tmp' > .gitignore; git add -A; git commit -qm First; echo 2 > file; git commit -qam Second; cd ../project
         git -c protocol.file.allow=always submodule -q add ../library module; git commit -qm Module
         git clone -q --no-hardlinks --template= ../library data/api; git -C data/api commit -q --allow-empty -m Unpushed
         git worktree add -q -b side data/tree
         for tree in module data/api; do echo work | tee -a $tree/{file,target/code,kept.log} $tree/draft $tree/own.tmp; done
         git -C data/api stash -q; echo work | tee -a data/api/file data/tree/README.md; git -C data/tree add README.md",
    );
    sandbox
}

#[test]
fn each_has_its_own_files_refs_and_index_restored() {
    let sandbox = project();
    for script in [
        "cd data/api; git reset -q --hard HEAD~2; git clean -qfdx; git stash clear",
        "cd data/api; git checkout -qb new; git add -A; git commit -qm New; git branch -qD main",
        "git -C module reset -q --hard",
        "git -C module checkout -q -f HEAD~1",
        "cd data/tree; git commit -qam Side; git checkout -q --detach",
        "echo more | tee -a module/kept.log data/api/kept.log",
    ] {
        sandbox.assert_undoes_unseen(script);
    }
}

#[test]
fn one_that_is_removed_or_moved_comes_back_with_its_history() {
    let sandbox = project();
    for script in [
        "rm -rf data/api",
        "cd data/api; git reset -q --hard HEAD~1; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "mv data/api src/api",
        "git worktree remove --force data/tree",
        "rm -rf data/tree; git worktree prune",
        "git submodule -q deinit -f module",
        "git rm -qf module; rm -rf .git/modules/module",
        "mkdir third; git mv module third/module",
    ] {
        sandbox.assert_undoes_unseen(script);
        sandbox.shell("for tree in . module data/api data/tree; do git -C $tree status && git -C $tree fsck --no-reflogs || exit; done");
    }
}

#[test]
fn the_projects_git_folder_comes_back_with_those_that_it_keeps() {
    let sandbox = project();
    let before = sandbox.tree();
    sandbox.agent_runs_approved("rm -rf .git");
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn one_that_a_step_made_goes_unless_it_has_been_worked_in() {
    let sandbox = project();
    for script in ["git clone -q ../library data/new", "git worktree add -q -b new new", "git init -q src"] {
        sandbox.assert_undoes_unseen(script);
    }
    sandbox.agent_runs("git clone -q ../library data/new");
    sandbox.shell("git -C data/new commit -q --allow-empty -m Mine");
    assert!(sandbox.run(&["undo"]).failure().contains("the new repository has been changed since"));
    assert_eq!(sandbox.shell("git -C data/new log -1 --format=%s"), "Mine\n");
}

#[test]
fn a_refreshed_index_is_no_change_and_a_list_names_the_repository() {
    let sandbox = project();
    sandbox.agent_runs("git -C data/api branch topic");
    sandbox.agent_runs_unseen("touch data/api/.gitignore; git -C data/api status");
    assert_eq!(sandbox.checkpoints()[1]["git"], json!(["branch topic created in data/api"]));
    assert!(sandbox.undo().contains("branch topic deleted in data/api"));
}

#[test]
fn what_lies_in_an_ignored_clone_is_never_shown() {
    let sandbox = project();
    sandbox.agent_runs("echo 'hidden words' | tee data/api/file module/own.tmp; echo 'plain words' > module/kept.log");
    sandbox.shell("rm .gitignore");
    let patches =
        sandbox.run(&["checkpoint", "show", &sandbox.newest_checkpoint(), "--json"]).json()["patches"].to_string();
    assert!(patches.contains("plain words") && !patches.contains("hidden words"), "{patches}");
}

#[test]
fn another_conversations_work_in_a_worktree_inside_is_not_the_steps() {
    let sandbox = project();
    let tree = sandbox.project.join("data/tree");
    let mut theirs = Sandbox::call("Bash", &json!({"command": "make"}));
    (theirs["session_id"], theirs["cwd"]) = (json!("other"), json!(tree));
    let send = |event| {
        Output::of(sandbox.command(BINARY).arg(event), sandbox.payload(event, &theirs).to_string().as_bytes()).json()
    };
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "make"})), || {
        send("PreToolUse");
        sandbox.shell("touch built; cd data/tree; touch theirs; git commit -qm Theirs");
        send("PostToolUse");
    });
    sandbox.undo();
    assert_eq!([sandbox.exists("built"), sandbox.exists("data/tree/theirs")], [false, true]);
    assert_eq!(sandbox.shell("git log -1 --format=%s side"), "Theirs\n");
}
