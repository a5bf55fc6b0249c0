//! `init`, `sync`, `uninstall` and `trust`.

mod in_the_client;
mod migration;
mod scopes;
mod sync;
mod uninstall;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{BINARY, Killer, Output, Sandbox};

pub(crate) const LOCAL: &str = ".claude/settings.local.json";
pub(crate) const PROJECT: &str = ".claude/settings.json";
pub(crate) const USER: &str = "../home/.claude/settings.json";
pub(crate) const LAUNCHER: &str = ".claude/hooks/alfred/alfred-hooks";

const OWN_SETTINGS: &str = "{\n\t\"env\": {\"TOKEN\":\"kept-out-of-our-state\"},\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"alfred-hooks chain execute mine\"}]}],\n\t\t\"PostToolUse\": [ ]\n\t}\n}";

impl Sandbox {
    /// A JSON file's value, or null if there is none.
    pub(crate) fn read_json(&self, path: &str) -> Value {
        let text = fs::read_to_string(self.project.join(path));
        text.map_or(Value::Null, |text| serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap())
    }

    pub(crate) fn edit_json(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = self.read_json(path);
        edit(&mut value);
        self.write(path, format!("{value:#}"));
    }

    /// Puts the program in a folder that is not on PATH and has a space in its name.
    pub(crate) fn install_elsewhere(&self) -> PathBuf {
        let folder = self.base.join("my tools");
        fs::create_dir(&folder).unwrap();
        // Another process does the copying: a file that a test thread holds open for writing
        // cannot be run by a child that was forked meanwhile.
        let copy = "for file in \"$0\" \"$0-mcp\"; do ln \"$file\" \"$1\" || cp \"$file\" \"$1\"; done; true";
        Output::of(self.command("sh").args(["-c", copy, BINARY]).arg(&folder), b"").success();
        folder.join("alfred-hooks")
    }

    pub(crate) fn git_status(&self) -> String {
        self.shell("git status --porcelain --untracked-files=all")
    }
}

#[test]
fn local_scope_is_invisible_to_git_repeatable_and_leaves_nothing() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".git/info/exclude", "# mine\n*.swp");
    let before = sandbox.tree();

    let preview = sandbox.run(&["init", "--dry-run"]).success();
    assert!(preview.contains(&format!("Would write {LOCAL}")) && sandbox.tree() == before, "{preview}");
    let listed = sandbox.run(&["init"]).success();
    let set_up = sandbox.tree();
    for path in
        set_up.files.keys().filter(|path| !before.files.contains_key(*path) && sandbox.project.join(path).is_file())
    {
        assert!(listed.contains(&format!("Wrote {}\n", path.display())), "{path:?} is not in {listed}");
    }
    assert_eq!(sandbox.git_status(), "");
    let servers =
        &sandbox.read_json("../home/.claude.json")["projects"][sandbox.project.to_str().unwrap()]["mcpServers"];
    assert_eq!(servers["alfred"], json!({"type": "stdio", "command": BINARY, "args": ["mcp"]}));

    assert_eq!(sandbox.run(&["init", "--json"]).json()["changes"], json!([]));
    assert_eq!(sandbox.tree(), set_up);

    sandbox.agent_runs("true");
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.tree(), before);
    assert_eq!(sandbox.read(".git/info/exclude"), "# mine\n*.swp");
    assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    assert!(sandbox.run(&["uninstall"]).success().contains("Nothing to remove"));
}

#[test]
fn only_events_and_tools_with_work_are_registered() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]).success();
    let hooks = &sandbox.read_json(LOCAL)["hooks"];
    for event in ["WorktreeCreate", "CwdChanged", "InstructionsLoaded"] {
        assert!(hooks[event].is_null(), "{event}");
    }
    let matcher = hooks["PreToolUse"][0]["matcher"].as_str().unwrap();
    assert!(matcher.starts_with("^(?!") && matcher.contains("|Read|") && !matcher.contains("|Bash|"), "{matcher}");
    assert!(hooks["SessionEnd"][0]["hooks"][0]["timeout"].as_u64().unwrap() > 5);
}

#[test]
#[ignore = "needs strace"]
fn settings_files_and_trust_reach_the_disk_before_they_are_renamed() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("strace -qq -e trace=fsync,rename,renameat,renameat2 -o ../calls alfred-hooks init");
    let calls = sandbox.read("../calls");
    let calls: Vec<&str> = calls.lines().collect();
    for file in ["/settings.local.json\"", "/.claude.json\"", "/setup-local.json\"", "/trusted\""] {
        let at = calls.iter().position(|call| call.contains(file)).unwrap();
        assert!(calls[at - 1].starts_with("fsync(") && calls[at + 1].starts_with("fsync("), "{file}: {calls:#?}");
    }
}

#[test]
fn uninstall_gives_every_scope_its_old_bytes() {
    let layouts = [
        "",
        "{}",
        "{\n}\n",
        "{\"hooks\":{ }}",
        OWN_SETTINGS,
        &format!("\u{feff}{}\r\n\r\n", OWN_SETTINGS.replace('\n', "\r\n")),
    ];
    for (scope, settings, servers) in [
        ("local", LOCAL, "../home/.claude.json"),
        ("project", PROJECT, ".mcp.json"),
        ("user", USER, "../home/.claude.json"),
    ] {
        let sandbox = Sandbox::with_repository();
        for layout in layouts {
            sandbox.write(settings, layout);
            sandbox.write(servers, layout);
            sandbox.run(&["init", "--scope", scope]).success();
            assert!(
                sandbox.read_json(settings)["hooks"]["PreToolUse"].is_array()
                    && sandbox.read(servers).contains("\"alfred\"")
            );
            assert_eq!(sandbox.state_files_with("kept-out-of-our-state"), Vec::<PathBuf>::new());
            assert!(!layout.contains('\r') || !sandbox.read(settings).replace("\r\n", "").contains('\n'));
            sandbox.run(&["uninstall"]).success();
            assert_eq!([sandbox.read(settings), sandbox.read(servers)], [layout, layout], "{scope}");
        }
    }
}

#[test]
fn later_changes_outlive_uninstall() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]).success();
    let mine = json!({"type": "command", "command": "notify-send done"});
    sandbox.edit_json(LOCAL, |settings| {
        settings["model"] = json!("opus");
        settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    });
    sandbox.shell("echo 'Be brief.' >> .claude/commands/alfred/undo.md");
    assert_eq!(sandbox.run(&["init", "--json"]).json()["changes"], json!([]));

    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.read_json(LOCAL), json!({"hooks": {"Stop": [{"hooks": [mine]}]}, "model": "opus"}));
    assert_eq!(sandbox.shell("ls .claude/commands/alfred"), "undo.md\n");
}

#[test]
fn a_file_that_cannot_take_the_hooks_is_left_alone() {
    for (text, cause) in [
        (&b"{\n  \"a\": 1,\n}"[..], "settings.local.json:3: not valid JSON"),
        (b"// mine\n{}", "settings.local.json:1: not valid JSON"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
        (b"[]", "expected a JSON object"),
        (b"{\"hooks\": []}", "`hooks` should be an object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "`hooks.Stop` should be an array"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(LOCAL, text);
        let before = sandbox.tree();
        let error = sandbox.run(&["init"]).failure();
        assert!(error.contains(cause), "{error}");
        assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn a_linked_settings_file_keeps_its_link_and_mode() {
    let sandbox = Sandbox::new();
    sandbox.write("../dotfiles/claude.json", "{}\n");
    let target = sandbox.base.join("dotfiles/claude.json");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.home.join(".claude")).unwrap();
    symlink(&target, sandbox.project.join(USER)).unwrap();

    sandbox.run(&["init", "--scope", "user"]).success();
    assert!(sandbox.project.join(USER).is_symlink() && sandbox.read(&target).contains("PreToolUse"));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn somebody_elses_commands_and_server_stay() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/commands/alfred/status.md", "MoAI's own\n");
    sandbox.write(".mcp.json", r#"{"mcpServers": {"alfred": {"command": "butler"}}}"#);
    let before = sandbox.tree();
    let output = sandbox.run(&["init", "--scope", "project"]);
    assert!(output.stderr.contains("another server is called `alfred`"), "{output:?}");
    assert_eq!(sandbox.read(".claude/commands/alfred/status.md"), "MoAI's own\n");
    assert_eq!(sandbox.shell("ls .claude/commands/alfred"), "checkpoints.md\nremember.md\nstatus.md\nundo.md\n");
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn init_refuses_a_committed_local_file_the_home_folder_and_a_newer_receipt() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(LOCAL, "{}");
    sandbox.shell("git add -f .claude && git commit -qm 'Share by mistake'");
    assert!(sandbox.run(&["init"]).failure().contains("git rm --cached .claude/settings.local.json"));
    assert_eq!(sandbox.shell("git status --porcelain --ignored"), "");

    let at_home = Output::of(sandbox.command(BINARY).arg("init").current_dir(&sandbox.home), b"");
    assert!(at_home.failure().contains("--scope user"));

    let receipt = sandbox.state.join("setup-user.json");
    sandbox.write(&receipt, r#"{"format": 99}"#);
    assert!(sandbox.run(&["init", "--scope", "user"]).failure().contains("newer version"));
    sandbox.write(&receipt, "{\"form");
    sandbox.run(&["init", "--scope", "user"]).success();
}

#[test]
fn trust_comes_with_init_and_goes_with_uninstall() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/alfred.json", r#"{"chains": {"mine": {"sequence": ["a"]}}}"#);
    let is_trusted = || sandbox.run(&["config", "show"]).json()["chains"]["mine"].is_object();
    for (command, expected) in [
        (&["init", "--dry-run"][..], false),
        (&["sync"], false),
        (&["init"], true),
        (&["trust", "--revoke"], false),
        (&["trust"], true),
        (&["uninstall"], false),
    ] {
        sandbox.run(command).success();
        assert_eq!(is_trusted(), expected, "after {command:?}");
    }
}

#[test]
fn runs_at_the_same_time_register_once() {
    let sandbox = Sandbox::with_repository();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| sandbox.run(&["init"]).success());
        }
    });
    assert_eq!(sandbox.read_json(LOCAL)["hooks"]["Stop"].as_array().unwrap().len(), 1);
}

#[test]
fn uninstall_moves_our_logs_to_the_state_folder_and_leaves_earlier_ones() {
    for earlier in ["", "audit.log"] {
        let sandbox = Sandbox::new();
        sandbox.shell(&format!("mkdir -p .claude/logs && cd .claude/logs && touch . {earlier}"));
        sandbox.run(&["init"]).success();
        let call = br#"{"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_error": "no"}"#;
        sandbox.run_with_input(&["chain", "execute", "error_handling"], call).success();
        let logged = sandbox.read(".claude/logs/errors.log");
        let report = sandbox.run(&["uninstall"]).success();
        let archive = report.lines().find_map(|line| line.split_once(" go to ")).unwrap().1;
        assert_eq!(sandbox.read(Path::new(archive).join("errors.log")), logged);
        assert_eq!(sandbox.shell("ls .claude/logs || true").trim(), earlier);
        assert_eq!(sandbox.exists(".claude"), !earlier.is_empty());
    }
}

#[test]
fn init_survives_a_kill_at_any_instant() {
    let sandbox = migration::python_project();
    sandbox.write(LOCAL, OWN_SETTINGS);
    let before = sandbox.tree();
    let outcomes = ["local", "project"].map(|scope| {
        sandbox.run(&["init", "--scope", scope]).success();
        let set_up = sandbox.tree();
        sandbox.run(&["uninstall"]).success();
        (["init", "--scope", scope], set_up)
    });
    let mut killer = Killer::new(2);
    while !killer.is_done() {
        let (init, set_up) = &outcomes[killer.random(2) as usize];
        killer.run(sandbox.command(BINARY).args(init), b"");

        let now = sandbox.tree();
        for file in [LOCAL, PROJECT].map(Path::new) {
            assert!([&before, set_up].iter().any(|tree| tree.files[file] == now.files[file]), "{file:?} is torn");
        }
        assert!(!sandbox.read(PROJECT).contains("alfred_hooks.py") || sandbox.exists(migration::SCRIPT));
        assert!(!sandbox.read(PROJECT).contains(LAUNCHER) || sandbox.exists(LAUNCHER));
        sandbox.run(init).success();
        assert_eq!(sandbox.tree(), *set_up, "{init:?}");
        sandbox.run(&["uninstall"]).success();
        assert_eq!(sandbox.tree(), before, "{init:?}");
        assert_eq!(fs::read_dir(&sandbox.home).unwrap().count(), 0);
    }
}
