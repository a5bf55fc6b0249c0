//! One of the client's JSON files, edited so that taking our members out leaves no trace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::document::{Document, Syntax};
use super::plan::Plan;

/// The keys and text of each object or array that stood empty before we put something in it.
pub(crate) type EmptyContainers = Vec<(Vec<String>, String)>;

pub(crate) struct EditedFile<'a> {
    pub(crate) document: Document,
    pub(crate) path: PathBuf,
    old: Option<Vec<u8>>,
    is_gone: bool,
    were_empty: &'a mut EmptyContainers,
}

impl<'a> EditedFile<'a> {
    /// The file as `plan` leaves it.
    pub(crate) fn open(plan: &Plan, path: &Path, were_empty: &'a mut EmptyContainers) -> Result<Self> {
        Self::open_as(Syntax::Strict, plan, path, were_empty)
    }

    pub(crate) fn open_as(
        syntax: Syntax,
        plan: &Plan,
        path: &Path,
        were_empty: &'a mut EmptyContainers,
    ) -> Result<Self> {
        let old = plan.result(path)?;
        let document = Document::parse(path, old.as_deref().unwrap_or_default(), syntax)?;
        if old.is_none() {
            were_empty.clear();
        }
        Ok(Self { document, path: path.to_owned(), is_gone: old.is_none(), old, were_empty })
    }

    pub(crate) fn value(&self) -> &Value {
        self.document.get(&[]).unwrap_or(&Value::Null)
    }

    pub(crate) fn insert(&mut self, keys: &[&str], name: &str, value: Value) -> Result<()> {
        self.prepare_to_fill(keys)?;
        self.document.insert(keys, name, value).with_context(|| self.path.display().to_string())
    }

    pub(crate) fn push(&mut self, keys: &[&str], item: Value) -> Result<()> {
        self.prepare_to_fill(keys)?;
        self.document.push(keys, item).with_context(|| self.path.display().to_string())
    }

    /// Removes a member, and whatever was only there to hold it: containers, or the file itself.
    pub(crate) fn remove(&mut self, keys: &[&str]) -> Result<()> {
        self.document.remove(keys)?;
        let above = &keys[..keys.len() - 1];
        if !self.document.is_empty_at(above) || self.document.has_comment_at(above) {
            return Ok(());
        }
        match self.were_empty.iter().find(|(place, _)| place == above) {
            Some((_, text)) => self.document.set_text_at(above, text),
            None if above.is_empty() => {
                self.is_gone = true;
                Ok(())
            }
            None => self.remove(above),
        }
    }

    /// Removes a hook, and its group if it is in one and alone there.
    pub(crate) fn remove_hook(&mut self, keys: &[&str]) -> Result<()> {
        let group = keys.get(..4).and_then(|hooks| self.document.get(hooks)?.as_array());
        self.remove(if group.is_some_and(|hooks| hooks.len() == 1) { &keys[..3] } else { keys })
    }

    /// Makes the object under `name` stay when its last member goes.
    pub(crate) fn keep(&mut self, name: &str) {
        self.were_empty.push((vec![name.to_owned()], "{}".to_owned()));
    }

    /// Plans the write. `mode` is for a file that is new.
    pub(crate) fn save(self, plan: &mut Plan, mode: u32) {
        let new = (!self.is_gone).then(|| self.document.contents());
        plan.edit(&self.path, self.old, new, mode);
    }

    fn prepare_to_fill(&mut self, keys: &[&str]) -> Result<()> {
        let empty = (0..=keys.len()).map(|depth| &keys[..depth]).find(|place| self.document.is_empty_at(place));
        // A comment keeps its container, and the receipt holds none of the user's text.
        if let Some(place) = empty.filter(|place| !self.is_gone && !self.document.has_comment_at(place)) {
            self.were_empty.retain(|(known, _)| known != place);
            let text = self.document.text_at(place)?.to_owned();
            self.were_empty.push((place.iter().map(|&key| key.to_owned()).collect(), text));
        }
        self.is_gone = false;
        Ok(())
    }
}
