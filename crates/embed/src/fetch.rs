//! Downloads one file: it goes on where an earlier try broke off, and checks the result.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use alfred_base::files;
use alfred_https::ureq::{self, Agent};
use anyhow::{Result, bail};
use ring::digest::{SHA256, digest};

use crate::release::Part;

/// Wraps a response's body to show progress, given how many bytes are there already and how many in all.
pub(crate) type Watcher<'a> = &'a dyn Fn(Box<dyn Read>, u64, Option<u64>) -> Box<dyn Read>;

/// A connection that breaks after giving more of the file is opened again, this many times in all.
const MOST_TRIES: usize = 4;

pub(crate) fn fetch(agent: &Agent, url: &str, part: &Part, path: &Path, watch: Watcher<'_>) -> Result<()> {
    if part.sha256.is_none() {
        // Nothing could tell whether what is there is the start of this file.
        files::if_present(fs::remove_file(path))?;
        return receive(agent, url, part, path, watch);
    }
    if is_intact(part, path)? {
        return Ok(());
    }
    let length = || path.metadata().map_or(0, |file| file.len());
    for tries_left in (0..MOST_TRIES).rev() {
        let had = length();
        match receive(agent, url, part, path, watch) {
            Err(_) if tries_left > 0 && length() > had => {}
            Err(error) => return Err(error),
            Ok(()) if is_intact(part, path)? => return Ok(()),
            Ok(()) => {
                files::if_present(fs::remove_file(path))?;
                // Otherwise the fault may lie in the bytes that were there already.
                if had == 0 {
                    break;
                }
            }
        }
    }
    bail!("its SHA-256 is not {}, so it was deleted", part.sha256.as_deref().unwrap_or_default())
}

/// Whether the file at `path` is known to be `part`.
pub(crate) fn is_intact(part: &Part, path: &Path) -> io::Result<bool> {
    let Some(file) = files::if_present(File::open(path))? else { return Ok(false) };
    Ok(part.sha256 == Some(hex::encode(digest(&SHA256, &files::map(&file)?))))
}

/// Adds the rest of the file to what `path` has of it.
fn receive(agent: &Agent, url: &str, part: &Part, path: &Path, watch: Watcher<'_>) -> Result<()> {
    let mut had = path.metadata().map_or(0, |file| file.len());
    let request = if had > 0 { agent.get(url).header("range", format!("bytes={had}-")) } else { agent.get(url) };
    let response = match request.call() {
        // There is no more.
        Err(ureq::Error::StatusCode(416)) if had > 0 => return Ok(()),
        response => response?,
    };
    // A server that knows no ranges sends the whole file.
    if response.status() != 206 {
        files::if_present(fs::remove_file(path))?;
        had = 0;
    }
    let body = response.into_body();
    let length = part.length.or(body.content_length().map(|rest| rest.saturating_add(had)));
    // One byte too many fails the check, and an endless answer cannot fill the disk.
    let room = length.map_or(u64::MAX, |length| length.saturating_sub(had).saturating_add(1));
    let mut target = files::open_private(path, File::options().append(true))?;
    io::copy(&mut watch(Box::new(body.into_reader().take(room)), had, length), &mut target)?;
    Ok(target.sync_all()?)
}
