//! The memories' sentence vectors, which all come from one model.

use std::path::Path;

use alfred_base::sys;
use anyhow::Result;
use rusqlite::params;

use super::{Batch, Damaged, Key, Store};
use crate::memory::Memory;

impl Store {
    /// The memories that have no vector by `model`. Those by another model are deleted.
    pub(crate) fn unembedded(&self, model: &Path) -> Result<Vec<Key>> {
        if !self.has_vectors_by(model)? {
            let batch = self.batch()?;
            batch.execute("DELETE FROM vectors", [])?;
            batch.execute("UPDATE totals SET model=?", [sys::bytes(model)])?;
            batch.commit()?;
        }
        self.keys(
            "SELECT key FROM memories INDEXED BY by_time WHERE key NOT IN (SELECT key FROM vectors) ORDER BY time",
            [],
        )
    }

    /// Those of `keys` that still have a memory.
    pub(crate) fn memories_at(&self, keys: &[Key]) -> Result<Vec<(Key, Memory)>> {
        let mut memories = Vec::new();
        for &key in keys {
            if self.header(key)?.is_some() {
                memories.push((key, self.memory(key)?));
            }
        }
        Ok(memories)
    }

    /// Visits the vectors by `model` in the order of their keys.
    pub(crate) fn scan_vectors(&self, model: &Path, mut visit: impl FnMut(Key, &[u8])) -> Result<()> {
        if !self.has_vectors_by(model)? {
            return Ok(());
        }
        let mut select =
            self.connection.prepare("SELECT key, vector FROM vectors WHERE length(vector) ORDER BY key")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(Key(row.get(0)?), row.get_ref(1)?.as_blob().map_err(|_| Damaged)?);
        }
        Ok(())
    }

    fn has_vectors_by(&self, model: &Path) -> Result<bool> {
        Ok(self.connection.prepare("SELECT 1 FROM totals WHERE model=?")?.exists([sys::bytes(model)])?)
    }
}

impl Batch<'_> {
    /// Does nothing if the memory no longer has the text that `digest` stands for.
    pub(crate) fn set_vector(&self, key: Key, digest: i64, vector: &[u8]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO vectors SELECT key, ? FROM memories WHERE key=? AND digest=?";
        self.execute(sql, params![vector, key.0, digest])
    }
}
