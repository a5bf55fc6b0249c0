//! Whether a project's migrations go to a SQLite file, which checkpoints hold, or to a server.

use std::path::Path;

use crate::shell::{Shell, State};

/// Where frameworks name their database. The first that names one decides.
const SETTINGS: &str = "prisma/schema.prisma .env config/database.yml alembic.ini drizzle.config.* knexfile.* \
    settings.py config/settings.py config/config.json config/dev.exs appsettings.json";
const SERVERS: [&str; 6] = ["postgres", "pgsql", "mysql", "mariadb", "sqlserver", "mongodb"];

pub(crate) fn uses_file_database(shell: &mut Shell<'_>, state: &State) -> bool {
    let address = state.get("DATABASE_URL", shell.environment).into_iter().flatten().next();
    if let Some(is_file) = address.and_then(|address| names_file(&address)) {
        return is_file;
    }
    let mut paths =
        Vec::from_iter(SETTINGS.split_whitespace().flat_map(|name| shell.matching_paths(&state.path(name))));
    // Django keeps them in a folder that is named after the project.
    paths.extend(shell.matching_paths(&state.path("*")).into_iter().map(|folder| folder + "/settings.py"));
    paths.retain(|path| Path::new(path).is_file());
    paths.iter().find_map(|path| names_file(&shell.file(path, state)?.text)).unwrap_or(false)
}

/// `None` if the text names no database.
fn names_file(text: &str) -> Option<bool> {
    let lines =
        text.lines().map(str::trim_start).filter(|line| !line.starts_with(['#', ';']) && !line.starts_with("//"));
    let text = lines.collect::<String>().to_lowercase();
    if SERVERS.iter().any(|server| text.contains(server)) {
        return Some(false);
    }
    (text.contains("sqlite") || text.starts_with("file:")).then_some(true)
}
