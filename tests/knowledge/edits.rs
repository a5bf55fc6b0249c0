//! What the model is told after an edit.

use serde_json::json;

use super::{context_of, moai_project, write_spec};
use crate::support::{Sandbox, eventually};

/// Plays a Write as the client reports it, and returns what the model is told.
fn write(sandbox: &Sandbox, path: &str, content: &str) -> String {
    let original = sandbox.exists(path).then(|| sandbox.read(path));
    sandbox.write(path, content);
    let mut call = Sandbox::call("Write", &json!({"file_path": sandbox.project.join(path), "content": content}));
    call["tool_response"] =
        json!({"type": if original.is_some() { "update" } else { "create" }, "originalFile": original});
    context_of(&sandbox.hook("PostToolUse", &call))
}

#[test]
fn removing_the_last_link_is_told_once() {
    let sandbox = moai_project();
    assert_eq!(write(&sandbox, "app/more.test.ts", "// @TEST:AUTH-001\n"), "");
    assert_eq!(write(&sandbox, "app/login.test.ts", ""), "");
    let told = write(&sandbox, "app/more.test.ts", "test()\n");
    assert!(told.contains("removed the last @TEST:AUTH-001") && told.lines().count() == 1, "{told}");
    assert_eq!(write(&sandbox, "app/more.test.ts", "test(1)\n"), "");
    assert_eq!(write(&sandbox, "app/more.test.ts", "// @TEST:AUTH-001\n"), "");
    assert_eq!(write(&sandbox, "app/more.test.ts", "test(2)\n"), "");
}

#[test]
fn an_edit_is_understood_without_the_original_text() {
    for new in ["", "// gone"] {
        let sandbox = moai_project();
        sandbox.write("app/login.test.ts", format!("{new}\n"));
        let input = json!({"file_path": "app/login.test.ts", "old_string": "// @TEST:AUTH-001-US1", "new_string": new});
        assert!(
            context_of(&sandbox.hook("PostToolUse", &Sandbox::call("Edit", &input)))
                .contains("removed the last @TEST:AUTH-001")
        );
    }
}

#[test]
fn only_what_this_edit_broke_is_told() {
    let sandbox = moai_project();
    sandbox.write("src/old.rs", "// @CODE:OLD-001\n");
    assert_eq!(write(&sandbox, "src/old.rs", "// @CODE:OLD-001\nfn more() {}\n"), "");
    assert_eq!(write(&sandbox, ".moai/specs/SPEC-NEW-001/spec.md", "# @SPEC:NEW-001: New\n"), "");
    assert_eq!(write(&sandbox, "tests/new.rs", "// @TEST:NEW-001\n"), "");
    assert!(write(&sandbox, "src/cart.rs", "// @CODE:CART-001\n").contains("there is no SPEC"));
    assert!(write(&sandbox, ".moai/specs/SPEC-COPY-001/spec.md", "# @SPEC:AUTH-001: Copy\n").contains("a second time"));
    assert_eq!(write(&sandbox, "target/generated.rs", "// @CODE:GEN-001\n"), "");
}

#[test]
fn shell_commands_between_edits_raise_no_false_alarm() {
    let sandbox = moai_project();
    sandbox.write("app/second.php", "// @CODE:AUTH-001\n");
    sandbox.hook("UserPromptSubmit", &json!({"prompt": "go on"}));
    eventually("the index is built", || !sandbox.state_files_with("app/second.php").is_empty());
    sandbox.shell("mv app/second.php app/moved.php");
    assert_eq!(write(&sandbox, "app/login.php", ""), "");
    write_spec(&sandbox, "PAY-001", "draft");
    assert_eq!(write(&sandbox, "app/pay.php", "// @CODE:PAY-001\n"), "");
}

#[test]
fn a_missing_tag_is_told_once_and_only_where_tags_are_used() {
    let sandbox = moai_project();
    assert!(write(&sandbox, "src/new.py", "x = 1\n").contains("src/new.py has no @CODE TAG"));
    assert_eq!(write(&sandbox, "src/new.py", "x = 2\n"), "");
    assert!(write(&sandbox, "pkg/new_test.go", "package x\n").contains("no @TEST TAG"));
    for path in ["package.json", "target/a.rs", ".claude/hooks/a.py", "../outside.py"] {
        assert_eq!(write(&sandbox, path, "{}\n"), "", "{path}");
    }
    sandbox.write(".moai/specs/SPEC-AUTH-001/spec.md", "# SPEC-AUTH-001: No TAGs\n");
    assert_eq!(write(&sandbox, "src/other.py", "x = 1\n"), "");
}

#[test]
fn the_project_s_rules_replace_the_usual_places() {
    let sandbox = moai_project();
    let rules = r#"{"rules": [{"include": ["db/**/*.sql"], "exclude": ["**/seed.sql"], "expect": "@CODE:"}]}"#;
    sandbox.write(".moai/tag-rules.json", format!("\u{feff}{rules}\r\n"));
    assert!(write(&sandbox, "db/a.sql", "select 1").contains("no @CODE TAG"));
    assert_eq!(write(&sandbox, "db/seed.sql", "select 1") + &write(&sandbox, "src/a.py", "x"), "");
    sandbox.write(".moai/tag-rules.json", rules.replace("@CODE:", "@COD"));
    let [_, answer] = sandbox.agent_writes("db/b.sql", "select 2");
    assert!(answer["systemMessage"].as_str().unwrap().contains("tag-rules.json:1: rules.0.expect"), "{answer}");
}
