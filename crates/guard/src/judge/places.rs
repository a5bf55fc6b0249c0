//! Where a path lies, which decides whether destroying it can be undone.

use std::path::{Path, PathBuf};

use alfred_base::files::resolve;

use crate::context::Context;
use crate::value::is_listed;

const SCRATCH: &str = "/tmp /var/tmp /dev/shm /var/folders /var/cache /var/lib/apt/lists ~/.cache ~/Library/Caches ~/.npm/_cacache \
    ~/.npm/_npx ~/.cargo/registry ~/.gradle/caches ~/.m2/repository ~/Library/Developer/Xcode/DerivedData";
/// What a git folder holds of history, and the keys to it. The rest is git's work in progress, or other tools' state.
const HISTORY: &str = "objects refs packed-refs reftable head logs shallow config config.worktree commondir modules \
    worktrees lfs annex svn git-crypt lost-found";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Project,
    /// The project's folder itself, or one above it.
    AroundProject,
    History,
    /// Our checkpoints, memories and trust.
    Store,
    Scratch,
    Device,
    Outside,
}

pub(super) struct Places<'a> {
    pub(super) project: &'a Path,
    pub(super) home: PathBuf,
    pub(super) store: PathBuf,
    /// A project at the home folder has none, and does not make all of that folder undoable.
    has_checkpoints: bool,
    scratch: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        let Context { environment, settings, project, .. } = *context;
        let (home, store) = (resolve(&environment.home), resolve(&environment.state_home));
        let named = SCRATCH.split_whitespace().chain(settings.scratch_folders.iter().map(String::as_str));
        let named =
            named.map(|name| name.strip_prefix("~/").map_or_else(|| project.join(name), |rest| home.join(rest)));
        let variables = ["TMPDIR", "XDG_CACHE_HOME", "RUNNER_TEMP"].iter().filter_map(|name| environment.path(name));
        let is_sensible = |folder: &PathBuf| *folder != home && folder.parent().is_some();
        let scratch = named.chain(variables).map(|folder| resolve(&folder)).filter(is_sensible).collect();
        Self { project, home, store, has_checkpoints: !environment.is_home_or_above(project), scratch }
    }

    /// The place of `path` itself or, with `beneath`, of something in it.
    pub(super) fn of(&self, path: &Path, beneath: bool) -> Place {
        let holds = |inner: &Path| !beneath && inner.starts_with(path);
        let inside = path.strip_prefix(self.project).ok().filter(|_| self.has_checkpoints);
        if path.starts_with(&self.store) {
            Place::Store
        } else if holds(self.project) {
            Place::AroundProject
        } else if holds(&self.store) && (inside.is_some() || self.is_scratch(path, beneath)) {
            Place::Store
        } else if let Some(inside) = inside {
            if is_history(inside) { Place::History } else { Place::Project }
        } else if self.is_scratch(path, beneath) {
            Place::Scratch
        } else if path.starts_with("/dev") {
            Place::Device
        } else {
            Place::Outside
        }
    }

    fn is_scratch(&self, path: &Path, beneath: bool) -> bool {
        self.scratch.iter().any(|folder| {
            match path.strip_prefix(folder).map(|rest| rest.iter().next()) {
                // Whoever keeps a project or a home in a scratch folder does not mean what is next to it to go.
                Ok(Some(top)) => ![self.project, &self.home].iter().any(|kept| kept.starts_with(folder.join(top))),
                Ok(None) => beneath || folder.starts_with(&self.home),
                Err(_) => false,
            }
        })
    }

    /// The path as people read it: from the project or the home folder if it is in one.
    pub(super) fn shown(&self, path: &Path) -> String {
        let from = |folder: &Path| path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty());
        let shown = match (from(self.project), from(&self.home)) {
            (Some(rest), _) => rest.to_owned(),
            (_, Some(rest)) => Path::new("~").join(rest),
            _ => path.to_owned(),
        };
        alfred_base::text::one_line(&shown.to_string_lossy(), 160)
    }
}

fn is_history(relative: &Path) -> bool {
    let mut names = relative.iter().map(|name| name.to_string_lossy()).skip_while(|name| name != ".git");
    names.next().is_some()
        && names.next().is_none_or(|name| is_listed(&name.to_lowercase(), HISTORY))
        && relative.extension().is_none_or(|extension| extension != "lock")
}

/// Whether a path in the project is what another tool keeps in a git folder. A checkpoint brings back only git's own
/// state by itself.
pub(super) fn is_tool_state(relative: &Path) -> bool {
    let is_gits = |name: &str| {
        is_listed(name, "hooks info index rebase-merge rebase-apply sequencer rr-cache description")
            || name.starts_with("gc.")
            || name.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_')
    };
    relative.iter().skip_while(|name| *name != ".git").nth(1).is_some_and(|name| !is_gits(&name.to_string_lossy()))
        && relative.extension().is_none_or(|extension| extension != "lock")
}
