use super::{numbered, text};
use crate::support::{BINARY, Output, Sandbox};

#[test]
fn a_turns_plain_diff_applies_whatever_its_files_are_like() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(r"printf 'caf\xe9\r\nb\r\n' > latin; printf '\0\1' > blob; echo x > link; : > empty; git add -A; git commit -qm More");
    sandbox.shell("cp -a . ../before");
    sandbox.turn("Everything").writes("new folder/a b.txt", "no end").runs_unseen(
        r#"printf 'caf\xe9\r\n\x1b[2J\r\n' > latin; printf '\0\2\3' > blob; printf '\0' > new.bin; rm empty link; ln -s latin link
           chmod +x src/main.rs; : > blank; echo q > $'quo"te\tand\nline'; echo u > 'ü 日本'; mv README.md MOVED.md
           printf '\xef\xbb\xbfmarked\n' > src/lib.rs; mkdir hollow; echo TOKEN=hidden > .env"#,
    );
    sandbox.shell("alfred-hooks diff > ../patch; cd ../before; git apply ../patch; diff -r --no-dereference -x .git -x .env -x hollow . ../project && test -x src/main.rs");
    sandbox.shell("git apply --check --reverse ../patch && ! grep -a hidden ../patch && grep -qa 'A .env: ignored by git' ../patch");

    let coloured = Output::of(sandbox.command(BINARY).arg("diff").env("CLICOLOR_FORCE", "1"), b"").success();
    assert!(coloured.contains("\x1b[32m+␛[2J") && coloured.contains("Binary files"), "{coloured}");
}

#[test]
fn a_diff_has_only_the_agents_changes() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(30));
    let turn = sandbox.turn("Edit the list");
    turn.replaces("list", "line 2\n", "draft\n");
    sandbox.shell("sed -i.bak 's/line 15/mine/' list; rm list.bak; echo mine > README.md");
    turn.replaces("list", "line 28\n", "last\n")
        .replaces("list", "draft\n", "first\n")
        .writes("gone", "")
        .runs("rm gone");
    let diff = sandbox.run(&["diff"]).success();
    let changed = Vec::from_iter(diff.lines().skip(3).filter(|line| line.starts_with(['+', '-'])));
    assert_eq!(changed, ["-line 2", "+first", "-line 28", "+last"]);
    assert_eq!(sandbox.run(&["diff", "--stat"]).success(), "M list +2 -2\n1 file +2 -2\n");

    let step = text(&sandbox.history(&[])[0]["steps"][1]["id"]);
    assert!(!sandbox.run(&["diff", &step]).success().contains("first"));
    assert_eq!(sandbox.run(&["diff", &step[..6], "--turn"]).success(), diff);
}

#[test]
fn a_period_leaves_out_what_was_undone_and_a_label_starts_one() {
    let sandbox = Sandbox::with_repository();
    sandbox.turn("One").writes("one", "1\n");
    sandbox.run(&["checkpoint", "create", "before two"]).success();
    let two = sandbox.turn("Two").writes("two", "2\n").id();
    sandbox.turn("Three").writes("three", "3\n");
    sandbox.run(&["undo", &two]).success();
    let files = |arguments: &[&str]| sandbox.run(&[&["diff", "--stat"], arguments].concat()).success();
    assert_eq!(files(&["--since", "1h"]), "A one +1\nA three +1\n2 files +2\n");
    assert_eq!(files(&["before two"]), "A three +1\n1 file +1\n");
    assert_eq!(files(&["--since", "1h", "--", "one"]), "A one +1\n1 file +1\n");
    let undone = sandbox.run(&["diff", &two]);
    assert!(undone.stdout.contains("+2") && undone.stderr.contains("undone since: two"), "{undone:?}");
    assert!(sandbox.run(&["diff", "one"]).stderr.contains("is the last that has any"));
    assert!(sandbox.run(&["diff", "nonsense"]).failure().contains("no turn, step, checkpoint or path is named"));
}
