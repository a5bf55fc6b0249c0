//! Colours source code by its syntax, in the terminal's own palette, which suits a light and a dark one.

use std::ops::Range;
use std::path::Path;

use ratatui::style::Color;
use two_face::re_exports::syntect::easy::HighlightLines;
use two_face::re_exports::syntect::highlighting;
use two_face::re_exports::syntect::parsing::SyntaxSet;
use two_face::theme::{EmbeddedLazyThemeSet, EmbeddedThemeName};

/// A longer line is most likely minified, and would take long.
const LONGEST_LINE: usize = 1000;

/// The parts of a line, by their bytes.
pub(crate) type Colours = Vec<(Color, Range<usize>)>;

pub(crate) struct Painter {
    syntaxes: SyntaxSet,
    themes: EmbeddedLazyThemeSet,
}

impl Painter {
    pub(crate) fn new() -> Self {
        Self { syntaxes: two_face::syntax::extra_no_newlines(), themes: two_face::theme::extra() }
    }

    /// The colours of consecutive `lines` of a hunk, each with its sign. A line that gets none has an empty list.
    pub(crate) fn paint(&self, path: &Path, lines: &[(char, String)]) -> Vec<Colours> {
        let mut names = [path.file_name(), path.extension()].into_iter().flatten().filter_map(|name| name.to_str());
        let Some(syntax) = names.find_map(|name| self.syntaxes.find_syntax_by_extension(name)) else {
            return Vec::new();
        };
        // A string that a removed line opens does not go on in an added one.
        let [mut old, mut new] =
            [(); 2].map(|()| HighlightLines::new(syntax, self.themes.get(EmbeddedThemeName::Ansi)));
        let mut paint = |sign: char, text: &str| {
            let of_old = (sign != '+').then(|| old.highlight_line(text, &self.syntaxes));
            let parts = if sign == '-' { of_old? } else { new.highlight_line(text, &self.syntaxes) };
            let mut end = 0;
            let part = |(style, part): (highlighting::Style, &str)| {
                end += part.len();
                (colour(style.foreground), end - part.len()..end)
            };
            Some(parts.ok()?.into_iter().map(part).collect())
        };
        lines
            .iter()
            .map(|(sign, text)| (text.len() <= LONGEST_LINE).then(|| paint(*sign, text)).flatten().unwrap_or_default())
            .collect()
    }
}

/// This theme keeps a palette's index in red, and says so with an alpha of zero.
fn colour(colour: highlighting::Color) -> Color {
    if colour.a == 0 { Color::Indexed(colour.r) } else { Color::Reset }
}
