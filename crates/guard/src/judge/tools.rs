//! Tools that are given a file, and no command.

use std::path::{Path, PathBuf};

use alfred_base::files::resolve_from;

use super::Judge;
use super::expendable::making;
use super::protection::{changes_store, lowers_protection};
use crate::analysis::{Analysis, Objection};
use crate::context::{Context, Conversation};
use crate::credentials::Credential;
use crate::effects::Change;
use crate::grep::Grep;
use crate::value;

impl Context<'_> {
    /// Analyses an editing tool's change to `path`. `new_contents` gives the whole file afterwards, and is asked
    /// only if the file holds settings.
    pub fn edit(&self, path: &Path, new_contents: &dyn Fn() -> Option<String>) -> Option<Objection> {
        let path = self.cwd.join(path);
        let real = resolve_from(self.project, &path);
        let named = [&path, &real].map(|path| self.protected.files_at(path)).concat();
        let hazard = match named.first() {
            Some(file) if self.protected.is_lowered(file, new_contents().as_deref(), "") => {
                lowers_protection(&file.to_string_lossy(), "Leave those entries as they are, or ask the user.")
            }
            None if real.starts_with(&self.environment.state_home) => changes_store(),
            _ => return None,
        };
        Some(Objection::new(&hazard, "This edit", self.settings))
    }

    /// What the conversation is to note of that edit, if it makes a file outside the project.
    pub fn note_of_edit(&self, path: &Path) -> Option<String> {
        let path = self.absolute(path);
        (!Path::new(&path).starts_with(self.project)).then(|| making(&resolve_from(self.project, path.as_ref())))?
    }

    /// Analyses a tool that shows or sends the file or folder at `path`.
    pub fn read(&self, path: &Path) -> Option<Objection> {
        let path = self.absolute(path);
        Credential::at(&path, self.settings)?;
        let mut judge = Judge::new(self, &(), &[], Analysis::default());
        judge.reveal(&path);
        judge.analysis.objection
    }

    /// Analyses a tool that shows the lines there which match a regular expression, and maybe those around them.
    pub fn search(&self, path: &Path, pattern: &str, has_context: bool) -> Option<Objection> {
        let grep = Grep { pattern: format!("(?i){pattern}"), has_context, is_recursive: true, ..Grep::default() };
        let mut judge = Judge::new(self, &(), &[], Analysis::default());
        judge.grep(&self.absolute(path), &grep);
        judge.analysis.objection
    }

    /// Analyses a tool that deletes files or folders.
    pub fn delete(&self, conversation: &dyn Conversation, paths: &[PathBuf]) -> Analysis {
        let mut judge = Judge::new(self, conversation, &[], Analysis::default());
        paths.iter().for_each(|path| judge.file(&self.absolute(path), Change::DeleteTree, None));
        Analysis { expendable: judge.expendable, ..judge.analysis }
    }

    fn absolute(&self, path: &Path) -> String {
        let path = path.strip_prefix("~").map_or_else(|_| self.cwd.join(path), |rest| self.environment.home.join(rest));
        value::normalised(&path.to_string_lossy())
    }
}
