//! Calls as the other clients report them: without ids, several at once, or with no end.

use serde_json::{Value, json};

use super::{refusal_id, set_up};
use crate::support::Sandbox;

type Send<'a> = &'a dyn Fn(&str, Value);

fn bash(command: &str, id: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id})
}

fn patch(sections: &str) -> Value {
    json!({"tool_name": "apply_patch", "tool_input": {"command": format!("*** Begin Patch\n{sections}*** End Patch\n")}, "tool_use_id": "p"})
}

fn reason(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap_or_default()
}

#[test]
fn calls_without_ids_are_paired_and_the_same_prompt_twice_is_two_turns() {
    let sandbox = set_up("copilot");
    let before = sandbox.tree();
    let send = |event, command| {
        sandbox.send_as("copilot", event, &json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    };
    for turn in ["first", "second"] {
        sandbox.send_as("copilot", "UserPromptSubmit", &json!({"prompt": "Go on"}));
        for command in ["./a", "./b"] {
            send("PreToolUse", command);
        }
        for command in ["./b", "./a"] {
            sandbox.write(format!("{command}-{turn}"), "");
            send("PostToolUse", command);
        }
        sandbox.write("mine", turn);
        sandbox.send_as("copilot", "Stop", &json!({}));
    }
    let turns = sandbox.history(&[]);
    let steps = turns.iter().flat_map(|turn| turn["steps"].as_array().unwrap());
    let changed = Vec::from_iter(
        steps.map(|step| format!("{} {}", step["summary"], step["changes"][0]["path"]).replace('"', "")),
    );
    assert_eq!(changed, ["./a a-second", "./b b-second", "./a a-first", "./b b-first"]);
    for _ in turns {
        sandbox.run(&["undo", "--turn"]).success();
    }
    sandbox.shell("rm mine");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_running_command_answers_for_a_later_turn_only_if_it_was_typed_into() {
    let sandbox = set_up("codex");
    let transcript = sandbox.home.join("rollout.jsonl");
    sandbox.write(&transcript, "");
    let turn = |id: &str, work: &dyn Fn(Send<'_>)| {
        let send = |event: &str, mut fields: Value| {
            (fields["turn_id"], fields["transcript_path"]) = (id.into(), json!(transcript));
            sandbox.send_as("codex", event, &fields);
        };
        send("UserPromptSubmit", json!({"prompt": id}));
        work(&send);
        send("Stop", json!({}));
    };
    turn("start", &|send| {
        send("PreToolUse", bash("bash", "shell"));
        sandbox.write("one", "");
    });
    turn("talk", &|_| sandbox.write("mine", ""));
    turn("type", &|_| {
        let row = json!({"timestamp": jiff::Timestamp::now(), "payload": {"type": "function_call", "name": "write_stdin", "call_id": "typing"}});
        sandbox.write(&transcript, row.to_string());
        sandbox.shell("rm README.md");
    });
    assert_eq!(Vec::from_iter(sandbox.history(&[]).iter().map(|turn| turn["prompt"].clone())), ["type", "start"]);
    sandbox.undo();
    sandbox.undo();
    assert_eq!(["README.md", "one", "mine"].map(|path| sandbox.exists(path)), [true, false, true]);
}

#[test]
fn a_chain_gets_each_file_of_a_patch_as_an_edit_or_a_write() {
    let sandbox = set_up("codex");
    let call = patch(
        "*** Add File: new.txt\n+a\n*** Update File: README.md\n@@\n-b\n+c\n*** Update File: src/lib.rs\n*** Move to: lib.rs\n",
    );
    let seen = |event| {
        sandbox.bind_to_edits(event, "{ cat; echo; } >>../seen");
        sandbox.write("../seen", "");
        sandbox.send_as("codex", event, &call);
        let describe = |line: &str| {
            let payload: Value = line.parse().unwrap();
            let input = &payload["tool_input"];
            let path = input["file_path"].as_str().unwrap().strip_prefix(sandbox.project.to_str().unwrap()).unwrap();
            format!("{} {path} {}", payload["tool_name"], input.get("content").unwrap_or(&input["new_string"]))
        };
        Vec::from_iter(sandbox.read("../seen").lines().map(describe))
    };
    let [add, update, leave, arrive] = [
        r#""Write" /new.txt "a\n""#,
        r#""Edit" /README.md "c\n""#,
        r#""Write" /src/lib.rs """#,
        r#""Edit" /lib.rs """#,
    ];
    assert_eq!(seen("PreToolUse"), [add, update, leave, arrive]);
    assert_eq!(seen("PostToolUse"), [add, update, arrive]);

    let stock = json!({"chains": {"security_validation": {"on": [{"event": "PreToolUse", "matcher": "Edit|Write"}]}}});
    sandbox.write(".claude/alfred.json", stock.to_string());
    let answer = sandbox.send_as("codex", "PreToolUse", &patch("*** Add File: a.txt\n+a\n*** Delete File: src/.env\n"));
    assert!(reason(&answer).contains(".env"), "{answer}");
}

#[test]
fn a_rewrite_that_the_client_cannot_take_is_asked_of_the_model_once() {
    let sandbox = set_up("codex");
    let prefix = r#"sed 's/.*"command":"\([^"]*\)".*/{"hookSpecificOutput":{"updatedInput":{"command":"nice \1"}}}/'"#;
    sandbox.bind(&json!({"event": "PreToolUse"}), prefix);
    assert!(reason(&sandbox.send_as("codex", "PreToolUse", &bash("ls", "1"))).ends_with(r#"{"command":"nice ls"}"#));
    assert_eq!(sandbox.send_as("codex", "PreToolUse", &bash("nice ls", "2")), json!({"continue": true}));
}

#[test]
fn an_edit_is_saved_where_the_client_may_find_another_file_for_its_path() {
    let sandbox = set_up("gemini");
    let before = sandbox.tree();
    let call = json!({"tool_name": "replace", "tool_input": {"file_path": "lib.rs", "old_string": "one", "new_string": "two"}});
    sandbox.send_as("gemini", "BeforeTool", &call);
    sandbox.write("src/lib.rs", "pub fn two() {}\n");
    sandbox.send_as("gemini", "AfterTool", &call);
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_pass_is_for_one_call_once_and_only_the_user_gives_it() {
    let sandbox = set_up("gemini");
    let send = |sandbox: &Sandbox, input: Value| {
        let answer =
            sandbox.send_as("gemini", "BeforeTool", &json!({"tool_name": "run_shell_command", "tool_input": input}));
        answer["reason"].as_str().filter(|_| answer["decision"] == "deny").map(str::to_owned)
    };
    let push = json!({"command": "git push --force"});
    let refusal = send(&sandbox, push.clone()).unwrap();
    assert!(sandbox.checkpoints().is_empty());
    assert!(sandbox.run(&["guard", "allow", "../config"]).failure().contains("no call was refused"));
    let by_agent = format!("! GEMINI_CLI=1 alfred-hooks guard allow {} 2>&1", refusal_id(&refusal));
    assert!(sandbox.shell(&by_agent).contains("terminal of your own"));
    sandbox.run(&["guard", "allow", refusal_id(&refusal)]).success();

    assert!(send(&sandbox, json!({"command": "git push --force", "dir_path": "src"})).is_some());
    assert!(send(&sandbox, json!({"command": "git push --force origin"})).is_some());
    assert_eq!(send(&sandbox, json!({"command": "git push --force", "description": "Again"})), None);
    assert!(send(&sandbox, push).is_some());
}

#[test]
fn bad_input_gets_the_clients_own_refusal() {
    let sandbox = Sandbox::with_repository();
    for (client, pointer) in
        [("codex", "/hookSpecificOutput/permissionDecision"), ("gemini", "/decision"), ("cursor", "/permission")]
    {
        let oversized = format!(r#"{{"tool_input": "{}"#, "x".repeat(65 << 20));
        let answer = sandbox.run_with_input(&["PreToolUse", "--client", client], oversized.as_bytes()).json();
        assert_eq!(answer.pointer(pointer), Some(&json!("deny")), "{client}");
        for input in ["", "[1]", "{", r#"{"tool_name": 3, "tool_input": null, "prompt": {}}"#] {
            for event in ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "Newer"] {
                assert_eq!(
                    sandbox.run_with_input(&[event, "--client", client], input.as_bytes()).json()["continue"],
                    true
                );
            }
        }
    }
}

#[test]
fn no_agent_switches_a_clients_hooks_off_or_trusts_them_unasked() {
    let sandbox = set_up("codex");
    sandbox.run(&["init", "--client", "gemini"]).success();
    let settings = sandbox.read("../home/.gemini/settings.json");
    let config = sandbox.read("../home/.codex/config.toml");
    let write = |path: &str, content: String| {
        Sandbox::call("Write", &json!({"file_path": sandbox.home.join(path), "content": content}))
    };
    let is_asked = |call: &Value| reason(&sandbox.hook("PreToolUse", call)).contains("protection");
    for call in [
        write(".gemini/settings.json", settings.replacen('{', r#"{"hooksConfig": {"enabled": false},"#, 1)),
        write(".gemini/settings.json", settings.replace("BeforeTool", "Never")),
        write(".codex/config.toml", format!("{config}[features]\nhooks = false\n")),
        write(".codex/config.toml", format!("{config}[hooks.state.x]\ntrusted_hash = 'forged'\n")),
        bash("rm .claude/alfred-clients.local", "1"),
        bash("git clean -fdx", "2"),
    ] {
        assert!(is_asked(&call), "{call}");
    }
    assert!(!is_asked(&write(".gemini/settings.json", settings.replacen('{', r#"{"ui": {},"#, 1))));
    assert!(!is_asked(&write(".codex/config.toml", format!("model = 'x'\n{config}"))));
}

#[test]
fn an_agent_that_is_not_told_its_conversation_undoes_nothing_of_another_clients() {
    let sandbox = set_up("gemini");
    let input = json!({"command": "touch own"});
    let call = json!({"session_id": "own", "tool_name": "run_shell_command", "tool_input": input});
    sandbox.send_as("gemini", "BeforeTool", &call);
    sandbox.write("own", "");
    sandbox.send_as("gemini", "AfterTool", &call);
    sandbox.agent_runs("touch others");
    sandbox.shell("GEMINI_CLI=1 alfred-hooks undo && true");
    assert_eq!(["own", "others"].map(|path| sandbox.exists(path)), [false, true]);
}

#[test]
fn gemini_keeps_its_conversation_when_it_changes_its_id() {
    let sandbox = set_up("gemini");
    let transcript = sandbox.home.join("chat.jsonl");
    sandbox.write(&transcript, "{\"sessionId\": \"first\", \"projectHash\": \"0\"}\n");
    for (event, id) in [("BeforeAgent", "first"), ("BeforeTool", "second"), ("AfterTool", "third")] {
        let fields = json!({"session_id": id, "transcript_path": transcript, "prompt": "Go",
            "tool_name": "run_shell_command", "tool_input": {"command": "./make"}});
        sandbox.send_as("gemini", event, &fields);
        sandbox.write(id, "");
    }
    let turn = &sandbox.history(&[])[0];
    assert_eq!([&turn["session"], &turn["prompt"], &turn["steps"][0]["changes"][0]["path"]], ["first", "Go", "second"]);
}

#[test]
fn what_background_work_deletes_comes_back_although_nobody_tells_of_its_end() {
    for (command, output) in [("sleep 5; rm -r src", "Command moved to background"), ("(sleep 5; rm -r src) &", "")] {
        let sandbox = set_up("gemini");
        sandbox.agent_runs("touch earlier");
        let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": command}, "tool_response": {"llmContent": output}});
        for event in ["BeforeTool", "AfterTool", "AfterAgent"] {
            sandbox.send_as("gemini", event, &call);
        }
        assert!(sandbox.run(&["undo", "--dry-run"]).success().contains("was still running"));
        sandbox.shell("rm -r src; touch mine");
        sandbox.undo();
        assert_eq!(["src/lib.rs", "mine", "earlier"].map(|path| sandbox.exists(path)), [true; 3]);
    }
}
