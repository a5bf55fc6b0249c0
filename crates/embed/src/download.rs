//! Fetches a model from the Hugging Face hub, or from the mirror that `HF_ENDPOINT` names.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use alfred_base::{Environment, files};
use alfred_https::ureq;
use anyhow::{Context, Result, ensure};

use crate::fetch::{Watcher, fetch, is_intact};
use crate::model::{DEFAULT_MODEL, Model, POOLING};
use crate::release::Release;

const HUB: &str = "https://huggingface.co";
const ADVICE: &str =
    "check the name and the network and run this again to go on, or give a folder that holds the model";

/// The folder of the model `name`, which all projects share. It is there whole or not at all.
pub fn download(environment: &Environment, name: &str, watch: Watcher<'_>) -> Result<PathBuf> {
    let is_name = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
    };
    ensure!(
        name.split_once('/').is_some_and(|(owner, model)| is_name(owner) && is_name(model)),
        "{name} is neither a folder nor a model's name, such as {DEFAULT_MODEL}"
    );
    let models = environment.state_home.join("models");
    let folder = models.join(name.replace('/', "--"));
    let lock = files::open_private(&models.join("lock"), File::options().append(true))?;
    lock.lock()?;
    let pinned = Release::pinned(name);
    let mut pinned_files = pinned.iter().flat_map(|release| &release.files);
    if pinned_files.all(|part| is_intact(part, &folder.join(part.name)).unwrap_or(false))
        && Model::load(&folder).is_ok()
    {
        return Ok(folder);
    }
    let hub = environment.variable("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/');
    let agent = alfred_https::client(environment, &hub.parse().context("HF_ENDPOINT is not a URL")?)?
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(60 * 60)))
        .build()
        .new_agent();
    let url = format!("{hub}/{name}");
    let release = pinned
        .map_or_else(|| Release::latest(&agent, &url), Ok)
        .with_context(|| format!("cannot reach {name}; {ADVICE}"))?;
    // A model's own folder has `--` in its name, so none has this one.
    let partials = models.join("partial");
    let partial = partials.join(&release.revision);
    if !partial.exists() {
        files::if_present(fs::remove_dir_all(&partials))?;
    }
    for part in &release.files {
        let url = format!("{url}/resolve/{}/{}", release.revision, part.name);
        let is_optional = part.name == POOLING && part.sha256.is_none();
        match fetch(&agent, &url, part, &partial.join(part.name), watch) {
            Err(error) if is_optional && matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(404))) => {}
            result => result.with_context(|| format!("cannot download {} of {name}; {ADVICE}", part.name))?,
        }
    }
    let usable = Model::load(&partial).map(drop);
    if usable.is_err() {
        fs::remove_dir_all(&partial)?;
    }
    usable.with_context(|| format!("cannot use {name}"))?;
    files::if_present(fs::remove_dir_all(&folder))?;
    fs::rename(partial, &folder)?;
    Ok(folder)
}
