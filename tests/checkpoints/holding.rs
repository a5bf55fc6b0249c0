//! What a checkpoint holds, and what it says of the rest.

use std::fs;

use serde_json::json;

use crate::support::{Sandbox, eventually};

fn store_size(sandbox: &Sandbox) -> u64 {
    let data = sandbox
        .state_files()
        .into_iter()
        .filter(|file| file.extension().is_some_and(|kind| kind == "data" || kind == "pack"));
    data.map(|file| file.metadata().unwrap().len()).sum()
}

#[test]
fn modes_links_empty_folders_and_changes_of_kind_are_exact() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.assert_undoes("chmod 777 src/lib.rs src/empty && chmod 555 src");
    sandbox.assert_undoes("rm -r src && echo file > src && rm README.md && mkdir -p README.md/inner");
    sandbox.assert_undoes("ln -sf nowhere src/link && rmdir src/empty && : > src/untracked.bin");
    sandbox.assert_undoes("mv src moved");
}

#[test]
fn odd_names_survive() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(r#"mkdir odd; cd odd; for name in 'a b' $'new\nline' -rf 한글 '\x41' '*' '"'; do echo x > "./$name"; done; echo x > $'\xff\xfe' || true"#);
    sandbox.assert_undoes("rm -r odd");
}

#[test]
fn fifos_and_sockets_neither_hang_nor_hinder() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkfifo src/pipe");
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.project.join("socket")).unwrap();
    sandbox.agent_runs("rm -r src");
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs") && sandbox.exists("socket"));
}

#[test]
fn a_restore_never_writes_through_a_symlink() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("../elsewhere/lib.rs", "precious");
    sandbox.assert_undoes("rm -r src && ln -s ../elsewhere src");
    sandbox.agent_runs("rm src/lib.rs src/main.rs");
    sandbox.shell("rmdir src && ln -s ../elsewhere src");
    assert!(sandbox.run(&["undo"]).failure().contains("src is no longer a folder"));
    assert_eq!(sandbox.read("../elsewhere/lib.rs"), "precious");
    assert!(!sandbox.exists("../elsewhere/main.rs"));
}

#[test]
fn a_rewrite_with_the_same_size_and_mtime_is_seen() {
    let sandbox = Sandbox::with_repository();
    for round in 0..10 {
        sandbox.shell(&format!("echo {round} > file; touch -t 202001010000 file; sleep 0.0{}", round % 4));
        sandbox.assert_undoes("echo x > file; touch -t 202001010000 file");
    }
}

#[test]
fn an_edit_outside_the_project_or_through_a_link_is_undone() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("../notes.txt", "old");
    sandbox.shell("ln -s ../notes.txt link");
    for path in ["../notes.txt", "link"] {
        sandbox.agent_writes(path, "new");
        sandbox.undo();
        assert_eq!(sandbox.read("../notes.txt"), "old");
    }
}

#[test]
fn an_unchanged_tree_stores_nothing_new_and_names_stay_unique() {
    let sandbox = Sandbox::with_repository();
    let idle = || sandbox.play(&Sandbox::call("Bash", &json!({"command": "make"})), || ());
    idle();
    let size = store_size(&sandbox);
    for _ in 0..5 {
        idle();
    }
    assert_eq!(store_size(&sandbox), size);
    let names: std::collections::BTreeSet<String> =
        sandbox.checkpoints().iter().map(|step| step["name"].to_string()).collect();
    assert_eq!(names.len(), 6);
}

#[test]
fn taking_a_checkpoint_leaves_the_project_as_it_was_and_the_store_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_work_in_progress();
    let listing = "find . -type f -exec cksum {} + | sort";
    let before = sandbox.shell(listing);
    let token = format!("ghp_{}", "a1B2".repeat(9));
    sandbox.play(&Sandbox::call("Bash", &json!({"command": format!("deploy --token {token}")})), || ());
    assert_eq!(sandbox.shell(listing), before);
    assert_eq!(sandbox.state_files_with(&token), [] as [std::path::PathBuf; 0]);
    let own = sandbox.state_files().into_iter().filter(|file| !file.to_string_lossy().contains("/linked/"));
    for file in own.chain([sandbox.state.clone()]) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", file.display());
    }
}

#[test]
fn a_project_at_home_gets_a_notice_and_no_walk() {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.home.clone();
    sandbox.write("letter", "old");
    assert!(
        sandbox.hook("SessionStart", &json!({}))["systemMessage"]
            .as_str()
            .unwrap()
            .contains("only edits are checkpointed")
    );
    sandbox.agent_runs("touch other");
    assert_eq!(store_size(&sandbox), 0);
    sandbox.agent_writes("letter", "new");
    sandbox.undo();
    assert_eq!(sandbox.read("letter"), "old");
}

#[test]
fn the_first_snapshot_is_taken_in_the_background() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "some words to look for");
    sandbox.hook("SessionStart", &json!({"source": "startup"}));
    eventually("the first snapshot", || sandbox.state_files().iter().any(|file| file.ends_with("maintained")));
    assert!(!sandbox.state_files_with("some words to look for").is_empty());
}

#[test]
fn a_moved_project_keeps_its_checkpoints_and_loses_its_trust() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.run(&["trust"]).success();
    sandbox.agent_runs("rm -r src");
    fs::rename(&sandbox.project, sandbox.base.join("renamed")).unwrap();
    sandbox.project = sandbox.base.join("renamed");
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs"));
    assert!(!sandbox.state_files().iter().any(|file| file.ends_with("trusted")));
}
