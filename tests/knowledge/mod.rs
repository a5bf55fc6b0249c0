//! SPECs, TAGs, documents, phase context, library versions and notifications.

mod context;
mod edits;
mod specs;
mod tags;

use serde_json::Value;

use crate::support::Sandbox;

/// A repository with one complete chain, `AUTH-001`, laid out as real MoAI projects are.
pub(crate) fn moai_project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    write_spec(&sandbox, "AUTH-001", "active");
    sandbox.write("app/login.php", "<?php\n// @CODE:AUTH-001:API | SPEC: SPEC-AUTH-001.md\n");
    sandbox.write("app/login.test.ts", "// @TEST:AUTH-001-US1\n");
    sandbox
}

fn write_spec(sandbox: &Sandbox, id: &str, status: &str) {
    let text = format!(
        "---\nid: {id}\nstatus: {status}\nauthor: @me\n---\n# @SPEC:{id}: Title of {id}\nTo do: @TEST:{id}, @CODE:{id}\n"
    );
    sandbox.write(format!(".moai/specs/SPEC-{id}/spec.md"), text);
}

/// What an answer tells the model.
fn context_of(answer: &Value) -> String {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}
