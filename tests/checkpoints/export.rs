//! What leaves the store: through `checkpoint git`, `checkpoint branch`, and diffs.

use crate::support::Sandbox;

/// Stands in for git-crypt. Like a real filter's key, its program is no file that git sees.
const ENCRYPTION: &str = "echo 'tr a-z n-za-m' > .git/cipher; git config filter.crypt.clean 'sh .git/cipher'
    git config filter.crypt.smudge 'sh .git/cipher'; echo '*.secret filter=crypt diff=crypt' > .gitattributes";

impl Sandbox {
    fn create_checkpoint(&self) -> String {
        self.run(&["checkpoint", "create", "--json"]).json()["id"].as_str().unwrap().to_owned()
    }

    /// Replaces the project with a clone of it, made with `options`.
    fn clone_project(&self, options: &str) {
        self.shell(&format!(
            "echo 2 >> README.md; git commit -qam Second; echo 3 >> README.md; git commit -qam Third
             git config uploadpack.allowFilter true; cd ..; mv project origin; git clone -q {options} project"
        ));
    }
}

#[test]
fn git_sees_checkpoints_as_commits_on_the_projects_head() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.agent_runs("touch first");
    sandbox.agent_writes("README.md", "edited\n");
    sandbox.agent_writes("src/main.rs", "gone\n");
    let (id, before) = (sandbox.newest_checkpoint(), sandbox.tree());
    let git = |arguments: &str| sandbox.shell(&format!("alfred-hooks checkpoint git {arguments}"));
    assert_eq!(git(&format!("show {id}:src/main.rs")), "fn main() {}\nstaged\nunstaged\n");
    assert_eq!(git(&format!("show {id}:README.md")), "edited\n");
    assert_eq!(git(&format!("rev-parse {id}^")), sandbox.shell("git rev-parse HEAD"));
    assert_eq!(git(&format!("diff --name-only {id}")), "src/main.rs\n");
    assert_eq!(git("for-each-ref").matches("refs/checkpoint/before-").count(), 3);
    assert_eq!(git(&format!("--no-pager grep -h -eOpen -e edited {id}")), "edited\n");
    assert_eq!(git(&format!("archive {id} | tar -xO README.md")), "edited\n");
    assert_eq!(
        sandbox.shell(&format!("cd src; alfred-hooks checkpoint git ls-tree --name-only {id} lib.rs")),
        "lib.rs\n"
    );
    assert_eq!(sandbox.tree(), before);
    sandbox.undo();
}

#[test]
fn a_branch_holds_no_ignored_file() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.write("data/private", "x");
    sandbox.agent_runs("rm -r src data");
    let name = sandbox.checkpoints()[0]["name"].as_str().unwrap().to_owned();
    sandbox.run(&["checkpoint", "branch", &name]).success();
    let files = sandbox.shell(&format!("git fsck --strict; git ls-tree -r --name-only {name}"));
    assert!(files.contains("src/untracked.bin") && !files.contains(".env") && !files.contains("data"), "{files}");
    assert!(sandbox.run(&["checkpoint", "branch", &name, "main"]).failure().contains("cannot make the branch main"));
}

#[test]
fn git_refuses_whatever_may_write() {
    let sandbox = Sandbox::with_work_in_progress();
    let id = sandbox.create_checkpoint();
    sandbox.shell("echo later >> README.md; touch notes; git config --global alias.wipe 'clean -fdx'");
    let before = sandbox.tree();
    for arguments in [
        "clean -fdx",
        "checkout ID -- README.md",
        "reset --hard",
        "stash",
        "rm -f README.md",
        "restore .",
        "read-tree -u --reset ID",
        "format-patch -1",
        "gc --prune=now",
        "push --mirror ../remote",
        "wipe",
        "-p clean -fdx",
        "-C src status",
        "--work-tree=.. status",
        "-c diff.external=rm diff",
        "diff --output=README.md",
        "log -S -- --output README.md",
        "archive -vo README.md ID",
        "archive --out=README.md ID",
        "grep -iOrm later",
        "grep --open=rm later",
    ] {
        let line = format!("checkpoint git {}", arguments.replace("ID", &id));
        let message = sandbox.run(&line.split(' ').collect::<Vec<_>>()).failure();
        assert!(message.contains("checkpoint restore"), "{arguments}: {message}");
    }
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn fsck_passes_on_a_sound_store_of_any_kind_of_project() {
    let flawed = r#"git cat-file commit HEAD | sed '/^author/s/ [-+][0-9]*$/ +051800/' |
        git hash-object -w -t commit --literally --stdin | xargs git update-ref HEAD"#;
    for (clone, setup) in [
        (None, "true"),
        (None, flawed),
        (None, "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm First"),
        (Some("--depth 1 file://$PWD/origin"), "true"),
        (Some("--filter=blob:none file://$PWD/origin"), "true"),
        (Some("--filter=tree:0 file://$PWD/origin"), "true"),
        (Some("--shared origin"), "git commit -q --allow-empty -m Own"),
    ] {
        let sandbox = Sandbox::with_repository();
        clone.into_iter().for_each(|options| sandbox.clone_project(options));
        sandbox.shell(setup);
        for change in ["true", "git commit -qam More; git gc -q --prune=now", "alfred-hooks checkpoint prune"] {
            sandbox.agent_runs("echo more >> README.md");
            sandbox.shell(change);
            let fsck = sandbox.run(&["checkpoint", "git", "fsck"]);
            assert_eq!(fsck.code, Some(0), "{clone:?}, {setup}, {change}: {fsck:?}");
        }
        assert!(sandbox.run(&["checkpoint", "git", "log", "--oneline"]).success().contains("before-"));
    }
}

#[test]
fn a_branch_holds_what_git_add_stages() {
    let module = "git clone -q . ../inner; git -c protocol.file.allow=always submodule -q add ../inner sub
        git commit -qm Submodule";
    for setup in [
        format!("{ENCRYPTION}; echo words > a.secret; echo words > 'src/b c.secret'"),
        format!("echo words > a.secret; git add a.secret; {ENCRYPTION}; touch -t 200101010000 a.secret"),
        format!("{ENCRYPTION}; echo .gitattributes >> .gitignore; echo words > a.secret"),
        r"echo '*.txt text' > .gitattributes; printf 'a\r\n' | tee a.txt > b.bin".to_owned(),
        r"printf 'a\r\n' > old; git add old; git config core.autocrlf input; printf 'b\r\n' | tee -a old > new"
            .to_owned(),
        "git config core.fileMode false; chmod +x README.md; ln -s src link; rm src/lib.rs".to_owned(),
        "git update-index --split-index; rm -r src; echo file > src; chmod +x src".to_owned(),
        "mkdir data; touch data/a data/b a.log; git add -f data/a; echo more > data/a".to_owned(),
        "git update-index --skip-worktree README.md; echo local > README.md".to_owned(),
        "git sparse-checkout set other; echo more >> README.md".to_owned(),
        "git sparse-checkout set --sparse-index other; echo more >> README.md".to_owned(),
        format!("{module}; touch sub/new; git -C sub commit -q --allow-empty -m Moved"),
        format!("{module}; git submodule -q deinit sub"),
        "git clone -q . nested".to_owned(),
        "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm First; touch new".to_owned(),
    ] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&setup);
        let id = sandbox.create_checkpoint();
        let before = sandbox.shell("git ls-files -v --stage; ls .git/*index*");
        sandbox.run(&["checkpoint", "branch", &id, "saved"]).success();
        assert_eq!(sandbox.shell("git ls-files -v --stage; ls .git/*index*"), before, "{setup}");
        let expected = sandbox.shell("git add -A && git ls-tree -r $(git write-tree)");
        assert_eq!(sandbox.shell("git fsck >&2 && git ls-tree -r saved"), expected, "{setup}");
        assert_eq!(sandbox.shell("git rev-parse saved^"), sandbox.shell("git rev-parse HEAD"), "{setup}");
    }
}

#[test]
fn a_branch_never_holds_the_plain_text_of_a_filtered_file() {
    for (later, is_made) in [
        ("rm .gitattributes a.secret", true),
        ("git config filter.crypt.required true; echo 'exit 1' > .git/cipher", false),
        ("rm .git/cipher", false),
        ("git config --remove-section filter.crypt", false),
        ("echo 'notes filter=crypt' >> .gitattributes", false),
    ] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!("{ENCRYPTION}; echo words | tee a.secret > notes"));
        let id = sandbox.create_checkpoint();
        sandbox.shell(later);
        let output = sandbox.run(&["checkpoint", "branch", &id, "saved"]);
        assert_eq!(output.code == Some(0), is_made, "{later}: {output:?}");
        assert_eq!(sandbox.shell("git show saved:a.secret || true"), if is_made { "jbeqf\n" } else { "" }, "{later}");
    }
}

#[test]
fn what_was_ignored_then_or_is_now_stays_out_of_diffs_and_branches() {
    let rules = "echo private > ~/rules; git config -f ~/included core.excludesFile '~/rules'";
    for (before, after) in [
        (format!("{rules}; git config include.path '~/included'"), "true"),
        ("git config core.ignoreCase true; echo PRIVATE >> .gitignore".to_owned(), "true"),
        ("echo private >> .gitignore".to_owned(), "git checkout .gitignore"),
        ("true".to_owned(), "echo private >> .gitignore"),
    ] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!("{before}; echo hidden words > private"));
        sandbox.agent_runs_approved("rm private");
        let id = sandbox.newest_checkpoint();
        sandbox.shell(after);
        for command in ["show", "diff"] {
            let text = sandbox.run(&["checkpoint", command, &id]).success();
            assert!(text.contains("D private: ignored by git") && !text.contains("hidden words"), "{before}: {text}");
        }
        sandbox.run(&["checkpoint", "branch", &id, "saved"]).success();
        assert!(!sandbox.shell("git ls-tree -r saved").contains("private"), "{before}");
    }
}

#[test]
fn content_stays_private_while_the_rules_cannot_be_read() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("echo hidden words > notes");
    let id = sandbox.create_checkpoint();
    let step = sandbox.checkpoints()[1]["id"].as_str().unwrap().to_owned();
    sandbox.shell("mkdir -p .git/info; ln -s exclude .git/info/exclude");
    let text = sandbox.run(&["checkpoint", "show", &step]).success();
    assert!(text.contains("cannot tell whether git ignores it") && !text.contains("+hidden words"), "{text}");
    assert!(sandbox.run(&["checkpoint", "branch", &id]).failure().contains("info/exclude"));
}

#[test]
fn a_filtered_file_is_shown_only_if_git_diff_would_show_its_text() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(ENCRYPTION);
    sandbox.agent_runs("echo words > a.secret; echo plain > notes");
    let show = || sandbox.run(&["checkpoint", "show", &sandbox.newest_checkpoint()]).success();
    let text = show();
    assert!(text.contains("the filter crypt") && !text.contains("+words") && text.contains("+plain"), "{text}");
    sandbox.shell("git config diff.crypt.textconv cat");
    assert!(show().contains("+words"));
}
