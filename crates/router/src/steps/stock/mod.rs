//! The stock hooks: the steps of the chain templates. None runs until a chain names it.

mod branch_protector;
mod quality;
mod records;
mod security;
mod testing;

use std::path::PathBuf;

use alfred_chain::ToolFacts;
use alfred_protocol::Outcome;
use serde_json::{Map, Value};

use super::Builtin;
use crate::StepInput;

pub const HOOKS: &[Builtin] = &[
    Builtin { name: "error-tracker", run: records::track_error },
    Builtin { name: "audit-logger", run: records::audit },
    Builtin { name: "desktop-notification", run: records::notify },
    Builtin { name: "file-guard", run: security::guard_file },
    Builtin { name: "redact-secrets", run: security::warn_of_secrets },
    Builtin { name: "security-summary", run: security::sum_up },
    Builtin { name: "test-runner", run: testing::run_tests },
    Builtin { name: "coverage-check", run: testing::check_coverage },
    Builtin { name: "evidence-collector", run: testing::collect_evidence },
    Builtin { name: "test-pattern-validator", run: quality::check_test_patterns },
    Builtin { name: "import-direction-enforcer", run: quality::check_import_direction },
    Builtin { name: "backend-layer-validator", run: quality::check_backend_layers },
    Builtin { name: "branch-protector", run: branch_protector::run },
];

/// The file that the call names or, failing that, the one in the shell executor's `variable`.
fn named_file(input: &StepInput<'_>, variable: &str) -> Option<PathBuf> {
    let in_payload = ToolFacts::of(input.event).call.file_path().map(|path| input.cwd().join(path));
    in_payload.or_else(|| input.run.environment.path(variable))
}

/// A warning for both the model and the user.
fn warning(text: &str) -> Outcome {
    Outcome { messages: vec![text.to_owned()], ..Outcome::context(text) }
}

/// The members of a `json!` object, less those that are null.
fn fields(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else {
        return Map::new();
    };
    members.retain(|_, value| !value.is_null());
    members
}
