//! Finds and explains what is wrong. A new check is a function and a line in [`examine`].

mod configuration;
mod round_trip;
mod stores;

use std::collections::BTreeSet;

use alfred_base::{Environment, VERSION, text};
pub use alfred_clients::registrar::{Finding, Status};
use alfred_clients::registrar::{HOOKS_FOLDER, Repair, or_ok};
use alfred_core::Project;
use alfred_router::settings::Authority;
use alfred_router::{Run, needs};
use anyhow::Result;

use crate::setup::own_files::{self, OwnFile};
use crate::setup::{self, Clients, Report, Scope};

/// Runs every check. Nothing is changed, and none of the project's scripts is run.
pub fn examine(environment: &Environment, project: &Project) -> Vec<Finding> {
    let clients = Clients::read(environment, project);
    // With the project's files read as if it were trusted.
    let run = &clients.open(environment, project, Authority::Typed);
    let needs = needs::needs(run.settings());
    // Where nothing runs, the default client says why.
    let is_idle = !clients.summaries().any(|summary| summary.is_wired);
    let (examined, others): (Vec<_>, Vec<_>) = clients.0.iter().partition(|(client, own)| {
        let summary = own.summary();
        summary.is_wired || summary.unreadable.is_some() || is_idle && client.name() == alfred_clients::DEFAULT.name()
    });
    let of_clients = examined.iter().flat_map(|(client, own)| {
        let own = own.diagnose(&needs).into_iter();
        own.map(|(check, findings)| {
            (check, findings.into_iter().map(|found| Finding { client: Some(client.name()), ..found }).collect())
        })
    });
    let unregistered =
        others.iter().filter(|(client, _)| !is_idle && client.is_found(environment)).map(|(client, _)| {
            let scope = Scope::ALL.into_iter().find(|&scope| clients.have(scope)).unwrap_or(Scope::Local);
            let fix = format!("run `alfred-hooks init --scope {scope} --client {}`", client.name());
            (
                client.name(),
                vec![Finding::warning(
                    format!("{} is installed, and does not have the hooks here", client.title()),
                    fix,
                )],
            )
        });
    let round_trips = examined.iter().flat_map(|(client, own)| round_trip::check(environment, *client, &**own, &needs));
    let checks = of_clients.chain(unregistered).chain([
        ("templates", Vec::from_iter(check_templates(project, &clients))),
        ("commands", check_commands(project, &clients)),
        ("configuration", configuration::check_files(run)),
        ("trust", vec![configuration::check_trust(run)]),
        ("chains", configuration::check_chains(run)),
        ("breakers", configuration::check_breakers(run)),
        ("state", stores::check_state_folder(run)),
        ("checkpoints", stores::check_checkpoints(run)),
        ("memory", stores::check_memory(run)),
        ("round trip", round_trips.collect()),
    ]);
    // Registering has to wait until the user has corrected a file that does not parse.
    let is_readable = clients.summaries().all(|summary| summary.unreadable.is_none());
    let is_possible = |repair: &Repair| is_readable || !matches!(repair, Repair::Register(_) | Repair::Sync);
    let named = |check, finding: Finding| Finding { check, repair: finding.repair.filter(is_possible), ..finding };
    checks.flat_map(|(check, findings)| findings.into_iter().map(move |finding| named(check, finding))).collect()
}

/// Makes the repairs that `findings` offer. Returns what each one changed, or why it could not.
pub fn repair(environment: &Environment, project: &Project, findings: &[Finding]) -> Vec<Result<Report>> {
    let with_client = |finding: &Finding| {
        let client = finding.client.filter(|_| matches!(finding.repair, Some(Repair::Register(_))));
        Some((finding.repair?, client.unwrap_or(alfred_clients::DEFAULT.name())))
    };
    let repairs: BTreeSet<(Repair, &str)> = findings.iter().filter_map(with_client).collect();
    let run = Run::new(environment.clone(), project.clone(), Authority::Event);
    let report = |notes| Report { notes, ..Report::default() };
    let make = |(repair, client)| match repair {
        Repair::MakeStatePrivate => stores::make_private(&run).map(report),
        Repair::RebuildMemory => stores::rebuild_memory(&run).map(report),
        Repair::Register(scope) => setup::repair(environment, project, Some((scope, client))),
        Repair::Sync => setup::repair(environment, project, None),
    };
    repairs.into_iter().map(make).collect()
}

fn check_templates(project: &Project, clients: &Clients<'_>) -> Option<Finding> {
    let mut templates = own_files::templates(&project.root);
    let is_expected = clients.have(Scope::Project) || templates.iter().any(|template| template.path.exists());
    templates.retain(|template| !template.is_in_place());
    let message =
        format!("missing, or different from the templates of version {VERSION}: {}", list(project, &templates));
    is_expected.then(|| match templates[..] {
        [] => Finding::ok(format!("{HOOKS_FOLDER} matches version {VERSION}")),
        _ => Finding::needs_sync(message),
    })
}

fn check_commands(project: &Project, clients: &Clients<'_>) -> Vec<Finding> {
    let finding = |(scope, missing): (Scope, Vec<OwnFile>)| {
        let message = format!("a slash command is missing: {}", list(project, &missing));
        match scope {
            _ if missing.is_empty() => Finding::ok(format!("the slash commands are in {scope} scope")),
            Scope::User => Finding::needs_init(message, scope),
            Scope::Project | Scope::Local => Finding::needs_sync(message),
        }
    };
    clients.missing_commands("").into_iter().map(finding).collect()
}

fn list(project: &Project, files: &[OwnFile]) -> String {
    text::list(&Vec::from_iter(files.iter().map(|file| project.relative(&file.path).to_string_lossy())), 4)
}
