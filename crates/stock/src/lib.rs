//! The stock hooks: the steps of the chain templates. None runs until a chain names it.

mod branch_protector;
mod format;
mod input;
mod quality;
mod records;
mod security;
mod testing;

use alfred_protocol::Outcome;
pub use input::Input;

pub type Hook = fn(&Input<'_>) -> anyhow::Result<Outcome>;

/// The one that writes to the project's files.
pub const FORMAT: &str = "format";

pub const HOOKS: &[(&str, Hook)] = &[
    ("error-tracker", records::track_error),
    ("audit-logger", records::audit),
    ("desktop-notification", records::notify),
    ("file-guard", security::guard_file),
    ("redact-secrets", security::warn_of_secrets),
    ("security-summary", security::sum_up),
    ("test-runner", testing::run_tests),
    ("coverage-check", testing::check_coverage),
    ("evidence-collector", testing::collect_evidence),
    ("test-pattern-validator", |input| quality::check(input, quality::test_patterns::findings)),
    ("import-direction-enforcer", |input| quality::check(input, quality::import_direction::findings)),
    ("backend-layer-validator", |input| quality::check(input, quality::backend_layers::findings)),
    (FORMAT, format::run),
    ("branch-protector", branch_protector::run),
];
