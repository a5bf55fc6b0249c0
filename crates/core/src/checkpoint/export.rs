//! Opens checkpoints to plain git: as refs in the store, or as a branch in the project.
//!
//! Trees and commits are made only here, when somebody asks, and never on the hot path.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use foldhash::HashMap;
use git2::{ObjectFormat, Oid, Repository, Signature};
use tempfile::TempDir;

use super::entry::{Entry, Kind};
use super::git::SavedGit;
use super::history::whole_view;
use super::journal::Journal;
use super::snapshot::{Reader, Snapshot};
use super::store::{LINKED, OWN_OBJECTS, ObjectId, RETIRED};
use super::{Checkpoint, Checkpoints, maintenance};
use crate::ignored::Rules;
use crate::{files, process};

/// The folder in the store that is a bare repository over its objects. Pruning deletes it.
pub(super) const VIEW: &str = "view.git";

/// Saved bytes are raw, so no conversion may apply to them.
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// `git`, ready to run on the checkpoints.
pub struct GitView {
    pub command: Command,
    /// Holds the temporary index.
    _scratch: TempDir,
}

impl Checkpoints<'_> {
    /// Prepares `git arguments…` to run on the store, with the project as its working tree.
    ///
    /// Short ids among the arguments become names. Only the checkpoints that they name get a ref, or
    /// all if they name none.
    pub fn git(&self, arguments: &[OsString]) -> Result<GitView> {
        let _maintenance = self.lock_maintenance(true)?;
        self.seal()?;
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let repository = self.open_view()?;
        let mut exporter = Exporter::new(self, &reader, &repository, None);

        let mut command = process::git(if self.environment.cwd.starts_with(&self.project.root) {
            &self.environment.cwd
        } else {
            &self.project.root
        });
        command.args(["-c", "protocol.allow=never"]);
        let mut named = Vec::new();
        for argument in arguments {
            let mut rewritten = argument.clone();
            for word in argument
                .to_str()
                .into_iter()
                .flat_map(|text| text.split(['^', '~', ':', '@']))
                .flat_map(|text| text.split(".."))
            {
                let word = word.trim_start_matches('.');
                let may_be_name = word.contains("before-") || word.len() == 8;
                if let Some(step) = may_be_name.then(|| self.find(&journal, word).ok()).flatten() {
                    rewritten = rewritten.to_string_lossy().replacen(word, &step.open.checkpoint.name, 1).into();
                    exporter.add_ref(&step.open.checkpoint, &whole_view(&journal, &step))?;
                    named.push(step.open.checkpoint.name);
                }
            }
            command.arg(rewritten);
        }
        if named.is_empty() {
            named.extend(exporter.add_all_refs(&journal)?);
        }

        let scratch = maintenance::scratch_folder(&self.folder)?;
        let variables = [
            ("GIT_DIR", self.folder.join(VIEW)),
            ("GIT_WORK_TREE", self.project.root.clone()),
            ("GIT_INDEX_FILE", scratch.path().join("index")),
        ];
        if let Some(name) = named.first() {
            repository.reference_symbolic("HEAD", &format!("refs/{name}"), true, "")?;
            process::git(&self.folder)
                .envs(variables.clone())
                .args(["read-tree", name])
                .output()
                .context("cannot run git")?;
        }
        command.envs(variables);
        Ok(GitView { command, _scratch: scratch })
    }

    /// Makes the checkpoint `name` a branch of the project, without ignored files. Returns the branch.
    pub fn branch(&self, name: &str, branch: Option<&str>) -> Result<String> {
        let (objects, journal) = self.open_for_reading()?;
        let step = self.find(&journal, name)?;
        let Some(git) = &self.project.git else {
            bail!("{} is not a git repository; use `alfred-hooks checkpoint restore`", self.project.root.display());
        };
        let repository = Repository::open(&git.private)?;
        let (reader, rules) =
            (Reader::new(&objects), Rules::new(self.environment, self.project.root.clone(), self.project.git.clone()));
        let checkpoint = &step.open.checkpoint;
        let view = whole_view(&journal, &step);
        anyhow::ensure!(
            view.tree.is_some(),
            "{} holds a single edit, and no whole checkpoint comes before it",
            checkpoint.name
        );
        let commit =
            Exporter::new(self, &reader, &repository, Some(&rules)).commit(checkpoint, &view, &checkpoint.name)?;
        let branch = branch.unwrap_or(&checkpoint.name);
        let reference = format!("refs/heads/{branch}");
        if repository.refname_to_id(&reference).ok() != Some(commit) {
            repository
                .reference(&reference, commit, false, "alfred-hooks: checkpoint branch")
                .with_context(|| format!("cannot make the branch {branch}"))?;
        }
        Ok(branch.to_owned())
    }

    fn open_view(&self) -> Result<Repository> {
        let folder = self.folder.join(VIEW);
        let alternates = [OWN_OBJECTS, LINKED, RETIRED].map(|name| format!("../../{name}\n")).concat();
        for name in [OWN_OBJECTS, LINKED, RETIRED, "view.git/refs"] {
            files::create_private_folder(&self.folder.join(name))?;
        }
        let config = "[core]\n\trepositoryformatversion = 0\n\tsharedRepository = 0600\n[gc]\n\tauto = 0\n";
        let parts = [
            ("objects/info/alternates", &*alternates),
            ("info/attributes", ATTRIBUTES),
            ("config", config),
            ("HEAD", "ref: refs/heads/none\n"),
        ];
        for (name, content) in parts {
            files::replace_private(&folder.join(name), content.as_bytes())?;
        }
        Ok(Repository::open_bare(folder)?)
    }
}

struct Exporter<'a> {
    checkpoints: &'a Checkpoints<'a>,
    reader: &'a Reader<'a>,
    repository: &'a Repository,
    /// Given if ignored files are left out.
    rules: Option<&'a Rules<'a>>,
    trees: HashMap<ObjectId, Option<Oid>>,
    heads: HashMap<[Option<ObjectId>; 2], Option<Oid>>,
}

impl<'a> Exporter<'a> {
    fn new(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        repository: &'a Repository,
        rules: Option<&'a Rules<'a>>,
    ) -> Self {
        Self { checkpoints, reader, repository, rules, trees: HashMap::default(), heads: HashMap::default() }
    }

    /// Returns the newest checkpoint's name.
    fn add_all_refs(&mut self, journal: &Journal) -> Result<Option<String>> {
        let steps: Vec<_> = journal.steps().filter(|step| !step.was_denied()).collect();
        let mut known = Snapshot::default();
        let update = |known: Snapshot, saved: &Snapshot| {
            if saved.tree.is_some() { saved.clone() } else { known.overlaid_with(saved) }
        };
        for step in steps.iter().rev() {
            known = update(known, &step.open.before);
            self.add_ref(&step.open.checkpoint, &known)?;
            known = step.after().into_iter().fold(known, update);
        }
        Ok(steps.first().map(|step| step.open.checkpoint.name.clone()))
    }

    fn add_ref(&mut self, checkpoint: &Checkpoint, view: &Snapshot) -> Result<()> {
        let reference = format!("refs/{}", checkpoint.name);
        if self.repository.find_reference(&reference).is_err() {
            let commit = self.commit(checkpoint, view, &format!("{}\n\n{}\n", checkpoint.name, checkpoint.summary))?;
            self.repository.reference(&reference, commit, true, "")?;
        }
        Ok(())
    }

    /// Its parent is the project's HEAD of that time, if the repository has it.
    fn commit(&mut self, checkpoint: &Checkpoint, view: &Snapshot, message: &str) -> Result<Oid> {
        let tree = match self.tree(view, Path::new(""), view.tree.map(Entry::folder))? {
            Some(tree) => tree,
            None => self.repository.treebuilder(None)?.write()?,
        };
        let head = view.git.and_then(|git| {
            *self.heads.entry([Some(git.private), git.common]).or_insert_with(|| {
                let refs = SavedGit::new(self.checkpoints, self.reader, git).refs().ok()?;
                Oid::from_str_ext(refs.head_commit()?, self.repository.object_format()).ok()
            })
        });
        let parent = head.and_then(|head| self.repository.find_commit(head).ok());
        let author =
            Signature::new("alfred-hooks", "alfred-hooks@localhost", &git2::Time::new(checkpoint.time.as_second(), 0))?;
        let tree = self.repository.find_tree(tree)?;
        Ok(self.repository.commit(None, &author, &author, message, &tree, &Vec::from_iter(&parent))?)
    }

    /// The git tree for the folder at `path`, or `None` if it would be empty.
    fn tree(&mut self, view: &Snapshot, path: &Path, folder: Option<Entry>) -> Result<Option<Oid>> {
        let beneath = view
            .grafts
            .keys()
            .filter(|graft| graft.is_relative())
            .filter_map(|graft| graft.strip_prefix(path).ok()?.iter().next());
        let grafted: BTreeSet<&[u8]> = beneath.map(OsStrExt::as_bytes).collect();
        let key = folder.filter(|folder| folder.is_folder() && grafted.is_empty()).map(|folder| folder.id);
        if let Some(tree) = key.and_then(|key| self.trees.get(&key)) {
            return Ok(*tree);
        }
        let listing = self.reader.children(folder)?;
        let mut builder = self.repository.treebuilder(None)?;
        for name in listing.keys().map(Vec::as_slice).chain(grafted.iter().copied()).collect::<BTreeSet<_>>() {
            let path: PathBuf = path.join(std::ffi::OsStr::from_bytes(name));
            let entry = view.grafts.get(path.as_path()).copied().unwrap_or_else(|| listing.get(name).copied());
            let is_grafted = path.ancestors().any(|path| view.grafts.contains_key(path));
            let is_left_out = |entry: Entry| match self.rules {
                Some(rules) if is_grafted => self.checkpoints.is_private(rules, &path, Some(entry)),
                rules => rules.is_some() && entry.has(Entry::IGNORED),
            };
            let child = match entry {
                _ if name.eq_ignore_ascii_case(b".git") => None,
                Some(entry) if matches!(entry.kind, Kind::File | Kind::Link) => {
                    let executable = if entry.mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
                    let mode = if entry.kind == Kind::Link { 0o120_000 } else { executable };
                    if is_left_out(entry) { None } else { Some((self.blob(entry.id)?, mode)) }
                }
                _ => self.tree(view, &path, entry)?.map(|tree| (tree, 0o040_000)),
            };
            if let Some((id, mode)) = child {
                builder.insert(name, id, mode)?;
            }
        }
        let tree = if builder.is_empty() { None } else { Some(builder.write()?) };
        self.trees.extend(key.map(|key| (key, tree)));
        Ok(tree)
    }

    fn blob(&self, id: ObjectId) -> Result<Oid> {
        if self.repository.object_format() == ObjectFormat::Sha1 && self.repository.odb()?.exists(id.to_git()) {
            return Ok(id.to_git());
        }
        Ok(self.repository.blob(&self.reader.objects.read(id)?)?)
    }
}
