//! Detects a project's programming language from the files at its root.

use std::collections::VecDeque;
use std::fs;
use std::io::Read;
use std::path::Path;

use alfred_base::sys::{self, Links};
use bstr::ByteSlice;

use crate::git_info::index::Index;
use crate::project::Project;
use crate::{rebuildable, scan};

struct Language {
    name: &'static str,
    /// A file's name, or its ending if it opens with a dot.
    marker: &'static str,
    extensions: &'static [&'static str],
}

const fn language(name: &'static str, marker: &'static str, extensions: &'static [&'static str]) -> Language {
    Language { name, marker, extensions }
}

/// Between languages with equal amounts of source, the earlier wins.
const LANGUAGES: [Language; 20] = [
    language("python", "pyproject.toml", &["py"]),
    language("typescript", "tsconfig.json", &["ts", "tsx", "mts", "cts"]),
    language("javascript", "package.json", &["js", "jsx", "mjs", "cjs"]),
    language("java", "pom.xml", &["java"]),
    language("go", "go.mod", &["go"]),
    language("rust", "Cargo.toml", &["rs"]),
    language("dart", "pubspec.yaml", &["dart"]),
    language("swift", "Package.swift", &["swift"]),
    language("kotlin", "build.gradle.kts", &["kt"]),
    language("php", "composer.json", &["php"]),
    language("ruby", "Gemfile", &["rb"]),
    language("elixir", "mix.exs", &["ex", "exs"]),
    language("scala", "build.sbt", &["scala"]),
    language("clojure", "project.clj", &["clj", "cljs", "cljc"]),
    language("cpp", "CMakeLists.txt", &["cpp", "cc", "cxx", "hpp"]),
    language("c", "Makefile", &["c"]),
    language("csharp", ".csproj", &["cs"]),
    language("haskell", ".cabal", &["hs"]),
    language("shell", ".sh", &["sh", "bash"]),
    language("lua", ".lua", &["lua"]),
];

/// A file counts for at most this many bytes, so that no one file can outweigh a code base.
const HEAVIEST_FILE: u64 = 100_000;
/// Of so many larger scripts the start is read, to tell whether they are minified.
const MOST_OPENED: usize = 100;
/// Outside git, this many entries are looked at, nearest the root first.
const SAMPLE: usize = 5000;

/// The language whose marker is at the root. Of several, the one with the most source.
pub fn detect(project: &Project) -> Option<&'static str> {
    let names: Vec<_> = fs::read_dir(&project.root).ok()?.flatten().map(|entry| entry.file_name()).collect();
    let is_marked = |language: &&Language| {
        let marker = language.marker.as_bytes();
        names
            .iter()
            .map(|name| name.as_encoded_bytes())
            .any(|name| name == marker || (marker[0] == b'.' && name.ends_with(marker)))
    };
    let weights = LANGUAGES.iter().filter(is_marked).map(|language| (language, 0)).collect();
    let mut tally = Tally { root: &project.root, weights, opened: 0 };
    if tally.weights.len() > 1 {
        // Git's index has every file's name and size, which saves a walk.
        let index = project.git.as_ref().and_then(Index::read);
        index.iter().flat_map(Index::entries).for_each(|(path, entry)| tally.add(path, || entry.size.into()));
        if tally.weights.iter().all(|(_, weight)| *weight == 0) {
            tally.sample();
        }
    }
    tally.weights.iter().rev().max_by_key(|(_, weight)| *weight).map(|(language, _)| language.name)
}

/// Whether the file's extension is that of one of the languages.
pub(crate) fn is_source(path: &[u8]) -> bool {
    LANGUAGES.iter().any(|language| language.name != "shell" && language.has(path))
}

impl Language {
    fn has(&self, path: &[u8]) -> bool {
        let extension = path.rsplit_once_str(".").map(|(_, extension)| extension);
        self.extensions.iter().any(|known| Some(known.as_bytes()) == extension) && !is_generated(path)
    }
}

/// Whether the file's name says that a bundler or a code generator wrote it.
fn is_generated(path: &[u8]) -> bool {
    let stem = path.rsplit_once_str(".").map_or(path, |(stem, _)| stem);
    let endings = [".min", "-min", ".bundle", ".chunk", ".generated", ".pb", "_pb2", ".g", ".freezed"];
    endings.iter().any(|ending| stem.ends_with_str(ending))
}

/// Folders of tools, dependencies and build products.
fn is_foreign(folder: &[u8]) -> bool {
    folder.starts_with(b".")
        || matches!(folder, b"generated" | b"third_party" | b"third-party" | b"vendors")
        || (rebuildable::is_usual_name(folder) && folder != b"bin")
}

struct Tally<'a> {
    root: &'a Path,
    weights: Vec<(&'static Language, u64)>,
    opened: usize,
}

impl Tally<'_> {
    fn add(&mut self, path: &[u8], size: impl FnOnce() -> u64) {
        let position = self.weights.iter().position(|(language, _)| language.has(path));
        if let Some(at) = position.filter(|_| !path.rsplit_str("/").skip(1).any(is_foreign)) {
            let size = size();
            if !(self.weights[at].0.name == "javascript" && self.is_asset(path, size)) {
                self.weights[at].1 += size.clamp(1, HEAVIEST_FILE);
            }
        }
    }

    /// Web projects in every language commit bundles and copies of libraries, under any name.
    fn is_asset(&mut self, script: &[u8], size: u64) -> bool {
        let is_served = |folder: &[u8]| matches!(folder, b"public" | b"public_html" | b"static" | b"wwwroot");
        if size > HEAVIEST_FILE || script.rsplit_str("/").skip(1).any(is_served) {
            return true;
        }
        let mut start = [0; 4096];
        if size < start.len() as u64 || self.opened == MOST_OPENED {
            return false;
        }
        self.opened += 1;
        let file = sys::open(&self.root.join(sys::path(script)), std::fs::File::options().read(true), Links::Refuse);
        file.and_then(|mut file| file.read_exact(&mut start)).is_ok() && start.lines().any(|line| line.len() > 1000)
    }

    fn sample(&mut self) {
        let mut folders = VecDeque::from([Vec::new()]);
        let mut left = SAMPLE;
        while let Some(folder) = folders.pop_front().filter(|_| left > 0) {
            for entry in fs::read_dir(self.root.join(sys::path(&folder))).into_iter().flatten().flatten().take(left) {
                left -= 1;
                let name = entry.file_name();
                let path = scan::join(&folder, sys::bytes(&name));
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.extend((!is_foreign(sys::bytes(&name))).then_some(path));
                } else {
                    self.add(&path, || entry.metadata().map_or(0, |metadata| metadata.len()));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::Place;

    /// Of a PHP project with a little source, and `file`. Git's index and a walk must agree.
    fn language_with(file: &str, content: &str) -> &'static str {
        let place = Place::new("touch composer.json package.json tsconfig.json");
        place.write(b"app/User.php", b"<?php // A little");
        place.write(file.as_bytes(), content.as_bytes());
        let walked = detect(&place.locate("project"));
        place.shell("git init -q; git add -A");
        assert_eq!(detect(&place.locate("project")), walked, "{file}");
        walked.unwrap()
    }

    #[test]
    fn bundles_and_copies_are_not_source() {
        let lines = "run();\n".repeat(1000);
        assert_eq!(language_with("resources/js/app.js", &lines), "javascript");
        assert_eq!(language_with("resources/js/app.ts", &lines), "typescript");
        for file in [
            "public/js/app.js",
            "shop/static/shop/chart.js",
            "js/chart.min.js",
            "js/main.bundle.mjs",
            "js/api.generated.ts",
            "js/vendor/chart.js",
            "third_party/chart.ts",
        ] {
            assert_eq!(language_with(file, &lines), "php", "{file}");
        }
        assert_eq!(language_with("js/app.js", &format!("/* MIT */\n{}", "run();".repeat(1000))), "php");
        assert_eq!(language_with("js/app.js", &lines.repeat(20)), "php");
    }

    #[test]
    fn a_lone_marker_needs_no_source_and_source_needs_a_marker() {
        let place = Place::new("echo 'x = 1' > a.py");
        assert_eq!(detect(&place.locate("project")), None);
        place.shell("touch package.json");
        assert_eq!(detect(&place.locate("project")), Some("javascript"));
    }
}
