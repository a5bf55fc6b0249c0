//! Paths in JSON, with the bytes that are not UTF-8 escaped. It also serves as `#[serde(with)]` for a plain path.

use std::path::{Path, PathBuf};

use alfred_base::sys;
use bstr::{ByteSlice, ByteVec};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path from the project's root, or an absolute one outside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct StoredPath(#[serde(with = "self")] pub(crate) PathBuf);

pub(crate) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&sys::bytes(path).escape_bytes())
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    let text = String::deserialize(deserializer)?;
    Ok(if text.contains('\\') { sys::path_buf(Vec::unescape_bytes(text)) } else { text.into() })
}

impl std::ops::Deref for StoredPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl std::borrow::Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}
