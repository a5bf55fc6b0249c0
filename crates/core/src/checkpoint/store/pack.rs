//! Writes blobs into a git pack.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use alfred_base::files;
use anyhow::Result;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};

use super::OWN_OBJECTS;

pub(crate) struct PackWriter {
    folder: PathBuf,
    /// The entries, in a file with no name: the header needs their count.
    entries: BufWriter<File>,
    compressor: ZlibEncoder<Vec<u8>>,
    count: u32,
    pub(crate) size: u64,
}

impl PackWriter {
    pub(crate) fn new(store: &Path) -> io::Result<Self> {
        let folder = store.join(OWN_OBJECTS).join("pack");
        files::create_private_folder(&folder)?;
        Ok(Self {
            entries: BufWriter::new(tempfile::tempfile_in(&folder)?),
            compressor: ZlibEncoder::new(Vec::new(), Compression::fast()),
            folder,
            count: 0,
            size: 0,
        })
    }

    /// A pack must not hold the same blob twice.
    pub(crate) fn add(&mut self, blob: &[u8]) -> io::Result<()> {
        const BLOB: u8 = 3 << 4;
        let mut header = vec![BLOB | (blob.len() & 0x0f) as u8];
        let mut rest = blob.len() >> 4;
        while rest > 0 {
            *header.last_mut().expect("starts with a byte") |= 0x80;
            header.push((rest & 0x7f) as u8);
            rest >>= 7;
        }
        self.compressor.write_all(blob)?;
        let compressed = self.compressor.reset(Vec::new())?;
        self.entries.write_all(&header)?;
        self.entries.write_all(&compressed)?;
        self.count += 1;
        self.size += (header.len() + compressed.len()) as u64;
        Ok(())
    }

    /// Puts the pack and its index on disk for good, and returns their name without its extension.
    pub(crate) fn finish(self) -> Result<Option<String>> {
        if self.count == 0 {
            return Ok(None);
        }
        let mut entries = self.entries.into_inner()?;
        entries.rewind()?;
        let header = [*b"PACK", 2_u32.to_be_bytes(), self.count.to_be_bytes()].concat();
        let mut pack = header.chain(entries);
        let mut indexer = git2::Indexer::new(None, &self.folder, 0o400, false)?;
        let mut checksum = Sha1::new();
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = pack.read(&mut buffer)? {
            checksum.update(&buffer[..length]);
            indexer.write_all(&buffer[..length])?;
        }
        indexer.write_all(&checksum.finalize())?;
        let name = format!("pack-{}", indexer.commit()?);
        for extension in ["pack", "idx"] {
            File::open(self.folder.join(&name).with_extension(extension))?.sync_all()?;
        }
        File::open(&self.folder)?.sync_all()?;
        Ok(Some(name))
    }
}
