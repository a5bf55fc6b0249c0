//! What the guard tells undo of a command.

use std::fs;

use alfred_core::checkpoint::Facts;

use super::World;

fn world() -> World {
    let world = World::new();
    let scripts = r#"{"scripts": {"test": "node run.js", "build": "rm -rf dist && tsc", "lint": "eslint --fix .",
        "check": "rm src/lib.rs", "other": "jest", "ship": "git commit -am x && git push"}}"#;
    fs::write(world.project.join("package.json"), scripts).unwrap();
    let targets = "all:\n\tcargo build\ntest:\n\t./run-tests\nlint:\n\tblack .\ncheck:\n\tsed -i s/a/b/ src/lib.rs\n";
    fs::write(world.project.join("Makefile"), targets).unwrap();
    let activate = "deactivate () {\n unset VIRTUAL_ENV\n hash -r 2> /dev/null\n}\ndeactivate nondestructive\n\
        if [ \"$OSTYPE\" = cygwin ]; then export VIRTUAL_ENV=$(cygpath /venv); fi\nexport PATH=/venv/bin:$PATH\n";
    fs::write(world.project.join("activate"), activate).unwrap();
    fs::create_dir(world.project.join("dist")).unwrap();
    fs::write(world.project.join(".gitignore"), "dist/\n").unwrap();
    world
}

/// Both lists have ` ¦ ` between their commands.
#[track_caller]
fn assert_splits(fact: impl Fn(&Facts) -> bool, with: &str, without: &str) {
    let world = world();
    let cases = [(with, true), (without, false)].map(|(list, has)| list.split('¦').map(move |text| (text.trim(), has)));
    let wrong = cases.into_iter().flatten().filter(|(command, has)| fact(&world.analyse(command).facts) != *has);
    assert_eq!(Vec::from_iter(wrong), []);
}

#[test]
fn only_git_that_may_write_counts() {
    assert_splits(
        |facts| facts.runs_git,
        "git commit -m x ¦ ls && git -C src stash ¦ npm run ship",
        "git status && touch a ¦ git log > log.txt ¦ git branch --list ¦ npm test",
    );
}

#[test]
fn checks_are_told_from_commands_that_may_change_source() {
    assert_splits(
        |facts| facts.only_checks,
        "npm test ¦ npm run build ¦ yarn test ¦ pnpm --filter api test:unit ¦ cargo +nightly clippy -- -D warnings ¦
         cd src && timeout 60 uv run pytest -x 2>&1 | tail -5 ¦ python3 -m pytest > out.txt ¦ npx tsc --noEmit ¦
         go vet ./... && go test ./... | tee log ¦ ./gradlew clean test ¦ mvn -q verify ¦ make -j 4 test ¦ ruff check . ¦
         cargo fmt --check ¦ bash -c 'CI=1 npx vitest run' ¦ python manage.py test ¦ .venv/bin/mypy . ¦ dotnet build ¦
         source activate && pytest -q ¦ export PYTHONPATH=src; set -e; pytest ¦ npm run build --workspace api ¦
         pytest && rm README.md ¦ git add -A && npm test ¦ mkdir -p out && sed -i s/a/b/ README.md && pytest",
        "make ¦ make lint ¦ make check ¦ make test install ¦ npm run lint ¦ npm run check ¦ npm run other ¦ ls ¦
         npm test -- -u ¦ npx eslint --fix . ¦ cargo clippy --fix ¦ cargo fmt && cargo test ¦ ./tool.sh ¦ echo a > b ¦
         npm run lint:fix ¦ pytest && rm \"$(cat list)\" ¦ npm install && npm test ¦ ./gradlew spotlessApply test ¦
         pytest; python3 tool.py ¦ npm test && git stash ¦ pytest --snapshot-update ¦ go test ./... -update ¦
         python3 -c \"import os; os.system('pytest'); work()\"",
    );
}

#[test]
fn all_is_named_only_beyond_doubt() {
    assert_splits(
        |facts| facts.names_all,
        "rm -r src ¦ mv src lib ¦ cp README.md docs/ ¦ mkdir -p a/b && touch a/b/c ¦ sed -i 's/a/b/g' src/*.rs ¦
         echo a >> README.md ¦ git add -A && git commit -m x ¦ git branch -D old; git tag v1 ¦ git checkout -b new ¦
         cp -r src copy",
        "rm \"$(cat list)\" ¦ echo a > \"$(cat name)\" ¦ sed -i.bak s/a/b/ README.md ¦ sed -i 'w other' README.md ¦
         cp -b README.md docs/plan.md ¦ cp -r src/. docs ¦ git checkout main ¦ git stash ¦ git reset --hard ¦ npm test ¦
         touch a && ./tool ¦ tar xf a.tar ¦ find src -mtime +3 -delete ¦ mv src old-$(date +%F) ¦ mkdir $(date +%F) ¦
         chmod +x README.md ¦ alfred-hooks undo; touch a ¦ cp \"$(cat name)\" docs/",
    );
    let world = world();
    assert_eq!(world.analyse("mkdir -p a/b").writes, [world.project.join("a")]);
    fs::create_dir_all(world.project.join(".git/hooks")).unwrap();
    fs::write(world.project.join(".git/hooks/pre-commit"), "").unwrap();
    assert!(!world.analyse("git commit -m x").facts.names_all);
}

#[test]
fn what_no_checkpoint_takes_back_is_told_without_the_commands_text() {
    assert_splits(
        |facts| facts.lasting.len() == 1 && !facts.lasting[0].contains("hunter2"),
        "git push origin hunter2 ¦ git push -f origin hunter2 ¦ npm run ship ¦ npm i hunter2 ¦ npm i -g hunter2 ¦ yarn ¦
         python3 -m pip install hunter2 ¦ uv add a && uv add b ¦ cargo publish ¦ fly deploy ¦ npx prisma migrate deploy ¦
         python manage.py migrate ¦ psql -c \"insert into t values ('hunter2')\" ¦ psql -c 'drop table hunter2' ¦
         kubectl delete namespace hunter2 ¦ sudo apt-get install -y jq ¦ gh pr create --fill",
        "git push --dry-run ¦ git push -n ¦ git --no-pager stash push ¦
         git commit -m push ¦ npm test ¦ npm publish --dry-run ¦ yarn -v ¦
         psql -c 'select 1' ¦ sqlite3 data/shop.db 'insert into t values (1)' ¦ rm -r ~/notes ¦ cargo add serde ¦
         DATABASE_URL=file:dev.db npx prisma migrate dev ¦ docker run --rm python pip install rich ¦ terraform plan ¦
         psql -c 'begin; insert into t values (1); rollback'",
    );
    let world = world();
    assert!(world.analyse("pnpm add left-pad").facts.lasting[0].contains("`pnpm install`"));
    fs::write(world.project.join("src/settings.py"), "ENGINE = 'django.db.backends.sqlite3'").unwrap();
    assert!(world.analyse("python manage.py migrate").facts.lasting.is_empty());
}

#[test]
fn php_has_checks_too() {
    assert_splits(
        |facts| facts.only_checks,
        "composer test ¦ composer run test ¦ ./vendor/bin/sail test ¦ sail artisan test ¦ vendor/bin/pint --test",
        "composer install ¦ composer run lint:fix ¦ vendor/bin/pint ¦ sail artisan migrate",
    );
}

#[test]
fn a_job_that_is_not_waited_for_outlives_its_command() {
    assert_splits(
        |facts| facts.detaches,
        "./a & ¦ (sleep 5; rm a) >log 2>&1 & ./b",
        "./a && ./b ¦ ./a | ./b ¦ ./a & ./b & wait",
    );
}
