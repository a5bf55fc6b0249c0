//! Each family of undoable commands runs unasked in a scratch project, and `undo` takes it back.

use crate::support::Sandbox;

#[track_caller]
fn assert_runs_unasked_and_undoes(commands: &[&str]) {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.write("data/orders.csv", "ignored, in an ignored folder\n");
    sandbox.write("../upstream/main.rs", "// from upstream\n");
    let before = sandbox.tree();
    for command in commands {
        assert_eq!(sandbox.explain(command)["verdict"], "undoable", "{command}");
        sandbox.agent_runs(command);
        assert_ne!(sandbox.tree(), before, "{command} changed nothing");
        sandbox.undo();
        assert_eq!(sandbox.tree(), before, "{command}");
    }
}

#[test]
fn removals() {
    assert_runs_unasked_and_undoes(&["rm -rf src data", "rm data/*.csv README.md"]);
}

#[test]
fn removals_by_way_of_folders_loops_and_shells() {
    assert_runs_unasked_and_undoes(&[
        "cd data && rm orders.csv",
        r#"for folder in src data; do sh -c 'rm -r "$1"' _ "$folder"; done"#,
        "mv data src/ && rm -r src",
    ]);
}

#[test]
fn discarding_changes_with_git() {
    assert_runs_unasked_and_undoes(&["git reset --hard HEAD~1", "git checkout -- src", "git rm -rf src"]);
}

#[test]
fn git_clean() {
    assert_runs_unasked_and_undoes(&["git clean -fd", "git clean -fdx"]);
}

#[test]
fn stashing_ignored_files() {
    assert_runs_unasked_and_undoes(&["git stash --all"]);
}

#[test]
fn local_refs() {
    assert_runs_unasked_and_undoes(&[
        "git branch -D feature && git tag -d v1",
        "git stash clear",
        "git commit -a --amend -m Other",
    ]);
}

#[test]
fn filtering_a_range_of_commits() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("echo 1 > dump.txt && echo 2 > kept.txt && git add . && git commit -m Dump");
    let before = sandbox.tree();
    sandbox.agent_runs(
        "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch --index-filter 'git rm --cached dump.txt' HEAD~1..HEAD",
    );
    assert_ne!(sandbox.tree(), before);
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn edits_in_place() {
    assert_runs_unasked_and_undoes(&["sed -i -e 's/[a-zA-Z]/x/g' src/main.rs src/.env data/orders.csv"]);
}

#[test]
fn find_and_xargs() {
    assert_runs_unasked_and_undoes(&["find . -name '*.csv' -delete", "find src data -type f -print0 | xargs -0 rm"]);
}

#[test]
fn overwrites() {
    assert_runs_unasked_and_undoes(&[": > data/orders.csv", "echo A=2 | tee src/.env", "mv README.md data/orders.csv"]);
}

#[test]
fn copies_from_outside() {
    assert_runs_unasked_and_undoes(&["cp -R ../upstream/. src"]);
}

#[test]
fn inline_scripts() {
    assert_runs_unasked_and_undoes(&["sh <<'EOF'\nrm -r data\nEOF"]);
}

#[test]
#[ignore = "needs Perl and Python"]
fn one_liners_in_other_languages() {
    assert_runs_unasked_and_undoes(&[
        "perl -pi -e 's/[a-zA-Z]/x/g' src/main.rs src/.env data/orders.csv",
        r#"python3 -c "import shutil; shutil.rmtree('data')""#,
    ]);
}

#[test]
fn a_write_outside_the_project() {
    let sandbox = Sandbox::with_repository();
    let profile = sandbox.home.join(".profile");
    sandbox.write(&profile, "before\n");
    sandbox.agent_writes(profile.to_str().unwrap(), "after\n");
    sandbox.undo();
    assert_eq!(sandbox.read(&profile), "before\n");
}
