//! Undo and redo in whichever working trees the work was done, with conflicts put in words.

use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_core::checkpoint::{Checkpoint, NothingLeft, Reversal, RevertOptions, Selection, Skipped};
use anyhow::{Context, Result, bail};

use super::trees::Tree;
use crate::run::Run;
use crate::safety::also_worked_in;
use crate::settings::Authority;
use crate::{undo_notice, undone_turns};

const CULPRITS_NAMED: usize = 3;

/// What an undo, a redo or a restore did.
#[derive(Default)]
pub struct Reverted {
    /// Paths in a worktree start at the project's root too, or are absolute.
    pub reversal: Reversal,
    pub warnings: Vec<String>,
}

impl Run {
    /// Without a selection it takes the last step, or its `whole_turn`, of this working tree alone.
    pub fn undo(&self, whole_turn: bool, options: &RevertOptions) -> Result<Reverted> {
        let Some(selection) = &options.selection else {
            let mut reverted = self.reverted(self.checkpoints().undo(whole_turn, options)?);
            let trees = reverted.reversal.steps.first().filter(|_| whole_turn).map(|step| also_worked_in(self, step));
            let advice = "the turn also worked in this worktree; run `alfred-hooks undo --turn` there";
            reverted.reversal.left.extend(trees.iter().flatten().map(|tree| Skipped::beyond_reach(tree, advice)));
            return Ok(reverted);
        };
        let mut trees = Vec::new();
        for tree in self.trees() {
            // A checkpoint that was taken by hand is of one working tree.
            let is_reached = tree.worktree.is_none() || !matches!(selection, Selection::Since(_));
            trees.extend((is_reached && self.checkpoints_of(&tree).has_calls_of(selection)?).then_some(tree));
        }
        if let Some(root) =
            trees.first().and_then(|tree| tree.worktree.as_ref()).filter(|_| trees.iter().all(|tree| tree.is_gone))
        {
            bail!(
                "it was done in the worktree {}, which has been removed; `alfred-hooks diff` still shows it",
                root.display()
            );
        }
        trees.retain(|tree| !tree.is_gone);
        // The main checkout comes last, as its steps may have made the worktrees.
        trees.reverse();
        self.in_each(trees, options, |run, options| run.checkpoints().undo(false, options))
    }

    /// Reverses the last undo that was asked for here, wherever that wrote.
    pub fn redo(&self, options: &RevertOptions) -> Result<Reverted> {
        let (gone, there): (Vec<_>, Vec<_>) = self.trees().into_iter().partition(|tree| tree.is_gone);
        let undos = self.next_redos(there, options)?;
        let newest = undos.iter().map(|(undo, _)| undo).max_by_key(|undo| undo.time).map(Checkpoint::turn_id);
        let of_newest = |undos: Vec<(Checkpoint, Tree)>| {
            Vec::from_iter(undos.into_iter().filter(|(undo, _)| Some(undo.turn_id()) == newest).map(|(_, tree)| tree))
        };
        let redo = |trees| self.in_each(trees, options, |run, options| run.checkpoints().redo(options));
        let mut reverted = redo(of_newest(undos))?;
        // It may have brought back worktrees, in which the same undo had first taken the work back.
        let is_back = |tree: &Tree| !tree.is_gone && gone.iter().any(|gone| gone.worktree == tree.worktree);
        let back = of_newest(self.next_redos(self.trees().into_iter().filter(is_back).collect(), options)?);
        if !back.is_empty() {
            reverted.add(redo(back)?, Path::new(""));
        }
        Ok(reverted)
    }

    /// The undo that a redo would reverse in each of `trees` that has one.
    fn next_redos(&self, trees: Vec<Tree>, options: &RevertOptions) -> Result<Vec<(Checkpoint, Tree)>> {
        let mut undos = Vec::new();
        for tree in trees {
            let next = self.checkpoints_of(&tree).next_redo(&self.options_for(&tree, options))?;
            undos.extend(next.map(|undo| (undo, tree)));
        }
        Ok(undos)
    }

    /// Tells the conversations of `reversal`, and names what stands in its way.
    pub fn reverted(&self, mut reversal: Reversal) -> Reverted {
        let untold = undo_notice::leave_for(self, &reversal).context("the model cannot be told of this");
        let unmarked = undone_turns::mark(self, &reversal).context("memory cannot be told of this");
        self.name_culprits(&mut reversal.left);
        Reverted {
            reversal,
            warnings: [untold, unmarked]
                .into_iter()
                .filter_map(Result::err)
                .map(|error| format!("{error:#}"))
                .collect(),
        }
    }

    /// With no `trees`, in this one.
    fn in_each(
        &self,
        trees: Vec<Tree>,
        options: &RevertOptions,
        revert: fn(&Self, &RevertOptions) -> Result<Reversal>,
    ) -> Result<Reverted> {
        if trees.iter().all(|tree| tree.worktree.is_none()) {
            return Ok(self.reverted(revert(self, options)?));
        }
        let (mut all, mut failures, mut done) = (None::<Reverted>, Vec::new(), Vec::<PathBuf>::new());
        for tree in trees {
            let (options, place) = (self.options_for(&tree, options), tree.place(&self.project).to_owned());
            let run = Self::new(self.environment.clone(), tree.project, Authority::Event);
            match revert(&run, &options) {
                Ok(mut reversal) => {
                    done.iter().filter(|_| options.dry_run).for_each(|tree| foresee_removal(&mut reversal.left, tree));
                    all.get_or_insert_default().add(run.reverted(reversal), &place);
                    done.push(place);
                }
                Err(error) => failures.push((place, error)),
            }
        }
        failures.sort_by_key(|(_, error)| error.is::<NothingLeft>());
        let Some(mut all) = all else { return Err(failures.swap_remove(0).1) };
        let failures = failures.into_iter().filter(|(_, error)| !error.is::<NothingLeft>());
        all.reversal.left.extend(failures.map(|(place, error)| Skipped::conflict(place, format!("{error:#}"))));
        Ok(all)
    }

    fn options_for(&self, tree: &Tree, options: &RevertOptions) -> RevertOptions {
        let paths = tree.own_paths(&self.project, &options.paths).into_iter().map(|path| tree.project.root.join(path));
        let asked_in = tree.worktree.as_ref().map(|_| self.project.root.clone());
        RevertOptions { paths: paths.collect(), asked_in, ..options.clone() }
    }

    fn name_culprits(&self, left: &mut [Skipped]) {
        let turns = self.prompts_of(left.iter().flat_map(|left| left.later_calls.iter().take(CULPRITS_NAMED)));
        for left in left.iter_mut().filter(|left| !left.later_calls.is_empty()) {
            let name = |id: String| match turns.get(&id) {
                Some(turn) => format!("turn {id} (\"{}\")", text::one_line(&turn.prompt, 60)),
                None => format!("turn {id}"),
            };
            let names = Vec::from_iter(left.later_calls.iter().map(Checkpoint::turn_id).map(name));
            let also = if left.has_users_changes { ", and by you" } else { "" };
            left.reason += &format!(", by {}{also}", text::list(&names, CULPRITS_NAMED));
        }
    }
}

/// In a dry run the work in the worktree at `place` is still there, and seems to keep that from being removed.
fn foresee_removal(left: &mut Vec<Skipped>, place: &Path) {
    if left.iter().any(|left| left.is_conflict && left.path == place) {
        left.retain(|left| !left.path.starts_with(place));
        left.push(Skipped::beyond_reach(place, "it goes too, if it has no other work than these steps'"));
    }
}

impl Reverted {
    /// Adds what was done in the working tree at `place`.
    fn add(&mut self, Self { reversal: mut more, warnings }: Self, place: &Path) {
        let patched = more.patches.iter_mut().map(|patch| &mut patch.file);
        let paths = more.files.iter_mut().chain(patched).map(|file| &mut file.path);
        paths
            .chain(more.left.iter_mut().map(|left| &mut left.path))
            .for_each(|path: &mut PathBuf| *path = place.join(&path));
        let all = &mut self.reversal;
        all.was_undone_already = more.was_undone_already && (all.steps.is_empty() || all.was_undone_already);
        (all.is_dry_run, all.saved) = (more.is_dry_run, more.saved);
        all.steps.append(&mut more.steps);
        all.files.append(&mut more.files);
        all.patches.append(&mut more.patches);
        all.git.append(&mut more.git);
        all.left.append(&mut more.left);
        all.stands.append(&mut more.stands);
        all.standing.append(&mut more.standing);
        all.unhindered.append(&mut more.unhindered);
        all.brought_back.append(&mut more.brought_back);
        self.warnings.extend(warnings);
    }
}
