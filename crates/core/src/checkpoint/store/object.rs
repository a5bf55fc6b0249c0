//! Object ids: git's SHA-1 of a blob, so that the project's own objects can stand in for ours.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha1::{Digest, Sha1};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ObjectId(pub(crate) [u8; 20]);

impl From<Sha1> for ObjectId {
    fn from(hasher: Sha1) -> Self {
        Self(hasher.finalize().into())
    }
}

impl ObjectId {
    /// For a blob that arrives in pieces.
    pub(super) fn hasher(length: u64) -> Sha1 {
        Sha1::new_with_prefix(format!("blob {length}\0"))
    }

    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self::hasher(bytes.len() as u64).chain_update(bytes).into()
    }

    pub(crate) fn parse(digits: &(impl AsRef<std::ffi::OsStr> + ?Sized)) -> Option<Self> {
        let mut id = Self::default();
        hex::decode_to_slice(alfred_base::sys::bytes(digits), &mut id.0).ok().map(|()| id)
    }

    pub(crate) fn to_git(self) -> git2::Oid {
        git2::Oid::from_bytes(&self.0).expect("20 bytes are a SHA-1")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(<&str>::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("not an object id"))
    }
}
