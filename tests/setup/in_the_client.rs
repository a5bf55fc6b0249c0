//! What `init` registers, as the real client runs it.

use serde_json::json;

use crate::client::{bash, call, say};
use crate::support::{Output, Sandbox};

#[test]
#[ignore = "needs the real client"]
fn each_mix_of_scopes_runs_every_event_once_and_undoes_by_slash_command() {
    for scopes in [&["local"][..], &["project"], &["user", "project", "local"]] {
        let mut sandbox = Sandbox::with_repository();
        let moved = sandbox.base.join("my project");
        std::fs::rename(std::mem::replace(&mut sandbox.project, moved.clone()), moved).unwrap();
        let program = sandbox.install_elsewhere();
        for scope in scopes {
            Output::of(sandbox.command(&program).args(["init", "--scope", scope]), b"").success();
        }
        let client = || sandbox.client().with(|claude| claude.env("PATH", "/usr/bin:/bin"));
        sandbox.write("src/draft.rs", "unsaved\n");

        let read = call("Read", json!({"file_path": sandbox.project.join("README.md")}));
        let conversation = client().converse("Tidy up", [read, bash("cd src && rm draft.rs"), say("Done.")]);
        assert!(!sandbox.exists("src/draft.rs"));
        assert!(
            conversation.stdout.contains(r#""name":"alfred","status":"connected""#),
            "{scopes:?}: {}",
            conversation.stdout
        );
        let events = &sandbox.run(&["stats", "--json"]).json()["events"];
        for event in ["SessionStart", "PreToolUse", "Stop"] {
            assert_eq!(events[event]["count"], 1, "{event} in {scopes:?}");
        }

        let resumed = client().with(|claude| claude.args(["--resume", &conversation.session_id()]));
        assert!(resumed.converse("/alfred:undo", [say("Back.")]).model_saw("draft.rs"), "{scopes:?}");
        assert_eq!(sandbox.read("src/draft.rs"), "unsaved\n");
    }
}

#[test]
#[ignore = "needs the real client"]
fn the_other_slash_commands_reach_the_model() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.agent_runs("touch made-by-the-agent");
    for (prompt, seen) in [
        ("/alfred:status", "First commit"),
        ("/alfred:checkpoints", "made-by-the-agent"),
        ("/alfred:remember it's $(touch spliced)", "it's $(touch spliced)"),
    ] {
        assert!(sandbox.client().converse(prompt, [say("Yes.")]).model_saw(seen), "{prompt}");
    }
    assert!(!sandbox.exists("spliced"));
}

#[test]
#[ignore = "needs the real client"]
fn undo_keeps_its_arguments_as_text_and_a_refusal_reaches_the_model() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let tells = |prompt, seen| {
        let conversation = sandbox.client().converse(prompt, [say("Yes.")]);
        assert!(conversation.model_saw(seen), "{prompt}: {}", conversation.stdout);
    };
    tells("/alfred:undo", "othing to undo");
    sandbox.agent_runs("touch 'my draft' other");
    let steps = || sandbox.run(&["checkpoint", "list", "--json"]).json();
    let before = steps();
    tells("/alfred:undo it's wrong", "a quote is not closed");
    tells("/alfred:undo #draft#", "starts with #");
    tells("/alfred:undo $(touch spliced); `touch spliced`", "error:");
    assert!(!sandbox.exists("spliced"));
    assert_eq!(steps(), before);
    tells("/alfred:undo --session session-1 'my draft'", "Undid");
    assert!(!sandbox.exists("my draft") && sandbox.exists("other"));
}

#[test]
#[ignore = "needs the real client"]
fn slash_commands_bring_their_own_permission() {
    for scope in ["local", "project"] {
        let sandbox = Sandbox::with_repository();
        let mut init = sandbox.command(sandbox.install_elsewhere());
        Output::of(init.args(["init", "--scope", scope]), b"").success();
        sandbox.agent_runs("touch made-by-the-agent");
        for (prompt, seen) in [
            ("/alfred:checkpoints", "made-by-the-agent"),
            ("/alfred:undo it's wrong", "a quote is not closed"),
            ("/alfred:undo --session session-1", "Undid"),
        ] {
            // Unlike `converse`, this allows no tool.
            let arguments = ["--permission-mode", "default", "-p", prompt];
            let outcome = sandbox.client().run(&arguments);
            assert!(outcome.model_saw(seen), "{scope} {prompt}: {}{}", outcome.stdout, outcome.stderr);
        }
    }
}
