//! What is told of each kind of working tree.

use std::time::Duration;

use super::*;
use crate::tests::Place;

const COMMIT: &str = "echo a > a; echo b > b; git add -A; git commit -qm 'Start here'";
const SUBMODULE: &str = "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin inner; \
    git commit -qm Inner";

fn info(place: &Place, folder: &str) -> Option<GitInfo> {
    GitInfo::start(&place.locate(folder))?.wait(Instant::now() + Duration::from_secs(60))
}

#[test]
fn there_is_nothing_to_tell_outside_git_or_of_a_damaged_repository() {
    for script in ["true", "mkdir .git"] {
        let place = Place::new(script);
        assert_eq!((info(&place, "project"), current_branch(&place.root)), (None, None), "{script}");
    }
}

#[test]
fn head_is_read_before_the_first_commit_and_when_detached() {
    let place = Place::in_git("mkdir deep; touch new");
    let unborn = GitInfo { branch: Some("main".into()), changes: Some(1), ..GitInfo::default() };
    assert_eq!(info(&place, "project"), Some(unborn));
    assert_eq!(current_branch(&place.root.join("deep")).as_deref(), Some("main"));
    place.shell(&format!("{COMMIT}; git checkout -q --detach"));
    let detached = info(&place, "project").unwrap();
    assert_eq!((detached.branch, current_branch(&place.root)), (None, None));
    assert_eq!((detached.subject.as_deref(), detached.changes), (Some("Start here"), Some(0)));
}

#[test]
fn a_worktree_has_its_own_branch_and_changes() {
    let place =
        Place::in_git(&format!("{COMMIT}; git worktree add -q -b fix/it ../side; cd ../side; git mv a 'R c'; rm b"));
    let side = info(&place, "side").unwrap();
    assert_eq!((side.branch.as_deref(), side.changes), (Some("fix/it"), Some(2)));
    assert_eq!(current_branch(&place.environment.home.join("side")), side.branch);
    assert_eq!(info(&place, "project").unwrap().changes, Some(0));
}

#[test]
fn a_submodule_is_one_change_at_most() {
    let place = Place::in_git(&format!("{COMMIT}; {SUBMODULE}"));
    for (script, changes) in [
        ("true", 0),
        ("touch inner/x inner/y", 1),
        ("git -C inner commit -qm More --allow-empty", 1),
        ("git submodule -q deinit -f inner", 0),
    ] {
        place.shell(script);
        assert_eq!(info(&place, "project").unwrap().changes, Some(changes), "{script}");
    }
}

#[test]
fn the_filters_of_a_submodule_are_not_run() {
    let filter = "echo '* filter=own' > .gitattributes; git config filter.own.clean \"touch $HOME/ran\"; echo c > a";
    let place = Place::in_git(&format!("{COMMIT}; {SUBMODULE}; cd inner; {filter}"));
    assert_eq!(info(&place, "project").unwrap().changes, Some(1));
    assert!(!place.environment.home.join("ran").exists());
}
