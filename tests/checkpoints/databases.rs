//! SQLite databases, at rest and in use.

use rusqlite::Connection;
use serde_json::json;

use crate::support::Sandbox;

fn open(sandbox: &Sandbox) -> Connection {
    Connection::open(sandbox.project.join("data/dev.db")).unwrap()
}

/// The connection is the server's. In WAL mode all rows are still in the log.
fn project(journal_mode: &str) -> (Sandbox, Connection) {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir data");
    let server = open(&sandbox);
    server.pragma_update(None, "journal_mode", journal_mode).unwrap();
    server.pragma_update(None, "wal_autocheckpoint", 0).unwrap();
    let rows =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 300) SELECT randomblob(5000) FROM n";
    server.execute_batch(&format!("CREATE TABLE users (photo); INSERT INTO users {rows}")).unwrap();
    (sandbox, server)
}

fn count(connection: &Connection) -> u32 {
    assert_eq!(connection.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    connection.query_row("SELECT count(*) FROM users", [], |row| row.get(0)).unwrap()
}

fn agent_executes(sandbox: &Sandbox, connection: &Connection, sql: &str) {
    sandbox
        .play(&Sandbox::call("Bash", &json!({"command": "npm run seed"})), || connection.execute_batch(sql).unwrap());
}

#[test]
fn a_server_that_has_it_open_sees_the_old_rows_again() {
    for journal_mode in ["wal", "delete", "truncate"] {
        let (sandbox, server) = project(journal_mode);
        agent_executes(&sandbox, &server, "DELETE FROM users WHERE rowid > 100");
        agent_executes(&sandbox, &server, "DROP TABLE users");
        assert_eq!(sandbox.checkpoints()[0]["files"], json!([{"path": "data/dev.db", "change": "modified"}]));
        for (command, rows) in [("undo", 100), ("undo", 300), ("redo", 100)] {
            sandbox.run(&[command]).success();
            assert_eq!(count(&server), rows, "{journal_mode}: {command}");
        }
    }
}

#[test]
fn the_rows_in_a_log_come_back_after_its_server_has_gone() {
    let (sandbox, server) = project("wal");
    // A copy has the files that a killed server leaves.
    sandbox.shell("cp -R data ../killed");
    drop(server);
    for script in ["rm -r data", "rm data/dev.db", "rm data/dev.db-wal"] {
        sandbox.shell("rm -r data; cp -R ../killed data");
        sandbox.agent_runs(script);
        sandbox.undo();
        assert_eq!(count(&open(&sandbox)), 300, "{script}");
    }
}

#[test]
fn a_checkpoint_leaves_the_files_alone_and_moving_the_log_in_is_no_change() {
    let (sandbox, server) = project("wal");
    let before = sandbox.shell("cksum data/*");
    sandbox.agent_runs("touch good");
    assert_eq!(sandbox.shell("cksum data/*"), before);
    sandbox.play(&Sandbox::call("Bash", &json!({"command": "make stop"})), || drop(server));
    assert_eq!(sandbox.checkpoints()[0]["files"], json!([]));
}

#[test]
fn a_transaction_that_is_under_way_is_not_saved() {
    let (sandbox, server) = project("delete");
    server.execute_batch("PRAGMA cache_size = 2; BEGIN; UPDATE users SET photo = zeroblob(5000)").unwrap();
    sandbox.run(&["checkpoint", "create"]).success();
    server.execute_batch("COMMIT").unwrap();
    sandbox.run(&["checkpoint", "restore", &sandbox.newest_checkpoint(), "data/dev.db"]).success();
    let blank: u32 =
        server.query_row("SELECT count(*) FROM users WHERE photo = zeroblob(5000)", [], |row| row.get(0)).unwrap();
    assert_eq!((count(&server), blank), (300, 0));
}
