//! Recognises the folders that a tool makes for itself, and can make again.

/// Names that only a tool gives to a folder.
pub(crate) const TOOL_NAMES: &str = ".angular .astro .dart_tool .docusaurus .eggs .expo .gradle .hypothesis .mypy_cache .next \
    .nox .nuxt .nyc_output .parcel-cache .pnpm-store .pytest_cache .ruff_cache .stack-work .svelte-kit .tox .turbo \
    .venv .vite .zig-cache CMakeFiles DerivedData __pycache__ bower_components dist-newstyle elm-stuff htmlcov \
    node_modules playwright-report storybook-static zig-out *.egg-info cmake-build-*";

/// Files with which a tool marks a folder of any name as its own.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt"];

/// Names that are a tool's at the root of a repository or a package, and could be anybody's elsewhere.
const ROOT_NAMES: &str = ".build .cache .output .terraform Pods _build _site coverage target test-results venv";
const ROOTS: &str = ".git Cargo.toml Gemfile Package.swift Podfile build.sbt conf.py go.mod mix.exs package.json \
    pom.xml pyproject.toml *.tf";

/// Names that people use too, each with the files beside it that show it to be a tool's.
const PLAIN_NAMES: [(&str, &str); 7] = [
    ("bin", "*.csproj *.fsproj *.vbproj"),
    ("build", "build.gradle build.gradle.kts meson.build pubspec.yaml"),
    ("deps", "mix.exs"),
    ("dist", "package.json"),
    ("obj", "*.csproj *.fsproj *.vbproj"),
    ("out", ""),
    ("vendor", "Gemfile composer.json go.mod"),
];

fn is_among(name: &[u8], patterns: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, ending)) => name.starts_with(start.as_bytes()) && name.ends_with(ending.as_bytes()),
        None => name == pattern.as_bytes(),
    })
}

/// Whether only a tool would give a folder this name.
pub fn is_tool_name(name: &[u8]) -> bool {
    is_among(name, TOOL_NAMES)
}

/// Whether some tool uses this name for its output or its dependencies. It proves nothing of one folder.
pub fn is_usual_name(name: &[u8]) -> bool {
    is_tool_name(name) || evidence_for(name).is_some()
}

/// Whether a folder is a tool's by its name, given the names `beside` it.
pub(crate) fn is_so_named<'a>(name: &[u8], mut beside: impl Iterator<Item = &'a [u8]>) -> bool {
    is_tool_name(name) || evidence_for(name).is_some_and(|files| beside.any(|other| is_among(other, files)))
}

/// Whether a folder is a tool's by what it `has`.
pub(crate) fn is_so_marked(has: impl Fn(&[u8]) -> bool) -> bool {
    MARKERS.iter().any(|marker| has(marker.as_bytes()))
}

fn evidence_for(name: &[u8]) -> Option<&'static str> {
    let plain = || PLAIN_NAMES.iter().find(|(plain, _)| plain.as_bytes() == name).map(|(_, files)| *files);
    is_among(name, ROOT_NAMES).then_some(ROOTS).or_else(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_needs_its_tools_file_beside_it() {
        for (name, beside, expected) in [
            ("node_modules", "", true),
            ("shop.egg-info", "", true),
            ("target", ".git src", true),
            ("target", "source labels.csv", false),
            ("obj", "Shop.csproj", true),
            ("obj", "package.json", false),
            ("out", ".git package.json", false),
            ("build", ".git pyproject.toml", false),
        ] {
            assert_eq!(is_so_named(name.as_bytes(), beside.split(' ').map(str::as_bytes)), expected, "{name}");
        }
    }
}
