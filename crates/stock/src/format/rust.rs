//! Runs rustfmt as Cargo would, but on stdin: given a file's name, it would go on to the modules that the file declares.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use alfred_base::sys::child::Finished;
use alfred_base::{files, text};
use anyhow::{Context, Result};
use ignore::gitignore::GitignoreBuilder;
use serde_json::Value;

use super::toml_file::read_toml;

/// Formats `file`, or returns why rustfmt would not. `rustfmt` takes further arguments and the text.
pub(super) fn format(
    file: &Path,
    shown_as: &Path,
    rustfmt: impl Fn(&[&OsStr], &[u8]) -> Result<Finished>,
) -> Result<Option<String>> {
    let old = fs::read(file)?;
    let old_text = text::decode(&old);
    // Its default is meant to keep a file's line ends, and turns CRLF into LF.
    let is_chosen = |(_, settings): (_, Value)| settings["newline_style"].as_str().is_some_and(|style| style != "Auto");
    let keeps_crlf = old_text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'))
        && !settings(&Vec::from_iter(file.ancestors().skip(1)))?.is_some_and(is_chosen);
    let option = keeps_crlf.then_some("--config=newline_style=Windows".as_ref());
    let Finished { code, stdout, stderr } = rustfmt(option.as_slice(), &old)?;
    if code != Some(0) || stdout.overflowed() {
        return Ok(Some(stderr.text().replace("<stdin>", &shown_as.to_string_lossy())));
    }
    let new = stdout.text();
    // A file that it skips comes back with LF in any case.
    let is_same = new == old_text || keeps_crlf && new == old_text.replace("\r\n", "\n");
    if !new.is_empty() && !is_same && fs::read(file)? == old {
        files::replace(file, new.as_bytes(), 0o644).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(None)
}

/// rustfmt's options for a file beneath `folders`, the nearest first. `None` if the project does not use it there.
pub(super) fn options(folders: &[&Path]) -> Result<Option<Vec<OsString>>> {
    let mut manifests = Vec::new();
    for folder in folders {
        manifests.extend(read_toml(&folder.join("Cargo.toml"))?.map(|manifest| (folder, manifest)));
    }
    let Some((folder, nearest)) = manifests.first() else {
        return Ok(settings(folders)?.map(|_| Vec::new()));
    };
    let Some(package) = nearest.get("package") else {
        return Ok(Some(Vec::new()));
    };
    let edition = match &package["edition"] {
        Value::Object(_) => {
            let named = package["workspace"].as_str().map(|path| read_toml(&folder.join(path).join("Cargo.toml")));
            let named = named.transpose()?.flatten();
            let mut around = named.iter().chain(manifests.iter().map(|(_, manifest)| manifest));
            around
                .find_map(|manifest| manifest.get("workspace"))
                .map(|workspace| workspace["package"]["edition"].clone())
        }
        own => Some(own.clone()),
    };
    let edition = edition.as_ref().and_then(Value::as_str).unwrap_or("2015");
    Ok(Some(vec!["--edition".into(), edition.into()]))
}

/// Whether `ignore` in rustfmt's settings covers `file`.
pub(super) fn is_ignored(file: &Path, folders: &[&Path]) -> Result<bool> {
    let Some((folder, settings)) = settings(folders)? else {
        return Ok(false);
    };
    let mut rules = GitignoreBuilder::new(folder);
    for pattern in settings["ignore"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        rules.add_line(None, pattern)?;
    }
    Ok(rules.build()?.matched_path_or_any_parents(file, false).is_ignore())
}

fn settings<'a>(folders: &[&'a Path]) -> Result<Option<(&'a Path, Value)>> {
    for &folder in folders {
        if let Some(settings) = read_toml(&folder.join(".rustfmt.toml"))?.or(read_toml(&folder.join("rustfmt.toml"))?) {
            return Ok(Some((folder, settings)));
        }
    }
    Ok(None)
}
