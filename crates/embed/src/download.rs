//! Fetches a model from the Hugging Face hub, or from the mirror that `HF_ENDPOINT` names.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use alfred_base::{Environment, files};
use alfred_https::ureq;
use anyhow::{Context, Result, ensure};

use crate::bert::CONFIG;
use crate::model::{DEFAULT_MODEL, Model, POOLING, TOKENIZER};
use crate::weights::WEIGHTS;

const HUB: &str = "https://huggingface.co";

/// Wraps a response's body, given its length, to show progress.
type Watcher<'a> = &'a dyn Fn(Box<dyn Read>, Option<u64>) -> Box<dyn Read>;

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
    if Model::load(&folder).is_ok() {
        return Ok(folder);
    }
    let partial = models.join("partial");
    files::if_present(fs::remove_dir_all(&partial))?;
    let hub = environment.variable("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/');
    let agent = alfred_https::client(environment, &hub.parse().context("HF_ENDPOINT is not a URL")?)?
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(60 * 60)))
        .build()
        .new_agent();
    for file in [CONFIG, POOLING, TOKENIZER, WEIGHTS] {
        let url = format!("{hub}/{name}/resolve/main/{file}");
        let fetch = || -> Result<()> {
            let body = match agent.get(&url).call() {
                Err(ureq::Error::StatusCode(404)) if file == POOLING => return Ok(()),
                response => response?.into_body(),
            };
            let length = body.content_length();
            let mut target = files::open_private(&partial.join(file), File::options().write(true))?;
            io::copy(&mut watch(Box::new(body.into_reader()), length), &mut target)?;
            Ok(target.sync_all()?)
        };
        fetch().with_context(|| format!("cannot download {file} of {name}; check the name and the network, or give a folder that holds the model"))?;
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
