//! Damaged state, missing folders, a full disk and a clock that jumps.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{BINARY, Output, Sandbox, eventually};

fn decision_on(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.hook(
        "PreToolUse",
        &Sandbox::call("Bash", &json!({"command": command})),
    )["hookSpecificOutput"]["permissionDecision"]
        .clone()
}

/// One turn, which touches every kind of state.
fn converse(sandbox: &Sandbox) {
    sandbox.hook("UserPromptSubmit", &json!({"prompt": "Why does the parser in src/lib.rs drop the last token?"}));
    sandbox.agent_runs("echo more >> README.md");
    sandbox.hook("MessageDisplay", &json!({"message_id": "m", "index": 0, "delta": "Looking.\n"}));
    sandbox.hook("Stop", &json!({"last_assistant_message": "An off-by-one in `scan` caused it. I fixed src/lib.rs, and the tests pass."}));
}

#[test]
fn after_any_state_file_is_truncated_or_garbled_new_checkpoints_restore() {
    let original = Sandbox::with_work_in_progress();
    converse(&original);
    original.run(&["checkpoint", "git", "log"]).success();
    original.hook("SessionStart", &json!({}));
    eventually("the first snapshot", || original.state_files().iter().any(|file| file.ends_with("maintained")));
    converse(&original);
    original.await_background_jobs();
    original.shell("cp -a ../state ../intact");
    let own = original.state_files().into_iter().filter(|file| !file.to_string_lossy().contains("/linked/"));
    let damages: [fn(&mut Vec<u8>); 2] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().skip(9).step_by(23).for_each(|byte| *byte ^= 0x55),
    ];
    for (file, damage) in own.flat_map(|file| damages.map(|damage| (file.clone(), damage))) {
        original.await_background_jobs();
        original.shell("rm -rf ../state; cp -a ../intact ../state");
        let Ok(mut bytes) = fs::read(&file) else {
            continue;
        };
        damage(&mut bytes);
        fs::remove_file(&file).unwrap();
        fs::write(&file, bytes).unwrap();

        let before = original.tree();
        original.agent_runs("rm -r src README.md");
        let output = original.run(&["undo"]);
        assert!(original.tree() == before, "{}: {output:?}", file.display());
        converse(&original);
        for command in [&["checkpoint", "list"][..], &["stats"], &["log"], &["status"], &["memory", "list"]] {
            let output = original.run(command);
            assert!(matches!(output.code, Some(0 | 1)), "{}: {command:?}: {output:?}", file.display());
        }
    }
}

#[test]
fn pruning_removes_nothing_while_a_pack_cannot_be_read() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("draft", "the only copy");
    sandbox.agent_runs("rm draft");
    sandbox.run(&["checkpoint", "git", "log"]).success();
    sandbox.shell("git gc -q --prune=now");
    let is_own_pack = |file: &std::path::PathBuf| {
        file.to_string_lossy().contains("checkpoints/objects/pack/") && file.extension().unwrap() == "pack"
    };
    let pack = sandbox.state_files().into_iter().find(is_own_pack).unwrap();
    // The same size and time hide the damage from all but a read.
    let (intact, time) = (fs::read(&pack).unwrap(), pack.metadata().unwrap().modified().unwrap());
    let put = |bytes: &[u8]| {
        fs::remove_file(&pack).unwrap();
        fs::write(&pack, bytes).unwrap();
        fs::File::open(&pack).unwrap().set_modified(time).unwrap();
    };
    put(&vec![0; intact.len()]);
    assert!(sandbox.run(&["checkpoint", "prune"]).failure().contains("pruning stopped"));
    put(&intact);
    sandbox.undo();
    assert_eq!(sandbox.read("draft"), "the only copy");
}

#[test]
fn a_store_of_a_newer_version_is_left_alone() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch file");
    let format = sandbox.state_files().into_iter().find(|file| file.ends_with("checkpoints/format")).unwrap();
    fs::write(&format, "3\n").unwrap();
    let contents = || {
        sandbox
            .shell(&format!("find '{}' -type f -size +0 -exec cksum {{}} + | sort", format.parent().unwrap().display()))
    };
    let before = contents();
    assert_eq!(decision_on(&sandbox, "rm -r src"), "ask");
    for command in [&["undo"][..], &["checkpoint", "prune", "--all"], &["checkpoint", "list"]] {
        assert!(sandbox.run(command).failure().contains("newer alfred-hooks"));
    }
    assert_eq!(contents(), before);
}

#[test]
fn without_a_usable_state_folder_every_call_that_may_write_asks() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.write("../blocked", "a file where the folder should be");
    sandbox.state = sandbox.base.join("blocked/state");
    assert_eq!(
        [decision_on(&sandbox, "rm -r src"), decision_on(&sandbox, "make"), decision_on(&sandbox, "ls")],
        [json!("ask"), json!("ask"), Value::Null]
    );
    let edit = sandbox.hook("PreToolUse", &Sandbox::call("Write", &json!({"file_path": "README.md"})));
    assert_eq!(edit["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(sandbox.run(&["undo"]).failure().contains("blocked/state"));
}

#[test]
fn the_state_folder_may_vanish_at_any_time() {
    let sandbox = Sandbox::with_repository();
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "make"})), || fs::remove_dir_all(&sandbox.state).unwrap());
    sandbox.agent_runs("rm -r src");
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs"));
}

#[test]
fn a_deleted_working_folder_comes_back() {
    let sandbox = Sandbox::with_work_in_progress();
    let before = sandbox.tree();
    let call = Sandbox::call("Bash", &json!({"command": "./wipe"}));
    sandbox.hook("PreToolUse", &call);
    let script = "export CLAUDE_PROJECT_DIR=$PWD; rm -rf \"$PWD\"; alfred-hooks PostToolUse";
    let payload = sandbox.payload("PostToolUse", &call).to_string();
    assert_eq!(
        Output::of(sandbox.command("bash").args(["-c", script]), payload.as_bytes()).json(),
        json!({"continue": true})
    );
    fs::create_dir(&sandbox.project).unwrap();
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn unreadable_files_are_named_and_the_rest_is_saved() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65_534;
    let sandbox = Sandbox::new();
    sandbox
        .shell("mkdir -p src/closed; echo 1 | tee src/open src/secret src/closed/inner; chmod 0 src/secret src/closed");
    // Root reads anything, so the binary runs as somebody else.
    let (is_root, binary) = (rustix::process::geteuid().is_root(), sandbox.base.join("alfred-hooks"));
    fs::copy(BINARY, &binary).unwrap();
    if is_root {
        fs::set_permissions(&sandbox.base, fs::Permissions::from_mode(0o755)).unwrap();
        sandbox.shell(&format!("chown -R {NOBODY} .."));
    }
    let run = |argument: &str, input: &str| {
        let mut command = sandbox.command("env");
        command.arg(&binary).arg(argument);
        Output::of(if is_root { command.uid(NOBODY) } else { &mut command }, input.as_bytes())
    };
    let call = sandbox.payload("PreToolUse", &Sandbox::call("Bash", &json!({"command": "rm -rf src"}))).to_string();
    let reason = run("PreToolUse", &call).json()["hookSpecificOutput"]["permissionDecisionReason"].to_string();
    assert!(reason.contains("src/closed (unreadable), src/secret (unreadable)"), "{reason}");
    sandbox.shell("chmod -R u+rwx src; rm -r src");
    run("PostToolUse", &call).success();
    assert!(run("undo", "").failure().contains("left: src/secret"));
    assert_eq!(sandbox.read("src/open"), "1\n");
}

#[test]
fn when_writes_fail_as_on_a_full_disk_nothing_saved_is_lost() {
    let sandbox = Sandbox::with_repository();
    let before = sandbox.tree();
    sandbox.agent_runs("echo changed > README.md");
    sandbox.write("src/large", vec![b'x'; 500_000]);
    let payload = sandbox.payload("PreToolUse", &Sandbox::call("Bash", &json!({"command": "rm -r src"}))).to_string();
    for blocks in [0, 1, 100] {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec alfred-hooks PreToolUse");
        let answer = Output::of(sandbox.command("bash").args(["-c", &script]), payload.as_bytes()).json();
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask", "{answer}");
    }
    sandbox.assert_store_verifies();
    sandbox.agent_runs("rm -r src");
    sandbox.undo();
    assert_eq!(sandbox.read("src/large").len(), 500_000);
    sandbox.shell("rm src/large");
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

/// The records are moved, in place of the clock.
#[test]
fn a_clock_that_jumps_costs_no_recent_checkpoint_and_keeps_their_order() {
    let sandbox = Sandbox::with_repository();
    let mut states = Vec::new();
    for (number, year) in ["1999", "2999", "2001"].into_iter().enumerate() {
        states.push(sandbox.tree());
        sandbox.agent_runs(&format!("echo {number} > README.md"));
        let now = format!(":\"{}-", jiff::Timestamp::now().strftime("%Y"));
        for file in sandbox.state_files().iter().filter(|file| file.ends_with("journal") || file.ends_with("head")) {
            let moved = fs::read_to_string(file).unwrap().replace(&now, &format!(":\"{year}-"));
            let lines = moved.split('\n').map(|line| match line.split_once(" {") {
                Some((_, record)) if file.ends_with("journal") => {
                    format!("{:08x} {{{record}", crc32fast::hash(format!("{{{record}").as_bytes()))
                }
                _ => line.to_owned(),
            });
            fs::write(file, lines.collect::<Vec<_>>().join("\n")).unwrap();
        }
        assert_eq!(sandbox.run(&["checkpoint", "prune", "--json"]).json()["removed"], 0);
    }
    assert!(sandbox.checkpoints()[1]["time"].as_str().unwrap().starts_with("2999"));
    for expected in states.iter().rev() {
        sandbox.undo();
        assert_eq!(sandbox.tree(), *expected);
    }
}
