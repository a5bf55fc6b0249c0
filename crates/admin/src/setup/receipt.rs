//! Stores the receipts, and keeps in them what `init` replaces or removes.

use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::sys::{self, Kind, Stat};
use alfred_base::{files, state_file};
use alfred_clients::edit::plan::{self, FOLDER, LINK};
use alfred_clients::registrar::{DisplacedFile, Receipt, Scope};
use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use walkdir::{DirEntry, WalkDir};

use super::work::Work;

impl Work<'_> {
    fn receipt_path(&self, scope: Scope) -> PathBuf {
        let folder = if scope == Scope::User { &self.environment.state_home } else { &self.project.state };
        folder.join(format!("setup-{scope}.json"))
    }

    /// A damaged receipt counts as none: our entries can still be told apart and removed.
    pub(super) fn load_receipt(&self, scope: Scope) -> Result<Receipt> {
        let path = self.receipt_path(scope);
        let stored = state_file::parse(&path, &plan::read(&path)?.unwrap_or_default(), "format")?;
        Ok(Receipt::deserialize(&stored["receipt"]).unwrap_or_default())
    }

    pub(super) fn save_receipt(&self, scope: Scope, receipt: &Receipt) -> Result<()> {
        let path = self.receipt_path(scope);
        let saved = if *receipt == Receipt::default() {
            files::if_present(fs::remove_file(&path)).map(drop)
        } else {
            files::replace_private(
                &path,
                json!({"format": state_file::VERSION, "receipt": receipt}).to_string().as_bytes(),
            )
        };
        saved.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Keeps a file, a link or a whole folder in the receipt of `scope`, for `uninstall` to put back.
    pub(super) fn displace(&mut self, scope: Scope, path: &Path) -> Result<()> {
        for entry in WalkDir::new(path).follow_root_links(false) {
            let path = entry?.into_path();
            let stat = Stat::of_link(&path)?;
            let (kind, bytes) = match stat.kind {
                Kind::File if !plan::is_temporary(&path) => (0, plan::read(&path)?.unwrap_or_default()),
                Kind::Symlink => (LINK, sys::bytes(&path.read_link()?).to_vec()),
                Kind::Folder => (FOLDER, Vec::new()),
                Kind::File | Kind::Other => continue,
            };
            let file = DisplacedFile { mode: kind | stat.permissions, hex: hex::encode(bytes) };
            let (name, receipt) = (self.project.relative(&path), self.draft.receipt(scope));
            match name.to_str().filter(|_| kind == 0) {
                Some(name) => receipt.displaced.insert(name.to_owned(), file),
                None => receipt.displaced_others.insert(hex::encode(sys::bytes(name)), file),
            };
        }
        Ok(())
    }

    /// Puts back what `init` displaced, except where anything but `own_files` stands in its place.
    /// Returns the paths.
    pub(super) fn restore_displaced(&mut self, scope: Scope, own_files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let Receipt { displaced, displaced_others, .. } = self.draft.receipt(scope).clone();
        let others = displaced_others.into_iter().map(|(name, file)| (hex::decode(name), file));
        let may_go = |entry: DirEntry| entry.file_type().is_dir() || own_files.contains(&entry.into_path());
        let mut restored = Vec::new();
        // Folders come before what they hold.
        for (name, file) in others.chain(displaced.into_iter().map(|(name, file)| (Ok(name.into_bytes()), file))) {
            let path = self.project.root.join(sys::path(&name?));
            let mut present = WalkDir::new(&path).follow_root_links(false).into_iter();
            if files::if_present(path.symlink_metadata())?.is_none() || present.all(|entry| entry.is_ok_and(may_go)) {
                self.draft.plan.create(&path, hex::decode(file.hex)?, file.mode);
                restored.push(path);
            }
        }
        Ok(restored)
    }
}
