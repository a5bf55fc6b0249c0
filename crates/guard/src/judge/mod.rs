//! Weighs effects against the project and the file system.

mod paths;
mod places;
mod protection;
mod transfers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alfred_core::checkpoint::is_rebuildable;
use alfred_core::files::resolve;
use alfred_core::text;

use self::paths::{Extent, Resolver, Target};
use self::places::{Place, Places};
use self::protection::After;
use crate::effects::{Change, Effect, Effects, Stop};
use crate::value::{self, UNKNOWN, UNSET_TEMPORARY};
use crate::{Analysis, Context, Objection};

const MOVE_INSTEAD: &str = "Move it to a scratch folder instead, or leave it to the user.";

pub(crate) fn judge(effects: &Effects, context: &Context<'_>) -> Analysis {
    let analysis = Analysis {
        only_reads: !effects.may_write,
        operation: effects.operation,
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
        analysis,
    };
    // A command that is reached in several states often does the same in each.
    for run in effects
        .list
        .chunk_by(|(_, first), (_, second)| Rc::ptr_eq(first, second))
    {
        for (index, (effect, source)) in run.iter().enumerate() {
            if !run[index.saturating_sub(32)..index]
                .iter()
                .any(|(earlier, _)| earlier == effect)
            {
                judge.source = Rc::clone(source);
                judge.effect(effect);
            }
        }
    }
    let mut analysis = judge.analysis;
    for paths in [
        &mut analysis.destroys,
        &mut analysis.cleans,
        &mut analysis.writes,
        &mut analysis.elsewhere,
    ] {
        paths.sort();
        paths.dedup();
    }
    analysis
}

/// Judges an editing tool's call. `new_contents` is asked for only if the file holds settings.
pub(crate) fn judge_edit(
    path: &Path,
    new_contents: &dyn Fn() -> Option<String>,
    context: &Context<'_>,
) -> Option<Objection> {
    let real = resolve(path);
    let named = [path, &real]
        .map(|path| protection::settings_files(path, context))
        .concat();
    let stop = match named.first() {
        Some((file, owner)) => {
            let contents = new_contents();
            let after = contents.as_deref().map_or(After::Unknown, After::Text);
            protection::is_lowered(file, *owner, after, "").then(|| {
                lowers_protection(
                    &file.to_string_lossy(),
                    "Leave those entries as they are, or ask the user.",
                )
            })?
        }
        None if real.starts_with(&context.environment.state_home) => changes_store(),
        None => return None,
    };
    Some(Objection::new(&stop, "This edit", context.settings))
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
    analysis: Analysis,
}

impl Judge<'_> {
    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Stop(stop) => self.object(stop),
            Effect::File {
                path,
                change,
                contents,
            } => self.file(path, *change, contents.as_deref()),
            Effect::Transfer {
                sources,
                destination,
                into,
                moves,
                replaces,
            } => self.transfer(sources, destination, *into, *moves, *replaces),
            Effect::Link {
                path,
                target,
                replaces,
            } => self.link(path, target, *replaces),
            Effect::Discard { folder, in_refs } => self.discard(folder, *in_refs),
            Effect::Supersede => self.lose_unnamed(),
            Effect::NewFolder { path } => {
                let new = self
                    .targets(path, true)
                    .into_iter()
                    .filter(|target| target.extent == Extent::Whole && !exists(&target.path));
                self.created.extend(new.map(|target| target.path));
            }
            Effect::CleanUntracked { path } => self.clean_untracked(path),
            Effect::RemoteFile { machine, path } => {
                let is_cache = |name: &str| {
                    is_rebuildable(name.as_bytes())
                        && (name.starts_with(['.', '_']) || name == "node_modules")
                };
                let is_scratch = ["/tmp/", "/var/tmp/", "/var/cache/", "/var/lib/apt/lists/"]
                    .iter()
                    .any(|folder| path.starts_with(folder));
                let is_marker = [".pid", ".lock", ".sock"]
                    .iter()
                    .any(|ending| path.ends_with(ending));
                if !is_scratch && !is_marker && !path.split('/').any(is_cache) {
                    let does = format!(
                        "destroys {} on {}, where no checkpoint reaches",
                        value::shown(path),
                        value::shown(machine)
                    );
                    self.object(&Stop::new(
                        "remote-files",
                        does,
                        "Rename it there instead, or copy it away first.",
                    ));
                }
            }
            Effect::Permissions { path } => {
                for Target { path, .. } in self.targets(path, true) {
                    let is_vast = path.iter().count() <= 2 || self.places.home.starts_with(&path);
                    if is_vast && !path.starts_with(self.places.project) {
                        let does = format!(
                            "changes the owner or mode of everything in {}",
                            self.places.shown(&path)
                        );
                        self.object(&Stop::new(
                            "permissions",
                            does,
                            "Name only the files that need it.",
                        ));
                    }
                }
            }
        }
    }

    /// Keeps the first of the strictest objections.
    fn object(&mut self, stop: &Stop) {
        let decision = self.context.settings.decision_for(&stop.rule);
        if self
            .analysis
            .objection
            .as_ref()
            .is_none_or(|kept| kept.decision < decision)
        {
            let subject = format!("`{}`", text::excerpt(&value::shown(&self.source), 120));
            self.analysis.objection = Some(Objection::new(stop, &subject, self.context.settings));
        }
    }

    /// Something in the project is destroyed, but not by a path that can be named.
    fn lose_unnamed(&mut self) {
        self.analysis.destructive = true;
        self.analysis.destroys_unnamed = true;
    }

    /// The targets of a path, or none if its start is unknown.
    fn targets(&mut self, path: &str, follows_last: bool) -> Vec<Target> {
        let rooted = path
            .trim_start_matches([value::UNSET, UNSET_TEMPORARY])
            .starts_with('/');
        if rooted {
            self.resolver.targets(path, follows_last)
        } else {
            Vec::new()
        }
    }

    fn file(&mut self, path: &str, change: Change, contents: Option<&str>) {
        if value::starts_unknown(path) && (change.deletes() || change == Change::Rewrite) {
            return self.unknown_start(path, change);
        }
        self.resolver.takes_trees = change != Change::Delete;
        for target in self.targets(path, !change.deletes()) {
            self.target(&target, change, contents);
        }
        self.resolver.takes_trees = true;
    }

    fn unknown_start(&mut self, path: &str, change: Change) {
        self.lose_unnamed();
        if let Some(name) = path
            .strip_prefix(UNSET_TEMPORARY)
            .and_then(|rest| rest.strip_prefix('/')?.split('/').next())
        {
            // Set, it leads to a scratch folder; empty, to something that is not there.
            if !name.is_empty()
                && !name.starts_with(value::is_mark)
                && self
                    .resolver
                    .targets(&format!("/{name}"), false)
                    .iter()
                    .all(|target| target.extent != Extent::Whole || !exists(&target.path))
            {
                return;
            }
        }
        let is_unset = !path.starts_with(UNKNOWN);
        let rest = value::shown(
            path.trim_start_matches(|character| value::starts_unknown(&String::from(character))),
        );
        let does = match change {
            _ if is_unset && rest.starts_with('/') && change.deletes() => format!(
                "starts with a variable that is not set in this call, so it would delete {rest}"
            ),
            Change::DeleteTree | Change::Clean => {
                "removes a tree whose path is not known before it runs".into()
            }
            Change::Delete if rest.contains("/*") => {
                "deletes files in a folder that is not known before it runs".into()
            }
            _ => return,
        };
        self.object(&Stop::new(
            "unknown-target",
            does,
            "Write the path out, or set the variable in the same command.",
        ));
    }

    fn target(&mut self, target: &Target, change: Change, contents: Option<&str>) {
        let Target { path, extent } = target;
        let is_whole = *extent == Extent::Whole && change != Change::Clean;
        let place = self.places.of(path, !is_whole);
        // Without `-r`, a folder is neither removed nor written to.
        let is_spared = matches!(change, Change::Delete | Change::Rewrite | Change::Overwrite)
            && is_whole
            && path.is_dir()
            && !path.is_symlink();
        if is_spared && (place != Place::Outside || change == Change::Overwrite) {
            return;
        }
        let destroys = match change {
            Change::Add => false,
            Change::Overwrite => is_whole && exists(path) || place == Place::Device,
            _ => true,
        };
        if is_whole {
            self.check_settings(path, change, contents);
        }
        if destroys && *extent != Extent::Some {
            self.destroy_what_was_moved_to(path);
        }
        if !change.deletes() && change != Change::Rewrite && is_whole && !destroys && !exists(path)
        {
            self.created.insert(path.clone());
        }
        let verb = if change.deletes() {
            "deletes"
        } else {
            "overwrites"
        };
        let shown = format!(
            "{}{}",
            if is_whole { "" } else { "files in " },
            self.places.shown(path)
        );
        let stop = match place {
            Place::Store if path.ends_with("config.json") && is_whole => return,
            Place::Store => changes_store(),
            Place::Project | Place::History if !destroys || (is_whole && !exists(path)) => {
                self.analysis.destructive |= change.deletes();
                return self.analysis.writes.extend(is_whole.then(|| path.clone()));
            }
            Place::Project if *extent == Extent::Some => return self.lose_unnamed(),
            Place::Project => {
                self.analysis.destructive = true;
                return self.analysis.destroys.push(path.clone());
            }
            _ if !destroys => return,
            Place::Outside if path.ancestors().any(|folder| self.created.contains(folder)) => {
                return;
            }
            Place::Scratch => return self.analysis.elsewhere.push(path.clone()),
            Place::History => Stop::new(
                "git-folder",
                format!("{verb} {shown}, which holds a repository's history and unpushed commits"),
                "Use git's own commands, or clone afresh into another folder.",
            ),
            Place::AroundProject => Stop::new(
                "outside-project",
                format!("{verb} {shown} and with it the whole project, history included"),
                "Name the files inside the project that should go.",
            ),
            Place::Device => Stop::new(
                "disk",
                format!("{verb} the device {shown}"),
                "Check the device with `lsblk`, and leave this to the user.",
            ),
            Place::Outside => {
                let instead = if change.deletes() {
                    MOVE_INSTEAD
                } else {
                    "Append to it, or change it with the Edit tool, which saves it first."
                };
                Stop::new(
                    "outside-project",
                    format!(
                        "{verb} {shown}, outside the project, where no checkpoint can bring it back"
                    ),
                    instead,
                )
            }
        };
        self.analysis.elsewhere.push(path.clone());
        self.object(&stop);
    }

    fn check_settings(&mut self, path: &Path, change: Change, contents: Option<&str>) {
        let after = match contents {
            _ if change.deletes() => After::Nothing,
            Some(text) if change != Change::Add && value::is_known(text) => After::Text(text),
            _ => After::Unknown,
        };
        for (file, owner) in protection::settings_files(path, self.context) {
            if protection::is_lowered(&file, owner, after, &self.source) {
                self.object(&lowers_protection(
                    &self.places.shown(&file),
                    "Use the Edit tool, whose changes can be checked, or ask the user.",
                ));
            }
        }
    }

    fn discard(&mut self, folder: &str, in_refs: bool) {
        self.lose_unnamed();
        if value::starts_unknown(folder) {
            let does = "discards work in a repository that is not known before it runs";
            return self.object(&Stop::new("unknown-target", does, "Write the folder out."));
        }
        for Target { path, extent } in self.targets(folder, true) {
            // A checkpoint holds the files of a nested repository, but not its refs.
            let is_nested = || {
                path.ancestors()
                    .take_while(|folder| *folder != self.places.project)
                    .any(|folder| exists(&folder.join(".git")))
            };
            let is_held = match self.places.of(&path, true) {
                Place::Project | Place::History => {
                    !in_refs || (extent == Extent::Whole && !is_nested())
                }
                place => place == Place::Scratch,
            };
            if !is_held {
                let does = format!(
                    "discards work in {}, a repository that has no checkpoint",
                    self.places.shown(&path)
                );
                self.object(&Stop::new(
                    "other-repository",
                    does,
                    "Keep the work with `git stash -u` or a branch instead.",
                ));
            }
        }
    }

    fn clean_untracked(&mut self, path: &str) {
        for Target { path, .. } in self.targets(path, true) {
            if self.places.of(&path, true) == Place::Project {
                self.analysis.cleans.push(path);
            }
        }
    }
}

/// A path that we may not look at is taken to exist.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().map_or_else(
        |error| error.kind() == std::io::ErrorKind::PermissionDenied,
        |_| true,
    )
}

fn lowers_protection(file: &str, instead: &str) -> Stop {
    let does = format!(
        "changes {file} in a way that may switch off or loosen the hooks, the checkpoints or the guard"
    );
    Stop::new("protection", does, instead)
}

fn changes_store() -> Stop {
    Stop::new(
        "protection",
        "changes the store that holds the checkpoints themselves",
        "Use the `alfred-hooks` commands, or ask the user.",
    )
}
