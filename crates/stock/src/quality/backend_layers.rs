//! `backend-layer-validator`: routers, services, repositories and schemas each keep to their job.

use super::mask::Language;
use super::python_imports::{Import, imports, place_of_file};
use super::source::{Finding, Line, Source, block, each};

const LONGEST_ROUTE: usize = 40;
const MOST_NESTED_LINES: usize = 2;
const MOST_LONG_CONDITIONS: usize = 2;
const MOST_SCHEMA_METHODS: usize = 5;

const FUNCTIONS: [&str; 2] = ["def ", "async def "];
const LOOPS: [&str; 3] = ["for ", "async for ", "while "];
const BRANCHES: [&str; 3] = ["if ", "elif ", "try:"];

pub(crate) fn findings(source: &Source<'_>) -> Vec<Finding> {
    match place_of_file(source).filter(|_| source.language == Language::Python) {
        Some(("routers", _)) => in_router(source),
        Some(("services", _)) => in_service(source),
        Some(("repositories", _)) => in_repository(source),
        Some(_) => in_schemas(source),
        None => Vec::new(),
    }
}

/// One finding for each import statement with a name that passes `test`.
fn importing(source: &Source<'_>, problem: &str, test: impl Fn(&Import<'_>) -> bool) -> Vec<Finding> {
    let mut offsets: Vec<usize> =
        imports(source).iter().filter(|import| test(import)).map(|import| import.offset).collect();
    offsets.dedup();
    offsets.into_iter().map(|offset| Finding::new(offset, problem)).collect()
}

fn in_router(source: &Source<'_>) -> Vec<Finding> {
    let mut findings = importing(source, "a router does not import SQLAlchemy; go through a service", |import| {
        import.path.first() == Some(&"sqlalchemy")
    });
    for session in ["db", "session", "db_session"] {
        let calls = source.find(session, r"\.(add|add_all|delete|commit|flush|rollback|refresh|execute|scalars?)\s*\(");
        findings.extend(each(calls, "a database session call belongs in a repository, not a router"));
    }
    for query in ["select", "insert", "update", "delete"] {
        findings.extend(each(source.find_bare(query, r"\("), "query building belongs in a repository, not a router"));
    }
    let lines = source.lines();
    let is_route = |line: &Line<'_>| {
        let method = line.code.strip_prefix('@').and_then(|call| call.split('(').next()?.rsplit('.').next());
        matches!(method, Some("get" | "post" | "put" | "patch" | "delete" | "route" | "api_route" | "websocket"))
    };
    let (mut follows_route, mut loop_end) = (false, 0);
    for (index, line) in lines.iter().enumerate() {
        follows_route |= is_route(line);
        if line.starts_with_any(&FUNCTIONS)
            && std::mem::take(&mut follows_route)
            && block(&lines[index..]).len() > LONGEST_ROUTE
        {
            let problem = format!("the route is over {LONGEST_ROUTE} lines; move its logic to a service");
            findings.push(Finding::new(line.offset, problem));
        }
        if index >= loop_end && line.starts_with_any(&LOOPS) {
            let body = block(&lines[index..]);
            loop_end = index + 1 + body.len();
            let is_control = |line: &&Line<'_>| line.starts_with_any(&LOOPS) || line.starts_with_any(&BRANCHES);
            if body.iter().filter(is_control).count() > MOST_NESTED_LINES {
                findings.push(Finding::new(line.offset, "the loop holds nested business logic; move it to a service"));
            }
        }
    }
    findings
}

fn in_service(source: &Source<'_>) -> Vec<Finding> {
    let mut findings =
        importing(source, "a service does not import Request or Response; pass it plain values", |import| {
            matches!(import.path[..], ["fastapi" | "starlette" | "flask", .., "Request" | "Response"])
        });
    findings.extend(each(source.find("HTTPException", r"\s*\("), "a service raises its own errors, not HTTPException"));
    for kind in ["", "JSON", "HTML", "PlainText", "Redirect", "Streaming", "File"] {
        let responses = source.find_bare(&format!("{kind}Response"), r"\(");
        findings.extend(each(responses, "a response object belongs in a router, not a service"));
    }
    findings
}

fn in_repository(source: &Source<'_>) -> Vec<Finding> {
    let mut findings = importing(source, "a repository imports neither services nor routers", |import| {
        matches!(import.place(source), Some(("services" | "routers", _)))
    });
    findings.extend(each(source.find("HTTPException", ""), "a repository knows nothing of HTTPException"));
    let lines = source.lines();
    let parts = |line: &Line<'_>| 1 + line.code.split_whitespace().filter(|word| matches!(*word, "and" | "or")).count();
    let mut long = lines.iter().filter(|line| line.starts_with_any(&["if ", "elif "]) && parts(line) >= 3);
    let problem = format!("over {MOST_LONG_CONDITIONS} three-part conditions are business logic; move it to a service");
    findings.extend(long.nth(MOST_LONG_CONDITIONS).map(|line| Finding::new(line.offset, problem)));
    findings
}

fn in_schemas(source: &Source<'_>) -> Vec<Finding> {
    let lines = source.lines();
    let mut methods = lines.iter().filter(|line| line.indent > 0 && line.starts_with_any(&FUNCTIONS));
    let problem = format!("the schemas have over {MOST_SCHEMA_METHODS} methods; move their logic to a service");
    Vec::from_iter(methods.nth(MOST_SCHEMA_METHODS).map(|line| Finding::new(line.offset, problem)))
}

#[cfg(test)]
mod tests {
    use super::super::assert_findings;
    use super::*;

    #[test]
    fn routers() {
        let route =
            |lines| format!("@router.get('/')\nasync def read(\n    id: int,\n):\n{}", "    step()\n".repeat(lines));
        let nested = |lines| format!("def f():\n    for a in b:\n{}", "        if a: pass\n".repeat(lines));
        assert_findings(
            findings,
            &[
                (
                    "app/routers/a.py",
                    "@router.delete('/{id}')\ndef delete(id):\n    '''db.commit()'''\n    seen.update(service.delete(id))  # select(x)\n",
                    "",
                ),
                ("app/routers/a.py", "def f():\n    await db.commit()\n", "session call"),
                ("app/routers/a.py", "def f():\n    return select(User)\n", "query building"),
                ("app/routers/a.py", "from sqlalchemy import and_, or_\n", "SQLAlchemy"),
                ("app/routers/a.py", &route(39), "over 40 lines"),
                ("app/routers/a.py", &route(38), ""),
                ("app/routers/a.py", &nested(3), "nested"),
                ("app/routers/a.py", &nested(2), ""),
                ("app/models/a.py", "db.commit()\n", ""),
            ],
        );
    }

    #[test]
    fn services_repositories_and_schemas() {
        let conditions = |count| "if a and b or c:\n    pass\n".repeat(count);
        let methods = |count| format!("class A:\n{}", "    def f(self): ...\n".repeat(count));
        assert_findings(
            findings,
            &[
                (
                    "app/services/a.py",
                    "from requests import Response\ndef f():\n    return UserResponse('HTTPException(')\n",
                    "",
                ),
                ("app/services/a.py", "raise HTTPException(404)\n", "HTTPException"),
                ("app/services/a.py", "from fastapi import Depends, Request\n", "Request or Response"),
                ("app/services/a.py", "return JSONResponse({})\n", "response object"),
                ("app/repositories/a.py", "from fastapi import HTTPException\n", "HTTPException"),
                ("app/repositories/a.py", "from app.services import users\n", "neither services"),
                ("app/repositories/a.py", &conditions(3), "three-part"),
                ("app/repositories/a.py", &conditions(2), ""),
                ("app/schemas/a.py", &methods(6), "over 5 methods"),
                ("app/schemas/a.py", &methods(5), ""),
            ],
        );
    }
}
