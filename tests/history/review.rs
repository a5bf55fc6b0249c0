use super::numbered;
use super::terminal::Terminal;
use crate::support::Sandbox;

const SIZE: [u16; 2] = [40, 120];

#[test]
fn a_turn_a_step_a_file_and_a_hunk_are_taken_back_after_a_preview_and_redone() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(30));
    sandbox
        .turn("Edit twice")
        .replaces("list", "line 2\n", "two\n")
        .replaces("list", "line 28", "last")
        .writes("new", "a\n");
    sandbox.turn("Later").replaces("list", "line 3\n", "three\n");
    let (all, later) = (sandbox.read("list"), numbered(30).replace("line 3\n", "three\n"));
    let mut review = Terminal::start(&sandbox, &["review"], SIZE);
    review.shows("three").press("j").shows("last").press("u").shows("Take back turn").shows("D new");
    review.press("n").shows("take back turn |");
    assert_eq!(sandbox.read("list"), all);

    let only_last = later.replace("line 28", "last");
    for (keys, marked, list, has_new) in [
        ("1", "(undone) Edit twice", &later, false),
        ("2j", "(undone) Write list", &only_last, true),
        ("2k3", "(undone) M list", &later, true),
        ("0j", "(undone) @@ -25", &later.replace("line 2\n", "two\n"), true),
    ] {
        review
            .press(keys)
            .until(|screen| !screen.contents().contains("undone") && !screen.contents().contains("Reading"));
        review
            .shows(if keys == "2j" { "step " } else { "A new" })
            .press("d")
            .shows("enter: take it back")
            .press("\r")
            .shows(marked);
        assert_eq!((&sandbox.read("list"), sandbox.exists("new")), (list, has_new), "{keys}");
        review.press("r").shows("Redid");
        assert_eq!((sandbox.read("list"), sandbox.exists("new")), (all.clone(), true), "{keys}");
    }
    review.press("q").ends();
}

#[test]
fn a_conflict_is_shown_before_anything_is_written_and_can_be_overwritten() {
    let sandbox = Sandbox::with_repository();
    sandbox.turn("First").writes("README.md", "first\n");
    let second = sandbox.turn("Second").writes("README.md", "second\n").id();
    let mut review = Terminal::start(&sandbox, &["review"], [40, 200]);
    review
        .shows("First")
        .press("ju")
        .shows(&format!("by turn {second} (\"Second\")"))
        .press("f")
        .shows("over the later changes");
    assert_eq!(sandbox.read("README.md"), "second\n");
    review.press("y").shows("Took back");
    assert_eq!(sandbox.read("README.md"), "# Sample\n");
}

#[test]
fn it_follows_the_agent_and_finds_old_turns_by_prompt_and_path() {
    let sandbox = Sandbox::with_repository();
    assert!(sandbox.run(&["review"]).failure().contains("needs a terminal"));
    let mut review = Terminal::start(&sandbox, &["review"], SIZE);
    review.shows("No turns yet").press("urjl\r0j1");
    sandbox.turn("Add the Coupon").writes("src/discount.rs", "pub fn rebate() {}\n");
    review.shows("pub fn rebate");
    // The keyword is coloured, and unlike the name.
    review.until(|screen| {
        let row = screen.rows(0, 120.try_into().unwrap()).position(|row| row.contains("1+ pub fn")).unwrap_or_default()
            as u16;
        let colour = |letter: &str| {
            (50..120)
                .filter_map(|column| screen.cell(row, column))
                .find(|cell| cell.contents() == letter)
                .map(vt100::Cell::fgcolor)
        };
        colour("p") != Some(vt100::Color::Default) && colour("p") != colour("r")
    });
    for number in 0..22 {
        sandbox.turn(&format!("Chore {number}")).writes("chores", &format!("done {number}\n"));
    }
    review.shows("done 21").press("q").ends();

    let mut review = Terminal::start(&sandbox, &["review"], SIZE);
    review
        .shows("done 21")
        .press("/coupon")
        .shows("rebate")
        .press("\x15DISCOUNT.rs\r")
        .shows("Turns /DISCOUNT.rs")
        .shows("rebate");
    review.press("/x").shows("No turn matches").press("\x1b").shows("of 23");
    // Pasted text is no keys.
    review.press("\x1b[200~uy\x1b[201~?").shows("Keys").press("  q").ends();
    assert_eq!(sandbox.read("chores"), "done 21\n");
}

#[test]
fn wide_characters_keep_their_columns_at_any_size() {
    let sandbox = Sandbox::with_repository();
    sandbox
        .turn(&"장바구니에 쿠폰을 추가 🛒 ".repeat(9))
        .writes("문서/説明.md", &format!("{}\n\tend\n", "日本語".repeat(60)));
    let mut review = Terminal::start(&sandbox, &["review"], SIZE);
    review.shows("日本語");
    for size @ [rows, columns] in [[39, 121], [24, 81], [30, 45], [50, 133]] {
        review.resize([3, 5]).resize(size).until(|screen| {
            let has_edge = |row| {
                screen
                    .cell(row, columns - 1)
                    .is_some_and(|cell| "│┃╮╯┓┛".contains(cell.contents()) && cell.has_contents())
            };
            screen.contents().contains("日本語") && (0..rows - 3).all(has_edge)
        });
    }
    review.press("LLLH").shows("日本語").press("q").ends();
}

#[test]
fn no_text_of_the_users_or_the_agents_acts_on_the_terminal() {
    let sandbox = Sandbox::with_repository();
    let attack = "\x1b]0;owned\x07\u{9b}31m\r\u{202e}";
    sandbox.turn(&format!("Prompt {attack}")).writes(&format!("name{attack}.js"), &format!("text {attack} end\n"));
    let name = format!("name{attack}.js");
    for arguments in [
        &["review"][..],
        &["history", "--steps"],
        &["diff"],
        &["diff", "--stat"],
        &["blame", &name],
        &["undo", "--dry-run"],
    ] {
        let mut terminal = Terminal::start(&sandbox, arguments, SIZE);
        if arguments == ["review"] {
            terminal.shows("text ␛]0;owned␇").press("3u").shows("Take back name").press("nq");
        } else {
            terminal.shows("owned");
        }
        let written = terminal.ends();
        assert!(
            !written.contains("\x1b]") && !written.contains(['\x07', '\u{9b}', '\u{202e}']),
            "{arguments:?}: {written:?}"
        );
    }
}
