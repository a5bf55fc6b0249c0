//! The analysis in a small world: a project, a sibling repository and a home.

use std::fs;
use std::path::PathBuf;

use alfred_core::Environment;

use crate::{Analysis, Context, Settings};

pub(crate) struct World {
    _folder: tempfile::TempDir,
    project: PathBuf,
    environment: Environment,
    settings: Settings,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let files = "home/.bashrc home/notes/plan.md home/notes/README.md other/.git/HEAD other/README.md \
            app/README.md app/src/main.rs app/src/lib.rs app/src/old.bak app/docs/plan.md app/data/shop.db \
            app/node_modules/left-pad/old.bak app/libs/nested/.git/HEAD app/libs/nested/code.c";
        for file in files.split_whitespace().map(|file| base.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text\n").unwrap();
        }
        let project = base.join("app");
        git2::Repository::init_opts(
            &project,
            git2::RepositoryInitOptions::new()
                .initial_head("main")
                .unwrap(),
        )
        .unwrap();
        fs::write(
            project.join("data/down.sql"),
            "\u{feff}-- undo\r\nDROP TABLE orders;\r\n",
        )
        .unwrap();
        std::os::unix::fs::symlink(base.join("home/notes"), project.join("shortcut")).unwrap();
        let environment = Environment::isolated(&base.join("home"), &project);
        Self {
            _folder: folder,
            project,
            environment,
            settings: Settings::default(),
        }
    }

    fn context(&self) -> Context<'_> {
        Context {
            environment: &self.environment,
            settings: &self.settings,
            project: &self.project,
            cwd: &self.project,
        }
    }

    pub(crate) fn analyse(&self, command: &str) -> Analysis {
        self.context().command(command)
    }
}
