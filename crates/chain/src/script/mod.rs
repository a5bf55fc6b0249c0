//! The user's own steps: finding a script, what it is told, and what its output means.

pub(crate) mod answer;
pub(crate) mod command_line;
pub(crate) mod variables;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_core::Project;
use once_cell::sync::OnceCell;
use walkdir::WalkDir;

/// From a project's root.
const FOLDER: &str = ".claude/hooks";

/// Looked in first, in this order.
const FIRST_FOLDERS: [&str; 4] = ["skill", "pretool", "posttool", "lifecycle"];

/// Folders that hold no steps: our own, and those of tools.
const SKIPPED_FOLDERS: [&str; 3] = ["alfred", "node_modules", "__pycache__"];

const DEEPEST_FOLDER: usize = 8;

/// A `.claude/hooks` folder, in which step `NAME` is `NAME.sh` at any depth.
pub struct Scripts {
    folder: PathBuf,
    all: OnceCell<HashMap<OsString, PathBuf>>,
}

impl Scripts {
    pub fn of_project(project: &Project) -> Self {
        Self { folder: project.root.join(FOLDER), all: OnceCell::new() }
    }

    pub fn of_user(environment: &Environment) -> Self {
        Self { folder: environment.agent.user_folder.join("hooks"), all: OnceCell::new() }
    }

    pub(crate) fn describe_missing(step: &str) -> String {
        format!("there is no {step}.sh under {FOLDER}")
    }

    pub(crate) fn find(&self, step: &str) -> Option<PathBuf> {
        let file = format!("{step}.sh");
        let in_first_folders = FIRST_FOLDERS.iter().map(|folder| self.folder.join(folder).join(&file));
        let mut candidates = in_first_folders.chain(step.contains('/').then(|| self.folder.join(&file)));
        candidates.find(|path| path.is_file()).or_else(|| self.all().get(&OsString::from(step)).cloned())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.all().keys().filter_map(|name| name.to_str())
    }

    /// Of two scripts with one name, the less deep wins, and then the first by path.
    fn all(&self) -> &HashMap<OsString, PathBuf> {
        self.all.get_or_init(|| {
            let walk = WalkDir::new(&self.folder).min_depth(1).max_depth(DEEPEST_FOLDER).follow_links(true);
            let mut scripts: Vec<(usize, PathBuf)> = walk
                .into_iter()
                .filter_entry(|entry| {
                    !entry.is_hidden() && !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name)
                })
                .flatten()
                .filter(|entry| entry.file_type().is_file() && entry.path().extension().is_some_and(|end| end == "sh"))
                .map(|entry| (entry.depth(), entry.into_path()))
                .collect();
            scripts.sort_unstable();
            scripts.into_iter().rev().filter_map(|(_, path)| Some((path.file_stem()?.to_owned(), path))).collect()
        })
    }
}

/// Why bash would misread `script`, with the fix. It takes each CR for part of a word, so such a
/// script can pass what it was written to refuse.
pub(crate) fn line_ending_fault(script: &Path, shown_as: &Path) -> Option<String> {
    let mut start = [0; 1024];
    let length = File::open(script).and_then(|mut file| file.read(&mut start)).ok()?;
    memchr::memmem::find(&start[..length], b"\r\n")?;
    Some(format!("{} is saved with CRLF line endings, which bash cannot run; save it with LF", shown_as.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_four_folders_come_first_then_the_least_deep() {
        let folder = tempfile::tempdir().unwrap();
        let scripts = || Scripts { folder: folder.path().to_owned(), all: OnceCell::new() };
        let worst_first =
            ["pretool/bash/x.sh", "stop/x.sh", "agent/x.sh", "x.sh", "lifecycle/x.sh", "pretool/x.sh", "skill/x.sh"];
        for name in worst_first {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            assert_eq!(scripts().find("x"), Some(path));
        }
        assert_eq!(scripts().find("stop/x"), Some(folder.path().join("stop/x.sh")));
        assert_eq!(scripts().find("y"), None);
    }
}
