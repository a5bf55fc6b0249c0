//! Projects that come from the Python Alfred or the shell chain executor.

use serde_json::json;

use super::{LOCAL, PROJECT};
use crate::support::Sandbox;

pub(super) const SCRIPT: &str = ".claude/hooks/alfred/alfred_hooks.py";
const EXECUTOR: &str = ".claude/hooks/_orchestration/chain-executor.sh";

const SETTINGS: &str = r#"{
  "env": { "PYTHON_ENV": "x" },
  "hooks": {
    "SessionStart": [
      { "hooks": [{ "command": "uv run .claude/hooks/alfred/alfred_hooks.py SessionStart", "type": "command" }] }
    ],
    "PreToolUse": [
      {
        "matcher": "Edit|Write|MultiEdit",
        "hooks": [
          { "type": "command", "command": "uv run \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/alfred/pre_tool__auto_checkpoint.py" },
          { "type": "command", "command": "./lint.sh" }
        ]
      }
    ],
    "PostToolUse": []
  }
}
"#;

pub(super) fn python_project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.write(PROJECT, SETTINGS);
    for file in ["alfred_hooks.py", "pre_tool__auto_checkpoint.py", "core/project.py"] {
        sandbox.write(format!(".claude/hooks/alfred/{file}"), format!("# {file}\n"));
    }
    sandbox.write(".claude/commands/alfred/1-plan.md", "Plan\n");
    sandbox.shell(&format!("chmod +x {SCRIPT} && git add -A && git commit -qm 'Add MoAI'"));
    sandbox
}

#[test]
fn local_scope_and_sync_leave_the_python_alfred_working() {
    let sandbox = python_project();
    let before = sandbox.tree();
    assert!(sandbox.run(&["init"]).success().contains("The Python Alfred still runs"));
    assert!(sandbox.run(&["sync"]).stderr.contains("registered hooks run alfred_hooks.py"));
    assert_eq!(sandbox.git_status(), "");
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn project_scope_replaces_entries_and_scripts_together_and_back() {
    let sandbox = python_project();
    sandbox.write(LOCAL, SETTINGS);
    let before = sandbox.tree();
    sandbox.run(&["init", "--scope", "project"]).success();
    for file in [PROJECT, LOCAL] {
        assert!(!sandbox.read(file).contains(".py") && sandbox.read(file).contains("./lint.sh"));
    }
    assert_eq!(sandbox.shell("find .claude -name '*.py'"), "");
    assert!(sandbox.exists(".claude/commands/alfred/1-plan.md"));
    assert_eq!(sandbox.run(&["init", "--scope", "project", "--json"]).json()["changes"], json!([]));

    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn the_python_alfred_comes_back_beside_later_hooks() {
    let sandbox = python_project();
    sandbox.run(&["init", "--scope", "project"]).success();
    sandbox.edit_json(PROJECT, |settings| {
        settings["hooks"]["CwdChanged"] = json!([{"hooks": [{"type": "command", "command": "direnv reload"}]}]);
    });
    sandbox.run(&["uninstall"]).success();
    let settings = sandbox.read(PROJECT);
    for command in ["direnv reload", "./lint.sh", "alfred_hooks.py SessionStart", "pre_tool__auto_checkpoint.py"] {
        assert_eq!(settings.matches(command).count(), 1, "{command} in {settings}");
    }
    assert!(sandbox.exists(SCRIPT) && !settings.contains("alfred-hooks"));
}

#[test]
fn the_shell_executor_is_pointed_at_ours_and_its_library_is_kept() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(EXECUTOR, "#!/bin/bash\necho old\n");
    sandbox.write(".claude/hooks/_lib/common.sh", "# the team's\n");
    sandbox.write(".claude/hooks/_orchestration/chain-config.json", r#"{"chains": {"lint": {"sequence": []}}}"#);
    let before = sandbox.tree();

    sandbox.run(&["init"]).success();
    assert_eq!(sandbox.shell(&format!("bash {EXECUTOR}")), "old\n");
    sandbox.run(&["init", "--scope", "project"]).success();
    assert!(sandbox.shell(&format!("{EXECUTOR} list")).contains("- lint (enabled)"));
    assert_eq!(sandbox.read(".claude/hooks/_lib/common.sh"), "# the team's\n");
    sandbox.run(&["uninstall"]).success();
    assert_eq!(sandbox.tree(), before);
}
