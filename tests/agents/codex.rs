//! What only Codex does, in the real client.

use serde_json::json;

use super::set_up;
use crate::client::Agent::Codex;
use crate::client::{call, say};
use crate::support::Sandbox;

#[test]
#[ignore = "needs the real client"]
fn hooks_run_once_the_user_trusts_them_and_that_trust_lasts() {
    let sandbox = Sandbox::with_repository();
    let said = sandbox.run(&["init", "--client", "codex"]);
    assert!(said.stderr.contains("Trust all and continue"), "{said:?}");
    let converse = |prompt, command| {
        sandbox
            .agent(Codex)
            .permitting(&["--sandbox", "danger-full-access"])
            .converse(prompt, [Codex.shell(command), say("Done.")])
    };
    converse("Unseen", "touch one");
    assert!(sandbox.history(&[]).is_empty());
    assert!(sandbox.run(&["doctor"]).failure().contains("Codex skips our hooks"));

    sandbox.shell("sed -i '/^\\[projects/,/^trust_level/d' ../home/.codex/config.toml");
    sandbox.trust_in_codex();
    sandbox.bind(&json!({"event": "PreToolUse", "matcher": "Read|Bash"}), "true");
    sandbox.run(&["sync"]).success();
    sandbox.run(&["doctor"]).success();
    converse("Seen", "touch two");
    assert_eq!(sandbox.history(&[])[0]["prompt"], "Seen");

    sandbox.edit_json("../home/.codex/hooks.json", |file| file["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 700.into());
    assert!(sandbox.run(&["doctor"]).failure().contains("Codex skips our Stop in"));
}

#[test]
#[ignore = "needs the real client"]
fn what_is_typed_into_a_running_command_goes_with_the_turn() {
    let sandbox = set_up("codex");
    let before = sandbox.tree();
    let script = r#"
        const { session_id } = await tools.exec_command({cmd: "bash --norc", tty: true, yield_time_ms: 300});
        store("shell", session_id);
        await tools.write_stdin({session_id, chars: "rm -r src; echo one >>README.md\n", yield_time_ms: 1000});"#;
    let again = r#"await tools.write_stdin({session_id: load("shell"), chars: "echo three >>README.md\n", yield_time_ms: 1000});"#;
    let failing = Codex.edit(&sandbox, "README.md", "no such line", "x");
    let script = [
        call("exec", script.into()),
        failing,
        Codex.edit(&sandbox, "README.md", "one", "two"),
        call("exec", again.into()),
        say("Done."),
    ];
    sandbox.agent(Codex).converse("Work in a shell", script);
    assert!(!sandbox.exists("src") && sandbox.read("README.md").ends_with("two\nthree\n"));
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.tree(), before);
}

#[test]
#[ignore = "needs the real client"]
fn a_patch_through_the_shell_is_one_step_and_a_command_may_run_elsewhere() {
    let sandbox = set_up("codex");
    sandbox.write("../other/notes.txt", "mine\n");
    let before = sandbox.tree();
    let patch = |section: &str| format!("apply_patch <<'EOF'\n*** Begin Patch\n{section}\n*** End Patch\nEOF\n");
    let longer = format!("true; {}", patch("*** Add File: ../other/notes.txt\n+lost"));
    let elsewhere =
        call("exec_command", json!({"cmd": "rm ../project/README.md", "workdir": sandbox.base.join("other")}));
    let script = [
        Codex.shell(&format!("cd src && {}", patch("*** Add File: .env\n+lost"))),
        Codex.shell(&longer),
        elsewhere,
        say("Done."),
    ];
    let told = sandbox.agent(Codex).converse("Patch", script).last_told();
    assert!(sandbox.read("src/.env") == "lost\n" && !sandbox.exists("README.md"), "{told}");
    assert_eq!(sandbox.history(&[])[0]["steps"][0]["summary"], "src/.env");
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!((sandbox.tree(), sandbox.read("../other/notes.txt")), (before, "mine\n".to_owned()));
}
