//! Our answers against git's own.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use alfred_base::sys;
use bstr::{BString, ByteSlice};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{FolderRules, Ignored, Rules};
use crate::project::GitFolders;
use crate::tests::Place;

impl Place {
    fn rules(&self) -> Rules<'_> {
        Rules::new(&self.environment, self.root.clone(), GitFolders::at(&self.root))
    }

    fn ignored(&self) -> Ignored<'_> {
        Ignored::without_defaults(&self.environment, &self.root, GitFolders::at(&self.root))
    }

    fn ignores(&self, path: &str) -> bool {
        self.ignored().contains(Path::new(path), false).unwrap()
    }

    #[track_caller]
    fn assert_both_say(&self, path: &str, expected: bool, case: &str) {
        let by_git = self.run(&format!("git check-ignore -q -- '{path}'")).status.code();
        assert_eq!((by_git, self.ignores(path)), (Some(i32::from(!expected)), expected), "{path} after {case}");
    }
}

/// As a walk finds it, folder by folder.
fn is_ignored_in_walk(rules: &Rules<'_>, parent: Option<&FolderRules<'_>>, path: &[u8], start: usize) -> bool {
    let folder = FolderRules::new(parent, &path[..start.saturating_sub(1)]);
    let end = path[start..].find_byte(b'/').map(|length| start + length);
    if rules.matches(Some(&folder), &path[..end.unwrap_or(path.len())], end.is_some()) {
        return !rules.is_tracked(path, false).unwrap();
    }
    end.is_some_and(|end| is_ignored_in_walk(rules, Some(&folder), path, end + 1))
}

const FOLDERS: [&str; 7] = ["", "d/", "d/e/", "d/e/d/", "Ed/", "Ed/d/", "{d,e}/"];
const NAMES: &[u8] = b"a|B|ab|a.C|b.c|1|a |a b|#a|!a|[a]|{a,b}|*|-|]|a\\|\t|\xe2\x82\xac|\xff";
const PIECES: &[u8] =
    b"a|A|b|B|d|e|E|.c|1|/|/|d/|e/|*|*|*|?|/**/|/**| |\\ |\t|#|\\#|\\!|\\*|\\|\\a|\\B|{a,b}|{d,e}|[|]|-|\
    \xff|\xe2\x82\xac|[ab]|[!a]|[^B]|[B]|[a-c]|[A-C]|[c-a]|[]-b]|[a-]|[\\]]|[/]|[[:upper:]]|[[:digit:]a]|[[:punct:]]|\
    [[:space:]]|[![:alpha:]]|[[:nope:]]|[[:a]";

fn rules_file() -> impl Strategy<Value = BString> {
    let pieces = prop::collection::vec(select(PIECES.split_str("|").collect::<Vec<_>>()), 1..4);
    let start = select(vec!["", "", "", "!", "!", "/", "**/", "!**/", "*/"]);
    let line = (start, pieces, select(vec!["\n", "\n", "\n", "/\n", "\r\n", "  \n", " \r\n"]));
    // Versions of git differ on `**` after the literal start of a name.
    let line = line.prop_map(|(start, pieces, end)| [start.as_bytes(), &pieces.concat(), end.as_bytes()].concat());
    let line = line.prop_filter("`**` in a name", |line| !line.windows(3).any(|w| w[0] != b'/' && &w[1..] == b"**"));
    (select(vec!["", "", "\u{feff}"]), prop::collection::vec(line, 0..7), any::<bool>()).prop_map(
        |(mark, lines, is_ended)| {
            let text = [mark.as_bytes(), &lines.concat()].concat();
            text.strip_suffix(b"\n").filter(|_| !is_ended).unwrap_or(&text).into()
        },
    )
}

#[test]
fn random_rules_ignore_what_git_ignores() {
    let place = Place::in_git("git config core.excludesFile '~/excludes'");
    // APFS takes only UTF-8.
    let names = NAMES.split_str("|").filter(|name| cfg!(target_os = "linux") || name.is_utf8());
    let files: Vec<Vec<u8>> = names.flat_map(|name| FOLDERS.map(|folder| [folder.as_bytes(), name].concat())).collect();
    files.iter().for_each(|file| place.write(file, b""));
    place.shell("git add ab d/e/b.c Ed/1");
    let sources = [".gitignore", "d/.gitignore", "d/e/.gitignore", ".git/info/exclude", "../excludes"];
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    proptest!(config, |(texts in prop::collection::vec(rules_file(), sources.len()), folds_case: bool)| {
        sources.iter().zip(&texts).for_each(|(source, text)| place.write(source.as_bytes(), text));
        let script = format!("git config core.ignoreCase {folds_case}; git ls-files -z -co --exclude-standard");
        let listing = place.shell(&script);
        let seen: BTreeSet<&[u8]> = listing.split_str("\0").collect();
        let (rules, ignored) = (place.rules(), place.ignored());
        for file in &files {
            let alone = ignored.contains(sys::path(file), false).unwrap();
            let answers = [alone, is_ignored_in_walk(&rules, None, file, 0)];
            prop_assert_eq!(answers, [!seen.contains(&file[..]); 2], "{:?}", file.as_bstr());
        }
    });
}

#[test]
fn the_excludes_file_is_found_wherever_git_finds_it() {
    let include = |condition: &str| format!("git config --global 'includeIf.{condition}.path' included");
    let remote = "; git remote add origin https://example.com/team/app";
    for (script, expected) in [
        ("true".to_owned(), false),
        ("git config core.excludesFile ~/rules".to_owned(), true),
        ("git config core.excludesFile ../rules".to_owned(), true),
        ("git config --system core.excludesFile '~/rules'".to_owned(), true),
        ("mkdir -p ~/.config/git; cp ~/rules ~/.config/git/ignore".to_owned(), true),
        ("mkdir -p ~/.config/git; cp ~/included ~/.config/git/config".to_owned(), true),
        ("cp ~/included ~/.gitconfig; git config core.excludesFile /dev/null".to_owned(), false),
        ("cp ~/included ~/.gitconfig; git config core.excludesFile ''".to_owned(), false),
        ("cp ~/included .git/config.worktree".to_owned(), false),
        ("cp ~/included .git/config.worktree; git config extensions.worktreeConfig true".to_owned(), true),
        ("git config include.path ../../included; git config --add include.path absent".to_owned(), true),
        (
            r#"cp ~/rules ~/'a #b'; printf '[CORE] ExcludesFile = ~/"a #"\\\r\nb ; c\r\n' > ~/.gitconfig"#.to_owned(),
            true,
        ),
        (r#"printf '[core "x"]\nexcludesFile = ~/rules\n' > ~/.gitconfig"#.to_owned(), false),
        ("echo SECRET > .gitignore; git config core.ignoreCase false".to_owned(), false),
        ("echo SECRET > .gitignore; printf '[core]\\nignorecase\\n' >> .git/config".to_owned(), true),
        ("ln -s ../rules .gitignore".to_owned(), false),
        ("ln -s ~/rules .git/info/exclude".to_owned(), true),
        (include("gitdir:~/project/"), true),
        (include("gitdir:./project/.git"), true),
        (include("gitdir:project/"), true),
        (include("gitdir:PROJECT/"), false),
        (include("gitdir/i:PROJECT/"), true),
        (include("onbranch:ma*"), true),
        (include("onbranch:other"), false),
        (include("hasconfig:remote.*.url:https://example.com/**") + remote, true),
        (include("hasconfig:remote.*.url:https://example.com/*") + remote, false),
    ] {
        let setup = "echo secret > ~/rules; git config -f ~/included core.excludesFile '~/rules'";
        Place::in_git(&format!("{setup}; {script}")).assert_both_say("secret", expected, &script);
    }
}

#[test]
fn gits_variables_move_its_configuration() {
    let mut place = Place::in_git("mkdir -p ~/x/git; echo a > ~/x/git/ignore; echo b > ~/b; echo c > ~/c");
    place.shell("git config -f ~/global core.excludesFile '~/b'");
    let home = place.environment.home.clone();
    for (variables, name) in [
        (vec![("XDG_CONFIG_HOME", home.join("x"))], "a"),
        (vec![("GIT_CONFIG_GLOBAL", home.join("global"))], "b"),
        (
            vec![
                ("GIT_CONFIG_COUNT", "1".into()),
                ("GIT_CONFIG_KEY_0", "core.excludesFile".into()),
                ("GIT_CONFIG_VALUE_0", home.join("c")),
            ],
            "c",
        ),
    ] {
        for (variable, value) in variables {
            place.environment = place.environment.with_variable(variable, value);
        }
        ["a", "b", "c"].iter().for_each(|path| place.assert_both_say(path, *path == name, name));
    }
}

#[test]
fn a_tracked_file_is_not_ignored_in_any_form_of_index() {
    for form in ["true", "git update-index --index-version 4", "git update-index --split-index"] {
        let place = Place::in_git(&format!("mkdir d; touch d/a d/b; git add d/a; echo d/ > .gitignore; {form}"));
        place.assert_both_say("d/a", false, form);
        place.assert_both_say("d/b", true, form);
        assert!(place.rules().is_tracked(b"d", true).unwrap() && !place.rules().is_tracked(b"d", false).unwrap());
    }
}

#[test]
fn rules_end_at_a_nested_repository_unless_they_ignore_it_whole() {
    let place = Place::in_git(
        "printf 'lib/\\nvendor/\\n' > .gitignore
         for name in inner vendor/clone vendor/module; do git init -q $name; echo '*.o' > $name/.gitignore; done
         touch inner/kept.o; git -C inner add -f kept.o; git -C vendor/clone add .gitignore
         git -C vendor/module -c user.name=a -c user.email=a@b commit -q --allow-empty -m a; git add -f vendor/module
         mkdir -p plain/.git",
    );
    let ignored = ["lib/a", "inner/a.o", "vendor/clone/.gitignore", "vendor/module/a.o", "plain/lib/a"];
    let seen = ["inner/lib/a", "inner/kept.o", "vendor/module/lib/a", "a.o"];
    assert_eq!(
        (ignored.map(|path| place.ignores(path)), seen.map(|path| place.ignores(path))),
        ([true; 5], [false; 4])
    );
}

#[test]
fn what_cannot_be_read_is_an_error() {
    for damage in [
        "echo junk > .git/index",
        "echo '[core' >> .git/config",
        "git config include.path config",
        "git config core.ignoreCase perhaps",
        "ln -s exclude .git/info/exclude; : > .gitignore",
    ] {
        let place = Place::in_git(&format!("echo a > .gitignore; {damage}"));
        assert!(place.ignored().contains(Path::new("a"), false).is_err(), "{damage}");
    }
    assert!(Place::in_git("").ignored().contains(Path::new("../a"), false).is_err());
}

#[test]
fn the_basis_changes_with_every_source_of_rules_and_with_nothing_else() {
    let place = Place::in_git("git config include.path '~/included'; git config core.ignoreCase false");
    let basis = || place.rules().basis(SystemTime::now() + Duration::from_secs(60)).rules;
    for (change, is_same) in [
        ("git config user.name Someone", true),
        ("echo a > .git/info/exclude", false),
        ("mkdir -p ~/.config/git; echo a > ~/.config/git/ignore", false),
        ("git config -f ~/included core.excludesFile '~/rules'", false),
        ("echo a > ~/rules", false),
        ("git config core.ignoreCase true", false),
    ] {
        let before = basis();
        place.shell(change);
        assert_eq!(basis().is_unchanged_from(before), is_same, "{change}");
    }
}
