//! Weighs effects against the project and the file system.

mod files;
mod followed;
mod git;
mod paths;
mod places;
mod protection;
mod transfers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alfred_base::files::resolve_from;
use alfred_base::text;
use alfred_core::checkpoint::Facts;

use self::paths::{Extent, Resolver, Target, is_cache};
use self::places::{Place, Places};
use self::protection::{changes_store, lowers_protection};
use crate::analysis::{Analysis, Objection};
use crate::context::Context;
use crate::effects::{Effect, Effects, Hazard};
use crate::value::{self, UNSET_TEMPORARY};

/// The scratch folders of another machine or a container.
const REMOTE_SCRATCH: [&str; 4] = ["/tmp/", "/var/tmp/", "/var/cache/", "/var/lib/apt/lists/"];

pub(crate) fn judge(effects: &Effects, context: &Context<'_>) -> Analysis {
    let analysis = Analysis {
        only_reads: !effects.may_write,
        operation: effects.operation,
        facts: Facts {
            runs_git: effects.runs_git,
            only_checks: effects.checks && !effects.does_more && !effects.rewrites,
            names_all: !effects.changes_unlisted,
            lasting: Vec::new(),
        },
        ..Analysis::default()
    };
    if effects.list.is_empty() {
        return analysis;
    }
    let mut judge = Judge {
        context,
        places: Places::new(context),
        resolver: Resolver::new(&effects.searches, context.project),
        moves: Vec::new(),
        created: BTreeSet::new(),
        source: "".into(),
        origin: String::new(),
        analysis,
    };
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
    let mut analysis = judge.analysis;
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

impl Context<'_> {
    /// Analyses an editing tool's change to `path`. `new_contents` gives the whole file afterwards, and is asked
    /// only if the file holds settings.
    pub fn edit(&self, path: &Path, new_contents: &dyn Fn() -> Option<String>) -> Option<Objection> {
        let path = self.cwd.join(path);
        let real = resolve_from(self.project, &path);
        let named = [&path, &real].map(|path| self.protected.files_at(path)).concat();
        let hazard = match named.first() {
            Some(file) if self.protected.is_lowered(file, new_contents().as_deref(), "") => {
                lowers_protection(&file.to_string_lossy(), "Leave those entries as they are, or ask the user.")
            }
            None if real.starts_with(&self.environment.state_home) => changes_store(),
            _ => return None,
        };
        Some(Objection::new(&hazard, "This edit", self.settings))
    }
}

struct Judge<'a> {
    context: &'a Context<'a>,
    places: Places<'a>,
    resolver: Resolver<'a>,
    /// What the command has moved so far: from where, to where.
    moves: Vec<(PathBuf, PathBuf)>,
    /// What the command has made so far, where nothing was before.
    created: BTreeSet<PathBuf>,
    source: Rc<str>,
    /// The file and line of that source as they follow it in a message, unless it was typed.
    origin: String,
    analysis: Analysis,
}

impl Judge<'_> {
    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Hazard(hazard) => self.object(hazard),
            Effect::Lasting(sentence) => self.lasts((*sentence).to_owned()),
            Effect::Followed { effect, file, line, is_typed } => self.followed(effect, file, *line, *is_typed),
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
            Effect::RemoteFile { machine, path } => {
                let is_scratch = REMOTE_SCRATCH.iter().any(|folder| path.starts_with(folder));
                let is_marker = [".pid", ".lock", ".sock"].iter().any(|ending| path.ends_with(ending));
                if !is_scratch && !is_marker && !path.split('/').any(is_cache) {
                    let does = value::shown(&format!("destroys {path} on {machine}, where no checkpoint reaches"));
                    self.object(&Hazard::new("remote-files", does, "Rename it there instead, or copy it away first."));
                }
            }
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

    /// Keeps the first of the strictest objections.
    fn object(&mut self, hazard: &Hazard) {
        if let Some(sentence) = crate::rules::lasting(hazard) {
            self.lasts(sentence);
        }
        let decision = self.context.settings.decision_for(&hazard.rule);
        if self.analysis.objection.as_ref().is_none_or(|kept| kept.decision < decision) {
            let subject = format!("`{}`{}", text::excerpt(&value::shown(&self.source), 120), self.origin);
            self.analysis.objection = Some(Objection::new(hazard, &subject, self.context.settings));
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

/// A path that we may not look at is taken to exist.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().map_or_else(|error| error.kind() == std::io::ErrorKind::PermissionDenied, |_| true)
}
