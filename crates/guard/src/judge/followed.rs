//! Effects of code in a file. They can stop the call, but are not among the things that it names, unless it
//! spells that file out.

use std::path::Path;
use std::rc::Rc;

use alfred_core::Project;
use alfred_core::ignored::Ignored;

use super::paths::{Extent, is_cache};
use super::{Judge, exists, quoted};
use crate::analysis::Analysis;
use crate::effects::{Change, Effect, Line};
use crate::value::{self, UNKNOWN};

impl Judge<'_> {
    pub(super) fn followed(&mut self, effect: &Effect, line: &Line, caller: Option<&(Line, Rc<str>)>, is_typed: bool) {
        if !self.is_certain(effect) {
            return;
        }
        let place = |line: &Line| format!("{}, line {}", self.places.shown(line.file.as_ref()), line.number);
        let caller = caller.map(|(line, source)| format!(", called by {} in {}", quoted(source), place(line)));
        self.origin = format!(" ({}{})", place(line), caller.unwrap_or_default());
        if is_typed {
            self.effect(effect)
        } else {
            self.unnamed(effect)
        }
        self.origin.clear();
    }

    pub(super) fn unnamed(&mut self, effect: &Effect) {
        let apart = Analysis { objection: self.analysis.objection.take(), ..Analysis::default() };
        let named = std::mem::replace(&mut self.analysis, apart);
        self.effect(effect);
        let found = std::mem::replace(&mut self.analysis, named);
        self.analysis.objection = found.objection;
        self.analysis.facts.only_checks =
            self.analysis.facts.only_checks && !found.destroys.iter().any(|path| self.is_source(path));
        found.facts.lasting.into_iter().for_each(|sentence| self.lasts(sentence));
        self.analysis.outside.extend(found.outside.into_iter().filter(|path| found.elsewhere.contains(path)));
        self.analysis.elsewhere.extend(found.elsewhere);
    }

    /// Whether a path in the project is anything but a build's output.
    fn is_source(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(self.context.project).unwrap_or(path);
        let environment = self.context.environment;
        let is_ignored = || {
            Ignored::new(environment, &Project::at(environment, self.context.project)).contains(relative, path.is_dir())
        };
        !relative.iter().any(|name| is_cache(&name.to_string_lossy())) && !is_ignored().unwrap_or(false)
    }

    /// Scripts remove and empty files outside the project in case they are there, so those count only if they are.
    fn may_lose_file(&mut self, path: &str, change: Change) -> bool {
        let plain = value::normalised(path);
        let mut folders = self.moves.iter().map(|(_, to)| &**to).chain([self.context.project, "/dev".as_ref()]);
        if folders.any(|folder| Path::new(&plain).starts_with(folder)) {
            return true;
        }
        // What a wildcard or a search matches is not looked for there.
        let is_unlisted = change == Change::Delete && !value::is_known(path) && !path.contains([UNKNOWN, value::NAME]);
        is_unlisted
            || self
                .resolver
                .targets(path, false)
                .iter()
                .any(|target| target.extent == Extent::Whole && exists(&target.path))
    }

    fn is_certain(&mut self, effect: &Effect) -> bool {
        match effect {
            // A variable that is not set is empty, which does harm only if the path then leads somewhere.
            Effect::File { path, .. } if value::starts_unknown(path) => {
                let targets = if path.contains(UNKNOWN) { Vec::new() } else { self.targets(path, false) };
                targets.iter().any(|target| target.extent == Extent::Whole && exists(&target.path))
            }
            Effect::File { path, change: change @ (Change::Delete | Change::Rewrite), .. } => {
                self.may_lose_file(path, *change)
            }
            Effect::RemoteFile { path, .. } => !value::starts_unknown(path),
            Effect::Discard(folder) | Effect::LoseHistory { folder, .. } => !value::starts_unknown(folder),
            _ => true,
        }
    }
}
