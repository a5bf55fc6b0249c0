//! `guard explain` and `guard rules`.

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_core::checkpoint::Target;
use alfred_guard::{Analysis, Context, Decision, NOT_IN_CHECKPOINT, Objection};
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::Result;
use serde::Serialize;

use super::Invocation;
use crate::terminal::{self, BOLD, GREEN, RED, YELLOW, paint};

/// Show how the guard judges commands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks guard explain 'cd .. && rm -r backups'")]
pub(super) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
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

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        // The answer has to be the one that a hook would give, so an untrusted project counts as such.
        let run = invocation.open(Authority::Event);
        match self.command {
            Command::Explain { mut command } => {
                let json = command.len() == 2 && command.pop_if(|last| last == "--json").is_some();
                let explanation = explain(&run, &shell_text(&command)?)?;
                if invocation.json || json { terminal::json(&explanation)? } else { print(&explanation)? }
            }
            Command::Rules if invocation.json => terminal::json(&rules(&run))?,
            Command::Rules => {
                let row = |rule: RuleReport| vec![rule.name, rule.decision.as_str().into(), rule.stops];
                terminal::table(&["Rule", "Decision", "Stops a command that"], rules(&run).into_iter().map(row))?;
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
    let environment = &run.environment;
    let context =
        Context { environment, settings: &run.settings().guard, project: &run.project.root, cwd: &environment.cwd };
    let analysis = context.command(command);
    let Analysis { destroys, cleans, writes, elsewhere, objection, .. } = &analysis;
    let checkpoints = run.checkpoints();
    let is_taken = !analysis.only_reads && run.settings().checkpoints.enabled && checkpoints.refusal().is_none();
    let mut unheld = Vec::new();
    if is_taken && !(destroys.is_empty() && cleans.is_empty()) {
        let target = Target { destroys: destroys.clone(), cleans: cleans.clone(), ..Target::default() };
        unheld = terminal::with_spinner("Looking at the project", || checkpoints.unheld(&target))?;
    }
    let gap = match unheld.first() {
        Some(first) => Some(format!("The checkpoint cannot hold {first}.")),
        None => (analysis.destructive && !is_taken).then(|| "No checkpoint is taken in this project.".to_owned()),
    };
    let gap = gap.map(|reason| Objection {
        rule: NOT_IN_CHECKPOINT.into(),
        decision: context.settings.decision_for(NOT_IN_CHECKPOINT),
        reason,
    });
    // Of two that are equally strict, the last is taken.
    let objection = gap.into_iter().chain(objection.clone()).max_by_key(|objection| objection.decision);
    let rebuildable = analysis.rebuildable(context.project);
    let only_rebuildable =
        !analysis.destroys_unnamed && destroys.iter().chain(writes).all(|path| rebuildable.contains(path));

    let lost: Vec<PathBuf> = unheld.iter().map(|unheld| context.project.join(&unheld.path)).collect();
    let is_held = |path: &PathBuf| {
        is_taken
            && !rebuildable.contains(path)
            && !lost.iter().any(|lost| lost.starts_with(path) || path.starts_with(lost))
    };
    let report = |path: &PathBuf, effect, held| PathReport { path: path.to_string_lossy().into_owned(), effect, held };
    let mut paths = Vec::new();
    for (list, effect) in [(destroys, "destroyed"), (cleans, "cleaned")] {
        paths.extend(list.iter().map(|path| report(path, effect, Some(is_held(path)))));
    }
    let named = writes.iter().filter(|path| destroys.binary_search(path).is_err());
    paths.extend(named.map(|path| report(path, "named", None)));
    let more = lost.iter().filter(|path| !destroys.contains(path)).chain(elsewhere);
    paths.extend(more.map(|path| report(path, "destroyed", Some(false))));
    Ok(Explanation {
        verdict: match objection {
            Some(_) => "irreversible",
            None if only_rebuildable => "safe",
            None => analysis.verdict(),
        },
        rule: objection.as_ref().map(|objection| objection.rule.clone()),
        decision: objection.as_ref().map(|objection| objection.decision),
        reason: objection.map(|objection| objection.reason),
        checkpoint: is_taken,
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
