//! Finding a project, and its state.

use super::*;
use crate::tests::Place;

const COMMIT: &str = "git commit -qm Start --allow-empty";

#[track_caller]
fn assert_root(place: &Place, folder: &str, root: &str) {
    assert_eq!(place.locate(folder).root, place.environment.home.join(root), "from {folder}");
}

#[test]
fn a_repository_is_found_from_below_and_through_a_link() {
    let place = Place::in_git("mkdir -p a/b; ln -s project/a ../link");
    assert_root(&place, "project/a/b", "project");
    assert_root(&place, "link", "project");
    let project = place.locate("project");
    assert_eq!(project.state, project.workspace_state);
    assert!(!project.git.unwrap().is_linked());
}

#[test]
fn a_worktree_has_its_own_state_and_shares_trust() {
    let mut place = Place::in_git(&format!("{COMMIT}; git worktree add -q ../side; mkdir ../side/a"));
    place.environment.agent.project_folder = Some(place.root.clone());
    assert_root(&place, "side/a", "side");
    let (main, side) = (place.locate("project"), place.locate("side"));
    assert_ne!(side.state, main.state);
    assert_eq!(side.git.as_ref().unwrap().main_worktree(), place.root);
    main.set_trusted(true).unwrap();
    assert!(side.is_trusted());
    assert_eq!(main.with_related(&place.environment).len(), 2);
}

#[test]
fn a_submodule_is_a_project_unless_the_agent_started_above_it() {
    let add = "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin inner";
    let mut place = Place::in_git(&format!("{COMMIT}; {add}"));
    assert_root(&place, "project/inner", "project/inner");
    assert_eq!(place.locate("project/inner").git.unwrap().private, place.root.join(".git/modules/inner"));
    place.environment.agent.project_folder = Some(place.root.clone());
    assert_root(&place, "project/inner", "project");
}

#[test]
fn outside_git_project_files_or_checkpoints_mark_the_root() {
    let place = Place::new("mkdir -p a/b ../moai/.moai ../moai/a");
    assert_root(&place, "moai/a", "moai");
    assert_root(&place, "project/a/b", "project/a/b");
    let project = place.locate("project");
    assert!(project.git.is_none());
    fs::create_dir_all(project.state.join(CHECKPOINTS_FOLDER)).unwrap();
    assert_root(&place, "project/a/b", "project");
}

#[test]
fn the_home_folder_is_never_found_from_below() {
    let mut place = Place::new("git init -q ..; mkdir ../.moai; ln -s . ../alias");
    assert_root(&place, "project", "project");
    assert!(place.locate("").git.is_some());
    place.environment.home.push("alias");
    assert_eq!(place.locate("project").root, place.root);
}

#[test]
fn a_moved_project_keeps_its_state_but_not_its_trust_and_a_copy_gets_neither() {
    let place = Place::in_git(COMMIT);
    let project = place.locate("project");
    project.set_trusted(true).unwrap();
    fs::write(project.state.join("kept"), "").unwrap();
    place.shell("cp -a . ../copy");
    assert!(!place.locate("copy").state.join("kept").exists());
    place.shell("rm -rf ../copy; mv ../project ../moved");
    fs::remove_dir_all(state_folder(&place.environment, &place.environment.home.join("copy"))).unwrap();
    let moved = place.locate("moved");
    assert!(moved.state.join("kept").exists() && !moved.is_trusted());
    assert_eq!(known_projects(&place.environment), [(moved.root, moved.state)]);
}
