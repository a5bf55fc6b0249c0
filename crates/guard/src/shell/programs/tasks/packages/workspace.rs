//! The packages of a monorepo, and the selectors that choose among them.

use std::rc::Rc;

use super::Package;
use crate::shell::sources::folders_around;
use crate::shell::{Shell, State};
use crate::value;

pub(super) struct Workspace {
    pub(super) folder: String,
    pub(super) root: Option<Package>,
    pub(super) members: Vec<Package>,
}

impl Workspace {
    pub(super) fn around(shell: &mut Shell<'_>, state: &State) -> Option<Self> {
        folders_around(state).find_map(|folder| Self::at(shell, folder, state))
    }

    fn at(shell: &mut Shell<'_>, folder: &str, state: &State) -> Option<Self> {
        let root = shell.file_among("package.json", folder, state);
        let lists = [shell.file_among("pnpm-workspace.yaml", folder, state), root.clone()];
        let lerna = root.as_ref().and_then(|_| shell.file_among("lerna.json", folder, state));
        let patterns = lists.iter().chain([&lerna]).flatten().map(|file| {
            let document = file.document();
            document["workspaces"].short_for("packages").or(&document["packages"])
        });
        let (mut folders, mut excluded) = (Vec::new(), Vec::new());
        for pattern in patterns.into_iter().find(|patterns| patterns.is_set())?.texts() {
            let list = if pattern.starts_with('!') { &mut excluded } else { &mut folders };
            list.extend(shell.matching_paths(&format!("{folder}/{}", pattern.trim_start_matches('!'))));
        }
        excluded.push(folder.into());
        excluded.sort();
        folders.sort();
        folders.dedup();
        folders.retain(|member| excluded.binary_search(member).is_err());
        let members = folders.iter().filter_map(|member| shell.file_among("package.json", member, state)).collect();
        Some(Self { folder: folder.into(), root, members })
    }

    pub(super) fn into_all(self) -> Vec<Package> {
        self.members.into_iter().chain(self.root).collect()
    }

    /// The packages that names, paths, `name...` (with what it needs), `...name` (with what needs it) and `!name` choose.
    pub(super) fn select(&self, shell: &mut Shell<'_>, selectors: &[String], state: &State) -> Vec<Package> {
        let only_excludes = !selectors.is_empty() && selectors.iter().all(|selector| selector.starts_with('!'));
        let (mut chosen, mut excluded) = (if only_excludes { self.members.clone() } else { Vec::new() }, Vec::new());
        for selector in selectors {
            match selector.strip_prefix('!') {
                Some(selector) => excluded.extend(self.selected_by(shell, selector, state)),
                None => chosen.extend(self.selected_by(shell, selector, state)),
            }
        }
        let is_kept = |package: &&Package| includes(&chosen, package) && !includes(&excluded, package);
        self.members.iter().chain(&self.root).filter(is_kept).cloned().collect()
    }

    fn selected_by(&self, shell: &mut Shell<'_>, selector: &str, state: &State) -> Vec<Package> {
        if !shell.spend((self.members.len() + 1) * (1024 + 64 * selector.len())) {
            return Vec::new();
        }
        let wanted = selector.trim_start_matches("...").trim_end_matches("...").trim_matches(['^', '{', '}']);
        let path = value::normalised(&state.path(wanted));
        let has_name = |package: &Package, wanted: &str| value::matches_loosely(wanted, name_of(package));
        let is_named = |package: &&Package| {
            has_name(package, wanted)
                || value::matches_loosely(&path.replace("**", "*"), &package.folder)
                || (path != self.folder && value::parent(&package.folder) == path)
        };
        let mut named = Vec::from_iter(self.members.iter().filter(is_named).cloned());
        let is_root = |root: &&Package| name_of(root) == wanted || wanted == "//" || path == self.folder;
        named.extend(self.root.iter().filter(is_root).cloned());
        if named.is_empty() {
            // pnpm lets the scope be left out.
            named.extend(self.members.iter().filter(|member| has_name(member, &format!("@*/{wanted}"))).cloned());
        }
        let (mut chosen, mut next) = (named.clone(), 0);
        while let Some(package) = chosen.get(next).filter(|_| selector.contains("...")).cloned() {
            let is_related = |other: &&Package| {
                (selector.ends_with("...") && needs(&package, other))
                    || (selector.starts_with("...") && needs(other, &package))
            };
            let related =
                self.members.iter().filter(|other| shell.spend(256) && !includes(&chosen, other)).filter(is_related);
            chosen.extend(Vec::from_iter(related.cloned()));
            next += 1;
        }
        chosen.split_off(if selector.contains('^') { named.len() } else { 0 })
    }
}

pub(super) fn name_of(package: &Package) -> &str {
    package.document()["name"].text().unwrap_or_default()
}

pub(super) fn needs(package: &Package, other: &Package) -> bool {
    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    lists.into_iter().any(|list| package.document()[list][name_of(other)].is_set())
}

fn includes(packages: &[Package], package: &Package) -> bool {
    packages.iter().any(|other| Rc::ptr_eq(other, package))
}
