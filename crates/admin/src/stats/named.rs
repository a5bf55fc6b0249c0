//! Values by name, and how the tallies of two parts of the log become one.

use std::collections::BTreeMap;

/// Values by name, in the order in which the names first came up: a chain's steps as they run.
#[derive(Default)]
pub(crate) struct Named<T> {
    positions: BTreeMap<String, usize>,
    pub(crate) entries: Vec<(String, T)>,
}

impl<T: Default> Named<T> {
    pub(crate) fn entry(&mut self, name: &str) -> &mut T {
        // There are usually a handful of names, which differ in length and so compare at once.
        let near = self.entries.iter().take(16).position(|(known, _)| known == name);
        let position = near.or_else(|| self.positions.get(name).copied()).unwrap_or_else(|| {
            self.positions.insert(name.to_owned(), self.entries.len());
            self.entries.push((name.to_owned(), T::default()));
            self.entries.len() - 1
        });
        &mut self.entries[position].1
    }
}

/// Adds what a later part of the log gave.
pub(super) trait Merge {
    fn merge(&mut self, later: Self);
}

/// For a struct that merges field by field. Leaving a field out does not compile.
macro_rules! merge_fields {
    ($type:ty: $($field:ident),*) => {
        impl Merge for $type {
            fn merge(&mut self, Self { $($field),* }: Self) {
                $(self.$field.merge($field);)*
            }
        }
    };
}

pub(super) use merge_fields;

impl Merge for u64 {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

impl<T> Merge for Vec<T> {
    fn merge(&mut self, later: Self) {
        self.extend(later);
    }
}

impl<T: Default + Merge> Merge for Named<T> {
    fn merge(&mut self, later: Self) {
        later.entries.into_iter().for_each(|(name, value)| self.entry(&name).merge(value));
    }
}
