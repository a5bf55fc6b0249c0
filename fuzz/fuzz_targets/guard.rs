//! Feeds arbitrary text to the guard's analysis, which runs nothing and writes nothing.

#![no_main]

use std::path::Path;

use alfred_base::Environment;
use alfred_guard::{Context, Settings};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_targets");
    let context = Context {
        protected: &(),
        environment: &Environment::isolated(Path::new("/nonexistent/home"), &project),
        settings: &Settings::default(),
        project: &project,
        cwd: &project,
    };
    let analysis = context.command(command);
    // To print a credential is still to only read.
    let reveals = analysis.objection.as_ref().is_some_and(|objection| objection.rule == "credentials");
    assert!(!analysis.only_reads || (!analysis.destructive && (reveals || analysis.objection.is_none())));
    assert!(analysis.destructive || analysis.destroys.is_empty());
    assert!(analysis.destroys.iter().all(|path| path.starts_with(&project)));
    assert!(analysis.objection.is_none_or(|objection| !objection.reason.contains('\n')));
});
