//! Takes back what is picked, after a preview, and redoes it.

use alfred_base::text;
use alfred_core::checkpoint::{OnConflict, Reversal, RevertOptions, Selection, Undone};
use alfred_router::Run;
use alfred_router::history::Reverted;
use anyhow::{Context, Result, ensure};

use crate::page::{Page, Row, printable};
use crate::view::{Panel, View};

/// Work that may take a moment.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Preview,
    /// Previews anew, with conflicts overwritten or no longer so.
    ToggleForce,
    Confirm,
    Redo,
}

#[derive(Default)]
pub(crate) struct Undoing {
    pub(crate) preview: Option<Preview>,
    /// What has been taken back in this view, oldest first.
    taken_back: Vec<Selection>,
}

/// What taking something back would do.
pub(crate) struct Preview {
    /// Such as `the hunk of src/main.rs`.
    pub(crate) subject: String,
    pub(crate) page: Page,
    options: RevertOptions,
    pub(crate) has_conflicts: bool,
}

impl Preview {
    pub(crate) fn overwrites(&self) -> bool {
        self.options.on_conflict == OnConflict::Overwrite
    }
}

impl Undoing {
    pub(crate) fn carry_out(&mut self, run: &Run, view: &mut View, action: Action) {
        let result = match (action, self.preview.take()) {
            (Action::Preview, _) => picked(run, view).and_then(|(subject, options)| self.show(run, subject, options)),
            (Action::ToggleForce, Some(Preview { subject, options, .. })) => {
                let on_conflict =
                    if options.on_conflict == OnConflict::Report { OnConflict::Overwrite } else { OnConflict::Report };
                self.show(run, subject, RevertOptions { on_conflict, ..options })
            }
            (Action::Confirm, Some(Preview { subject, options, .. })) => run.undo(false, &options).map(|reverted| {
                self.taken_back.extend(options.selection);
                let has_written = !reverted.reversal.files.is_empty() || !reverted.reversal.git.is_empty();
                tell("Took back", &subject, &reverted) + if has_written { " r redoes it." } else { "" }
            }),
            (Action::Redo, _) => self.redo(run, view),
            (_, None) => Ok(String::new()),
        };
        view.message = result.unwrap_or_else(|error| format!("{error:#}"));
        view.reload();
    }

    fn show(&mut self, run: &Run, subject: String, options: RevertOptions) -> Result<String> {
        let Reverted { reversal, .. } =
            run.undo(false, &RevertOptions { dry_run: true, previews: true, ..options.clone() })?;
        ensure!(!reversal.was_undone_already, "Nothing is left of {subject}.");
        let mut page = Page::default();
        page.warnings = remarks(&reversal);
        page.rows.extend(reversal.git.iter().map(|part| Row::Note(printable(&format!("git: {part}")))));
        reversal.patches.iter().for_each(|patch| page.add(patch, false, &[]));
        self.preview =
            Some(Preview { subject, page, options, has_conflicts: reversal.left.iter().any(|left| left.is_conflict) });
        Ok(String::new())
    }

    /// The last undo of the picked step or turn if that has one, and else the last of this view.
    fn redo(&mut self, run: &Run, view: &View) -> Result<String> {
        let state = view.step().map(|step| step.state).or(view.turn().map(|turn| turn.state));
        let is_undone = |picked: &Selection| state != Some(Undone::No) || self.taken_back.contains(picked);
        let selection = view.selection().filter(is_undone).or_else(|| self.taken_back.last().cloned());
        let selection = selection.context("Nothing to redo: pick a turn or a step that has been undone.")?;
        if let Some(place) = self.taken_back.iter().rposition(|known| *known == selection) {
            self.taken_back.remove(place);
        }
        let subject = name(&selection);
        Ok(tell(
            "Redid",
            &subject,
            &run.redo(&RevertOptions { selection: Some(selection), ..RevertOptions::default() })?,
        ))
    }
}

/// What the focused panel's cursor is on, in words and as options for an undo.
fn picked(run: &Run, view: &View) -> Result<(String, RevertOptions)> {
    let whole_turn = view.turn().filter(|_| view.focus == Panel::Turns).map(|turn| Selection::Turn(turn.id.clone()));
    let selection = whole_turn.or(view.selection()).context("There is nothing to take back.")?;
    let (mut subject, mut options) =
        (name(&selection), RevertOptions { selection: Some(selection), ..RevertOptions::default() });
    if matches!(view.focus, Panel::Files | Panel::Diff) {
        let hunk = view.page.hunks.get(view.cursor(Panel::Diff)).context("There is no file to take back.")?;
        let file = &view.page.files[hunk.file];
        options.paths.push(run.project.root.join(&file.change.path));
        // A file's only hunk stands for it, so that the file then counts as undone.
        let has_others =
            view.page.hunks.iter().filter(|other| view.page.files[other.file].change.path == file.change.path).count()
                > 1;
        options.hunk = hunk.id.clone().filter(|_| view.focus == Panel::Diff && has_others);
        subject = format!(
            "{}{} in {subject}",
            if options.hunk.is_some() { "a hunk of " } else { "" },
            file.change.path.display()
        );
    }
    Ok((subject, options))
}

fn name(selection: &Selection) -> String {
    match selection {
        Selection::Call(id) => format!("step {id}"),
        Selection::Turn(id) => format!("turn {id}"),
        Selection::Since(time) => format!("all since {}", text::local_time(*time)),
    }
}

/// What the reversal leaves as it is.
fn remarks(reversal: &Reversal) -> Vec<String> {
    let left =
        reversal.left.iter().map(|left| format!("{}: {left}", if left.is_conflict { "conflict" } else { "left" }));
    left.chain(reversal.stands.iter().map(|sentence| format!("stands: {sentence}"))).collect()
}

fn tell(verb: &str, subject: &str, Reverted { reversal, warnings }: &Reverted) -> String {
    let remarks = [remarks(reversal), warnings.clone()].concat();
    match (reversal.files.is_empty() && reversal.git.is_empty(), remarks.is_empty()) {
        (true, true) => "Nothing changed.".to_owned(),
        (true, false) => format!("Nothing changed; {}.", text::list(&remarks, 2)),
        (false, true) => format!("{verb} {subject}: {}.", text::count(reversal.files.len(), "file")),
        (false, false) => format!("{verb} {subject} in part; {}.", text::list(&remarks, 2)),
    }
}
