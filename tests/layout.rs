//! The directions in which code may depend on other code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// A crate uses only those in the rows before its own.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["protocol", "https"],
    &["core", "embed"],
    &["clients", "stock", "chain", "guard", "memory"],
    &["router"],
    &["admin", "mcp", "review"],
];

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(name)
}

/// Each source file's path from `src`, and its text less comments and tests.
fn sources(name: &str) -> Vec<(PathBuf, String)> {
    let root = folder(name).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.strip_prefix(&root).unwrap().to_owned(), code.join("\n"))
    };
    let sources = files.filter(|path| path.extension().is_some_and(|end| end == "rs")).map(read);
    sources.filter(|(path, _)| !path.with_extension("").iter().any(|part| part == "tests")).collect()
}

#[test]
fn no_crate_depends_on_one_beside_or_above_it() {
    assert_eq!(fs::read_dir(folder("")).unwrap().count(), LAYERS.concat().len());
    for (row, name) in LAYERS.iter().enumerate().flat_map(|(row, names)| names.iter().map(move |name| (row, name))) {
        let manifest = fs::read_to_string(folder(name).join("Cargo.toml")).unwrap();
        for used in manifest.lines().filter_map(|line| line.strip_prefix("alfred-")?.split('.').next()) {
            assert!(LAYERS[..row].concat().contains(&used), "{name} depends on {used}");
        }
    }
}

#[test]
fn the_modules_of_a_crate_have_no_cycle() {
    let [path, inner, word, export] =
        [r"crate::(\{[^;]*\}|\w+)", r"::(\{[^}]*\}|\w+)", r"\w+", r"use (?:crate::)?(\w+)::([^;]*);"]
            .map(|text| Regex::new(text).unwrap());
    for name in LAYERS.concat() {
        let sources = sources(name);
        let top = |file: &Path| file.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
        let mut uses: BTreeMap<String, BTreeSet<String>> =
            sources.iter().map(|(file, _)| (top(file), BTreeSet::new())).collect();
        // A name at the crate's root stands for the module that it is exported from, or else for `lib`.
        let (_, root) = sources.iter().find(|(file, _)| top(file) == "lib").unwrap();
        let exports = export.captures_iter(root).flat_map(|found| {
            let names: Vec<String> = word.find_iter(&found[2]).map(|name| name.as_str().to_owned()).collect();
            names.into_iter().map(move |name| (name, found[1].to_owned()))
        });
        let homes: BTreeMap<String, String> =
            exports.chain(uses.keys().map(|module| (module.clone(), module.clone()))).collect();
        for (file, code) in sources.iter().filter(|(file, _)| top(file) != "lib") {
            for found in path.captures_iter(code) {
                let names = inner.replace_all(&found[1], "");
                let used = word.find_iter(&names).map(|name| homes.get(name.as_str()).map_or("lib", String::as_str));
                uses.get_mut(&top(file)).unwrap().extend(used.filter(|used| *used != top(file)).map(str::to_owned));
            }
        }
        if root.contains("fn ") {
            let called = uses.keys().filter(|module| root.contains(&format!("{module}::"))).cloned().collect();
            uses.insert("lib".to_owned(), called);
        }
        while let Some(leaf) = uses.iter().find(|(_, used)| !used.iter().any(|used| uses.contains_key(used))) {
            uses.remove(&leaf.0.clone());
        }
        assert!(uses.is_empty(), "there is a cycle among these modules of {name}: {uses:#?}");
    }
}

#[test]
fn only_sys_knows_the_platform_and_only_clients_know_an_agent() {
    let platform = Regex::new(r"os::unix|os::fd|rustix|libc::|signal_hook|target_os").unwrap();
    let agent =
        Regex::new(r#""CLAUDE_(CONFIG|CODE|PID|PLUGIN)|"(old_string|originalFile|stop_hook_active|transcript_path)""#)
            .unwrap();
    for name in LAYERS.concat() {
        for (file, code) in sources(name) {
            let place = format!("{name}/src/{}", file.display());
            assert!(place.starts_with("base/src/sys/") || !platform.is_match(&code), "{place} has platform code");
            assert!(name == "clients" || !agent.is_match(&code), "{place} knows a client");
        }
    }
}
