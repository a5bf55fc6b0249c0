//! Effects of code in a file. They can stop the call, but are not among the things that it names.

use super::paths::Extent;
use super::{Judge, exists};
use crate::Analysis;
use crate::effects::Effect;
use crate::value::{self, UNKNOWN};

impl Judge<'_> {
    pub(super) fn followed(&mut self, effect: &Effect, file: &str, line: usize) {
        if !self.is_certain(effect) {
            return;
        }
        let apart = Analysis { objection: self.analysis.objection.take(), ..Analysis::default() };
        let named = std::mem::replace(&mut self.analysis, apart);
        self.origin = format!(" ({}, line {line})", self.places.shown(file.as_ref()));
        self.effect(effect);
        self.origin.clear();
        let found = std::mem::replace(&mut self.analysis, named);
        self.analysis.objection = found.objection;
        self.analysis.outside.extend(found.outside.into_iter().filter(|path| found.elsewhere.contains(path)));
        self.analysis.elsewhere.extend(found.elsewhere);
    }

    fn is_certain(&mut self, effect: &Effect) -> bool {
        match effect {
            // A variable that is not set is empty, which does harm only if the path then leads somewhere.
            Effect::File { path, .. } if value::starts_unknown(path) => {
                let targets = if path.contains(UNKNOWN) { Vec::new() } else { self.targets(path, false) };
                targets.iter().any(|target| target.extent == Extent::Whole && exists(&target.path))
            }
            Effect::RemoteFile { path, .. } => !value::starts_unknown(path),
            Effect::Discard { folder } | Effect::LoseHistory { folder, .. } => !value::starts_unknown(folder),
            _ => true,
        }
    }
}
