//! Finds a library's version in each package manager's lock file.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

/// Reads the named library's version from a file's text.
pub(super) type Reader = fn(text: &str, name: &str) -> Result<Option<String>>;

/// In the order in which they are asked.
pub(super) const READERS: [(&str, Reader); 9] = [
    ("Cargo.lock", toml_packages),
    ("package-lock.json", npm),
    ("npm-shrinkwrap.json", npm),
    ("pnpm-lock.yaml", pnpm),
    ("yarn.lock", yarn),
    ("uv.lock", toml_packages),
    ("poetry.lock", toml_packages),
    ("go.mod", go_mod),
    ("go.sum", go_sum),
];

/// Cargo and Python take these spellings for one name.
pub(super) fn normalized(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

fn highest<'a>(versions: impl Iterator<Item = &'a str>) -> Option<String> {
    let numbers = |version: &&str| -> Vec<u64> {
        version.split(|character: char| !character.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
    };
    versions.max_by_key(numbers).map(str::to_owned)
}

/// Of several versions, the one that the project itself depends on, or else the highest.
fn toml_packages(text: &str, name: &str) -> Result<Option<String>> {
    let lock: toml::Table = text.parse()?;
    let packages = || lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let name = normalized(name);
    let named = packages().filter(|package| {
        package.get("name").and_then(toml::Value::as_str).is_some_and(|found| normalized(found) == name)
    });
    let members = packages().filter(|package| package.get("source").is_none());
    let direct =
        members.filter_map(|member| member.get("dependencies")?.as_array()).flatten().filter_map(|dependency| {
            let mut words = dependency.as_str()?.split(' ');
            (normalized(words.next()?) == name).then(|| words.next())?
        });
    Ok(highest(direct).or_else(|| highest(named.filter_map(|package| package.get("version")?.as_str()))))
}

fn npm(text: &str, name: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Package {
        version: Option<String>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Lock {
        packages: HashMap<String, Package>,
        dependencies: HashMap<String, Package>,
    }
    let lock: Lock = serde_json::from_str(text)?;
    let place = format!("node_modules/{name}");
    let top_level =
        lock.packages.get(&place).or(lock.dependencies.get(name)).and_then(|package| package.version.clone());
    let nested = lock.packages.iter().filter(|(path, _)| path.ends_with(&place));
    Ok(top_level.or_else(|| highest(nested.filter_map(|(_, package)| package.version.as_deref()))))
}

/// Only `packages` says what is installed. Keys in `overrides` and other sections look the same.
fn pnpm(text: &str, name: &str) -> Result<Option<String>> {
    let mut section = "";
    let packages = text.lines().filter(|line| {
        if line.starts_with(|first: char| first.is_ascii_alphabetic()) {
            section = line.trim_end();
        }
        section == "packages:"
    });
    let versions = packages.filter_map(|line| {
        let key = line.strip_prefix("  ")?.trim_start_matches(['\'', '/']);
        key.strip_prefix(name)?.strip_prefix('@')?.split(['(', '\'', ':']).next()
    });
    Ok(highest(versions))
}

fn yarn(text: &str, name: &str) -> Result<Option<String>> {
    let mut is_named = false;
    let versions = text.lines().filter_map(|line| {
        if !line.starts_with(' ') && !line.is_empty() {
            is_named = line.trim_start_matches('"').strip_prefix(name).is_some_and(|rest| rest.starts_with('@'));
        }
        Some(line.strip_prefix("  version").filter(|_| is_named)?.trim_matches([':', ' ', '"']))
    });
    Ok(highest(versions))
}

/// A module goes by its path or its last parts, with or without a major version: `gin`, `go-chi/chi`.
fn is_module(path: &str, name: &str) -> bool {
    let unversioned =
        path.rsplit_once("/v").filter(|(_, major)| major.parse::<u32>().is_ok()).map_or(path, |(front, _)| front);
    [path, unversioned]
        .iter()
        .any(|path| path.strip_suffix(name).is_some_and(|front| front.is_empty() || front.ends_with('/')))
}

fn go_mod(text: &str, name: &str) -> Result<Option<String>> {
    let (mut block, mut required, mut replaced) = (None, None, None);
    for line in text.lines() {
        let words: Vec<&str> = line.split("//").next().unwrap_or_default().split_whitespace().collect();
        let (directive, words) = match (block, &words[..]) {
            (_, [directive, "("]) => {
                block = Some(*directive);
                continue;
            }
            (_, [")"]) => {
                block = None;
                continue;
            }
            (Some(directive), words) => (directive, words),
            (None, [directive, words @ ..]) => (*directive, words),
            (None, []) => continue,
        };
        match (directive, words) {
            ("require", [path, version]) if is_module(path, name) => required = required.or(Some(*version)),
            ("replace", [path, .., "=>", _, version]) if is_module(path, name) => replaced = Some(*version),
            _ => {}
        }
    }
    Ok(replaced.or(required).map(str::to_owned))
}

fn go_sum(text: &str, name: &str) -> Result<Option<String>> {
    let versions = text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        is_module(words.next()?, name).then(|| words.next())?.filter(|version| !version.ends_with("/go.mod"))
    });
    Ok(highest(versions))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_the_version_in_use() {
        let cargo = "[[package]]\nname = 'app'\nversion = '0.1.0'\ndependencies = ['serde_json 1.9.0']\n\
            [[package]]\nname = 'serde_json'\nversion = '1.9.0'\nsource = 'r'\n[[package]]\nname = 'serde_json'\nversion = '2.0.0'\nsource = 'r'\n";
        let python = "[[package]]\nname = 'typing-extensions'\nversion = '4.9.0'\n[[package]]\nname = 'typing-extensions'\nversion = '4.12.0'\n";
        let go = "module m\nrequire a.io/x/gin v1.9.1 // indirect\nrequire (\n\ta.io/chi/v5 v5.0.1\n\ta.io/old v1.0.0\n)\nexclude a.io/bad v1.0.0\nreplace a.io/old => a.io/new v1.2.0\n";
        let overridden = "overrides:\n  b@<9.0.0: '>=9.0.0'\n  c@1: 2.0.0\n\npatchedDependencies:\n  b@8.0.0:\n    path: p\n\npackages:\n\n  /b@2.0.0:\n\ntime:\n  b@7.0.0: x\n";
        let cases: [(Reader, &str, &str, Option<&str>); 15] = [
            (toml_packages, cargo, "serde-json", Some("1.9.0")),
            (toml_packages, cargo, "serde", None),
            (toml_packages, python, "Typing_Extensions", Some("4.12.0")),
            (
                npm,
                r#"{"packages": {"": {}, "node_modules/a/node_modules/b": {"version": "9.0.0"}, "node_modules/b": {"version": "1.0.0"}}}"#,
                "b",
                Some("1.0.0"),
            ),
            (npm, r#"{"packages": {"node_modules/@types/node": {"version": "1.0.0"}}}"#, "node", None),
            (npm, r#"{"dependencies": {"b": {"version": "2.0.0"}}}"#, "b", Some("2.0.0")),
            (pnpm, "packages:\n\n  '@a/b@1.2.3':\n    x: y\n  b@2.0.0(c@1):\n", "@a/b", Some("1.2.3")),
            (pnpm, overridden, "b", Some("2.0.0")),
            (pnpm, overridden, "c", None),
            (yarn, "\"b@^1\", b@^1.1:\n  version \"1.2.0\"\n\nbb@1:\n  version \"7.0.0\"\n", "b", Some("1.2.0")),
            (go_mod, go, "gin", Some("v1.9.1")),
            (go_mod, go, "a.io/chi", Some("v5.0.1")),
            (go_mod, go, "a.io/old", Some("v1.2.0")),
            (go_mod, go, "bad", None),
            (go_sum, "a.io/b v1.0.0 h1:x\na.io/b v1.5.0/go.mod h1:y\n", "a.io/b", Some("v1.0.0")),
        ];
        for (reader, text, name, version) in cases {
            for text in [text.to_owned(), text.replace('\n', "\r\n")] {
                assert_eq!(reader(&text, name).unwrap().as_deref(), version, "{name}");
            }
        }
    }
}
