//! Which formatter a project has for a file, and how to start it. Nothing here downloads one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use alfred_base::json_file::JsonFile;
use alfred_base::{files, sys};
use alfred_core::changed_files::ChangedFile;
use anyhow::Result;
use serde_json::Value;

use super::rust;
use super::toml_file::read_toml;
use crate::input::Input;

const BIOME_EXTENSIONS: [&str; 13] =
    ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "json", "jsonc", "css", "graphql", "gql"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tool {
    Biome,
    Gofmt,
    Prettier,
    Ruff,
    Rustfmt,
}

impl Tool {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Biome => "biome",
            Self::Gofmt => "gofmt",
            Self::Prettier => "prettier",
            Self::Ruff => "ruff",
            Self::Rustfmt => "rustfmt",
        }
    }

    /// With these it passes over the files that it does not know or is told to ignore, although they are named.
    pub(super) fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Biome => &["format", "--write", "--no-errors-on-unmatched", "--files-ignore-unknown=true"],
            Self::Gofmt => &["-w"],
            Self::Prettier => &["--write", "--ignore-unknown"],
            Self::Ruff => &["format", "--force-exclude", "--no-cache"],
            Self::Rustfmt => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Formatter {
    pub(super) tool: Tool,
    /// `None` if the project asks for it and it is not installed.
    pub(super) program: Option<PathBuf>,
    /// Where it runs.
    pub(super) folder: PathBuf,
    pub(super) options: Vec<OsString>,
}

/// Remembers the choice for each folder and extension.
pub(super) struct Choices<'a> {
    input: &'a Input<'a>,
    made: BTreeMap<(PathBuf, String), Option<Formatter>>,
}

impl<'a> Choices<'a> {
    pub(super) fn new(input: &'a Input<'a>) -> Self {
        Self { input, made: BTreeMap::new() }
    }

    pub(super) fn of(&mut self, file: &ChangedFile) -> Result<Option<Formatter>> {
        let path = file.absolute();
        let folders: Vec<&Path> =
            path.ancestors().skip(1).take_while(|folder| folder.starts_with(&file.root)).collect();
        let extension = path.extension().unwrap_or_default().to_string_lossy().into_owned();
        if extension == "rs" && rust::is_ignored(&path, &folders)? {
            return Ok(None);
        }
        let key = (path.with_file_name(""), extension);
        if !self.made.contains_key(&key) {
            let choice = Place { input: self.input, root: &file.root, folders: &folders }.choose(&key.1)?;
            self.made.insert(key.clone(), choice);
        }
        Ok(self.made[&key].clone())
    }
}

struct Place<'a> {
    input: &'a Input<'a>,
    root: &'a Path,
    /// From a file's own up to the root.
    folders: &'a [&'a Path],
}

impl Place<'_> {
    fn choose(&self, extension: &str) -> Result<Option<Formatter>> {
        match extension {
            // It finds its settings, and rustup the toolchain, from the folder that it runs in.
            "rs" => Ok(rust::options(self.folders)?
                .map(|options| Formatter { options, ..self.formatter(Tool::Rustfmt, self.folders[0], &[]) })),
            "go" => Ok(self.gofmt()),
            "py" | "pyi" | "ipynb" => self.ruff(),
            _ => self.biome_or_prettier(BIOME_EXTENSIONS.contains(&extension)),
        }
    }

    /// The project's own copy, from one of the `stores`, comes before one on PATH.
    fn formatter(&self, tool: Tool, folder: &Path, stores: &[&str]) -> Formatter {
        let program = self.installed(tool, stores).or_else(|| self.input.environment.on_path(tool.name()).next());
        Formatter { tool, program, folder: folder.to_owned(), options: Vec::new() }
    }

    /// A worktree that has nothing installed makes do with what the main checkout has in the same place.
    fn installed(&self, tool: Tool, stores: &[&str]) -> Option<PathBuf> {
        let main = self.input.project.git.as_ref().map(|git| git.main_worktree());
        let in_main = self.folders.iter().filter_map(|folder| Some(main?.join(folder.strip_prefix(self.root).ok()?)));
        let folders = self.folders.iter().map(PathBuf::from).chain(in_main);
        let mut programs =
            folders.flat_map(|folder| stores.iter().map(move |store| folder.join(store).join(tool.name())));
        programs.find(|program| sys::is_executable(program))
    }

    /// As `go fmt ./...` does, it leaves other people's code and test data.
    fn gofmt(&self) -> Option<Formatter> {
        let module = self.folders.iter().position(|folder| folder.join("go.mod").is_file())?;
        let is_left =
            self.folders[..module].iter().any(|folder| folder.ends_with("vendor") || folder.ends_with("testdata"));
        (!is_left).then(|| self.formatter(Tool::Gofmt, self.folders[module], &[]))
    }

    /// A project that has settings for another formatter, and none for ruff's, only lints with ruff.
    fn ruff(&self) -> Result<Option<Formatter>> {
        const STORES: [&str; 2] = [".venv/bin", "venv/bin"];
        for folder in self.folders {
            let project = read_toml(&folder.join("pyproject.toml"))?.unwrap_or_default();
            let own = read_toml(&folder.join(".ruff.toml"))?.or(read_toml(&folder.join("ruff.toml"))?);
            let settings = own.as_ref().or(project["tool"].get("ruff"));
            let has_rival = ["black", "yapf", "autopep8"].iter().any(|rival| project["tool"].get(rival).is_some());
            if has_rival && settings.is_none_or(|settings| settings.get("format").is_none()) {
                return Ok(None);
            } else if settings.is_some() {
                return Ok(Some(self.formatter(Tool::Ruff, folder, &STORES)));
            }
        }
        Ok(self.installed(Tool::Ruff, &STORES).map(|_| self.formatter(Tool::Ruff, self.root, &STORES)))
    }

    /// The nearest settings decide, and failing those the nearest package that depends on one of the two.
    fn biome_or_prettier(&self, suits_biome: bool) -> Result<Option<Formatter>> {
        let (mut depended_on, mut biome_formats) = (None, suits_biome);
        for &folder in self.folders {
            let biome = read_json(&folder.join("biome.json"))?.or(read_json(&folder.join("biome.jsonc"))?);
            biome_formats &= biome.as_ref().is_none_or(|biome| biome["formatter"]["enabled"] != false);
            if biome.is_some() && biome_formats {
                return Ok(Some(self.of_node(Tool::Biome, folder)));
            }
            // A broken package.json is itself a file to format, and the formatter says what is wrong with it.
            let package = read_json(&folder.join("package.json")).unwrap_or_default().unwrap_or_default();
            let is_settings = |name: &OsString| {
                name.to_str()
                    .is_some_and(|name| name.starts_with(".prettierrc") || name.starts_with("prettier.config."))
            };
            if package.get("prettier").is_some() || files::names_in(folder)?.iter().any(is_settings) {
                return Ok(Some(self.of_node(Tool::Prettier, folder)));
            }
            let needs = |name| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
            let biome = (biome_formats && needs("@biomejs/biome")).then_some(Tool::Biome);
            let tool = needs("prettier").then_some(Tool::Prettier).or(biome);
            depended_on = depended_on.or(tool.map(|tool| (tool, folder)));
        }
        Ok(depended_on.map(|(tool, folder)| self.of_node(tool, folder)))
    }

    fn of_node(&self, tool: Tool, folder: &Path) -> Formatter {
        let mut formatter = self.formatter(tool, folder, &["node_modules/.bin"]);
        // Prettier reads only the ignore file where it runs. Version 2 takes only the last that it is given.
        let lists = self.folders.iter().rev().map(|folder| folder.join(".prettierignore"));
        for list in lists.filter(|list| tool == Tool::Prettier && list.is_file()) {
            formatter.options.extend(["--ignore-path".into(), list.into()]);
        }
        formatter
    }
}

fn read_json(path: &Path) -> Result<Option<Value>> {
    Ok(JsonFile::read(path)?.map(|file| file.value))
}
