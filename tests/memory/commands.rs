//! The `memory` commands.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{ANSWER, QUESTION, of};
use crate::support::Sandbox;

#[test]
fn search_finds_identifiers_whole_and_by_their_parts() {
    let sandbox = Sandbox::new();
    assert!(sandbox.found_ids("anything").is_empty());
    let texts = [
        ("snake", "max_retry_count is read once"),
        ("camel", "parseAuthHeader drops the scheme"),
        ("path", "the loader is in src/config/loader.rs"),
        ("code", "ECONNRESET and E0502 both showed up"),
        ("prose", "a count of each retry, to the max; parse the header for auth; a config loader in src"),
        ("korean", "캐시를 비우면 로그인이 됩니다"),
        ("chinese", "清空缓存以后可以登录"),
    ];
    sandbox.import_lines(&texts.map(|(id, text)| json!({"id": id, "text": text})));
    for (query, id) in [
        ("max_retry_count", "snake"),
        ("parseAuthHeader", "camel"),
        ("auth scheme", "camel"),
        ("loader.rs", "path"),
        ("error[e0502]", "code"),
        ("--\"ECONNRESET\" OR *", "code"),
        ("캐시", "korean"),
        ("缓存", "chinese"),
    ] {
        assert_eq!(sandbox.found_ids(query)[0], id, "{query}");
    }
}

#[test]
fn neighbours_and_dates_count() {
    let sandbox = Sandbox::new();
    let memory = |id, session, month, text| json!({"id": id, "session": session, "time": format!("2024-{month}-10T09:00:00Z"), "text": text});
    sandbox.import_lines(&[
        memory("question", "s", "03", "Which broker should carry the billing events?"),
        memory("march", "m", "03", "Rotated the signing certificate"),
        memory("answer", "s", "03", "Take NATS."),
        memory("june", "j", "06", "Rotated the signing certificate"),
    ]);
    assert_eq!(sandbox.found_ids("billing broker"), ["question", "answer"]);
    assert_eq!(sandbox.found_ids("signing certificate")[0], "june");
    assert_eq!(sandbox.found_ids("signing certificate in March 2024")[0], "march");
}

#[test]
fn export_then_import_loses_nothing_and_twice_adds_nothing() {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    first.whole_turn("a", "1", QUESTION, &format!("{ANSWER}\n```toml\nmax_pool_size = 12\n```"));
    first.run(&["memory", "add", "--tag", "ops", "배포는", "화요일"]).success();
    first.import_lines(&[json!({"id": "x", "text": "One text"}), json!({"id": "x", "text": "Another text"})]);
    let file = first.base.join("export.jsonl");
    let file = file.to_str().unwrap();
    first.run(&["memory", "export", file]).success();
    assert_eq!(second.run(&["memory", "import", "--json", file]).json()["added"], 4);
    assert_eq!(second.run(&["memory", "import", "--json", file]).json()["known"], 4);
    assert_eq!(second.run(&["memory", "export"]).success(), first.read(file));
    assert_eq!(second.found_ids("ops").len(), 1);
}

#[test]
fn import_reads_files_as_editors_save_them_and_names_a_bad_line() {
    let sandbox = Sandbox::new();
    let line = r#"{"id": "a", "session": "s", "time": "2024-01-01T09:00:00+09:00", "text": "Fine"}"#;
    for bad in ["not json", r#"{"id": "b"}"#, r#"{"text": "x", "time": "Monday"}"#] {
        sandbox.write("bad.jsonl", format!("{line}\n\n{bad}\n"));
        assert!(sandbox.run(&["memory", "import", "bad.jsonl"]).failure().contains("bad.jsonl:3"));
    }
    assert!(sandbox.memories().is_empty());
    sandbox.write("good.jsonl", format!("\u{feff}{line}\r\n\r\n  \r\n"));
    sandbox.run(&["memory", "import", "good.jsonl"]).success();
    assert_eq!(sandbox.only_memory()["time"], "2024-01-01T00:00:00Z");
}

#[test]
fn import_finds_this_projects_transcripts() {
    let sandbox = Sandbox::new();
    let write = |cwd: &Path, session: &str, prompts: &[&str]| {
        let mut rows = String::new();
        for (place, prompt) in prompts.iter().enumerate() {
            let user = json!({"type": "user", "cwd": cwd, "timestamp": "2024-01-01T00:00:00Z", "sessionId": session,
                "promptId": format!("{session}-{place}"), "message": {"content": prompt}});
            let attachment = json!({"type": "attachment", "attachment": {"content": ["Injected earlier."]}});
            let assistant = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}});
            rows += &format!("{user}\n{attachment}\n{assistant}\n");
        }
        let folder = cwd.to_str().unwrap().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        sandbox
            .write(sandbox.home.join(format!(".claude/projects/{folder}/{session}.jsonl")), rows + "{\"type\": \"us");
    };
    let command = "<command-name>/alfred:1-plan</command-name><command-args>OAuth login via Keycloak</command-args>";
    write(
        &sandbox.project,
        "a",
        &[QUESTION, "thanks", "<task-notification>Watched build ended nicely</task-notification>"],
    );
    write(&sandbox.project.join("src"), "b", &[command]);
    write(&sandbox.base.join("project-two"), "c", &["A neighbour's secret recipe for marmalade"]);
    // People link a folder of transcripts to where they keep it.
    sandbox.shell("cd ../home/.claude/projects && set -- ./*-src && mv \"$1\" ../kept && ln -s ../kept \"$1\"");
    sandbox.whole_turn("a", "0", QUESTION, ANSWER);

    let import = || sandbox.run(&["memory", "import", "--json"]).json();
    assert_eq!(import(), json!({"added": 1, "known": 1, "dropped": 1}));
    let imported = sandbox.memories().pop().unwrap();
    assert_eq!(imported["text"], "/alfred:1-plan OAuth login via Keycloak\n\nDone.");
    sandbox.run(&["memory", "forget", imported["id"].as_str().unwrap()]).success();
    assert_eq!(import()["added"], 0);
}

#[test]
fn forget_leaves_the_text_in_no_file() {
    let sandbox = Sandbox::with_repository();
    let others: Vec<_> = (0..300)
        .map(|number| json!({"session": number % 7, "text": format!("Note {number} on the warehouse")}))
        .collect();
    sandbox.import_lines(&others);
    sandbox.prompt_in("a", "1", "The quokka acquisition closes on Friday at the warehouse");
    let call = of("a", "1", Sandbox::call("Bash", &json!({"command": "echo quokka > notes"})));
    sandbox.play(&call, || sandbox.write("notes", "elsewhere"));
    sandbox.stop_with("a", "1", "I will keep the quokka quiet.");
    let late = json!({"message_id": "m", "index": 0, "final": true, "delta": "I will keep the quokka quiet."});
    sandbox.hook("MessageDisplay", &of("a", "1", late));
    let id = sandbox.found_ids("quokka").remove(0);
    assert!(sandbox.run(&["memory", "show", &id]).success().contains("quokka quiet"));

    assert!(sandbox.run(&["memory", "forget", &id, "nonsense"]).failure().contains("nonsense"));
    sandbox.run(&["memory", "forget", &format!("[{id}]")]).success();
    assert_eq!(sandbox.state_files_with("quokka"), [] as [PathBuf; 0]);
    assert!(sandbox.found_ids("quokka").is_empty());
    assert_eq!(sandbox.memories().len(), 300);
    sandbox.run(&["memory", "show", &id]).failure();
}

#[test]
fn adding_a_text_again_adds_its_tags() {
    let sandbox = Sandbox::new();
    for tag in ["ops", "net"] {
        sandbox.run(&["memory", "add", "--tag", tag, "Use the VPN"]).success();
    }
    assert_eq!(sandbox.only_memory()["tags"], json!(["net", "ops"]));
    assert_eq!(sandbox.run(&["memory", "list", "-n", "0"]).success(), "");
}

#[test]
fn another_program_s_fields_do_not_stop_an_import() {
    let sandbox = Sandbox::new();
    sandbox.import_lines(&[json!({"text": "Use the VPN", "source": "slack", "tags": 3, "turn": {"n": 1}})]);
    assert_eq!(sandbox.only_memory()["text"], "Use the VPN");
}
