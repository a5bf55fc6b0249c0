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
        std::fs::rename(
            std::mem::replace(&mut sandbox.project, moved.clone()),
            moved,
        )
        .unwrap();
        let program = sandbox.install_elsewhere();
        for scope in scopes {
            Output::of(
                sandbox.command(&program).args(["init", "--scope", scope]),
                b"",
            )
            .success();
        }
        let client = || {
            sandbox
                .client()
                .with(|claude| claude.env("PATH", "/usr/bin:/bin"))
        };
        sandbox.write("src/draft.rs", "unsaved\n");

        let read = call(
            "Read",
            json!({"file_path": sandbox.project.join("README.md")}),
        );
        let conversation = client().converse(
            "Tidy up",
            [read, bash("cd src && rm draft.rs"), say("Done.")],
        );
        assert!(!sandbox.exists("src/draft.rs"));
        assert!(
            conversation
                .stdout
                .contains(r#""name":"alfred","status":"connected""#),
            "{scopes:?}: {}",
            conversation.stdout
        );
        let events = &sandbox.run(&["stats", "--json"]).json()["events"];
        for event in ["SessionStart", "PreToolUse", "Stop"] {
            assert_eq!(events[event]["count"], 1, "{event} in {scopes:?}");
        }

        assert!(
            client()
                .converse("/alfred:undo", [say("Back.")])
                .model_saw("draft.rs"),
            "{scopes:?}"
        );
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
        (
            "/alfred:remember it's $(touch spliced)",
            "it's $(touch spliced)",
        ),
    ] {
        assert!(
            sandbox
                .client()
                .converse(prompt, [say("Yes.")])
                .model_saw(seen),
            "{prompt}"
        );
    }
    assert!(!sandbox.exists("spliced"));
}
