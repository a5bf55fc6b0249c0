//! The work behind the functions of `templates/hooks/common.sh`, so that they need no jq.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use alfred_base::{files, text};
use alfred_chain::field_path::{self, FieldPath};
use alfred_chain::{Runs, with_fields};
use alfred_core::Project;
use alfred_core::log_file::{self, CHAIN_LOG, LogFile, ROTATE_AT};
use alfred_router::catalog;
use alfred_router::settings::Authority;
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::Invocation;
use crate::terminal;

#[derive(clap::Subcommand)]
pub(crate) enum Helper {
    /// `get_field`, on stdin. It fails on a filter that needs jq
    Field { filter: String },
    /// `pass_output_to_next`. Stdin is the value, a NUL and the input
    Set { field: String },
    /// `is_chain_enabled`
    Enabled { chain: String },
    /// `get_chain_config`
    Config { chain: String, field: String },
    /// `get_chain_status`
    Status { chain: String },
    /// `log_hook`, with the message on stdin
    Log { file: PathBuf, script: String },
    /// `rotate_log_file`
    Rotate { file: PathBuf, kilobytes: u32 },
    /// `increment_metric`
    Count { file: PathBuf, tool: String },
}

impl Helper {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let environment = &invocation.environment;
        let print = |text: &str| terminal::raw(format!("{text}\n").as_bytes());
        match self {
            Self::Field { filter } => {
                print(
                    &field_path::apply_filter(&filter, &alfred_base::stdin::text()?).context("this filter needs jq")?,
                )?;
            }
            Self::Set { field } => {
                let stdin = alfred_base::stdin::text()?;
                let (value, input) = stdin.split_once('\0').unwrap_or((&stdin, ""));
                print(&with_fields(input, &Map::from_iter([(field, value.into())])))?;
            }
            Self::Enabled { chain } => {
                let run = invocation.open(Authority::Typed);
                if !run.settings().chains.get(&chain).is_some_and(alfred_chain::Chain::is_enabled) {
                    return Ok(ExitCode::FAILURE);
                }
            }
            Self::Config { chain, field } => {
                chain_setting(invocation, &chain, &field)?.map_or(Ok(()), |value| print(&value))?
            }
            Self::Status { chain } => print(last_status(&invocation.project(), &chain)?)?,
            Self::Log { file, script } => {
                let message = format!("[{script}] {}", text::excerpt(&alfred_base::stdin::text()?, 2000));
                let log = LogFile::open(&file).with_context(|| format!("cannot open {}", file.display()))?;
                log.append(&log_file::line(&message), ROTATE_AT)?;
            }
            Self::Rotate { file, kilobytes } if file.is_file() => {
                LogFile::open(&environment.cwd.join(file))?.append("", u64::from(kilobytes) << 10)?;
            }
            Self::Rotate { .. } => {}
            Self::Count { file, tool } => count(&environment.cwd.join(file), &tool)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The files are asked first, since they may hold keys that only the user's scripts know.
fn chain_setting(invocation: &Invocation, chain: &str, field: &str) -> Result<Option<String>> {
    let run = invocation.open(Authority::Typed);
    ensure!(!run.configuration.files.is_empty(), "there is no chain configuration");
    let path = FieldPath::parse(field).with_context(|| format!("`{field}` is not a path such as `sequence[0]`"))?;
    let written = run.configuration.files.iter().rev().map(|file| file.value["chains"][chain].to_string());
    let resolved =
        catalog::catalog(&run.configuration).get(chain).filter(|_| run.settings().chains.contains_key(chain));
    let mut sources = written.chain([json!(resolved).to_string()]);
    Ok(sources.find_map(|json| path.find(&json).map(field_path::bare)).filter(|value| !value.is_empty()))
}

/// The log is the fallback, because it also knows the runs of the shell executor.
fn last_status(project: &Project, chain: &str) -> Result<&'static str> {
    if let Some(report) = Runs::new(&project.state).last(chain)? {
        return Ok(if report.status.stops_the_action() { "failed" } else { "success" });
    }
    let Some(log) = files::if_present(fs::read(log_file::folder(project).join(CHAIN_LOG)))? else {
        return Ok("no_data");
    };
    let endings = [("completed", "success"), ("failed", "failed")];
    let endings = endings.map(|(word, status)| (format!("[chain-executor] Chain {word}: {chain} - "), status));
    let of_line = |line: &str| endings.iter().find(|(text, _)| line.contains(text)).map(|(_, status)| *status);
    Ok(text::decode(&log).lines().rev().find_map(of_line).unwrap_or("unknown"))
}

fn count(file: &Path, tool: &str) -> Result<()> {
    // The file is replaced, so the lock is its folder's.
    let folder = File::open(file.with_file_name("."))?;
    files::lock_until(&folder, Instant::now() + Duration::from_secs(2))?;
    let read = fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    let mut metrics = read.filter(|metrics| metrics["tools"].is_object()).unwrap_or_else(|| json!({"tools": {}}));
    metrics["tools"][tool] = metrics["tools"][tool].as_u64().unwrap_or(0).saturating_add(1).into();
    Ok(files::replace_unsynced(file, format!("{metrics:#}\n").as_bytes(), 0o600)?)
}
