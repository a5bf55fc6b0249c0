//! The plugin and the release archive. `scripts/check-packages` tries `cargo install`, which takes a full build.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::client::{bash, say};
use crate::support::{BINARY, Output, Sandbox};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

fn with_plugin() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    let repository = repository();
    for arguments in [
        &["plugin", "validate", repository.to_str().unwrap()][..],
        &["plugin", "marketplace", "add", repository.to_str().unwrap()],
        &["plugin", "install", "alfred@alfred-hooks"],
    ] {
        let outcome = sandbox.client().run(arguments);
        assert!(outcome.succeeded, "{}{}", outcome.stdout, outcome.stderr);
    }
    sandbox
}

#[test]
fn the_plugin_has_the_programs_version() {
    let manifest: Value = serde_json::from_str(include_str!("../templates/plugin/.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_archive_does_the_main_job_outside_the_checkout() {
    let sandbox = Sandbox::new();
    let script = |name: &str| sandbox.command(repository().join("scripts").join(name));
    let binaries = Path::new(BINARY).parent().unwrap();
    let archive = Output::of(
        script("release").arg("--binaries").arg(binaries).arg("--output").arg(&sandbox.base).env("GZIP_LEVEL", "1"),
        b"",
    )
    .success();
    let report = Output::of(script("check-packages").args(["archive", archive.trim_end()]), b"").success();
    assert!(report.contains("ok: archive"), "{report}");
}

#[test]
#[ignore = "needs the real client"]
fn the_plugin_undoes_and_gives_way_to_init() {
    let sandbox = with_plugin();
    sandbox.write("draft.txt", "unsaved\n");
    let session = sandbox.client().converse("Tidy up", [bash("rm draft.txt"), say("Done.")]).session_id();
    assert!(!sandbox.exists("draft.txt"));
    sandbox.client().with(|claude| claude.args(["--resume", &session])).converse("/alfred:undo", [say("Back.")]);
    assert_eq!(sandbox.read("draft.txt"), "unsaved\n");
    assert!(sandbox.run(&["doctor"]).success().contains("from the plugin"));

    for (scope, conversations) in [("local", 3), ("project", 4)] {
        sandbox.run(&["init", "--scope", scope]).success();
        sandbox.client().converse("Hello", [say("Hello.")]);
        assert_eq!(sandbox.run(&["stats", "--json"]).json()["events"]["SessionStart"]["count"], conversations);
    }
}

#[test]
#[ignore = "needs the real client"]
fn without_the_program_the_plugin_says_how_to_get_it_once() {
    let sandbox = with_plugin();
    let client = sandbox.client().with(|claude| claude.env("PATH", "/usr/bin:/bin"));
    let conversation = client.converse("Work", [bash("touch a"), bash("touch b"), say("Done.")]);
    let responses = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
        .map(|event| conversation.hook_responses(event))
        .concat();
    assert!(responses.len() > 5 && responses.iter().all(|response| response["outcome"] == "success"), "{responses:?}");
    assert_eq!(responses.iter().filter(|response| response.to_string().contains("cargo install")).count(), 1);
}
