//! Has git stage saved files in a scratch working tree and index, so that it converts them as it always does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::{files, sys};
use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use git2::{Commit, Oid, Repository, Tree};
use tempfile::TempDir;

use super::{blob_mode, object_id};
use crate::checkpoint::Checkpoints;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::git::{GITLINK, IndexEntry};
use crate::checkpoint::snapshot::Reader;
use crate::checkpoint::store::{ObjectId, scratch_folder};
use crate::git_info::ask;
use crate::git_info::ask::Settings;
use crate::project::GitFolders;

/// These would write in the project's git folder, or make git pass over a file.
const SWITCHED_OFF: [&str; 4] = ["core.splitIndex", "core.sparseCheckout", "index.sparse", "core.ignoreStat"];

pub(super) struct Staging<'a> {
    root: &'a Path,
    git: &'a GitFolders,
    repository: &'a Repository,
    reader: &'a Reader<'a>,
    /// The folders of the parent commit that have been looked at.
    committed: BTreeMap<PathBuf, Tree<'a>>,
    scratch: TempDir,
    /// What the index starts with.
    entries: BTreeMap<PathBuf, IndexEntry>,
    laid_out: BTreeSet<PathBuf>,
    /// The files that git has to read.
    added: Vec<PathBuf>,
}

impl<'a> Staging<'a> {
    pub(super) fn new(
        checkpoints: &'a Checkpoints<'a>,
        git: &'a GitFolders,
        repository: &'a Repository,
        reader: &'a Reader<'a>,
        parent: Option<Commit<'a>>,
    ) -> Result<Self> {
        let scratch = scratch_folder(&checkpoints.folder)?;
        files::create_private_folder(&scratch.path().join("tree"))?;
        let (root, (entries, laid_out, added)) = (&checkpoints.project.root, Default::default());
        let committed = parent.map(|parent| Ok((PathBuf::new(), parent.tree()?))).into_iter().collect::<Result<_>>()?;
        Ok(Self { root, git, repository, reader, committed, scratch, entries, laid_out, added })
    }

    /// Stages the saved file `entry`, which the index had as `old`.
    pub(super) fn add(&mut self, path: &Path, entry: Entry, old: Option<&IndexEntry>) -> Result<()> {
        // Git takes a file's mode and line ends from its old entry where its settings say so.
        if let Some(old) = old.filter(|old| old.mode != GITLINK)
            && self.has_object(old)?
        {
            self.entries.insert(path.to_owned(), old.clone());
            if Some(old.mode) == blob_mode(entry) && old.id == entry.id.to_string() && self.is_committed(path, old) {
                return Ok(());
            }
        }
        self.added.push(path.to_owned());
        self.lay_out(path, entry)
    }

    /// Stages an entry of the index as it is.
    pub(super) fn keep(&mut self, path: &Path, staged: &IndexEntry) -> Result<()> {
        // A partial clone lacks objects of its commits, and any repository may drop one that was only staged.
        if staged.mode != GITLINK && !self.is_committed(path, staged) && !self.has_object(staged)? {
            let id = ObjectId::parse(&staged.id).with_context(|| format!("git has lost {}", path.display()))?;
            self.repository.blob(&self.reader.objects.read(id)?)?;
        }
        self.entries.insert(path.to_owned(), staged.clone());
        Ok(())
    }

    /// Puts a saved file in the working tree, without staging it.
    pub(super) fn lay_out(&mut self, path: &Path, entry: Entry) -> Result<()> {
        if !self.laid_out.insert(path.to_owned()) {
            return Ok(());
        }
        let (file, content) = (self.scratch.path().join("tree").join(path), self.reader.objects.read(entry.id)?);
        files::create_private_folder(file.parent().unwrap_or(&file))?;
        if entry.kind == Kind::Link {
            return Ok(sys::symlink(sys::path(&content), file)?);
        }
        let mode = 0o600 | u32::from(entry.mode) & 0o100;
        Ok(sys::with_mode(OpenOptions::new().write(true).create_new(true), mode).open(file)?.write_all(&content)?)
    }

    /// `saved_config` is the repository's configuration at the time of the checkpoint.
    pub(super) fn write_tree(self, saved_config: &[u8]) -> Result<Oid> {
        let lines: Vec<u8> = self.entries.iter().flat_map(|(path, entry)| entry.line(sys::bytes(path))).collect();
        ask::output(self.git().args(["update-index", "-z", "--index-info"]), &lines)?;

        let mut update = self.git();
        make_filters_strict(&mut update, self.root, self.git, saved_config)?;
        let added: Vec<&Path> = self.added.iter().map(PathBuf::as_path).collect();
        self.check_for_later_filters(&added)?;
        ask::output(update.args(["update-index", "--add", "--replace", "-z", "--stdin"]), &ask::path_list(&added))?;

        let tree = ask::output(self.git().args(["write-tree", "--missing-ok"]), b"")?;
        object_id(self.repository, &tree.trim().to_str_lossy()).context("git wrote no tree")
    }

    /// A file that has since been put under a filter, perhaps to encrypt it, must not be committed without it.
    fn check_for_later_filters(&self, paths: &[&Path]) -> Result<()> {
        let then = ask::drivers(self.git(), "filter", paths)?;
        let now = ask::drivers(ask::command(self.root, self.git), "filter", paths)?;
        for (path, filters) in paths.iter().zip(then.into_iter().zip(now)) {
            if let (None, Some(filter)) = filters {
                bail!(
                    "{} now goes through the filter {}, and did not then; use `alfred-hooks checkpoint restore`",
                    path.display(),
                    filter.as_bstr()
                );
            }
        }
        Ok(())
    }

    fn git(&self) -> Command {
        let mut command = ask::command(&self.scratch.path().join("tree"), self.git);
        command.env("GIT_INDEX_FILE", self.scratch.path().join("index"));
        for setting in SWITCHED_OFF {
            command.arg("-c").arg(format!("{setting}=false"));
        }
        command
    }

    fn has_object(&self, staged: &IndexEntry) -> Result<bool> {
        let odb = self.repository.odb()?;
        Ok(object_id(self.repository, &staged.id).is_some_and(|id| odb.exists(id)))
    }

    fn is_committed(&mut self, path: &Path, staged: &IndexEntry) -> bool {
        let tree = path.parent().and_then(|folder| self.committed_folder(folder));
        let entry = tree.zip(path.file_name()).and_then(|(tree, name)| tree.get_name_bytes(sys::bytes(name)));
        entry.is_some_and(|entry| entry.id().to_string() == staged.id)
    }

    fn committed_folder(&mut self, path: &Path) -> Option<&Tree<'a>> {
        if let Some((parent, name)) = path.parent().zip(path.file_name()).filter(|_| !self.committed.contains_key(path))
        {
            let id = self.committed_folder(parent)?.get_name_bytes(sys::bytes(name))?.id();
            self.committed.insert(path.to_owned(), self.repository.find_tree(id).ok()?);
        }
        self.committed.get(path)
    }
}

/// Runs before each filter, since its program or its key may be an ignored file of the project.
const IN_THE_PROJECT: &[u8] = br#"cd "$ALFRED_FILTER_ROOT" || exit; unset GIT_INDEX_FILE; GIT_WORK_TREE=$PWD; "#;

/// Makes `command` fail where git would go on with a file's plain text: if a filter fails that is not
/// marked as required, or one that `saved_config` has is gone, as after `git-crypt lock`.
fn make_filters_strict(command: &mut Command, root: &Path, git: &GitFolders, saved_config: &[u8]) -> Result<()> {
    let now = ask::settings(ask::command(root, git), &[], b"")?;
    let then = ask::settings(ask::command(root, git), &["--no-includes", "--file", "-"], saved_config)?;
    let required =
        programs(&now).chain(programs(&then)).map(|(filter, ..)| ([filter, b".required"].concat(), b"true".to_vec()));
    let moved = programs(&now).map(|(_, name, program)| (name.to_owned(), [IN_THE_PROJECT, program].concat()));
    // `-c` cannot carry every name.
    for (number, (name, value)) in required.chain(moved).enumerate() {
        let variable = format!("ALFRED_FILTER_{number}");
        command.env(&variable, sys::path(&value));
        command.arg(sys::path(&[b"--config-env=", &name[..], b"=", variable.as_bytes()].concat()));
    }
    command.env("ALFRED_FILTER_ROOT", root);
    Ok(())
}

/// Each setting that names a program for cleaning: `filter.NAME`, the setting's whole name, and its value.
fn programs(settings: &Settings) -> impl Iterator<Item = (&[u8], &[u8], &[u8])> {
    settings.iter().filter_map(|(name, value)| {
        let (filter, key) = name.rsplit_once_str(".")?;
        let is_program = filter.starts_with(b"filter.") && matches!(key, b"clean" | b"process") && !value.is_empty();
        is_program.then_some((filter, &name[..], &value[..]))
    })
}
