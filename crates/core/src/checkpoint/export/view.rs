//! A bare repository over the store's objects, in which each checkpoint is a commit of its raw bytes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::{files, sys};
use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;
use git2::{Oid, Repository};

use super::{VIEW, blob_mode, children, commit, is_dot_git, object_id, overridden_children, saved_git_file};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::git::{SavedGit, object_files};
use crate::checkpoint::journal::Journal;
use crate::checkpoint::snapshot::{GitSnapshot, Reader, Snapshot};
use crate::checkpoint::store::{LARGE, LINKED, OWN_OBJECTS, ObjectId, RETIRED};
use crate::checkpoint::{Checkpoint, Checkpoints};

/// Saved bytes are raw, so no conversion may apply to them.
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tsharedRepository = 0600\n[gc]\n\tauto = 0\n";

/// Tells git that what a partial clone left out is not lost. There is no such remote to fetch from.
const PARTIAL_CONFIG: &str = "[remote \"project\"]\n\tpromisor = true\n";

/// Flaws that `git fsck` finds in what the project itself holds, and that say nothing of the store.
const PROJECT_FLAWS: [&str; 14] = [
    "badDate",
    "badEmail",
    "badName",
    "badTimezone",
    "gitmodulesName",
    "gitmodulesPath",
    "gitmodulesSymlink",
    "gitmodulesUrl",
    "missingEmail",
    "missingNameBeforeEmail",
    "missingSpaceBeforeDate",
    "missingSpaceBeforeEmail",
    "multipleAuthors",
    "zeroPaddedDate",
];

const ALTERNATES: &str = "objects/info/alternates";

pub(super) struct View<'a> {
    checkpoints: &'a Checkpoints<'a>,
    reader: &'a Reader<'a>,
    repository: Repository,
    /// Content that git would need a copy of is left out from this size on.
    largest: u64,
    trees: HashMap<(ObjectId, u64), Option<Oid>>,
    heads: HashMap<[Option<ObjectId>; 2], Option<String>>,
}

impl<'a> View<'a> {
    /// Call with the maintenance lock held.
    pub(super) fn open(checkpoints: &'a Checkpoints<'a>, reader: &'a Reader<'a>) -> Result<Self> {
        let (store, folder) = (&checkpoints.folder, checkpoints.folder.join(VIEW));
        let mut config = format!("{CONFIG}[fsck]\n{}", PROJECT_FLAWS.map(|flaw| format!("\t{flaw} = warn\n")).concat());
        let (mut alternates, mut is_partial) = (Vec::new(), false);
        for name in [OWN_OBJECTS, LINKED, RETIRED] {
            files::create_private_folder(&store.join(name))?;
            let objects: Vec<PathBuf> = object_files(&store.join(name))?;
            // Our ids are SHA-1, and a repository has only one hash function.
            if !objects.iter().any(|file| is_sha256(file)) {
                alternates.extend(format!("../../{name}\n").bytes());
                is_partial |= objects.iter().any(|file| file.extension().is_some_and(|end| end == "promisor"));
            }
        }
        config.extend(is_partial.then_some(PARTIAL_CONFIG));
        for alternate in alternate_folders(checkpoints)? {
            alternates.extend([sys::bytes(&alternate), b"\n"].concat());
        }
        // Commits made over other folders of objects may lack some now.
        let setup = [(ALTERNATES, &alternates[..]), ("config", config.as_bytes())];
        if setup.iter().any(|(name, content)| !fs::read(folder.join(name)).is_ok_and(|old| old == *content)) {
            files::if_present(fs::remove_dir_all(&folder))?;
        }
        files::create_private_folder(&folder.join("refs"))?;
        let rest = [("info/attributes", ATTRIBUTES.as_bytes()), ("HEAD", b"ref: refs/heads/none\n")];
        for (name, content) in setup.into_iter().chain(rest) {
            files::replace_private_unsynced(&folder.join(name), content)?;
        }
        let repository = Repository::open_bare(folder)?;
        Ok(Self {
            checkpoints,
            reader,
            repository,
            largest: LARGE,
            trees: HashMap::default(),
            heads: HashMap::default(),
        })
    }

    /// Returns the newest checkpoint's commit.
    pub(super) fn add_all_refs(&mut self, journal: &Journal) -> Result<Option<Oid>> {
        let calls: Vec<_> = journal.calls().filter(|call| !call.was_denied()).collect();
        let (mut known, mut newest) = (Snapshot::default(), None);
        let update = |known: Snapshot, saved: &Snapshot| {
            if saved.tree.is_some() { saved.clone() } else { known.overlaid_with(saved) }
        };
        for call in calls.iter().rev() {
            known = update(known, &call.open.before);
            newest = Some(self.add_ref(&call.open.checkpoint, &known)?);
            known = call.after().into_iter().fold(known, update);
        }
        Ok(newest)
    }

    /// As [`Self::add_ref`]. Large files are in chunks, of which only a checkpoint that is named is worth a copy.
    pub(super) fn add_ref_with_large_files(&mut self, checkpoint: &Checkpoint, snapshot: &Snapshot) -> Result<Oid> {
        self.largest = self.checkpoints.settings.file_limit().max(LARGE);
        self.add_ref(checkpoint, snapshot)
    }

    /// Returns the checkpoint's commit.
    fn add_ref(&mut self, checkpoint: &Checkpoint, snapshot: &Snapshot) -> Result<Oid> {
        let reference = format!("refs/{}", checkpoint.name);
        if let Some(commit) = self.repository.refname_to_id(&reference).ok().filter(|_| self.largest == LARGE) {
            return Ok(commit);
        }
        let tree = match self.tree(snapshot, Path::new(""), snapshot.tree.map(Entry::folder))? {
            Some(tree) => tree,
            None => self.repository.treebuilder(None)?.write()?,
        };
        let head = snapshot.git.map(|git| self.head(git)).transpose()?.flatten();
        let message = format!("{}\n\n{}\n", checkpoint.name, checkpoint.summary);
        let commit = commit(&self.repository, checkpoint, &message, tree, head.as_deref())?;
        self.repository.reference(&reference, commit, true, "")?;
        Ok(commit)
    }

    /// HEAD is detached, because `git fsck` allows it to name no ref but a branch.
    pub(super) fn set_head(&self, commit: Oid) -> Result<()> {
        Ok(files::replace_private_unsynced(&self.repository.path().join("HEAD"), format!("{commit}\n").as_bytes())?)
    }

    /// The project's HEAD of that time. If its history was shallow, the view's ends at the same commits.
    fn head(&mut self, git: GitSnapshot) -> Result<Option<String>> {
        let key = [Some(git.private), git.common];
        if let Some(head) = self.heads.get(&key) {
            return Ok(head.clone());
        }
        let saved = saved_git_file(self.reader, git, "shallow")?;
        if !saved.is_empty() {
            let file = self.repository.path().join("shallow");
            let known = files::if_present(fs::read(&file))?.unwrap_or_default();
            let ends = known.lines().chain(saved.lines()).map(ByteSlice::to_str_lossy);
            let ends: BTreeSet<Oid> = ends.filter_map(|id| object_id(&self.repository, &id)).collect();
            files::replace_private_unsynced(
                &file,
                ends.iter().map(|id| format!("{id}\n")).collect::<String>().as_bytes(),
            )?;
        }
        // The files of a checkpoint are wanted most when git's own were damaged, so they come without a parent.
        let refs = SavedGit::new(self.checkpoints, self.reader, git).refs().ok();
        let head = refs.and_then(|refs| refs.head_commit().map(str::to_owned));
        Ok(self.heads.entry(key).or_insert(head).clone())
    }

    /// The git tree for the folder at `path`, or `None` if it would be empty.
    fn tree(&mut self, snapshot: &Snapshot, path: &Path, folder: Option<Entry>) -> Result<Option<Oid>> {
        let is_plain = overridden_children(snapshot, path).next().is_none();
        let key = folder.filter(|folder| folder.is_folder() && is_plain).map(|folder| (folder.id, self.largest));
        if let Some(tree) = key.and_then(|key| self.trees.get(&key)) {
            return Ok(*tree);
        }
        let mut items = Vec::new();
        for (path, entry) in children(self.reader, snapshot, path, folder)? {
            let item = match blob_mode(entry) {
                _ if is_dot_git(&path) => None,
                Some(mode) => self.blob(entry)?.map(|blob| (blob, mode)),
                None => self.tree(snapshot, &path, Some(entry))?.map(|tree| (tree, 0o040_000)),
            };
            items.extend(item.map(|item| (path, item)));
        }
        let mut builder = self.repository.treebuilder(None)?;
        for (path, (id, mode)) in items {
            builder.insert(path.file_name().unwrap_or_default(), id, mode)?;
        }
        let tree = if builder.is_empty() { None } else { Some(builder.write()?) };
        self.trees.extend(key.map(|key| (key, tree)));
        Ok(tree)
    }

    fn blob(&self, entry: Entry) -> Result<Option<Oid>> {
        let (objects, id) = (self.reader.objects, entry.id);
        if self.repository.odb()?.exists(id.to_git()) {
            return Ok(Some(id.to_git()));
        }
        let is_wanted = objects.size(entry)?.is_none_or(|size| size <= self.largest);
        is_wanted.then(|| Ok(self.repository.blob(&objects.read(id)?)?)).transpose()
    }
}

/// The folders from which the project borrows objects, after `git clone --shared` or `--reference`.
fn alternate_folders(checkpoints: &Checkpoints<'_>) -> Result<Vec<PathBuf>> {
    let Some(git) = &checkpoints.project.git else {
        return Ok(Vec::new());
    };
    let list = files::if_present(fs::read(git.common.join(ALTERNATES)))?.unwrap_or_default();
    let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    let folders = lines.map(|line| files::resolve(&git.common.join("objects").join(sys::path(line))));
    Ok(folders
        .filter(|folder| object_files(folder).is_ok_and(|files| !files.iter().any(|file| is_sha256(file))))
        .collect())
}

/// Loose objects and packs are both named by a hash, of 40 digits or of 64.
fn is_sha256(file: &Path) -> bool {
    file.file_stem().is_some_and(|name| name.len() > 60)
}
