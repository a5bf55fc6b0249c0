//! The `tag` command.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::text;
use alfred_core::Project;
use alfred_core::tag::{self, Chain, Index, Match, TagType, Verification};
use anyhow::Result;

use super::Invocation;
use crate::terminal::{self, BOLD, CYAN, GREEN, RED, paint};

/// Search, list and verify TAGs such as @CODE:AUTH-001
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks tag verify AUTH-001")]
pub(super) enum Command {
    /// Print the lines that match a regular expression, as path:line
    #[command(after_help = "Example:\n  alfred-hooks tag search '@(TEST|CODE):AUTH' src tests")]
    Search {
        /// A regular expression, such as AUTH-001 or '@CODE:PAY'
        pattern: String,
        /// Files and folders to search [default: the whole project]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Check the chain @SPEC → @TEST → @CODE of one id or of all; exit 1 if one is broken
    #[command(after_help = "Example:\n  alfred-hooks tag verify AUTH-001")]
    Verify {
        /// Such as AUTH-001 [default: every id]
        id: Option<String>,
    },
    /// List the ids of each type
    #[command(after_help = "Example:\n  alfred-hooks tag list SPEC")]
    List {
        /// SPEC, TEST, CODE or DOC [default: all]
        #[arg(value_name = "TYPE")]
        kind: Option<TagType>,
    },
    /// Suggest existing ids to reuse, best first
    #[command(after_help = "Example:\n  alfred-hooks tag suggest auth")]
    Suggest {
        /// Part of an id's domain, in any letter case
        keyword: String,
        /// SPEC, TEST, CODE or DOC
        #[arg(long = "type", value_name = "TYPE", default_value = "SPEC")]
        kind: TagType,
    },
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let project = &invocation.project();
        let mut is_broken = false;
        match self {
            Self::Search { pattern, paths } => search(invocation, project, &pattern, &paths)?,
            Self::Verify { id: Some(id) } => {
                let id = tag::parse_id(&id)?;
                let chain = index(invocation, project)?.chain(project, &id);
                is_broken = chain.broken;
                if invocation.json { terminal::json(&chain)? } else { print_chain(&chain)? }
            }
            Self::Verify { id: None } => {
                let verification = index(invocation, project)?.verify(project);
                is_broken = !verification.complete;
                if invocation.json { terminal::json(&verification)? } else { print_verification(&verification)? }
            }
            Self::List { kind } => list(invocation, &index(invocation, project)?, kind)?,
            Self::Suggest { keyword, kind } => {
                let suggestions = index(invocation, project)?.suggest(&keyword, kind);
                if invocation.json {
                    terminal::json(&suggestions)?;
                } else if suggestions.is_empty() {
                    terminal::notice(format_args!("No @{kind} id has `{keyword}` in its domain."));
                } else {
                    print_lines(suggestions.iter().map(|found| {
                        format!("{}  {}:{}  {}", paint(BOLD, &found.id), found.file, found.line, found.content)
                    }))?;
                }
            }
        }
        Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn index(invocation: &Invocation, project: &Project) -> Result<Index> {
    let index = terminal::with_spinner("Reading TAGs", || Index::refresh(&invocation.environment, project))?;
    warn_of(&index.unreadable);
    Ok(index)
}

fn warn_of(unreadable: &[String]) {
    unreadable.iter().for_each(|error| terminal::warning(&format!("cannot read {error}")));
}

fn print_lines(lines: impl Iterator<Item = String>) -> std::io::Result<()> {
    terminal::line(lines.collect::<Vec<_>>().join("\n"))
}

fn search(invocation: &Invocation, project: &Project, pattern: &str, paths: &[PathBuf]) -> Result<()> {
    let cwd = &invocation.environment.cwd;
    let paths: Vec<PathBuf> = paths.iter().map(|path| cwd.join(path)).collect();
    let search =
        terminal::with_spinner("Searching", || tag::search(&invocation.environment, project, pattern, &paths))?;
    warn_of(&search.unreadable);
    if invocation.json {
        terminal::json(&search.matches)?;
    } else if search.matches.is_empty() {
        terminal::notice("No line matches.");
    } else {
        // An editor opens these paths from where the command ran.
        let here = cwd.strip_prefix(&project.root).unwrap_or("".as_ref());
        let from_here = |file: &str| {
            let file = std::path::Path::new(file);
            let shared =
                here.ancestors().enumerate().find_map(|(up, folder)| Some((up, file.strip_prefix(folder).ok()?)));
            match shared.filter(|_| file.is_relative()) {
                Some((up, rest)) => format!("{}{}", "../".repeat(up), rest.display()),
                None => file.display().to_string(),
            }
        };
        print_lines(
            search
                .matches
                .iter()
                .map(|found| format!("{CYAN}{}:{}{CYAN:#}: {}", from_here(&found.file), found.line, found.content)),
        )?;
    }
    Ok(())
}

fn list(invocation: &Invocation, index: &Index, only: Option<TagType>) -> std::io::Result<()> {
    let ids = index.ids(only);
    if invocation.json {
        return terminal::json(&ids);
    }
    print_lines(ids.iter().flat_map(|(kind, ids)| {
        let mut domains: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        ids.iter().for_each(|id| domains.entry(tag::domain(id)).or_default().push(id));
        let heading = paint(BOLD, format_args!("{kind} ({})", ids.len()));
        std::iter::once(heading)
            .chain(domains.into_iter().map(|(domain, ids)| format!("  {domain}: {}", ids.join(", "))))
    }))
}

fn print_chain(chain: &Chain) -> std::io::Result<()> {
    let rows = TagType::ALL.into_iter().zip(chain.links()).flat_map(|(kind, matches)| {
        let absent = matches.is_empty().then(|| {
            vec![kind.to_string(), if kind == TagType::Doc { "-" } else { "missing" }.to_owned(), String::new()]
        });
        matches
            .iter()
            .map(move |found| vec![kind.to_string(), found.place(), text::one_line(&found.content, 80)])
            .chain(absent)
    });
    terminal::table(&["TYPE", "PLACE", "LINE"], rows)?;
    terminal::line(format_args!("\n{}: {}", chain.id, paint(if chain.broken { RED } else { GREEN }, chain.summary())))
}

fn print_verification(verification: &Verification) -> std::io::Result<()> {
    if verification.chains.is_empty() {
        return terminal::line("No TAGs in this project.");
    }
    let rows = verification.chains.iter().map(|chain| {
        let counts =
            chain.links().map(|matches| if matches.is_empty() { "-".to_owned() } else { matches.len().to_string() });
        let orphans =
            if chain.orphans.is_empty() { String::new() } else { format!(" ({})", Match::places(&chain.orphans, 2)) };
        std::iter::once(chain.id.clone()).chain(counts).chain([chain.summary() + &orphans]).collect()
    });
    terminal::table(&["ID", "SPEC", "TEST", "CODE", "DOC", "CHAIN"], rows)?;
    let total = format!("{}, {} broken", text::count(verification.total, "chain"), verification.broken);
    terminal::line(format_args!("\n{}", paint(if verification.complete { GREEN } else { RED }, total)))
}
