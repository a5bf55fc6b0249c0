//! Cycles among chains, and nesting past the limit.

use std::collections::HashMap;

use super::Check;
use crate::catalog::MOST_NESTING;
use crate::config::{Action, Entry};

impl Check<'_> {
    pub(super) fn links(&mut self) {
        let mut depths = HashMap::new();
        for name in self.catalog.chains.keys() {
            let depth = self.nesting_below(name, &mut Vec::new(), &mut depths);
            if depth > MOST_NESTING {
                let message = format!("chains are nested {depth} deep below this one; the limit is {MOST_NESTING}");
                self.error(&["chains", name], &message);
            }
        }
    }

    fn nesting_below(&mut self, name: &str, path: &mut Vec<String>, depths: &mut HashMap<String, usize>) -> usize {
        if let Some(start) = path.iter().position(|earlier| earlier == name) {
            self.error(&["chains", name], &format!("the chains form a cycle: {} → {name}", path[start..].join(" → ")));
            return 0;
        }
        let (None, Some(chain)) = (depths.get(name), self.catalog.get(name)) else {
            return depths.get(name).copied().unwrap_or(0);
        };
        path.push(name.to_owned());
        let nested = nested_in(&chain.sequence).into_iter().map(|nested| (nested, 1));
        let links = chain.depends_on.iter().map(|first| (first, 0)).chain(nested);
        let depth = links.map(|(other, level)| level + self.nesting_below(other, path, depths)).max().unwrap_or(0);
        path.pop();
        depths.insert(name.to_owned(), depth);
        depth
    }
}

fn nested_in(entries: &[Entry]) -> Vec<&String> {
    let of = |entry| match Entry::action(entry) {
        Action::Chain(name) => vec![name],
        Action::Parallel(names) => names.iter().collect(),
        Action::Branch { then, otherwise, .. } => [nested_in(then), nested_in(otherwise)].concat(),
        Action::Step(..) | Action::Unclear => Vec::new(),
    };
    entries.iter().flat_map(of).collect()
}
