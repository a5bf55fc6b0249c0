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
fn an_ignored_file_is_touched_only_if_the_step_deleted_or_named_it() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("echo 1 > .env; echo 1 > server.log; echo 1 > gone.log");
    let call = Sandbox::call("Bash", &json!({"command": "echo 2 > .env; make"}));
    sandbox.play(&call, || drop(sandbox.shell("echo 2 > .env; echo 2 >> server.log; rm gone.log; touch new.log")));
    sandbox.undo();
    assert_eq!(
        [".env", "server.log", "gone.log", "new.log"].map(|name| sandbox.read(name)),
        ["1\n", "1\n2\n", "1\n", ""]
    );
}

#[test]
fn ignored_folders_are_saved_when_a_command_destroys_them_unless_rebuildable() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("data/sets/a.csv", "1,2");
    sandbox.write("big.log", vec![b'x'; 2 << 20]);
    sandbox.assert_undoes("rm -rf data big.log");
    sandbox.assert_undoes("echo lost > data/sets/a.csv");
    sandbox.write("target/built", vec![b'y'; 3 << 20]);
    let size = store_size(&sandbox);
    sandbox.write(".venv/.gitignore", "*");
    sandbox.write(".venv/lib/package", vec![b'z'; 3 << 20]);
    sandbox.agent_runs("rm -rf target .venv");
    assert!(store_size(&sandbox) < size + 10_000);
}

#[test]
fn what_no_checkpoint_holds_is_moved_back_and_its_copies_are_never_deleted() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir -p data src/data target; echo precious | tee data/db src/data/upload target/built; head -c 2000000 /dev/zero > big.log");
    let by_script = |script: &str| {
        sandbox.play(&Sandbox::call("Bash", &json!({"command": "sh tidy.sh"})), || drop(sandbox.shell(script)))
    };
    let before = sandbox.tree();
    for script in ["mv data data2", "git mv src web", "mv big.log big.bin", "mv target target.old", "mv data old.log"] {
        by_script(script);
        sandbox.undo();
        assert!(sandbox.tree() == before, "{script}");
    }
    by_script("tar cf archive.tar data; rm -r data");
    assert!(sandbox.run(&["undo"]).failure().contains("archive.tar: it may hold the only copy of data"));
    sandbox.run(&["undo", "--keep"]).success();
    assert!(sandbox.exists("archive.tar"));
    by_script("git stash -q --all");
    sandbox.run(&["undo"]);
    assert_eq!(sandbox.shell("git show 'stash^3:src/data/upload'"), "precious\n");
}

#[test]
fn undo_names_what_it_passes_over() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo .env > .gitignore; echo old > .env");
    sandbox.agent_runs("touch work");
    sandbox.agent_runs("git init -q --template=");
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "sh setup.sh"})), || sandbox.write(".env", "new"));
    let id = sandbox.newest_checkpoint();
    let report = sandbox.run(&["undo"]).failure();
    assert!(
        report.contains(&format!("checkpoint restore {id} .env")) && report.contains("repository stays"),
        "{report}"
    );
    sandbox.run(&["undo", ".env"]).success();
    assert_eq!((sandbox.read(".env").as_str(), sandbox.exists("work")), ("old\n", true));
}

#[test]
fn ignored_files_that_a_command_reaches_without_naming_them_are_saved() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "echo build/ >> .gitignore; git commit -qam Ignore; git checkout -qb other; mkdir data; echo theirs > data/x
         git add -f data/x; git commit -qm Data; git checkout -q main; mkdir -p data build; echo mine | tee data/x build/notes",
    );
    for command in [
        "git reset -q --hard other",
        "git checkout -q other",
        "for f in $(ls data); do rm \"data/$f\"; done",
        "rm -rf build",
    ] {
        sandbox.assert_undoes(command);
    }
}

#[test]
fn undo_stops_at_a_removal_that_it_cannot_take_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("target/built", "x");
    sandbox.agent_runs("touch good");
    sandbox.agent_runs("rm -rf target");
    assert!(sandbox.run(&["undo"]).failure().contains("left: target"));
    assert!(sandbox.exists("good"));
    sandbox.undo();
    assert!(!sandbox.exists("good"));
}

#[test]
fn tracked_files_that_match_an_ignore_rule_are_saved() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir data; echo 1 | tee data/kept data/loose kept.log");
    sandbox.agent_runs("touch warm");
    sandbox.shell("git add -f data/kept kept.log");
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "make"})), || {
        drop(sandbox.shell("echo 2 | tee data/* kept.log"))
    });
    sandbox.undo();
    assert_eq!(["data/kept", "kept.log", "data/loose"].map(|name| sandbox.read(name)), ["1\n", "1\n", "2\n"]);
}

#[test]
fn changing_the_ignore_rules_never_makes_undo_delete_what_they_hid() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir data; echo 1 > data/set; echo 1 > .env");
    sandbox.assert_undoes("rm .gitignore");
    sandbox.assert_undoes("echo src/ >> .gitignore; git rm -rq --cached src");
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
fn a_huge_untracked_file_is_named_once_and_its_deletion_asks() {
    let sandbox = Sandbox::with_repository();
    fs::File::create(sandbox.project.join("src/dump.bin")).unwrap().set_len(200 << 20).unwrap();
    assert!(sandbox.agent_runs("touch one")[0]["systemMessage"].as_str().unwrap().contains("src/dump.bin (too large)"));
    assert!(sandbox.agent_runs("touch two")[0]["systemMessage"].is_null());
    assert!(store_size(&sandbox) < 1 << 20);
    assert!(sandbox.agent_runs_approved("rm -r src").unwrap().contains("src/dump.bin"));
    assert!(sandbox.undo().contains("left: src/dump.bin"));
    assert!(sandbox.exists("src/lib.rs"));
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
