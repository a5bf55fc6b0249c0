//! Many hooks at once, from several conversations and worktrees, while git and pruning are at work.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{BINARY, Output, Sandbox, eventually};

const CONVERSATIONS: usize = 32;

#[test]
fn no_checkpoint_memory_or_log_line_is_lost() {
    let mut sandbox = Sandbox::with_repository();
    // A test machine is busy with other tests too, and this one is not about the deadline.
    sandbox.set_variable("HOOK_EXECUTION_TIMEOUT", "120000");
    sandbox.shell("git worktree add -q -b side ../side");
    let worktrees = [sandbox.project.clone(), sandbox.base.join("side")];
    let (sandbox, is_over) = (&sandbox, &AtomicBool::new(false));
    std::thread::scope(|scope| {
        for script in ["git commit -q --allow-empty -m Tick; git gc -q --prune=now", "alfred-hooks checkpoint prune"] {
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    sandbox.shell(script);
                }
            });
        }
        let conversations: Vec<_> = (0..CONVERSATIONS)
            .map(|number| {
                let root = &worktrees[number % 2];
                scope.spawn(move || converse(sandbox, number, root))
            })
            .collect();
        let results: Vec<_> = conversations.into_iter().map(std::thread::ScopedJoinHandle::join).collect();
        is_over.store(true, Ordering::Relaxed);
        results.into_iter().for_each(Result::unwrap);
    });

    sandbox.assert_store_verifies();
    for (position, root) in worktrees.iter().enumerate() {
        let run = |arguments: &[&str]| Output::of(sandbox.command(BINARY).args(arguments).current_dir(root), b"");
        let steps = run(&["checkpoint", "list", "--json"]).json();
        assert_eq!(steps.as_array().unwrap().len(), CONVERSATIONS);
        for number in (position..CONVERSATIONS).step_by(2) {
            let is_its_edit = |step: &&Value| step["summary"] == format!("edit{number}");
            let edit = steps.as_array().unwrap().iter().find(is_its_edit).unwrap();
            assert_eq!(edit["files"], json!([{"path": format!("edit{number}"), "change": "added"}]));
            run(&["undo", &format!("shell{number}")]).success();
            assert!(!root.join(format!("shell{number}")).exists());
        }
        assert_eq!(run(&["stats", "--json"]).json()["events"]["PreToolUse"]["count"], CONVERSATIONS);
    }
    eventually("every turn is stored", || {
        sandbox.run(&["memory", "list", "--json", "--limit", "100"]).json().as_array().unwrap().len() == CONVERSATIONS
    });
}

fn converse(sandbox: &Sandbox, number: usize, root: &std::path::Path) {
    let send = |event: &str, mut fields: Value| {
        (fields["session_id"], fields["cwd"]) = (json!(format!("session-{number}")), json!(root));
        let answer = sandbox.hook(event, &fields);
        // A conversation that starts late may recall one that has ended.
        let message = answer["systemMessage"].as_str().unwrap_or_default();
        assert!(message.lines().all(|line| line.starts_with("alfred-hooks: recalled ")), "{answer}");
    };
    send(
        "UserPromptSubmit",
        json!({"prompt": format!("Why does the parser in module{number}.rs fail with error E{number:04}?")}),
    );
    let (edit, shell) = (root.join(format!("edit{number}")), root.join(format!("shell{number}")));
    for (call, file) in [
        (Sandbox::call("Write", &json!({"file_path": edit})), edit),
        (Sandbox::call("Bash", &json!({"command": "make"})), shell),
    ] {
        send("PreToolUse", call.clone());
        // Another conversation's snapshot could see a half-written file, and split its creation in two.
        let draft = sandbox.base.join(format!("draft{number}"));
        sandbox.write(&draft, number.to_string());
        std::fs::rename(draft, file).unwrap();
        send("PostToolUse", call);
    }
    let answer = format!(
        "The cause was an off-by-one in `scan_{number}`, which skipped the last token. I fixed it in module{number}.rs, and the tests pass."
    );
    send("Stop", json!({"last_assistant_message": answer}));
}
