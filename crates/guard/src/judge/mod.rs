//! Weighs effects against the project and the file system.

mod credentials;
mod expendable;
mod files;
mod followed;
mod git;
mod paths;
mod places;
mod protection;
mod repository;
mod tools;
mod transfers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alfred_base::text;
use alfred_core::checkpoint::Facts;

use self::expendable::Backup;
use self::paths::{Extent, Resolver, Target};
use self::places::{Place, Places};
use crate::analysis::{Analysis, Notes, Objection};
use crate::context::{Context, Conversation};
use crate::effects::{Change, Effect, Effects, Hazard};
use crate::search::Search;
use crate::settings::Decision;
use crate::value::{self, UNSET_TEMPORARY};

/// How many further objections a question names, and how many it counts.
const MAX_NAMED: usize = 4;
const MAX_COUNTED: usize = 100;

pub(crate) fn judge(effects: &Effects, context: &Context<'_>, conversation: &dyn Conversation) -> Analysis {
    let analysis = Analysis {
        only_reads: !effects.may_write,
        operation: effects.operation,
        facts: Facts {
            runs_git: effects.runs_git,
            only_checks: effects.checks && !effects.does_more && !effects.rewrites,
            names_all: !effects.changes_unlisted,
            detaches: effects.detaches,
            ..Facts::default()
        },
        ..Analysis::default()
    };
    if effects.list.is_empty() {
        return analysis;
    }
    let mut judge = Judge::new(context, conversation, &effects.searches, analysis);
    judge.analysis.facts.names_all = true;
    // A command that is reached in several states often does the same in each.
    for run in effects.list.chunk_by(|(_, first), (_, second)| Rc::ptr_eq(first, second)) {
        for (index, (effect, source)) in run.iter().enumerate() {
            if !run[index.saturating_sub(32)..index].iter().any(|(earlier, _)| earlier == effect) {
                judge.source = Rc::clone(source);
                judge.effect(effect);
            }
        }
    }
    judge.note_files();
    judge.name_other_objections();
    let mut analysis = Analysis { expendable: judge.expendable, notes: judge.notes, ..judge.analysis };
    // A reader is not suspected of destroying anything. To print a credential is still to only read.
    analysis.only_reads &= analysis.objection.as_ref().is_none_or(|objection| objection.rule == "credentials");
    // So far it says whether the changes that are listed all have a known path.
    analysis.facts.only_checks &= analysis.facts.names_all;
    analysis.facts.names_all &= !effects.changes_unlisted;
    let Analysis { destroys, overwrites, writes, elsewhere, outside, .. } = &mut analysis;
    for paths in [destroys, overwrites, writes, elsewhere, outside] {
        paths.sort();
        paths.dedup();
    }
    analysis
}

struct Judge<'a> {
    context: &'a Context<'a>,
    conversation: &'a dyn Conversation,
    places: Places<'a>,
    resolver: Resolver<'a>,
    /// What the command has moved so far: from where, to where.
    moves: Vec<(PathBuf, PathBuf)>,
    /// What the command has made so far, where nothing was before.
    created: BTreeSet<PathBuf>,
    /// The same for what is no file.
    things: BTreeSet<String>,
    backups: Vec<Backup>,
    /// What it has copied from the project to where programs are installed.
    installed: BTreeSet<PathBuf>,
    expendable: Vec<PathBuf>,
    /// Each part of the command that is objected to, with its rule. The first is that of the analysis.
    objected: Vec<String>,
    notes: Notes,
    source: Rc<str>,
    /// The file and line of that source as they follow it in a message, unless it was typed.
    origin: String,
    analysis: Analysis,
}

impl<'a> Judge<'a> {
    fn new(
        context: &'a Context<'a>,
        conversation: &'a dyn Conversation,
        searches: &'a [Search],
        analysis: Analysis,
    ) -> Self {
        Self {
            context,
            conversation,
            places: Places::new(context),
            resolver: Resolver::new(searches, context.project),
            moves: Vec::new(),
            created: BTreeSet::new(),
            things: BTreeSet::new(),
            backups: Vec::new(),
            installed: BTreeSet::new(),
            expendable: Vec::new(),
            objected: Vec::new(),
            notes: Notes::default(),
            source: "".into(),
            origin: String::new(),
            analysis,
        }
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Hazard(hazard) => self.object(hazard),
            Effect::Lasting(sentence) => self.lasts((*sentence).to_owned()),
            Effect::Followed { effect, line, caller, is_typed } => {
                self.followed(effect, line, caller.as_ref(), *is_typed)
            }
            Effect::File { path, change, contents } => self.file(path, *change, contents.as_deref()),
            Effect::Transfer { sources, destination, into, moves, replaces } => {
                self.transfer(sources, destination, *into, *moves, *replaces)
            }
            Effect::Link { path, target, replaces } => self.link(path, target, *replaces),
            Effect::Discard(folder) => self.discard(folder),
            Effect::Supersede => self.lose_unnamed(),
            Effect::NewFolder(path) => {
                for Target { path, .. } in
                    self.targets(path, true).into_iter().filter(|new| new.extent == Extent::Whole)
                {
                    let outermost = path.ancestors().take_while(|folder| !exists(folder)).last().map(Path::to_owned);
                    self.created.extend(outermost.is_some().then_some(path));
                    self.analysis.writes.extend(outermost.filter(|folder| folder.starts_with(self.places.project)));
                }
            }
            Effect::Argument(path) => self.argument(path),
            // The project's repository keeps a record of it, so it matters even in a scratch folder.
            Effect::Worktree(path) => {
                for Target { path, extent } in self.targets(path, true) {
                    if extent == Extent::Whole && self.places.of(&path, false) == Place::Scratch {
                        self.save_outside(&path);
                    }
                }
            }
            Effect::LoseHistory { folder, hazard } => self.lose_history(folder, hazard),
            Effect::RemoteFile { machine, path, deletes } => self.remote_file(machine, path, *deletes),
            Effect::Copy { machine, original, copy } => self.copy(machine.as_deref(), original, copy),
            Effect::Create { thing, is_new } => self.create(thing, *is_new),
            Effect::Remove { within: Some(database), .. } if self.has_created(database) => {}
            Effect::Remove { things, hazard, .. } => self.remove(things, hazard),
            Effect::Adopt(name) => self.adopt(name),
            Effect::Grep { path, grep } => self.grep(path, grep),
            Effect::Reveal(path) => self.reveal(path),
            Effect::Sweep(sweep) => self.sweep(sweep),
            Effect::Suspected(effect) => self.suspected(effect),
            Effect::Permissions(path) => {
                for Target { path, .. } in self.targets(path, true) {
                    let is_too_broad = path.iter().count() <= 2 || self.context.environment.is_home_or_above(&path);
                    if is_too_broad && !path.starts_with(self.places.project) {
                        let does = format!("changes the owner or mode of everything in {}", self.places.shown(&path));
                        self.object(&Hazard::new("permissions", does, "Name only the files that need it."));
                    }
                }
            }
        }
    }

    /// An effect that may not be one can stop the call, but is not among the things that it names.
    fn suspected(&mut self, effect: &Effect) {
        // Many programs have an `rm` of their own, for things that are no files.
        if let Effect::File { path, change: Change::Delete, .. } = effect
            && !self.resolver.targets(path, false).iter().any(|target| exists(&target.path))
        {
            return;
        }
        self.unnamed(effect);
    }

    /// Keeps the first of the strictest objections.
    fn object(&mut self, hazard: &Hazard) {
        if let Some(sentence) = crate::rules::lasting(hazard) {
            self.lasts(sentence);
        }
        let decision = self.context.settings.decision_for(&hazard.rule);
        let is_strictest = self.analysis.objection.as_ref().is_none_or(|kept| kept.decision < decision);
        if !is_strictest && self.objected.len() > MAX_COUNTED {
            return;
        }
        let subject = if self.source.is_empty() { "This call".into() } else { quoted(&self.source) + &self.origin };
        let part = format!("{subject} [{}]", hazard.rule);
        if decision != Decision::Waive && !self.objected.contains(&part) {
            self.objected.insert(if is_strictest { 0 } else { self.objected.len() }, part);
        }
        if is_strictest {
            self.analysis.objection = Some(Objection::new(hazard, &subject, self.context.settings));
        }
    }

    /// One answer approves the whole command.
    fn name_other_objections(&mut self) {
        if let (Some(objection), [_, others @ ..]) = (&mut self.analysis.objection, &self.objected[..])
            && !others.is_empty()
        {
            objection.reason += &format!(" Also stopped in this call: {}.", text::list(others, MAX_NAMED));
        }
    }

    fn lasts(&mut self, sentence: String) {
        if !self.analysis.facts.lasting.contains(&sentence) {
            self.analysis.facts.lasting.push(sentence);
        }
    }

    /// Something in the project is destroyed, but not by a path that can be named.
    fn lose_unnamed(&mut self) {
        self.analysis.destructive = true;
        self.analysis.destroys_unnamed = true;
    }

    /// The targets of a path, or none if its start is unknown.
    fn targets(&mut self, path: &str, follows_last: bool) -> Vec<Target> {
        let rooted = path.trim_start_matches([value::UNSET, UNSET_TEMPORARY]).starts_with('/');
        let targets = if rooted { self.resolver.targets(path, follows_last) } else { Vec::new() };
        // A search may find other files by the time that it runs.
        self.analysis.facts.names_all &= !value::starts_unknown(path)
            && !path.contains(value::FOUND)
            && targets.iter().all(|target| target.extent == Extent::Whole);
        targets
    }
}

fn quoted(source: &str) -> String {
    format!("`{}`", text::excerpt(&value::shown(source), 120))
}

/// A path that we may not look at is taken to exist.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().map_or_else(|error| error.kind() == std::io::ErrorKind::PermissionDenied, |_| true)
}
