//! Tool calls, and what each can do to files.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::fields::Fields;

#[derive(Clone, Debug, Default)]
pub struct ToolCall<'a> {
    /// As matchers and scripts know it. Empty if a typed input names no tool.
    pub name: String,
    pub id: Option<String>,
    pub action: ToolAction,
    pub command: Option<String>,
    pub files: Vec<ToolFile>,
    /// What a call with neither is about, such as a search's pattern.
    pub about: Option<String>,
    /// Whether it runs other calls, whose ids are its own, a colon and a number, and which end with it.
    pub has_parts: bool,
    /// Whether it is an edit whose client may take a path for another file of the project.
    pub may_write_elsewhere: bool,
    /// For looking into tools that no client knows, such as an MCP server's.
    pub input: Fields<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToolAction {
    /// Changes no file.
    Read,
    /// Runs its `command` in a shell.
    Shell,
    /// Changes its `files` and no other.
    Edit,
    /// Deletes the worktree that the agent is in, and its branch. With `discards`, work that is nowhere else goes too.
    RemoveWorktree { discards: bool },
    /// May do anything: MCP tools, tools newer than this program, calls with a field missing.
    #[default]
    Unknown,
}

/// A file that a call names, and what it does to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolFile {
    /// It may be relative to the event's `cwd`, and is empty if a typed input has only the text.
    pub path: PathBuf,
    /// The whole new text.
    pub content: Option<String>,
    pub replacements: Vec<Replacement>,
    /// The text before the call, if the client tells it afterwards.
    pub original: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replacement {
    /// `None` if the place is not given by its text, as with a notebook's cell.
    pub old: Option<String>,
    pub new: String,
    pub is_everywhere: bool,
}

/// How a call ended.
#[derive(Clone, Debug, Default)]
pub struct ToolResult<'a> {
    /// On stdout and stderr.
    pub printed: Option<String>,
    pub returned: Option<Cow<'a, str>>,
    pub error: Option<String>,
    pub exit_code: Option<i64>,
    /// Without the wait for permission.
    pub duration: Option<Duration>,
    /// Whether it goes on in the background.
    pub still_runs: bool,
}

impl ToolCall<'_> {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path()).filter(|path| !path.as_os_str().is_empty())
    }

    pub fn has_part(&self, id: &str) -> bool {
        id.split_once(':').is_some_and(|(whole, _)| Some(whole) == self.id.as_deref())
    }
}

impl ToolFile {
    pub fn new_texts(&self) -> impl Iterator<Item = &str> {
        self.content.iter().chain(self.replacements.iter().map(|replacement| &replacement.new)).map(String::as_str)
    }

    /// The text that the call makes of `before`, unless a replacement does not fit. Line ends come out
    /// plain, which is how clients match an edit.
    pub fn applied_to(&self, before: &str) -> Option<String> {
        let apply = |text: String, Replacement { old, new, is_everywhere }: &Replacement| {
            let old = old.as_ref().filter(|old| text.contains(*old))?;
            Some(text.replacen(old, new, if *is_everywhere && !old.is_empty() { usize::MAX } else { 1 }))
        };
        self.content
            .clone()
            .or_else(|| self.replacements_if_any()?.iter().try_fold(before.replace("\r\n", "\n"), apply))
    }

    /// The text before the call that left `after`. Deleted text comes back at the end, since its place is unknown.
    pub fn taken_back_from(&self, after: &str) -> Option<String> {
        let take_back = |text: String, Replacement { old, new, .. }: &Replacement| {
            Some(if new.is_empty() {
                format!("{text}\n{}", old.as_ref()?)
            } else {
                text.replacen(new, old.as_ref()?, 1)
            })
        };
        self.original.clone().or_else(|| self.replacements_if_any()?.iter().rev().try_fold(after.to_owned(), take_back))
    }

    fn replacements_if_any(&self) -> Option<&[Replacement]> {
        Some(&self.replacements[..]).filter(|all| !all.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(replacements: &[(&str, &str, bool)]) -> ToolFile {
        let replacement = |&(old, new, is_everywhere): &(&str, &str, bool)| Replacement {
            old: Some(old.into()),
            new: new.into(),
            is_everywhere,
        };
        ToolFile { replacements: replacements.iter().map(replacement).collect(), ..ToolFile::default() }
    }

    #[test]
    fn replacements_apply_in_order_to_text_with_plain_line_ends() {
        let file = edit(&[("a\nb", "c", false), ("c", "d", true)]);
        assert_eq!(file.applied_to("a\r\nb c").as_deref(), Some("d d"));
        assert_eq!(file.applied_to("other"), None);
        assert_eq!(edit(&[("", "new", true)]).applied_to("ab").as_deref(), Some("newab"));
    }

    #[test]
    fn an_edit_is_taken_back_unless_it_wrote_the_whole_file() {
        assert_eq!(edit(&[("a", "b", false), ("x", "", false)]).taken_back_from("b").as_deref(), Some("a\nx"));
        assert_eq!(ToolFile { content: Some("b".into()), ..ToolFile::default() }.taken_back_from("b"), None);
    }
}
