//! `guard explain`, `guard rules` and `guard allow`.

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::text;
use alfred_core::checkpoint::Gap;
use alfred_guard::{Analysis, Decision};
use alfred_router::Run;
use alfred_router::safety::passes::{self, Refusal};
use alfred_router::safety::{self, Assessment};
use alfred_router::settings::Authority;
use anyhow::Result;
use serde::Serialize;

use super::Invocation;
use crate::terminal::{self, BOLD, GREEN, RED, YELLOW, paint};

/// Show how the guard judges commands, or let a refused one pass
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks guard explain 'cd .. && rm -r backups'")]
pub(super) enum Command {
    /// Show a shell command's verdict, rule and paths, without running it
    #[command(after_help = "Example:\n  alfred-hooks guard explain 'git clean -fdx'")]
    Explain {
        /// The command, as one argument or as its words
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// List the rules, and what each decides
    #[command(after_help = "Example:\n  alfred-hooks guard rules --json")]
    Rules,
    /// Let a call pass once that was refused because its client cannot ask
    ///
    /// The agent then has an hour to repeat that very call, in the same folder. It cannot run this command itself.
    #[command(after_help = "Example:\n  alfred-hooks guard allow 3fa2c1d9")]
    Allow {
        /// The id in the refusal
        id: String,
    },
}

#[derive(Serialize)]
struct Explanation {
    verdict: &'static str,
    rule: Option<String>,
    decision: Option<Decision>,
    reason: Option<String>,
    /// Whether a checkpoint is taken before the command runs.
    checkpoint: bool,
    paths: Vec<PathReport>,
}

#[derive(Serialize)]
struct PathReport {
    path: String,
    effect: &'static str,
    /// Whether a checkpoint would hold it. Nothing for a path that loses no contents.
    held: Option<bool>,
}

#[derive(Serialize)]
struct RuleReport {
    name: String,
    decision: Decision,
    stops: String,
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        // The answer has to be the one that a hook would give, so an untrusted project counts as such.
        let open = || invocation.open(Authority::Event);
        match self {
            Self::Allow { id } => {
                let Refusal { call, folder, .. } = passes::allow(&invocation.environment, &id)?;
                let text = format!(
                    "This may run once in the next hour, in {}:\n  {call}\nTell the agent to try it again.",
                    text::inert(&folder)
                );
                invocation.say(&serde_json::json!({"call": call, "folder": folder}), text)?;
            }
            Self::Explain { mut command } => {
                let json = command.len() == 2 && command.pop_if(|last| last == "--json").is_some();
                let explanation = explain(&open(), &shell_text(&command)?)?;
                if invocation.json || json { terminal::json(&explanation)? } else { print(&explanation)? }
            }
            Self::Rules if invocation.json => terminal::json(&rules(&open()))?,
            Self::Rules => {
                let row = |rule: RuleReport| vec![rule.name, rule.decision.as_str().into(), rule.stops];
                terminal::table(&["Rule", "Decision", "Stops a command that"], rules(&open()).into_iter().map(row))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn shell_text(words: &[String]) -> Result<String> {
    Ok(match words {
        [text] => text.clone(),
        _ => shlex::try_join(words.iter().map(String::as_str))?,
    })
}

fn explain(run: &Run, command: &str) -> Result<Explanation> {
    let analysis = safety::of_command(run, command);
    let checkpoints = run.checkpoints().until(run.deadline());
    let rehearse = |target: &_| terminal::with_spinner("Looking at the project", || checkpoints.rehearse(target));
    let Assessment { has_checkpoint, unheld, objection } = safety::assess(run, &analysis, &[], rehearse);
    // Of two that are equally strict, the last is taken.
    let objection = objection.into_iter().chain(analysis.objection.clone()).max_by_key(|objection| objection.decision);

    let Analysis { destroys, writes, elsewhere, outside, .. } = &analysis;
    let unheld: Vec<(PathBuf, Gap)> =
        unheld.into_iter().map(|gap| (run.project.root.join(gap.path), gap.reason)).collect();
    let is_rebuildable = |path: &PathBuf| unheld.contains(&(path.clone(), Gap::Rebuildable));
    let lost = || unheld.iter().filter(|(_, reason)| reason.is_risk()).map(|(path, _)| path);
    let is_held = |path: &PathBuf| {
        let is_saved = destroys.contains(path) || outside.contains(path) && path.symlink_metadata().is_ok();
        has_checkpoint && is_saved && !is_rebuildable(path) && !lost().any(|lost| lost.starts_with(path))
    };
    let report = |path: &PathBuf, effect, held| PathReport { path: path.to_string_lossy().into_owned(), effect, held };
    let mut paths: Vec<PathReport> =
        destroys.iter().map(|path| report(path, "destroyed", Some(is_held(path)))).collect();
    let named = writes.iter().filter(|path| destroys.binary_search(path).is_err());
    paths.extend(named.map(|path| report(path, "named", None)));
    let more = lost().filter(|path| !destroys.contains(path) && !elsewhere.contains(path)).chain(elsewhere);
    paths.extend(more.map(|path| report(path, "destroyed", Some(is_held(path)))));
    Ok(Explanation {
        verdict: match objection {
            Some(_) => "irreversible",
            None if !analysis.destroys_unnamed && destroys.iter().all(is_rebuildable) => "safe",
            None => analysis.verdict(),
        },
        rule: objection.as_ref().map(|objection| objection.rule.clone()),
        decision: objection.as_ref().map(|objection| objection.decision),
        reason: objection.map(|objection| safety::question(run, &objection)),
        checkpoint: has_checkpoint,
        paths,
    })
}

fn print(explanation: &Explanation) -> std::io::Result<()> {
    let field =
        |name: &str, value: &str| terminal::line(format_args!("{} {value}", paint(BOLD, format!("{name:<11}"))));
    let colour = match explanation.verdict {
        "safe" => GREEN,
        "undoable" => YELLOW,
        _ => RED,
    };
    field("Verdict:", &paint(colour, explanation.verdict))?;
    if let Explanation { rule: Some(rule), decision: Some(decision), reason: Some(reason), .. } = explanation {
        let decision = match decision {
            Decision::Waive => "waived, so the command runs",
            other => other.as_str(),
        };
        field("Rule:", &format!("{rule} ({decision})"))?;
        field("Reason:", reason)?;
    }
    field("Checkpoint:", if explanation.checkpoint { "taken first" } else { "none" })?;
    if explanation.paths.is_empty() {
        return Ok(());
    }
    let row = |report: &PathReport| {
        vec![
            report.path.clone(),
            report.effect.into(),
            match report.held {
                Some(true) => "yes",
                Some(false) => "no",
                None => "nothing is lost",
            }
            .into(),
        ]
    };
    terminal::line("")?;
    terminal::table(&["Path", "Effect", "In the checkpoint"], explanation.paths.iter().map(row))
}

fn rules(run: &Run) -> Vec<RuleReport> {
    let settings = &run.settings().guard;
    let built_in = alfred_guard::built_in_rules().into_iter().map(|(name, stops)| (name.to_owned(), stops.to_owned()));
    let own = settings.rules.iter().filter(|(_, rule)| !rule.commands.is_empty());
    let own = own.map(|(name, rule)| (name.clone(), format!("matches {}", rule.commands.join(" or "))));
    let mut rules: Vec<RuleReport> = Vec::new();
    for (name, stops) in built_in.chain(own) {
        rules.push(RuleReport { decision: settings.decision_for(&name), name, stops });
    }
    for name in settings.rules.keys().filter(|name| rules.iter().all(|rule| rule.name != **name)) {
        terminal::warning(&format!(
            "guard.rules.{name} is not a built-in rule and has no `commands`, so it does nothing"
        ));
    }
    rules
}
