//! Feeds arbitrary files to the readers of scripts and tasks. The first line is a command, and each file starts with
//! a line `-- NAME`, as in the guard's tests. The command spells the files out, so nothing is written or run.

#![no_main]

use std::path::Path;

use alfred_base::Environment;
use alfred_guard::{Context, Settings};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut parts = input.split("\n-- ");
    let call = parts.next().unwrap_or_default();
    let files = parts.filter_map(|file| file.split_once('\n'));
    let writes: String = files.map(|(name, text)| format!("cat > {} <<< {}\n", quoted(name), quoted(text))).collect();
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_targets");
    let context = Context {
        protected: &(),
        environment: &Environment::isolated(Path::new("/nonexistent/home"), &project),
        settings: &Settings::default(),
        project: &project,
        cwd: &project,
    };
    let analysis = context.command(&format!("{writes}sh -c {}\ndropdb shop", quoted(call)));
    // No file hides the command after it.
    assert!(analysis.objection.is_some_and(|objection| !objection.reason.contains('\n')));
});
