//! The less common parts of git's state: operations in progress, marks in the index, remotes and worktrees elsewhere.

use crate::support::Sandbox;

/// All that git tells of its state beyond [`Sandbox::tree`].
const DETAILS: &str = "LC_ALL=C git --no-optional-locks status; git ls-files -v; git worktree list --porcelain; git config -l
     for name in CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD MERGE_HEAD MERGE_AUTOSTASH; do git rev-parse -q --verify $name; done
     git log --format=%H --all";

impl Sandbox {
    #[track_caller]
    fn assert_undoes_in_detail(&self, command: &str) {
        let before = self.shell(DETAILS);
        self.assert_undoes(command);
        assert_eq!(self.shell(DETAILS), before, "{command}");
    }

    fn clone_of_three_commits(options: &str) -> Self {
        let sandbox = Self::new();
        sandbox.shell(&format!(
            "git init -q -b main ../origin; cd ../origin; git config uploadpack.allowFilter true
             for n in 1 2 3; do echo $n > file; git add file; git commit -qm $n; done; git branch topic
             cd ../project; git clone -q {options} \"file://$PWD/../origin\" ."
        ));
        sandbox
    }
}

#[test]
fn operations_in_progress_are_exact_with_either_ref_format_and_in_a_worktree() {
    for format in ["", "--ref-format=reftable"] {
        for kind in [
            format!("git init -q -b main {format}"),
            format!(
                "git init -q -b primary {format} ../primary && git -C ../primary commit -q --allow-empty -m Root &&
                 git -C ../primary worktree add -q -b main \"$PWD\""
            ),
        ] {
            let sandbox = Sandbox::new();
            // Older versions of git lack reftables.
            if !sandbox.command("bash").args(["-c", &kind]).output().unwrap().status.success() {
                continue;
            }
            sandbox.shell(
                "echo 0 | tee file draft; git add -A; git commit -qm First; git checkout -qb other; echo a > file
                 git commit -qam A; git checkout -q main; for n in 1 2; do echo $n > file; git commit -qam $n; done",
            );
            for step in
                ["git checkout -qb new", "git checkout -q other", "! git cherry-pick other", "! git revert HEAD~1"]
            {
                sandbox.assert_undoes_in_detail(step);
            }
            sandbox.shell("echo work >> draft");
            for operation in ["merge", "rebase"] {
                let start = format!("! git {operation} --autostash other");
                sandbox.assert_undoes_in_detail(&start);
                sandbox.shell(&start);
                sandbox.assert_undoes_in_detail(&format!("git {operation} --abort"));
                assert_eq!(sandbox.shell(&format!("git {operation} --abort >&2; cat draft")), "0\nwork\n", "{kind}");
            }
        }
    }
}

#[test]
fn marks_in_the_index_come_back_although_the_user_has_staged_since() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "echo 1 | tee planned run; chmod +x run; touch empty; git add -N planned run; git add empty; rm run
         git update-index --skip-worktree src/lib.rs; rm src/lib.rs; git update-index --assume-unchanged README.md",
    );
    let state = || sandbox.shell("git ls-files -v --stage | grep -v mine; git status --porcelain | grep -v mine");
    let before = state();
    sandbox.agent_runs("git read-tree --empty; git add planned");
    sandbox.shell("echo 1 > mine; git add mine");
    sandbox.undo();
    assert_eq!(state(), before);
    assert_eq!(sandbox.shell("git diff --cached --name-only"), "empty\nmine\n");
}

#[test]
fn a_sparse_checkout_comes_back_although_the_user_has_staged_since() {
    for options in ["", "--sparse-index"] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!("git sparse-checkout set --cone {options} docs"));
        sandbox.agent_runs_approved("git sparse-checkout disable");
        sandbox.shell("echo 1 > mine; git add mine");
        sandbox.undo();
        assert_eq!(
            sandbox.shell("git status --porcelain; git ls-files -v src"),
            "A  mine\nS src/lib.rs\nS src/main.rs\n"
        );
    }
}

#[test]
fn a_refreshed_index_is_no_step_and_a_changed_mark_is_one() {
    for setup in ["true", "git update-index --split-index", "git update-index --index-version 4"] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(setup);
        sandbox.agent_runs("git update-index --assume-unchanged README.md");
        sandbox.agent_runs_unseen("touch -t 202001010000 src/lib.rs; git status");
        assert_eq!(sandbox.checkpoints()[0]["git"], serde_json::json!([]));
        sandbox.undo();
        assert_eq!(sandbox.shell("git ls-files -v README.md"), "H README.md\n");
    }
}

#[test]
fn after_a_switch_the_other_branchs_files_are_not_staged() {
    for step in ["git rm -q theirs", "git rm -q theirs && git commit -qm Removed"] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell("git checkout -qb topic; echo 1 > theirs; git add theirs; git commit -qm Topic");
        sandbox.agent_runs(step);
        sandbox.shell("git checkout -q main");
        sandbox.undo();
        assert_eq!(sandbox.shell("git diff --cached --name-only; git log -1 --format=%s topic"), "Topic\n");
    }
}

#[test]
fn a_clone_gets_its_depth_back_and_is_never_left_broken() {
    let sandbox = Sandbox::clone_of_three_commits("");
    let before = sandbox.shell(DETAILS);
    sandbox.agent_runs_approved("git fetch -q --depth=1; git reflog expire --expire=now --all; git gc -q --prune=now");
    sandbox.undo();
    assert_eq!(sandbox.shell(DETAILS), before);
    assert!(!sandbox.exists(".git/shallow"));

    sandbox.shell("for n in 4 5; do git -C ../origin commit -q --allow-empty -m $n; done");
    sandbox.agent_runs("git fetch -q --depth=1");
    assert!(sandbox.undo().contains("git fetch --unshallow"));
    assert_eq!(sandbox.shell("git fsck >&2 && git gc -q && git rev-list --count main"), "3\n");

    let sandbox = Sandbox::clone_of_three_commits("--depth=1");
    sandbox.agent_runs("git fetch -q --unshallow");
    sandbox.undo();
    assert_eq!(sandbox.shell("git rev-list --count main"), "1\n");
}

#[test]
fn tracking_refs_follow_their_remote_and_not_a_fetch() {
    let sandbox = Sandbox::clone_of_three_commits("");
    for step in ["git remote remove origin", "git remote rename origin up", "git remote add -f second ../origin"] {
        sandbox.assert_undoes_in_detail(step);
    }
    assert_eq!(sandbox.shell("git symbolic-ref refs/remotes/origin/HEAD"), "refs/remotes/origin/main\n");
    sandbox.shell("git -C ../origin commit -q --allow-empty -m New; git -C ../origin branch fresh");
    sandbox.agent_runs("git pull -q; git branch -qdr origin/topic");
    sandbox.undo();
    let subjects = "for name in main origin/{main,fresh,topic}; do git log -1 --format=%s $name; done";
    assert_eq!(sandbox.shell(subjects), "3\nNew\nNew\n3\n");
}

#[test]
fn an_old_partial_clone_is_covered() {
    let sandbox = Sandbox::clone_of_three_commits("--filter=blob:none");
    sandbox.shell("git config core.repositoryFormatVersion 1; git config extensions.partialClone origin");
    sandbox.assert_undoes_in_detail("git checkout -qb new; echo 4 > file; git commit -qam 4");
}

#[test]
fn a_git_folder_comes_back_with_its_alternates_and_its_worktrees_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.shell(
        "git init -q -b main ../origin; git -C ../origin commit -q --allow-empty -m First; git clone -q --shared ../origin .
         git worktree add -q ../side; echo 1 > ../side/file; git -C ../side add file; chmod 750 .git",
    );
    let state = || sandbox.shell(&format!("{DETAILS}; git -C ../side status -sb && ls -ld .git | cut -c-10"));
    let before = state();
    sandbox.agent_runs_approved("rm -rf .git");
    sandbox.undo();
    assert_eq!(state(), before);
}

#[test]
fn worktrees_that_a_command_names_are_exact_inside_the_project_or_not() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "git worktree add -q ../side; echo 1 > ../side/file; git -C ../side add file; git worktree add -q inner",
    );
    let state = || sandbox.shell(&format!("{DETAILS}; git branch; ls .. | grep -v state; git -C ../side status -sb"));
    let (before, scratch) = (state(), tempfile::tempdir().unwrap());
    for step in [
        &format!("git worktree add -q {}/new", scratch.path().display()),
        "git worktree add -q -b new ../trees/new main",
        "git worktree add -q ../new && git -C ../new commit -q --allow-empty -m New",
        "git worktree move ../side ../moved",
        "git worktree move inner moved",
        "git worktree lock inner",
        "git worktree remove --force ../side && git branch -qD side",
        "rm -rf ../side && git worktree prune",
    ] {
        sandbox.agent_runs_approved(step);
        let after = sandbox.shell(DETAILS);
        sandbox.undo();
        assert_eq!(state(), before, "{step}");
        sandbox.run(&["redo"]).success();
        assert_eq!(sandbox.shell(DETAILS), after, "redo of {step}");
        sandbox.undo();
    }
}

#[test]
fn a_new_worktree_that_has_been_worked_in_stays_whole() {
    for place in ["../new", "new"] {
        let sandbox = Sandbox::with_repository();
        sandbox.agent_runs(&format!("git worktree add -q {place}"));
        sandbox.shell(&format!("cd {place}; echo 1 > mine; git add mine"));
        assert!(sandbox.run(&["undo"]).failure().contains("the new repository has been changed since"));
        assert_eq!(sandbox.shell(&format!("git -C {place} status -sb")), "## new\nA  mine\n");
        sandbox.run(&["undo", "--force"]).success();
        assert_eq!(sandbox.shell("git worktree list | wc -l | tr -d ' '; git branch"), "1\n* main\n");
        assert!(!sandbox.exists(format!("{place}/README.md")));
    }
}

#[test]
fn jujutsus_history_goes_back_whole_or_not_at_all_and_keeps_its_refs() {
    // What one operation of jj leaves behind.
    let operation = |name: &str| {
        format!(
            "cd .jj/repo; touch op_store/{name}; rm -f op_heads/heads/*; touch op_heads/heads/{name}; cd ../..
             echo {name} > .jj/checkout; git update-ref refs/jj/keep/{name} HEAD"
        )
    };
    let sandbox = Sandbox::with_repository();
    sandbox.shell(&format!(
        "mkdir -p .jj/repo/{{op_store,op_heads/heads}}; echo '/*' > .jj/.gitignore; {}",
        operation("a")
    ));
    let state = || {
        sandbox.shell(
            "echo $(ls .jj/repo/op_heads/heads; cat .jj/checkout; ls .jj/repo/op_store .git/refs/jj/keep | grep -v :)",
        )
    };
    sandbox.agent_runs_unseen(&operation("b"));
    sandbox.undo();
    assert_eq!(state(), "a a a b a\n");
    sandbox.agent_runs_unseen(&format!("touch made; {}", operation("c")));
    sandbox.shell(&operation("d"));
    assert!(sandbox.undo().contains("jj op log"));
    assert_eq!((state().as_str(), sandbox.exists("made")), ("d d a b c d a c d\n", false));
}
