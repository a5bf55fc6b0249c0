//! Just-in-time documents, phase context, library versions, notifications and cleaning up.

use serde_json::{Value, json};

use super::{context_of, moai_project};
use crate::support::{Sandbox, eventually};

fn offered(sandbox: &Sandbox, session: &str, prompt: &str) -> Vec<String> {
    let context = context_of(&sandbox.hook("UserPromptSubmit", &json!({"session_id": session, "prompt": prompt})));
    context.lines().filter_map(|line| Some(line.strip_prefix("📎 Context: ")?.to_owned())).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn documents_that_exist_are_offered_by_word_once_a_conversation() {
    let sandbox = moai_project();
    sandbox.write(".moai/memory/DEVELOPMENT-GUIDE.md", "guide");
    sandbox.write("tests/a.py", "");
    assert_eq!(offered(&sandbox, "a", "/alfred:1-plan the latest contest"), NONE);
    assert_eq!(offered(&sandbox, "a", "<task-notification>test</task-notification>"), NONE);
    let both = offered(&sandbox, "a", "/ALFRED:2-run and Test it");
    assert!(
        both[0].eq_ignore_ascii_case(".moai/memory/development-guide.md")
            && sandbox.exists(&both[0])
            && both[1] == "tests/",
        "{both:?}"
    );
    assert_eq!(offered(&sandbox, "a", "/alfred:2-run and test again"), NONE);
    assert_eq!(offered(&sandbox, "b", "test"), ["tests/"]);
}

#[test]
fn a_named_spec_brings_its_status_tests_and_code() {
    let sandbox = moai_project();
    assert_eq!(offered(&sandbox, "a", "see AUTH-0012, SHA-256 and PAY-001"), NONE);
    let line = ".moai/specs/SPEC-AUTH-001/spec.md (SPEC AUTH-001 \"Title of AUTH-001\", status active; tests: app/login.test.ts:1; code: app/login.php:2)";
    assert_eq!(offered(&sandbox, "a", "SPEC-AUTH-001을 구현해"), [line]);
    assert_eq!(offered(&sandbox, "a", "and @CODE:AUTH-001 again"), NONE);
    assert!(sandbox.run(&["context", "docs", "fix auth-001"]).success().contains("because the prompt names AUTH-001"));
}

#[test]
fn any_project_maps_prompts_and_files_to_its_documents() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir docs && touch docs/{deploy,tickets,schema}.md ../private.md");
    let rules = json!([
        {"words": ["deploy*"], "documents": ["docs/deploy.md", "docs/absent.md", "../private.md"]},
        {"pattern": "ticket \\d+", "documents": ["docs/tickets.md"]},
        {"files": ["db/**", "*.sql"], "documents": ["docs/schema.md"]},
        {"pattern": "(", "documents": ["README.md"]},
    ]);
    sandbox.write(".claude/alfred.json", json!({"context": {"rules": rules}}).to_string());
    assert_eq!(
        offered(&sandbox, "a", "Deploying Ticket 12, with `x/y.sql`."),
        ["docs/deploy.md", "docs/tickets.md", "docs/schema.md"]
    );
    let read = |path: &str| {
        context_of(
            &sandbox.hook("PostToolUse", &Sandbox::call("Read", &json!({"file_path": sandbox.project.join(path)}))),
        )
    };
    assert_eq!(read("src/lib.rs"), "");
    assert!(read("db/a/b.rs").ends_with("Context: docs/schema.md"));
    assert_eq!(read("db/c.rs"), "");
    assert!(sandbox.run(&["context", "docs", "x"]).stderr.contains("context.rules.3: pattern"));
}

#[test]
fn a_document_over_the_budget_waits_for_a_prompt_with_room() {
    let mut sandbox = moai_project();
    sandbox.write("tests/a.py", "");
    sandbox.set_variable("CONTEXT_MAX_TOKENS", "20");
    assert_eq!(offered(&sandbox, "a", "test AUTH-001"), ["tests/"]);
    sandbox.variables.clear();
    assert_eq!(offered(&sandbox, "a", "test AUTH-001").len(), 1);
}

/// Changes one member of the only stored value in `folder`.
fn alter_stored(sandbox: &Sandbox, folder: &str, key: &str, value: Value) {
    let file = sandbox.state_files().into_iter().find(|file| file.parent().unwrap().ends_with(folder)).unwrap();
    let mut entry: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    entry[key] = value;
    sandbox.write(file, entry.to_string());
}

fn seconds_ago(seconds: i64) -> Value {
    json!(jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds))
}

#[test]
fn phase_context_lasts_ten_minutes_across_processes() {
    let sandbox = Sandbox::new();
    let load = || sandbox.run(&["context", "load", "../plan", "--json"]).json();
    sandbox.run(&["context", "save", "../plan", "[1]"]).success();
    sandbox.run_with_input(&["context", "save", "../plan"], "\u{feff}{\"a\": \"값\"}\r\n".as_bytes()).success();
    assert!(sandbox.run(&["context", "save", "../plan", "{oops"]).failure().contains("not JSON"));
    for (age, value) in [(500, json!({"a": "값"})), (600, Value::Null), (-3600, Value::Null)] {
        alter_stored(&sandbox, "phases", "saved", seconds_ago(age));
        assert_eq!(load(), value, "{age}");
    }
    sandbox
        .run(&["context", "save", "../plan", &json!({"password": "sword".to_owned() + "fish"}).to_string()])
        .success();
    assert!(sandbox.state_files_with("swordfish").is_empty());
    assert_eq!(sandbox.run(&["context", "clear", "--json"]).json(), json!({"cleared": 1}));
    assert_eq!(sandbox.run(&["context", "load", "../plan"]).success(), "");
    sandbox.run(&["context", "save", "plan", "1"]).success();
    alter_stored(&sandbox, "phases", "version", json!(2));
    assert!(sandbox.run(&["context", "save", "plan", "2"]).failure().contains("newer"));
}

#[test]
fn a_changed_lock_file_wins_over_a_set_version() {
    let sandbox = Sandbox::new();
    let get = |name| sandbox.run(&["library", "get", name]).success();
    let lock = |version| {
        sandbox.write(
            "backend/uv.lock",
            format!("\u{feff}[[package]]\r\nname = \"fastapi\"\r\nversion = \"{version}\"\r\n"),
        )
    };
    assert_eq!(get("fastapi"), "");
    lock("0.1.0");
    assert_eq!(get("FastAPI"), "0.1.0\n");
    sandbox.run(&["library", "set", "fastapi", "0.2.0"]).success();
    assert_eq!(get("fastapi"), "0.2.0\n");
    lock("0.3.0");
    assert_eq!(get("fastapi"), "0.3.0\n");
    sandbox.write("backend/uv.lock", "<<<<<<< HEAD");
    assert!(sandbox.run(&["library", "get", "other"]).failure().contains("uv.lock"));
    sandbox.shell("rm -r backend");
    for (hours, version) in [(23, "0.2.0\n"), (24, "")] {
        alter_stored(&sandbox, "libraries", "saved", seconds_ago(hours * 3600));
        assert_eq!(get("fastapi"), version);
    }
}

#[test]
fn desktop_notifications_are_raised_when_asked_for_and_never_remotely() {
    let mut sandbox = Sandbox::new();
    let log = sandbox.base.join("raised");
    for notifier in ["notify-send", "osascript"] {
        sandbox.write(format!("../bin/{notifier}"), format!("#!/bin/sh\necho \"$@\" >> {}\n", log.display()));
    }
    sandbox.shell("chmod +x ../bin/*");
    sandbox.set_variable("PATH", sandbox.base.join("bin").to_str().unwrap());
    sandbox.hook("Notification", &json!({"message": "not asked for"}));
    sandbox.configure(&json!({"context": {"desktop_notifications": ["Notification", "SubagentStop"]}}));
    sandbox.hook("Stop", &json!({}));
    sandbox.hook("SubagentStop", &json!({"agent_type": ""}));
    sandbox.set_variable("CLAUDE_CODE_REMOTE", "true");
    sandbox.hook("Notification", &json!({"message": "remote"}));
    sandbox.variables.pop();
    sandbox.hook("Notification", &json!({"message": "-x $(needs) you"}));
    eventually("the notifier runs", || {
        std::fs::read_to_string(&log).is_ok_and(|raised| raised.ends_with("-x $(needs) you\n"))
    });
    assert_eq!(sandbox.read(&log).lines().count(), 1);
    assert!(sandbox.run(&["log"]).success().contains("not asked for"));
}

#[test]
fn a_conversation_s_end_removes_its_files_and_no_other_s() {
    let sandbox = Sandbox::new();
    sandbox.write("tests/a.py", "");
    for session in ["ending", "running", "abandoned"] {
        offered(&sandbox, session, "test");
    }
    sandbox.shell("cd $ALFRED_HOME/projects/*/sessions && touch -t 202001010000 s-abandoned/* s-abandoned");
    sandbox.hook("SessionEnd", &json!({"session_id": "ending"}));
    assert_eq!(sandbox.shell("ls $ALFRED_HOME/projects/*/sessions"), "s-running\n");
}

#[test]
fn a_number_that_would_be_rounded_is_refused() {
    let output = Sandbox::new().run(&["context", "save", "p", r#"{"n":12345678901234567890123}"#]);
    assert!(output.failure().contains("put it in double quotes"));
}
