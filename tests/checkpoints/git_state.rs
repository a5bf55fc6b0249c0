//! Refs, the stash, the index and history, in every kind of repository.

use crate::support::Sandbox;

const GIT_STEPS: [&str; 8] = [
    "rm -rf src && git reset -q --hard HEAD~1",
    "git add -A && git commit -q --amend -m Amended",
    "git branch -D feature && git tag -d v1 && git branch feature/new",
    "git stash drop -q 'stash@{1}'",
    "git stash clear",
    "git stash -q -u",
    "git checkout -q -f feature",
    "git checkout -q --detach && git commit -qam Detached",
];

#[test]
fn git_steps_undo_exactly() {
    let sandbox = Sandbox::with_work_in_progress();
    GIT_STEPS.iter().for_each(|step| sandbox.assert_undoes(step));
    sandbox.shell("git fsck --strict");
}

#[test]
fn every_kind_of_repository_is_covered() {
    let kinds = [
        "git init -q -b main --template= --object-format=sha256",
        "git init -q -b main --template= --ref-format=reftable",
        "git init -q -b main --template= && git config core.splitIndex true",
        "git init -q -b main --template= && git config core.autocrlf true && git config filter.up.clean 'tr a-z A-Z' && echo '*.rs filter=up' > .gitattributes",
        "git init -q -b main --template= --separate-git-dir ../separate",
        "git init -q -b other --template= ../primary && git -C ../primary commit -q --allow-empty -m Root && git -C ../primary worktree add -q -b main \"$PWD\"",
    ];
    for kind in kinds {
        let sandbox = Sandbox::new();
        // Older versions of git lack some of them.
        if !sandbox.command("bash").args(["-c", kind]).output().unwrap().status.success() {
            continue;
        }
        sandbox.shell(
            "mkdir src; touch README.md src/{main,lib}.rs; echo .env > .gitignore; git add -A; git commit -qm First",
        );
        sandbox.add_work_in_progress();
        for step in &GIT_STEPS[..4] {
            sandbox.assert_undoes(&format!("{step} # {}", kind.replace('"', "")));
        }
        let branch = sandbox.run(&["checkpoint", "branch", &sandbox.newest_checkpoint(), "rescued"]).success();
        assert!(sandbox.shell("git show rescued:README.md").contains("second"), "{kind}: {branch}");
    }
}

#[test]
fn sparse_and_partial_clones_are_covered() {
    let sandbox = Sandbox::new();
    sandbox.shell(
        "git init -q -b main ../origin; cd ../origin; mkdir a b; echo 1 | tee a/file b/file; git add -A; git commit -qm First
         git config uploadpack.allowFilter true; cd ../project
         git clone -q --filter=blob:none --sparse \"file://$PWD/../origin\" . && git sparse-checkout set --sparse-index a
         echo 2 >> a/file; git add a/file; echo 3 >> a/file",
    );
    sandbox.assert_undoes("git reset -q --hard");
}

#[test]
fn an_empty_repository_a_held_lock_and_hidden_edits_are_covered() {
    let sandbox = Sandbox::new();
    sandbox.shell("git init -q -b main --template=; echo 1 > file");
    sandbox.assert_undoes("git add -A && git commit -qm First");
    sandbox.shell("git add -A && git commit -qm First && git update-index --assume-unchanged file && echo 2 > file; touch .git/index.lock");
    sandbox.assert_undoes("rm file");
}

#[test]
fn files_of_submodules_and_nested_repositories_are_saved() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "git init -q ../library; (cd ../library; echo 1 > file; git add -A; git commit -qm First)
         git -c protocol.file.allow=always submodule -q add ../library module; echo dirty >> module/file
         git init -q nested; echo 1 > nested/file",
    );
    sandbox.assert_undoes("rm module/file nested/file");
    assert_eq!(sandbox.agent_runs_approved("rm -rf nested"), None);
}

#[test]
fn history_comes_back_after_git_has_pruned_it() {
    let sandbox = Sandbox::with_work_in_progress();
    let before = sandbox.tree();
    sandbox.agent_runs_approved("git stash clear; git tag -d v1; git reset -q --hard HEAD~1; git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.run(&["checkpoint", "prune"]).success();
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
    sandbox.shell("git fsck --strict");
}

#[test]
fn stash_entries_that_expired_come_back() {
    let sandbox = Sandbox::with_work_in_progress();
    let before = sandbox.tree();
    sandbox.agent_runs_approved("git reflog expire --expire=now --all");
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn the_whole_project_comes_back_with_its_repository() {
    for command in [
        "rm -rf .git",
        "find . -mindepth 1 -delete",
        "rm -rf .git && git init -q -b fresh && git add -A && git commit -qm Fresh",
    ] {
        let sandbox = Sandbox::with_work_in_progress();
        let before = sandbox.tree();
        sandbox.agent_runs_approved(command);
        sandbox.undo();
        assert_eq!(sandbox.tree(), before, "{command}");
        sandbox.shell("git fsck --connectivity-only --no-reflogs");
    }
}

#[test]
fn a_conflicted_merge_is_undone() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git checkout -qb other; echo a > README.md; git commit -qam A; git checkout -q main; echo b > README.md; git commit -qam B");
    sandbox.assert_undoes("git merge other || true");
    assert!(!sandbox.exists(".git/MERGE_HEAD"));
}

#[test]
fn what_the_user_did_in_git_since_stays() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.agent_runs("git branch -D feature; git stash drop -q; git reset -q");
    sandbox.shell("git branch mine; echo x > mine; git add mine; echo y >> README.md; git stash push -q -m mine README.md; git gc -q");
    sandbox.undo();
    assert_eq!(sandbox.shell("git branch --format='%(refname:short)'"), "feature\nmain\nmine\n");
    assert_eq!(sandbox.shell("git diff --cached --name-only"), "mine\nsrc/main.rs\n");
    let stash = sandbox.shell("git stash list");
    assert!(stash.lines().count() == 3 && stash.lines().next().unwrap().ends_with("mine"), "{stash}");
}

#[test]
fn a_branch_that_the_user_has_moved_since_is_a_conflict() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("git commit -q --allow-empty -m Agent");
    sandbox.shell("git commit -q --allow-empty -m User");
    assert!(sandbox.run(&["undo"]).failure().contains("branch main has been changed since"));
    assert_eq!(sandbox.shell("git log -1 --format=%s"), "User\n");
}

#[test]
fn another_worktrees_commit_during_a_step_stays() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git worktree add -q -b side ../side");
    let call = Sandbox::call("Bash", &serde_json::json!({"command": "make"}));
    sandbox.play(&call, || {
        drop(sandbox.shell("touch built; git -C ../side commit -q --allow-empty -m Side; git -C ../side branch keep"))
    });
    sandbox.undo();
    assert_eq!(sandbox.shell("git log -1 --format=%s side && git rev-parse -q --verify keep >/dev/null"), "Side\n");
    assert!(!sandbox.exists("built"));
}

#[test]
fn a_removed_worktree_comes_back_or_is_asked_about() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git worktree add -q -b inner inner; echo work >> inner/README.md; git worktree add -q ../outer; touch ../outer/.env");
    sandbox.assert_undoes("git worktree remove --force inner");
    assert_eq!(sandbox.shell("git -C inner status --porcelain"), " M README.md\n");
    assert!(sandbox.agent_runs_approved("git worktree remove ../outer").unwrap().contains(".env"));
}
