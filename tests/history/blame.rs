use super::{numbered, text};
use crate::support::Sandbox;

impl Sandbox {
    /// Each line's prompt, or "you".
    fn authors(&self, path: &str) -> Vec<String> {
        let lines = self.run(&["blame", "--json", path]).json();
        let author =
            |line: &serde_json::Value| text(&line[if line["author"] == "agent" { "prompt" } else { "author" }]);
        lines.as_array().unwrap().iter().map(author).collect()
    }
}

#[test]
fn each_line_goes_to_its_prompt_or_to_the_user_through_renames() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(4));
    sandbox.turn("First").replaces("list", "line 2\n", "two\nmore\n");
    sandbox.shell("echo mine >> list");
    sandbox.turn("Second").runs_unseen("echo top | cat - list > new; mv new list");
    sandbox.turn("Move").runs("mv list src/items");
    sandbox.write("src/items", sandbox.read("src/items").replace("more", "changed"));
    assert_eq!(sandbox.authors("src/items"), ["Second", "you", "First", "you", "you", "you", "you"]);
    let page = sandbox.run(&["blame", "src/items"]).success();
    assert!(page.lines().nth(2).unwrap().ends_with(" First  3│ two"), "{page}");
    sandbox.turn("Move again").runs("mv src/items other && echo end >> other && rm README.md");
    assert_eq!(sandbox.authors("other"), ["Second", "you", "First", "you", "you", "you", "you", "Move again"]);
}

#[test]
fn a_line_that_comes_back_keeps_its_author() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("README.md", "mine\nkept\n");
    sandbox.turn("Add").replaces("README.md", "kept\n", "kept\nadded\n");
    let removal = sandbox.turn("Remove").writes("README.md", "kept\n").id();
    sandbox.run(&["undo", &removal]).success();
    assert_eq!(sandbox.authors("README.md"), ["you", "you", "Add"]);
    sandbox.turn("Stash").runs("git stash -q").runs("git stash pop -q");
    assert_eq!(sandbox.authors("README.md"), ["you", "you", "Add"]);
    sandbox.run(&["redo", "--force"]).success();
    assert_eq!(sandbox.authors("README.md"), ["you"]);
}

#[test]
fn blame_shows_no_ignored_text_and_refuses_what_has_no_lines() {
    let sandbox = Sandbox::with_repository();
    assert_eq!(sandbox.authors("README.md"), ["you"]);
    sandbox.turn("Configure").writes(".env", "TOKEN=hidden\n").writes("blob", "\0");
    let page = sandbox.run(&["blame", ".env"]).success();
    assert!(page.contains("Configure") && !page.contains("hidden"), "{page}");
    for (path, error) in [("blob", "is not text"), ("src", "is not a file"), ("absent", "cannot read absent")] {
        assert!(sandbox.run(&["blame", path]).failure().contains(error));
    }
}
