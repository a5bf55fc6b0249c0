//! A store that is locked, damaged, newer, shared or killed.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{ANSWER, FOLLOW_UP, QUESTION};
use crate::support::{BINARY, Killer, Sandbox, eventually};

fn set_aside(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut files = sandbox.state_files();
    files.retain(|path| path.file_name().unwrap().to_string_lossy().starts_with("damaged-"));
    files
}

fn notes(count: usize) -> Vec<serde_json::Value> {
    (0..count)
        .map(|number| json!({"id": number, "text": format!("Note {number} says that okapi{number} is shy")}))
        .collect()
}

#[test]
fn a_locked_store_holds_up_nothing_and_the_write_lands_later() {
    let sandbox = Sandbox::new();
    sandbox.remember(FOLLOW_UP);
    let holder = rusqlite::Connection::open(sandbox.memory_store()).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(sandbox.prompt_in("a", "1", QUESTION), "");
    sandbox.stop_with("a", "1", ANSWER);
    sandbox.remember("Added while it was locked");
    drop(holder);
    eventually("both land", || sandbox.memories().len() == 3);
}

#[test]
fn a_garbled_store_is_set_aside_and_memory_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.remember(FOLLOW_UP);
    let garbage = "not a database ".repeat(500);
    fs::write(sandbox.memory_store(), &garbage).unwrap();
    assert_eq!(sandbox.prompt_in("a", "1", QUESTION), "");
    sandbox.stop_with("a", "1", ANSWER);
    eventually("the turn is stored", || sandbox.memories().len() == 1);
    let [aside] = set_aside(&sandbox).try_into().unwrap();
    assert_eq!(sandbox.read(aside), garbage);
}

#[test]
fn what_can_be_read_of_a_damaged_store_is_kept_and_can_still_be_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&notes(400));
    let bytes = fs::read(sandbox.memory_store()).unwrap();
    fs::write(sandbox.memory_store(), &bytes[..bytes.len() - 3 * 4096]).unwrap();
    assert_eq!(sandbox.found_ids("okapi17"), ["17"]);
    assert_eq!((sandbox.memories().len(), set_aside(&sandbox).len()), (400, 1));
    sandbox.run(&["memory", "forget", "17"]).success();
    assert_eq!(sandbox.state_files_with("okapi17 "), [] as [PathBuf; 0]);
}

#[test]
fn no_garbled_page_breaks_a_command() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&notes(30));
    let (store, bytes) = (sandbox.memory_store(), fs::read(sandbox.memory_store()).unwrap());
    for page in 0..bytes.len() / 4096 {
        let mut garbled = bytes.clone();
        garbled[page * 4096..][3000..4090].iter_mut().step_by(7).for_each(|byte| *byte ^= 0xa5);
        fs::write(&store, garbled).unwrap();
        let id = sandbox.remember(&format!("A shy quagga{page}"));
        assert_eq!(sandbox.found_ids(&format!("shy quagga{page}"))[0], id, "page {page}");
    }
}

#[test]
fn a_newer_store_is_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.remember(FOLLOW_UP);
    rusqlite::Connection::open(sandbox.memory_store()).unwrap().execute_batch("PRAGMA user_version=99").unwrap();
    let before = fs::read(sandbox.memory_store()).unwrap();
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    for arguments in [["memory", "search", "x"], ["memory", "add", "x"], ["memory", "forget", "x"]] {
        assert!(sandbox.run(&arguments).failure().contains("newer alfred-hooks"));
    }
    assert!(fs::read(sandbox.memory_store()).unwrap() == before);
}

#[test]
fn a_torn_journal_loses_only_its_torn_line() {
    let sandbox = Sandbox::new();
    sandbox.prompt_in("a", "1", QUESTION);
    let journal =
        sandbox.state_files().into_iter().find(|path| path.parent().unwrap().ends_with("memory/open")).unwrap();
    sandbox.write(&journal, sandbox.read(&journal) + "\n{\"chunk\":{\"mess");
    sandbox.stop_with("a", "1", ANSWER);
    assert_eq!(sandbox.only_memory()["turn"]["answer"], ANSWER);
}

#[test]
fn conversations_at_once_lose_no_turn() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for session in 0..16 {
            scope.spawn(move || {
                for turn in ["1", "2"] {
                    sandbox.whole_turn(
                        &format!("s{session}"),
                        turn,
                        &format!("{QUESTION} case{session}x{turn}"),
                        ANSWER,
                    );
                }
            });
        }
    });
    eventually("all are stored", || sandbox.memories().len() == 32);
    assert_eq!(
        sandbox.run(&["memory", "search", "--json", "--limit", "99", "invoice"]).json().as_array().unwrap().len(),
        32
    );
}

#[test]
fn killing_the_job_that_stores_a_turn_neither_loses_nor_doubles_it() {
    let sandbox = Sandbox::new();
    // The test queues each turn itself, so that the only job is the one that it kills.
    sandbox.remember("A first memory");
    let folder = sandbox.memory_store().with_file_name("");
    fs::create_dir_all(folder.join("queue")).unwrap();
    let (mut killer, mut turns) = (Killer::new(5), 0);
    while !killer.is_done() {
        turns += 1;
        sandbox.prompt_in("a", &turns.to_string(), &format!("Count tapir{turns} in the wetland census"));
        let journal = fs::read_dir(folder.join("open")).unwrap().next().unwrap().unwrap();
        let name = format!("queue/{turns}-{}", journal.file_name().display());
        fs::rename(journal.path(), folder.join(name)).unwrap();
        killer.run(sandbox.command(BINARY).args(["--background", "memory"]).arg(&sandbox.project), b"");
        let found = sandbox.run(&["memory", "search", "--json", "-n", "1", &format!("tapir{turns}")]).json();
        assert_eq!(found[0]["text"], format!("Count tapir{turns} in the wetland census"));
    }
    assert_eq!(sandbox.memories().len(), turns + 1);
    assert!(set_aside(&sandbox).is_empty());
}

#[test]
fn a_killed_forget_can_be_repeated() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&notes(50));
    let mut killer = Killer::new(7);
    while !killer.is_done() {
        let id = sandbox.remember("The quokka merger is off");
        killer.run(sandbox.command(BINARY).args(["memory", "forget", &id]), b"");
        if !sandbox.found_ids("quokka").is_empty() {
            sandbox.run(&["memory", "forget", &id]).success();
        }
        assert_eq!(sandbox.state_files_with("quokka"), [] as [PathBuf; 0]);
        assert_eq!(sandbox.memories().len(), 50);
    }
}

#[test]
fn a_killed_edit_leaves_the_old_note_or_the_new() {
    let sandbox = Sandbox::new();
    let added = sandbox.run(&["memory", "add", "--json", "--pin", "--user", "tapir0"]).json();
    let (id, mut killer, mut edits) = (added["id"].as_str().unwrap(), Killer::new(9), 0);
    let mut old = added["text"].clone();
    while !killer.is_done() {
        edits += 1;
        let new = format!("tapir{edits}");
        killer.run(sandbox.command(BINARY).args(["memory", "edit", id, &new]), b"");
        let note = sandbox.only_memory();
        assert!(note["pinned"] == true && (note["text"] == old || note["text"] == new), "{note}");
        old = note["text"].clone();
        assert_eq!(sandbox.found_ids(old.as_str().unwrap()), [id]);
    }
}

#[test]
fn a_damaged_store_of_the_users_is_reported_and_rebuilt_with_its_pins() {
    let sandbox = Sandbox::new();
    sandbox.run(&["memory", "add", "--pin", "--user", "Answer in Korean"]).success();
    let mut bytes = fs::read(sandbox.memory_store()).unwrap();
    bytes[..16].fill(0);
    fs::write(sandbox.memory_store(), bytes).unwrap();
    let start = || sandbox.hook("SessionStart", &json!({"source": "startup"})).to_string();
    assert!(start().contains("cannot look for pinned notes"));
    eventually("the note is back", || start().contains("Answer in Korean"));
}

#[test]
fn a_broken_header_loses_nothing_and_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&notes(400));
    let mut bytes = fs::read(sandbox.memory_store()).unwrap();
    bytes[..16].fill(0);
    fs::write(sandbox.memory_store(), bytes).unwrap();
    assert!(sandbox.run(&["memory", "list"]).stderr.contains("damaged-"));
    assert_eq!(sandbox.memories().len(), 400);
    assert!(sandbox.run(&["status"]).success().contains("damaged-"));
}
