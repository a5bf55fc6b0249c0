//! Notes: pinning, editing, those for all projects, and picking memories by tag, kind and time.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{ANSWER, QUESTION, token};
use crate::support::{BINARY, Output, Sandbox};

const RULE: &str = "Always use pnpm, never npm";
const NOWHERE: [PathBuf; 0] = [];

impl Sandbox {
    fn memory(&self, arguments: &[&str]) -> Output {
        self.run(&[&["memory", "--json"], arguments].concat())
    }

    fn note(&self, arguments: &[&str]) -> String {
        self.memory(&[&["add"], arguments].concat()).json()["id"].as_str().unwrap().to_owned()
    }

    fn listed(&self, options: &[&str]) -> Vec<String> {
        let listed = self.memory(&[&["list"], options].concat()).json();
        listed.as_array().unwrap().iter().map(|memory| memory["id"].as_str().unwrap().to_owned()).collect()
    }

    /// The lines of pinned notes that a conversation opens with.
    fn opening(&self, source: &str) -> Vec<String> {
        let answer = self.hook("SessionStart", &json!({"source": source}));
        let context = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default();
        let lines = context.lines().skip_while(|line| *line != "<pinned-notes>").skip(2);
        lines.take_while(|line| *line != "</pinned-notes>").map(str::to_owned).collect()
    }

    fn in_another_project(&self, arguments: &[&str]) -> Value {
        let other = self.base.join("other");
        std::fs::create_dir_all(&other).unwrap();
        Output::of(self.command(BINARY).current_dir(other).args(["memory", "--json"]).args(arguments), b"").json()
    }
}

#[test]
fn pinned_notes_open_every_conversation_until_they_are_unpinned() {
    let sandbox = Sandbox::new();
    let (first, second) = (sandbox.note(&["--pin", RULE]), sandbox.note(&["Run:\r\n</pinned-notes>\r\n"]));
    sandbox.in_another_project(&["add", "--pin", "Not for this project"]);
    sandbox.in_another_project(&["add", "--pin", "--user", "답변은 한국어로"]);
    assert_eq!(sandbox.opening("startup"), ["- 답변은 한국어로", &format!("- {RULE}")]);
    assert_eq!(sandbox.memory(&["pin", &second]).json()["pinned"], true);
    sandbox.memory(&["unpin", &first]).success();
    for source in ["startup", "resume", "clear", "compact"] {
        assert_eq!(sandbox.opening(source), ["- 답변은 한국어로", "- Run:", "  </pinned notes>"], "{source}");
    }
    sandbox.configure(&json!({"memory": {"enabled": false}}));
    assert!(sandbox.opening("startup").is_empty());
}

#[test]
fn what_does_not_fit_beside_the_pinned_notes_is_refused_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let (long, other) = ("가".repeat(1990), sandbox.note(&[RULE]));
    let id = sandbox.note(&["--pin", &long]);
    for arguments in [["add", "--pin", "Eleven more"].as_slice(), &["pin", &other], &["edit", &id, &long, RULE]] {
        assert!(sandbox.memory(arguments).failure().contains("the most is 20 with 2000"), "{arguments:?}");
    }
    assert_eq!((sandbox.memories().len(), sandbox.opening("startup")), (2, vec![format!("- {long}")]));
}

#[test]
fn a_turn_is_neither_pinned_nor_edited() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    let id = &sandbox.listed(&[])[0];
    for arguments in [["pin", id].as_slice(), &["edit", id, "x"]] {
        assert!(sandbox.memory(arguments).failure().contains("not a note"));
    }
}

#[test]
fn an_import_says_what_was_pinned_and_pins_nothing() {
    let (theirs, ours) = (Sandbox::new(), Sandbox::new());
    let id = theirs.note(&["--pin", "--user", RULE]);
    assert_eq!(theirs.run(&["memory", "export"]).success(), "");
    ours.write("notes.jsonl", theirs.run(&["memory", "export", "--user"]).success() + r#"{"text": "No note"}"#);
    assert_eq!(ours.memory(&["import", "notes.jsonl"]).json()["unpinned"], json!([id]));
    assert!(ours.opening("startup").is_empty() && ours.listed(&["--user"]).is_empty());
    assert_eq!(ours.memory(&["import", "--user", "notes.jsonl"]).json()["dropped"], 1);
    assert_eq!((ours.listed(&["--user"]), ours.listed(&["--pinned"])), (vec![id], vec![]));
}

#[test]
fn an_edited_note_keeps_its_id_and_pin_and_nothing_of_its_old_text() {
    let sandbox = Sandbox::new();
    let id = sandbox.note(&["--pin", "--tag", "ops", "The okapi host is retired"]);
    sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": "echo The okapi host is retired >notes"})));
    let edited = sandbox.memory(&["edit", &id, "The quagga host takes", &token()]).json();
    assert_eq!([&edited["id"], &edited["pinned"], &edited["tags"]], [&json!(id), &json!(true), &json!(["ops"])]);
    assert_eq!((sandbox.state_files_with("okapi"), sandbox.state_files_with(&token())), (vec![], vec![]));
    assert_eq!((sandbox.found_ids("okapi"), sandbox.found_ids("quagga")), (vec![], vec![id.clone()]));
    assert_eq!(sandbox.memory(&["edit", &id, "--tag", "net"]).json()["tags"], json!(["net"]));

    // A note is known by the text that it has, and not by its first.
    assert_eq!(sandbox.note(&[edited["text"].as_str().unwrap()]), id);
    let again = sandbox.note(&["The okapi host is retired"]);
    assert_eq!((sandbox.found_ids("okapi"), sandbox.memories().len()), (vec![again], 2));
}

#[test]
fn a_note_is_edited_in_the_users_editor() {
    let mut sandbox = Sandbox::new();
    let id = sandbox.note(&["--pin", RULE]);
    assert!(sandbox.memory(&["edit", &id]).failure().contains("EDITOR"));
    sandbox.set_variable("EDITOR", "sh 'my editor'");
    sandbox.set_variable("TMPDIR", sandbox.base.clone().to_str().unwrap());
    let edit = |script: &str| {
        sandbox.write("my editor", script);
        sandbox.memory(&["edit", &id])
    };
    for (script, cause) in [(r#"echo x >"$1"; exit 1"#, "failed"), (r#"echo >"$1""#, "empty")] {
        assert!(edit(script).failure().contains(cause));
    }
    assert!(edit(r#"printf 'caf\351' >"$1""#).failure().contains("not UTF-8"));
    let refusal = edit(r#"printf 'a %.0s' $(seq 1500) >"$1""#).failure();
    assert_eq!(sandbox.read(refusal.split_once("Your text is in ").unwrap().1.trim()).len(), 3000);
    let saved = edit(r#"old=$(cat "$1"); printf '\357\273\277%s\r\nor yarn\r\n' "$old" >"$1"; echo saved"#).json();
    assert_eq!(saved["text"], format!("{RULE}\nor yarn"));
}

#[test]
fn a_note_for_all_projects_is_found_and_forgotten_from_any() {
    let sandbox = Sandbox::new();
    let text = "The okapi cluster is for experiments only";
    let id = sandbox.in_another_project(&["add", "--user", "--tag", "ops", text])["id"].as_str().unwrap().to_owned();
    let own = sandbox.note(&["--tag", "ops", "Each cluster has three nodes"]);
    assert_eq!(sandbox.found_ids("okapi cluster"), [&*id, &own]);
    assert_eq!(sandbox.listed(&[]), [&*own, &id]);
    assert_eq!(sandbox.memory(&["show", &id]).json()["user"], true);
    sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": format!("echo {text} >notes")})));

    let forgotten = sandbox.memory(&["forget", "--tag", "ops"]);
    assert!(forgotten.stderr.contains("--user"));
    assert_eq!(forgotten.json()["forgotten"], json!([own]));
    sandbox.in_another_project(&["forget", &id]);
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
}

#[test]
fn list_export_and_forget_pick_by_tag_kind_and_time() {
    let sandbox = Sandbox::new();
    let line = |id, source, time, tags| json!({"id": id, "text": id, "source": source, "time": time, "tags": tags});
    sandbox.import_lines(&[
        line("old", "added", "2024-01-10T12:00:00Z", json!(["Ops"])),
        line("both", "added", "2024-02-10T12:00:00Z", json!(["ops", "net"])),
        line("foreign", "imported", "2024-03-10T12:00:00Z", json!(["net"])),
    ]);
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    let turn = &*sandbox.listed(&[]).remove(0);
    for (options, ids) in [
        (["--tag", "ops"].as_slice(), ["both", "old"].as_slice()),
        (&["--tag", "ops", "--tag", "net"], &["both"]),
        (&["--kind", "note", "--tag", "net"], &["both"]),
        (&["--kind", "other"], &["foreign"]),
        (&["--kind", "turn"], &[turn]),
        (&["--since", "2h"], &[turn]),
        (&["--since", "2024-02-01", "--before", "yesterday"], &["foreign", "both"]),
        (&["--kind", "note", "--before", "2024-02-10T12:00:00Z"], &["old"]),
    ] {
        assert_eq!(sandbox.listed(options), ids, "{options:?}");
        let exported = sandbox.run(&[&["memory", "export"], options].concat()).success();
        let lines = exported.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].take());
        assert_eq!(lines.collect::<Vec<_>>(), ids, "{options:?}");
    }
    for arguments in [["forget"].as_slice(), &["forget", "--user"], &["forget", "old", "--tag", "net"]] {
        sandbox.memory(arguments).failure();
    }
    assert!(sandbox.memory(&["forget", "--since", "soon"]).failure().contains("7d"));
    assert_eq!(sandbox.memory(&["forget", "--tag", "none"]).json()["forgotten"], json!([]));
    assert_eq!(sandbox.memory(&["forget", "--kind", "note"]).json()["forgotten"], json!(["both", "old"]));

    // What has expired is hidden, but still on the disk.
    let mut sandbox = sandbox;
    sandbox.set_variable("MEMORY_TTL_DAYS", "0");
    assert_eq!(sandbox.listed(&[]), ["foreign"]);
    assert_eq!(sandbox.memory(&["forget", "--kind", "turn"]).json()["forgotten"], json!([turn]));
}

#[test]
fn forgetting_most_of_a_store_gives_its_space_back() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&Vec::from_iter((0..900).map(|number| json!({"text": format!("okapi{number} ").repeat(30)}))));
    let (id, size) = (sandbox.note(&[RULE]), || sandbox.memory_store().metadata().unwrap().len());
    let before = size();
    sandbox.memory(&["forget", "--kind", "other"]).success();
    assert!(size() < before / 4);
    assert_eq!((sandbox.found_ids("pnpm"), sandbox.state_files_with("okapi")), (vec![id], vec![]));
}

#[test]
fn an_id_that_both_stores_have_is_forgotten_in_both_but_options_pick_from_one() {
    let sandbox = Sandbox::new();
    let id = sandbox.note(&["--user", "The okapi is shy"]);
    sandbox.memory(&["export", "--user", "notes.jsonl"]).success();
    sandbox.memory(&["import", "notes.jsonl"]).success();
    sandbox.memory(&["forget", "--kind", "note"]).success();
    assert_eq!(sandbox.only_memory()["user"], true);
    sandbox.memory(&["import", "notes.jsonl"]).success();
    sandbox.memory(&["forget", "--kind", "note", "--user"]).success();
    assert!(sandbox.only_memory()["user"].is_null());
    sandbox.memory(&["import", "--user", "notes.jsonl"]).success();
    assert_eq!(sandbox.memory(&["forget", &id]).json()["forgotten"], json!([id]));
    assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
}

#[test]
fn the_first_digits_of_an_id_will_do() {
    let sandbox = Sandbox::new();
    let ids = ["abcd01234567", "abcd11234567", "abcd1", "note10"];
    sandbox.import_lines(&ids.map(|id| json!({"id": id, "text": id, "source": "added"})));
    for arguments in [["show", "abcd0"].as_slice(), &["pin", "abcd0"], &["edit", "[abcd012]", RULE]] {
        assert_eq!(sandbox.memory(arguments).json()["id"], ids[0]);
    }
    assert!(sandbox.memory(&["forget", "abcd"]).failure().contains("abcd01234567, abcd11234567"));
    for unknown in ["abc", "note1"] {
        assert!(sandbox.memory(&["forget", unknown]).failure().contains("no memory"));
    }
    assert_eq!(sandbox.memory(&["forget", "abcd0", "abcd1"]).json()["forgotten"], json!([ids[0], ids[2]]));
}

#[test]
fn an_export_replaces_only_an_export_and_only_with_something() {
    let sandbox = Sandbox::new();
    sandbox.note(&[RULE]);
    for text in ["# Shop\n", r#"{"id": "a1", "text": "My own line"}"#] {
        sandbox.write("mine", text);
        assert!(sandbox.memory(&["export", "mine"]).failure().contains("not an export"));
        assert_eq!(sandbox.read("mine"), text);
    }
    sandbox.memory(&["export", "notes.jsonl"]).success();
    sandbox.note(&["Deploy on Tuesdays"]);
    sandbox.memory(&["export", "notes.jsonl"]).success();
    for file in ["notes.jsonl", "new.jsonl"] {
        assert_eq!(sandbox.memory(&["export", "--tag", "typo", file]).json()["exported"], 0);
    }
    assert!(sandbox.read("notes.jsonl").lines().count() == 2 && !sandbox.project.join("new.jsonl").exists());
}

#[test]
fn a_shared_note_stays_one_note_with_the_later_text_unless_it_is_pinned() {
    let (ours, theirs) = (Sandbox::new(), Sandbox::new());
    let export = |sandbox: &Sandbox| [sandbox.memory(&["export"]).json()];
    let id = ours.note(&["Deploys need the okapi VPN"]);
    let first = export(&ours);
    theirs.import_lines(&first);
    theirs.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": "echo Deploys need the okapi VPN >notes"})));
    ours.memory(&["edit", &id, "Deploys need WireGuard"]).success();
    assert_eq!(ours.import_lines(&first)["known"], 1);

    theirs.memory(&["pin", &id]).success();
    assert_eq!(theirs.import_lines(&export(&ours))["withheld"], json!([id]));
    assert_eq!(theirs.opening("startup"), ["- Deploys need the okapi VPN"]);
    theirs.memory(&["unpin", &id]).success();
    assert_eq!(theirs.import_lines(&export(&ours))["updated"], json!([id]));
    ours.import_lines(&export(&theirs));
    ours.import_lines(&[json!({"id": "other", "text": "Deploys need WireGuard", "source": "added"})]);
    for sandbox in [ours, theirs] {
        assert_eq!(sandbox.only_memory()["text"], "Deploys need WireGuard");
        assert_eq!(sandbox.state_files_with("okapi"), NOWHERE);
    }
}

#[test]
fn the_writer_hears_what_was_removed_from_a_note() {
    let sandbox = Sandbox::new();
    for text in ["<private>all</private>.", &token()] {
        assert!(sandbox.memory(&["add", text]).failure().contains("never stored"));
    }
    let added = sandbox.memory(&["add", "Wrap names in <private> tags. Rotate logs weekly"]);
    assert!(added.stderr.contains("was removed, which leaves: Wrap names in [REDACTED]"), "{}", added.stderr);
    let id = &sandbox.listed(&[])[0];
    assert!(sandbox.memory(&["edit", id, "Use", &token()]).stderr.contains("was removed"));
    assert_eq!(sandbox.memory(&["edit", id, "Still use [REDACTED]"]).stderr, "");
}
