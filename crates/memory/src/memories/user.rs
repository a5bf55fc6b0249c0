//! The notes that hold for all projects. They have a store of their own, which is searched by words
//! alone and in the same way as a workspace's: run the search on each, and [`merge`] the results.

use super::Memories;
use crate::folder::Folder;

impl Memories<'_> {
    /// The user's notes, as the memories of a workspace of their own. A hook opens their store with
    /// `Store::read_without_upgrade`, which costs one `stat` if there are none.
    #[must_use]
    pub fn of_user(&self) -> Self {
        Self { folder: Folder::of_user(self.environment), is_users: true, ..*self }
    }

    /// These memories, and then the user's notes unless these are they.
    pub(super) fn with_user(&self) -> impl Iterator<Item = Self> {
        std::iter::once(self.clone()).chain((!self.is_users).then(|| self.of_user()))
    }
}

/// Puts each of the user's results before the first of the workspace's that is less relevant. Scores
/// mean nothing across stores, but relevance does. Each list keeps its order.
pub(crate) fn merge<T>(workspace: Vec<T>, user: Vec<T>, relevance: impl Fn(&T) -> f64) -> Vec<T> {
    let (mut merged, mut user) = (Vec::new(), user.into_iter().peekable());
    for result in workspace {
        merged.extend(std::iter::from_fn(|| user.next_if(|note| relevance(note) >= relevance(&result))));
        merged.push(result);
    }
    merged.extend(user);
    merged
}
