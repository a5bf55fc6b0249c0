//! Detects a project's programming language from the files at its root.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use crate::Project;
use crate::git_info::index::Index;
use crate::rebuildable;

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

/// A file counts for at most this many bytes, so that one bundle cannot outweigh a code base.
const HEAVIEST_FILE: u64 = 100_000;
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
    let mut tally = Tally(LANGUAGES.iter().filter(is_marked).map(|language| (language, 0)).collect());
    if tally.0.len() > 1 {
        // Git's index has every file's name and size, which saves a walk.
        let index = project.git.as_ref().and_then(Index::read);
        for (path, entry) in index.iter().flat_map(Index::entries) {
            if let Some(weight) = tally.weight_of(path).filter(|_| !path.rsplit_str("/").skip(1).any(is_foreign)) {
                *weight += u64::from(entry.size).clamp(1, HEAVIEST_FILE);
            }
        }
        if tally.0.iter().all(|(_, weight)| *weight == 0) {
            tally.sample(&project.root);
        }
    }
    tally.0.iter().rev().max_by_key(|(_, weight)| *weight).map(|(language, _)| language.name)
}

/// Whether the file's extension is that of one of the languages.
pub(crate) fn is_source(path: &[u8]) -> bool {
    LANGUAGES.iter().any(|language| language.name != "shell" && language.has(path))
}

impl Language {
    fn has(&self, path: &[u8]) -> bool {
        let extension = path.rsplit_once_str(".").map(|(_, extension)| extension);
        self.extensions.iter().any(|known| Some(known.as_bytes()) == extension) && !path.ends_with(b".min.js")
    }
}

/// Folders of tools, dependencies and build products.
fn is_foreign(folder: &[u8]) -> bool {
    folder.starts_with(b".") || (rebuildable::is_usual_name(folder) && folder != b"bin")
}

struct Tally(Vec<(&'static Language, u64)>);

impl Tally {
    fn weight_of(&mut self, path: &[u8]) -> Option<&mut u64> {
        self.0.iter_mut().find(|(language, _)| language.has(path)).map(|(_, weight)| weight)
    }

    fn sample(&mut self, root: &Path) {
        let mut folders = VecDeque::from([root.to_owned()]);
        let mut left = SAMPLE;
        while let Some(folder) = folders.pop_front().filter(|_| left > 0) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(left) {
                left -= 1;
                let name = entry.file_name();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.extend((!is_foreign(name.as_encoded_bytes())).then(|| entry.path()));
                } else if let Some(weight) = self.weight_of(name.as_encoded_bytes()) {
                    *weight += entry.metadata().map_or(0, |metadata| metadata.len().clamp(1, HEAVIEST_FILE));
                }
            }
        }
    }
}
