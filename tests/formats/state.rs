//! Memories, the activity log, the JSON files, and a project's identity and trust.

use std::fs;

use serde_json::{Value, json};

use super::{columns, moved_sample, project_state, sample};
use crate::support::{BINARY, Killer, Sandbox, eventually};

const NOTE: &str = "Staging deploys need the VPN";
const TURN: &str = "Why does the cart total ignore the warehouse discount in src/cart.py?\n\n\
    The cause was that the warehouse discount was applied after rounding. I fixed the total in src/cart.py.";

fn search(sandbox: &Sandbox, query: &str) -> Value {
    sandbox.run(&["memory", "search", "--json", query]).json()
}

fn is_trusted(sandbox: &Sandbox) -> bool {
    sandbox.run(&["config", "show", "--json"]).json()["chains"]["lint"].is_object()
}

#[test]
fn memories_are_listed_and_found_beside_a_new_one() {
    let sandbox = sample();
    assert_eq!(
        columns(&sandbox.run(&["memory", "list", "--json"]).json(), &["/text", "/source", "/session", "/tags"]),
        json!([[NOTE, "added", "", ["ops"]], [TURN, "captured", "monday", []]])
    );
    sandbox.run(&["memory", "add", "Invoices are sent on Fridays"]).success();
    for (query, text) in
        [("deploying", NOTE), ("ops", NOTE), ("discounts", TURN), ("invoice", "Invoices are sent on Fridays")]
    {
        assert_eq!(columns(&search(&sandbox, query), &["/text"]), json!([[text]]), "{query}");
    }
    let turn = &search(&sandbox, "warehouse")[0]["turn"];
    assert_eq!(turn["artifacts"]["files_changed"], json!(["data/orders.csv", "src/cart.py"]));
    assert_eq!(turn["conclusion"], TURN.split_once("\n\n").unwrap().1);
    let checkpoint = sandbox.run(&["checkpoint", "show", turn["checkpoint"].as_str().unwrap()]).success();
    assert!(checkpoint.contains("rm -rf data"), "{checkpoint}");
}

#[test]
fn older_memories_are_filtered_pinned_and_forgotten_without_trace() {
    let sandbox = sample();
    let listed = |options: &[&str]| sandbox.run(&[&["memory", "list", "--json"], options].concat()).json();
    assert_eq!(columns(&listed(&["--kind", "turn"]), &["/text"]), json!([[TURN]]));
    let id = listed(&["--kind", "note", "--tag", "ops"])[0]["id"].clone();
    assert_eq!(sandbox.run(&["memory", "add", "--json", "--pin", NOTE]).json()["id"], id);
    assert!(sandbox.hook("SessionStart", &json!({"source": "startup"})).to_string().contains(NOTE));
    sandbox.run(&["memory", "forget", "--since", "2000-01-01"]).success();
    for text in ["need the VPN", "applied after rounding"] {
        assert_eq!(sandbox.state_files_with(text), [] as [std::path::PathBuf; 0]);
    }
}

#[test]
fn a_killed_upgrade_of_the_memories_loses_none() {
    let sandbox = sample();
    let store = project_state(&sandbox).join("memory/memories.db");
    let (old, mut killer) = (fs::read(&store).unwrap(), Killer::new(3));
    while !killer.is_done() {
        fs::write(&store, &old).unwrap();
        killer.run(sandbox.command(BINARY).args(["memory", "list"]), b"");
        assert_eq!(columns(&search(&sandbox, "deploying"), &["/text"]), json!([[NOTE]]));
        let turns = sandbox.run(&["memory", "list", "--json", "--kind", "turn"]);
        assert_eq!((turns.stderr.clone(), columns(&turns.json(), &["/text"])), (String::new(), json!([[TURN]])));
    }
}

#[test]
fn a_prompt_leaves_the_upgrade_of_the_index_to_a_background_job() {
    let sandbox = sample();
    let ask = || {
        let prompt = json!({"session_id": "friday", "prompt": "Do staging deploys need the VPN?"});
        sandbox.hook("UserPromptSubmit", &prompt).to_string()
    };
    assert!(!ask().contains(NOTE));
    eventually("the note is recalled", || ask().contains(NOTE));
}

#[test]
fn a_turn_that_was_open_is_finished_and_stored() {
    let sandbox = sample();
    let answer = "I added a table in src/vat/rates.py, because each country has a rate of its own.";
    sandbox.hook("Stop", &json!({"session_id": "tuesday", "prompt_id": "second", "last_assistant_message": answer}));
    eventually("the turn is stored", || search(&sandbox, "country") != json!([]));
    assert_eq!(
        columns(&search(&sandbox, "country"), &["/turn/prompt", "/turn/answer"]),
        json!([["Replace the flat tax in src/tax.py with a VAT table for each country", answer]])
    );
}

#[test]
fn the_log_is_read_and_added_to() {
    let sandbox = sample();
    let calls = sandbox.run(&["log", "--json", "--event", "PreToolUse"]).json();
    assert_eq!(
        columns(&calls, &["/session", "/tool", "/notes/subject"]),
        json!([
            ["monday", "Bash", "rm -rf data"],
            ["monday", "Edit", "src/cart.py"],
            ["tuesday", "Bash", "git commit -qam Discount && git branch release"],
            ["tuesday", "Write", "src/vat/rates.py"],
            ["tuesday", "Bash", "rm -r src/tax.py serve.sh latest empty && echo MODE=live >.env"],
            ["tuesday", "Bash", "echo oops >README.md"],
        ])
    );
    let figures = || {
        let stats = json!([sandbox.run(&["stats", "--json"]).json()]);
        columns(&stats, &["/total/count", "/total/failures", "/checkpoints/taken", "/memory/captures", "/warnings"])
    };
    assert_eq!(figures(), json!([[20, 2, 6, 1, []]]));
    sandbox.agent_writes("NOTES.md", "new\n");
    assert_eq!(figures(), json!([[22, 2, 7, 1, []]]));
}

#[test]
fn breakers_and_runs_of_chains_are_read() {
    let sandbox = sample();
    let status = sandbox.run(&["chain", "status", "--json"]).json();
    assert_eq!(
        columns(&status["chains"], &["/name", "/last_run/status", "/last_run/steps/0/detail"]),
        json!([
            ["audit", "failed", "exit code 1: two licences are unknown"],
            ["lint", "failed", r#"exit code 1: {"file": "src/cart.py"}"#],
        ])
    );
    assert_eq!(
        columns(&status["breakers"], &["/step", "/state", "/failures"]),
        json!([["licences", "open", 1], ["style", "open", 1]])
    );

    // A failed run lasts a day, by its file's time.
    sandbox.shell(r#"touch "$ALFRED_HOME"/projects/*/chains/failed/*"#);
    let lint = json!({"sequence": [{"name": "style", "command": "cat >replayed"}]});
    sandbox.write(".claude/alfred.json", json!({"chains": {"lint": lint}}).to_string());
    sandbox.shell("alfred-hooks chain reset style && alfred-hooks chain replay lint");
    assert_eq!(sandbox.read("replayed").trim_end(), r#"{"file": "src/cart.py"}"#);
}

#[test]
fn a_conversation_gets_the_reports_that_were_waiting_for_it() {
    let answer = sample().hook("UserPromptSubmit", &json!({"session_id": "tuesday", "prompt": "Go on"}));
    let context = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    for report in ["Background chain `audit` failed.", "two licences are unknown", "README.md"] {
        assert!(context.contains(report), "{context}");
    }
}

#[test]
fn phases_and_library_versions_are_read() {
    let sandbox = sample();
    assert_eq!(sandbox.run(&["context", "load", "plan"]).json(), json!({"spec": "VAT-001"}));

    // A version lasts a day, so the sample's is dated today.
    let file = fs::read_dir(project_state(&sandbox).join("libraries")).unwrap().next().unwrap().unwrap().path();
    let mut entry: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    entry["saved"] = json!(jiff::Timestamp::now());
    sandbox.write(file, entry.to_string());
    assert_eq!(sandbox.run(&["library", "get", "fastapi"]).success(), "0.115.0\n");
}

#[test]
fn uninstall_gives_back_what_the_releases_init_replaced() {
    let sandbox = sample();
    assert!(is_trusted(&sandbox));
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.read(".claude/hooks/alfred/alfred_hooks.py"), "print(\"old hook\")\n");
    assert_eq!(sandbox.read(".claude/settings.json"), sandbox.shell("git show HEAD~2:.claude/settings.json"));
    assert!(!is_trusted(&sandbox));
}

#[test]
fn sync_brings_the_releases_entries_up_to_date() {
    let (old, new) = (sample(), Sandbox::with_repository());
    new.write(".claude/alfred.json", old.read(".claude/alfred.json"));
    new.run(&["init", "--scope", "project"]).success();
    old.run(&["sync"]).success();
    let settings = |sandbox: &Sandbox| serde_json::from_str::<Value>(&sandbox.read(".claude/settings.json")).unwrap();
    assert_eq!(settings(&old), settings(&new));
}

#[test]
fn a_moved_project_is_known_by_its_stored_identity() {
    let sandbox = moved_sample();
    let old = project_state(&sandbox);
    assert_eq!(sandbox.checkpoints().len(), 9);
    assert_ne!(project_state(&sandbox), old);
    assert!(!is_trusted(&sandbox));
}
