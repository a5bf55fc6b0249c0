//! From a turn's events to its memory.

use serde_json::json;

use super::{ANSWER, FOLLOW_UP, QUESTION, of, token};
use crate::support::{Sandbox, eventually};

fn stream(sandbox: &Sandbox, message: &str, index: usize, delta: &str) {
    let chunk = json!({"message_id": message, "index": index, "final": false, "delta": delta});
    sandbox.hook("MessageDisplay", &of("a", "1", chunk));
}

#[test]
fn a_turn_becomes_one_memory_with_its_artifacts() {
    let sandbox = Sandbox::with_repository();
    sandbox.prompt_in("a", "1", "Fix the warehouse timeout in src/lib.rs, see `open_pool`");
    for (index, delta) in [(1, "```rust\nfn two() {}\n```\n"), (0, "First a look at the pool.\n")] {
        stream(&sandbox, "m1", index, delta);
    }
    let write = json!({"file_path": sandbox.project.join("src/lib.rs"), "content": "fn two() {}"});
    sandbox.play(&of("a", "1", Sandbox::call("Write", &write)), || sandbox.write("src/lib.rs", "fn two() {}"));
    let mut failure = Sandbox::call("Bash", &json!({"command": "make"}));
    failure["error"] = "Exit code 2\nno rule".into();
    sandbox.hook("PostToolUseFailure", &of("a", "1", failure));
    stream(&sandbox, "m2", 0, &ANSWER[..40]);
    sandbox.hook("Stop", &of("a", "1", json!({"last_assistant_message": ANSWER, "model": "a-model"})));

    let memory = sandbox.only_memory();
    let turn = &memory["turn"];
    assert_eq!(turn["answer"], format!("First a look at the pool.\n```rust\nfn two() {{}}\n```\n\n{ANSWER}"));
    assert_eq!(
        turn["artifacts"],
        json!({
            "files_mentioned": ["src/lib.rs"],
            "code_references": ["open_pool"],
            "files_changed": ["src/lib.rs"],
            "tools": ["Bash", "Write"],
            "failures": ["Bash: Exit code 2 no rule"],
            "code_blocks": [{"language": "rust", "code": "fn two() {}"}],
        })
    );
    assert_eq!([&turn["outcome"], &turn["model"], &turn["prompt_id"]], ["completed", "a-model", "a-1"]);
    sandbox.run(&["checkpoint", "show", turn["checkpoint"].as_str().unwrap()]).success();
    assert_eq!(turn["message_ids"], json!(["m1", "m2"]));
    assert_eq!(memory["tags"], json!(["bug", "rust"]));
    assert_eq!(turn["quality"]["factors"]["work"], 1.0);
}

#[test]
fn the_transcript_stands_in_for_a_client_that_streams_nothing() {
    let sandbox = Sandbox::new();
    let assistant = |id: &str, block| {
        let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 5, "output_tokens": 10});
        json!({"type": "assistant", "message": {"id": id, "model": "a-model", "usage": usage, "content": [block]}})
    };
    let earlier = format!("{}\n", assistant("m0", json!({"type": "text", "text": "An earlier turn."})));
    sandbox.write(sandbox.home.join("transcript.jsonl"), &earlier);
    sandbox.prompt_in("a", "1", QUESTION);
    let rows = [
        json!({"type": "user", "promptId": "a-1", "message": {"content": QUESTION}}),
        assistant("m1", json!({"type": "text", "text": "Reading first."})),
        assistant("m1", json!({"type": "tool_use", "id": "t", "name": "Read", "input": {}})),
        assistant("m2", json!({"type": "text", "text": ANSWER})),
    ];
    sandbox.write(sandbox.home.join("transcript.jsonl"), earlier + &rows.map(|row| row.to_string()).join("\n"));
    sandbox.stop_with("a", "1", ANSWER);

    let turn = &sandbox.only_memory()["turn"];
    assert_eq!(turn["answer"], format!("Reading first.\n\n{ANSWER}"));
    assert_eq!(turn["tokens"], json!({"input": 210, "output": 20}));
    assert_eq!(turn["artifacts"]["tools"], json!(["Read"]));
}

#[test]
fn the_background_job_stores_a_turn_with_no_command_run() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    eventually(
        "the turn is in the store alone",
        || matches!(&sandbox.state_files_with("to twelve cured")[..], [file] if file.ends_with("memories.db")),
    );
}

#[test]
fn an_interrupted_turn_is_stored_on_the_next_event() {
    for (event, fields) in [
        ("UserPromptSubmit", of("a", "2", json!({"prompt": "go on"}))),
        ("SessionEnd", of("a", "1", json!({}))),
        ("SessionStart", of("b", "0", json!({"source": "startup"}))),
    ] {
        let sandbox = Sandbox::new();
        sandbox.prompt_in("a", "1", QUESTION);
        stream(&sandbox, "m1", 0, "The warehouse pool\n");
        sandbox.hook(event, &fields);
        let turn = &sandbox.only_memory()["turn"];
        assert_eq!([&turn["outcome"], &turn["answer"]], ["interrupted", "The warehouse pool"], "{event}");
    }
}

#[test]
fn a_turn_that_only_seemed_abandoned_is_completed() {
    let sandbox = Sandbox::new();
    sandbox.prompt_in("a", "1", QUESTION);
    stream(&sandbox, "m1", 0, "The warehouse pool\n");
    sandbox.hook("SessionStart", &of("b", "0", json!({"source": "startup"})));
    sandbox.stop_with("a", "1", ANSWER);
    let turn = &sandbox.only_memory()["turn"];
    assert_eq!([&turn["outcome"], &turn["answer"]], ["completed", ANSWER]);
}

#[test]
fn what_follows_a_notice_or_a_stop_hook_joins_the_turn() {
    let sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", QUESTION, ANSWER);
    sandbox.stop_with("a", "1", "The tests pass.");
    let injected = sandbox.prompt_in("a", "2", &format!("<task-notification>{FOLLOW_UP}</task-notification>"));
    sandbox.stop_with("a", "2", "The build ended.");
    assert_eq!(injected, "");
    assert_eq!(sandbox.only_memory()["text"], format!("{QUESTION}\n\n{ANSWER}\n\nThe tests pass.\n\nThe build ended."));
}

#[test]
fn the_quality_threshold_decides_what_is_kept() {
    let mut sandbox = Sandbox::new();
    sandbox.whole_turn("a", "1", "thanks, that works", "You're welcome!");
    sandbox.whole_turn("a", "2", "Our staging database listens on port 5544", "Noted.");
    assert_eq!(sandbox.memories().len(), 1);
    sandbox.set_variable("MEMORY_QUALITY_THRESHOLD", "0.95");
    sandbox.whole_turn("b", "1", QUESTION, ANSWER);
    assert_eq!(sandbox.memories().len(), 1);
}

#[test]
fn injected_text_is_not_captured_again() {
    let sandbox = Sandbox::new();
    sandbox.remember(&format!("{QUESTION} {ANSWER}"));
    let injected = sandbox.prompt_in("a", "1", FOLLOW_UP);
    sandbox.stop_with("a", "1", &format!("I was given this:\n{injected}\nSo the pool is to blame."));
    let memories = sandbox.memories();
    let turn = memories.iter().find(|memory| memory["source"] == "captured").unwrap();
    assert_eq!(turn["turn"]["answer"].as_str().unwrap().replace('\n', ""), "I was given this:So the pool is to blame.");
    assert!(memories.iter().any(|memory| memory["last_used"].is_string()));
}

#[test]
fn secrets_reach_no_file_even_in_pieces_that_come_out_of_order() {
    let sandbox = Sandbox::new();
    let token = token();
    let key = [
        "MIIEowIBAAKCAQEAq7Zt3Vb9xK2mLp0Rw8YcN4dHs6FjT1uGe5AoWi7QnXz3Bk9M",
        "u2Jh8Dr4Cy6Sv0Ef1Tg5Ua9Nb3Ow7Px2Qy6Rz0Ia4Kb8Lc2Md6Ne0Of4Pg8Qh2Ri",
        "x9Tk3Wq7Zb==",
    ];
    let marker = |word| format!("-----{word} RSA PRIVATE KEY-----\n");
    let lines = key.map(|line| format!("{line}\n"));
    let pieces = [&marker("BEGIN"), &lines[0], &lines[1], &lines[2], &marker("END"), &token[..14], &token[14..]];
    let assert_clear = || {
        for secret in key.iter().map(|line| &line[2..10]).chain([&token[5..13], &token[20..]]) {
            assert_eq!(sandbox.state_files_with(secret), [] as [std::path::PathBuf; 0], "{secret}");
        }
    };
    sandbox.prompt_in("a", "1", &format!("{QUESTION} Use {token}"));
    for index in [3, 6, 2, 0, 4, 1, 5] {
        stream(&sandbox, "m1", index, pieces[index]);
        assert_clear();
    }
    sandbox.stop_with("a", "1", &pieces.concat());
    sandbox.remember(&format!("The deploy token is {token}"));
    sandbox.import_lines(&[json!({"text": format!("Push with {token}"), "tags": [token]})]);
    assert_eq!(sandbox.memories().len(), 3);
    assert_clear();
}

#[test]
fn a_turn_is_cut_to_the_size_of_one_memory() {
    let mut sandbox = Sandbox::new();
    sandbox.set_variable("MEMORY_MAX_SIZE_MB", "0.01");
    let long = |start: &str| format!("{start} {} The end.", "한 filler ".repeat(3000));
    sandbox.prompt_in("a", "1", &long(QUESTION));
    (0..5).for_each(|index| stream(&sandbox, "m1", index, &long("A piece.")));
    assert!(sandbox.state_files().iter().all(|file| file.metadata().unwrap().len() < 30_000));
    sandbox.stop_with("a", "1", &long(ANSWER));
    let text = sandbox.only_memory()["text"].as_str().unwrap().to_owned();
    assert!(text.len() <= 10_000 && text.starts_with(QUESTION) && text.ends_with("The end."), "{}", text.len());
    assert!(sandbox.run(&["memory", "add", &long("Too long.")]).failure().contains("MEMORY_MAX_SIZE_MB"));
}

#[test]
fn a_turn_is_marked_with_how_much_of_its_work_is_undone() {
    for is_in_buffer in [false, true] {
        let sandbox = Sandbox::with_repository();
        sandbox.prompt_in("a", "1", QUESTION);
        for name in ["one", "two"] {
            let write = Sandbox::call("Write", &json!({"file_path": sandbox.project.join(name), "content": name}));
            sandbox.play(&of("a", "1", write), || sandbox.write(name, name));
        }
        let mark_after = |command: &[&str]| {
            sandbox.run(command).success();
            sandbox.hook("SessionEnd", &of("a", "1", json!({})));
            sandbox.only_memory()["turn"]["undone"].clone()
        };
        if is_in_buffer {
            assert_eq!(mark_after(&["undo", "--turn"]), "undone");
        } else {
            sandbox.stop_with("a", "1", ANSWER);
            assert_eq!([mark_after(&["undo"]), mark_after(&["undo"])], ["partly-undone", "undone"]);
            assert_eq!(mark_after(&["redo"]), "partly-undone");
        }
        assert!(mark_after(&["redo"]).is_null());
    }
}
