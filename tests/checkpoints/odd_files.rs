//! Hard links, owners, modes that are in the way, and long files.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::{BINARY, Output, Sandbox};

const NOBODY: u32 = 65_534;

fn inode(sandbox: &Sandbox, path: &str) -> u64 {
    sandbox.project.join(path).metadata().unwrap().ino()
}

#[test]
fn hard_links_stay_links_and_their_twins_are_restored() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("echo old | tee one alike shared; ln one src/two; ln alike ../alike; ln shared ../twin");
    for step in
        ["echo new >> one", "chmod 400 one", "rm one", "rm one src/two", "echo new > x; mv x one; echo 2 >> src/two"]
    {
        sandbox.assert_undoes_unseen(step);
        assert_eq!(inode(&sandbox, "one"), inode(&sandbox, "src/two"), "{step}");
        assert_ne!(inode(&sandbox, "one"), inode(&sandbox, "alike"), "{step}");
    }
    sandbox.assert_undoes_unseen("echo much longer > shared");
    assert_eq!(sandbox.read("../twin"), "old\n");
    sandbox.agent_writes("shared", "edited");
    sandbox.undo();
    assert_eq!((sandbox.read("../twin").as_str(), inode(&sandbox, "../twin")), ("old\n", inode(&sandbox, "shared")));
}

#[test]
fn a_link_that_the_step_made_is_never_written_through() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("echo old > ../old; echo new > ../new; ln ../old package");
    sandbox.assert_undoes_unseen("ln -f ../new package; ln -f src/lib.rs src/main.rs");
    assert_eq!([sandbox.read("../old"), sandbox.read("../new")], ["old\n", "new\n"]);
}

#[test]
fn a_user_who_is_not_root_gets_past_closed_files_and_folders() {
    let sandbox = Sandbox::with_repository();
    sandbox
        .shell("mkdir -p closed/inner; echo 1 | tee closed/file closed/inner/file; chmod 555 closed; chmod 750 . .git");
    // Root may do anything, so all runs as somebody else.
    let is_root = rustix::process::geteuid().is_root();
    fs::copy(BINARY, sandbox.base.join("hooks")).unwrap();
    if is_root {
        fs::set_permissions(&sandbox.base, fs::Permissions::from_mode(0o755)).unwrap();
        sandbox.shell(&format!("chown -R {NOBODY} .."));
    }
    let run = |script: &str, input: String| {
        let mut command = sandbox.command("bash");
        command.args(["-c", script]);
        Output::of(if is_root { command.uid(NOBODY) } else { &mut command }, input.as_bytes())
    };
    let step = |script: &str| {
        let call = Sandbox::call("Bash", &json!({"command": "python3 tool.py"}));
        let send = |event| run(&format!("../hooks {event}"), sandbox.payload(event, &call).to_string()).success();
        send("PreToolUse");
        run(script, String::new()).success();
        send("PostToolUse");
        run("../hooks undo", String::new())
    };
    let state =
        || (sandbox.tree().files, [".", ".git"].map(|path| sandbox.project.join(path).metadata().unwrap().mode()));
    let before = state();
    for script in [
        "echo 2 >> closed/file",
        "chmod u+w closed; rm closed/file; touch closed/new; chmod u-w closed",
        "chmod 000 README.md closed",
        "chmod 644 src",
        "chmod 777 . .git",
        "rm README.md; chmod 555 . .git",
    ] {
        step(script).success();
        assert_eq!(state(), before, "{script}");
    }
    assert!(step("echo 2 >> README.md; chmod 000 README.md").failure().contains("its content has changed too"));
    run("../hooks undo --force; chmod u+w closed", String::new()).success();
    assert_eq!(sandbox.read("README.md"), "# Sample\n");
}

#[test]
fn root_keeps_owners_or_takes_them_from_the_folder() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let sandbox = Sandbox::with_work_in_progress();
    sandbox
        .shell(&format!("git config --global safe.directory '*'; chown -hR {NOBODY}:{NOBODY} .; chown 1:2 README.md"));
    let strangers = format!("find . ! -user {NOBODY} -o ! -group {NOBODY}");
    for script in ["rm -r src; echo more >> README.md; rm .git/index .git/refs/heads/feature", "rm -rf .git"] {
        sandbox.agent_runs_unseen(script);
        sandbox.undo();
        assert_eq!(sandbox.shell(&strangers), "./README.md\n", "{script}");
    }
    assert_eq!(sandbox.project.join("README.md").metadata().map(|file| (file.uid(), file.gid())).unwrap(), (1, 2));
}

#[test]
fn a_file_too_large_for_the_store_is_removed_since_a_link_holds_it() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": {"max_store_mb": 1}}));
    sandbox.assert_undoes("head -c 5000000 /dev/urandom > filler");
}

#[test]
fn a_line_of_the_users_stays_in_a_long_file_that_the_step_reindented() {
    let sandbox = Sandbox::with_repository();
    let text = |indent: &str, own: &str| -> String {
        (0..40_000).map(|line| format!("{indent}line {line}\n{}", if line == 20_000 { own } else { "" })).collect()
    };
    sandbox.write("long", text("  ", ""));
    sandbox.agent_writes("long", &text("\t", ""));
    sandbox.write("long", text("\t", "mine\n"));
    sandbox.undo();
    assert!(sandbox.read("long") == text("  ", "mine\n"));
}
