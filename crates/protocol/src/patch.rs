//! The patches that OpenAI's models write in place of single edits.
//!
//! Each client has a parser of its own. This one takes whatever any of them could for a header, so it may name a file
//! too many but none too few, and it leaves it to the client to refuse what is malformed.

use crate::tool::Replacement;

/// What a patch does to one path. A move is a [`Action::Delete`] and then a [`Action::Arrive`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section<'a> {
    /// It is absolute, or starts at the call's folder.
    pub path: &'a str,
    pub action: Action,
    /// Whether clients differ on which file that is, as they do on blanks before its name.
    pub is_ambiguous: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Writes this text, over the file if there is one.
    Add(String),
    Delete,
    Update(Vec<Replacement>),
    /// The file before it moves here, over this one if there is one, with these changes.
    Arrive(Vec<Replacement>),
}

pub fn read(patch: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in patch.lines() {
        if let Some(section) = header(line) {
            if let (Action::Arrive(_), Some(moved)) = (&section.action, sections.last_mut())
                && moved.action == Action::Update(Vec::new())
            {
                moved.action = Action::Delete;
            }
            sections.push(section);
            continue;
        }
        match sections.last_mut().map(|section| &mut section.action) {
            _ if line.starts_with("***") => {}
            Some(Action::Add(text)) => text.extend(line.strip_prefix('+').into_iter().flat_map(|line| [line, "\n"])),
            Some(Action::Update(hunks) | Action::Arrive(hunks)) => add_line(hunks, line),
            Some(Action::Delete) | None => {}
        }
    }
    for section in &mut sections {
        if let Action::Update(hunks) | Action::Arrive(hunks) = &mut section.action {
            hunks.retain(|hunk| hunk.old.as_ref() != Some(&hunk.new));
        }
    }
    sections
}

fn header(line: &str) -> Option<Section<'_>> {
    let (kind, name) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    let action = match kind {
        "Add File" => Action::Add(String::new()),
        "Delete File" => Action::Delete,
        "Update File" => Action::Update(Vec::new()),
        "Move to" => Action::Arrive(Vec::new()),
        _ => return None,
    };
    let path = name.trim();
    (!path.is_empty()).then(|| Section { path, action, is_ambiguous: name.strip_prefix(' ') != Some(path) })
}

fn add_line(hunks: &mut Vec<Replacement>, line: &str) {
    if line.starts_with("@@") || hunks.is_empty() {
        hunks.push(Replacement { old: Some(String::new()), ..Replacement::default() });
    }
    let Some(Replacement { old: Some(old), new, .. }) = hunks.last_mut() else { return };
    let sides = match line.as_bytes().first() {
        Some(b'-') => [Some(old), None],
        Some(b'+') => [None, Some(new)],
        Some(b' ') | None => [Some(old), Some(new)],
        Some(_) => return,
    };
    sides.into_iter().flatten().for_each(|side| side.extend([line.get(1..).unwrap_or_default(), "\n"]));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn hunk(old: &str, new: &str) -> Replacement {
        Replacement { old: Some(old.into()), new: new.into(), is_everywhere: false }
    }

    #[test]
    fn every_kind_of_section_is_read() {
        let patch = "<<'EOF'\n*** Begin Patch\n*** Environment ID: 1\n*** Add File: a b.txt\n+one\n+*** Delete File: no\n  \
            *** Delete File: ../gone  \r\n*** Update File: /c\n@@ fn main\n keep\n-old\n+new\n@@\n+last\n*** End of File\n\
            *** Update File: from\n*** Move to: to\n-x\n+y\n*** End Patch\nEOF\n";
        let found = Vec::from_iter(read(patch).into_iter().map(|section| (section.path, section.action)));
        assert_eq!(
            found,
            [
                ("a b.txt", Action::Add("one\n*** Delete File: no\n".into())),
                ("../gone", Action::Delete),
                ("/c", Action::Update(vec![hunk("keep\nold\n", "keep\nnew\n"), hunk("", "last\n")])),
                ("from", Action::Delete),
                ("to", Action::Arrive(vec![hunk("x\n", "y\n")])),
            ]
        );
    }

    #[test]
    fn odd_blanks_before_a_name_make_it_ambiguous() {
        let is_ambiguous = |line| read(line)[0].is_ambiguous;
        assert_eq!(["*** Add File: a ", "*** Add File:a", "*** Add File:  a"].map(is_ambiguous), [false, true, true]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn added_files_come_back_with_their_paths_and_lines(
            files in prop::collection::vec(("[a-z./한]([a-z :*]{0,6}[a-z])?", prop::collection::vec("[-+* @a-zA-Z:한]{0,18}", 0..4)), 0..5),
            end in "\r?\n",
        ) {
            let lines = |lines: &[String], sign: &str, end: &str| String::from_iter(lines.iter().map(|line| format!("{sign}{line}{end}")));
            let body = String::from_iter(files.iter().map(|(path, text)| format!("*** Add File: {path}{end}{}", lines(text, "+", &end))));
            let expected = files.iter().map(|(path, text)| Section { path, action: Action::Add(lines(text, "", "\n")), is_ambiguous: false });
            let patch = format!("*** Begin Patch{end}{body}*** End Patch");
            prop_assert_eq!(read(&patch), Vec::from_iter(expected));
        }
    }
}
