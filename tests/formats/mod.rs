//! What a release stored opens whole with today's program.
//!
//! `scripts/make-format-samples` had the release write the archive in `samples/`, and tells its
//! story. The archive is never made again: a release that changes a format adds one beside it.

mod checkpoints;
mod state;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Sandbox;

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/formats/samples/0.1.0.tar.gz");

/// The sample's project at the sandbox's path, and its state still under the name for `/home/dev/shop`.
fn moved_sample() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("cd .. && tar -xzpf '{ARCHIVE}' && rmdir project && mv shop project"));
    // The sample gets older every day, and nothing in it is to expire.
    sandbox.configure(&json!({"checkpoints": {"keep_days": 36_500}, "memory": {"ttl_days": 36_500}}));
    sandbox
}

/// The sample as if it had been made at the sandbox's path.
fn sample() -> Sandbox {
    let sandbox = moved_sample();
    let (old, aside) = (project_state(&sandbox), sandbox.base.join("aside"));
    fs::rename(old, &aside).unwrap();
    // The program names and makes the folder for this path, and the sample's files take its place.
    sandbox.run(&["config", "show"]).success();
    let new = project_state(&sandbox);
    fs::rename(new.join("project"), aside.join("project")).unwrap();
    fs::remove_dir_all(&new).unwrap();
    fs::rename(aside, new).unwrap();
    sandbox
}

#[track_caller]
fn project_state(sandbox: &Sandbox) -> PathBuf {
    let folders = fs::read_dir(sandbox.state.join("projects")).unwrap().map(|entry| entry.unwrap().path());
    let [folder] = <[PathBuf; 1]>::try_from(folders.collect::<Vec<_>>()).unwrap();
    folder
}

/// The values at `pointers` in each item of `list`. Reports may gain members; these may not change.
fn columns(list: &Value, pointers: &[&str]) -> Value {
    let row = |item: &Value| Value::from_iter(pointers.iter().map(|pointer| item.pointer(pointer).cloned()));
    list.as_array().unwrap().iter().map(row).collect()
}
