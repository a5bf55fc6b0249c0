//! `test-pattern-validator`: habits that make tests hard to read or to trust.

use super::mask::Language;
use super::source::{Finding, Source, block, each};

const LONGEST_GENERIC_NAME: usize = 10;
const TOO_MANY_EXPECTS: usize = 6;

pub(crate) fn findings(source: &Source<'_>) -> Vec<Finding> {
    let name = source.name;
    match source.language {
        Language::Script if name.contains(".test.") || name.contains(".spec.") => in_script(source),
        Language::Python if is_python_test(name) => in_python(source),
        _ => Vec::new(),
    }
}

pub(crate) fn is_python_test(name: &str) -> bool {
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

fn in_script(source: &Source<'_>) -> Vec<Finding> {
    let mut findings =
        each(source.find("console", r"\.(log|warn|error)\s*\("), "remove the console call from the test");
    let mut tests = 0;
    for word in ["it", "test"] {
        for place in source.find_bare(word, r#"(?:\.\w+)*\s*\(\s*(?:['"`]( *)['"`])?"#) {
            tests += 1;
            let name = source.original(word, &place, 1);
            if is_generic(name) {
                findings
                    .push(Finding::new(place.0, format!("the generic test name `{name}` does not say what is tested")));
            }
        }
    }
    for word in ["it", "test", "describe", "suite", "context"] {
        findings
            .extend(each(source.find_bare(word, r"(\.\w+)*\.only\b"), "`.only` keeps the other tests from running"));
        let mut skips = source.find_bare(word, r"(\.\w+)*\.skip\b");
        skips.retain(|(offset, _)| !is_explained(source, *offset));
        findings.extend(each(skips, "`.skip` needs a TODO, a FIXME or a reason beside it"));
    }
    let lines = source.lines();
    if source.find("beforeEach", "").is_empty() {
        let shared = lines.iter().filter(|line| line.indent == 0 && line.code.starts_with("let "));
        let problem = "a top-level `let` is shared between tests; reset it in `beforeEach`";
        findings.extend(shared.map(|line| Finding::new(line.offset, problem)));
    }
    let expects: Vec<usize> =
        lines.iter().filter(|line| line.code.contains("expect(")).map(|line| line.offset).collect();
    if tests > 0 && expects.len() / tests >= TOO_MANY_EXPECTS {
        let problem = format!("the tests average {TOO_MANY_EXPECTS} or more `expect` lines; split them");
        findings.push(Finding::new(expects[0], problem));
    }
    findings
}

fn is_generic(name: &str) -> bool {
    let lower = name.to_lowercase();
    let words = || lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let is_filler =
        |word| matches!(word, "test" | "tests" | "it" | "should" | "work" | "ok" | "foo" | "bar" | "case" | "temp");
    (1..=LONGEST_GENERIC_NAME).contains(&name.chars().count())
        && (words().all(is_filler) || words().any(|word| matches!(word, "works" | "todo")))
}

fn is_explained(source: &Source<'_>, offset: usize) -> bool {
    let (number, _) = source.line_at(offset);
    let mut near = (number.saturating_sub(3)..=number + 1).map(|number| source.line(number).to_lowercase());
    near.any(|line| ["todo", "fixme", "reason"].iter().any(|word| line.contains(word)))
}

fn in_python(source: &Source<'_>) -> Vec<Finding> {
    let mut findings = each(source.find_bare("print", r"\s*\("), "remove `print(` from the test");
    for (offset, name) in source.find("def", r"\s+(\w+)") {
        let is_camel_case = |part: &str| part.starts_with(char::is_lowercase) && part.contains(char::is_uppercase);
        if matches!(&name[1], "setUp" | "tearDown" | "setUpClass" | "tearDownClass") {
            findings.push(Finding::new(offset, format!("use a pytest fixture in place of `{}`", &name[1])));
        } else if name[1].starts_with("test") && name[1].split('_').any(is_camel_case) {
            findings.push(Finding::new(offset, format!("`{}` is camelCase; name tests in snake_case", &name[1])));
        }
    }
    // The first argument of `skip` is its reason, and that of `skipif` its condition.
    for (mark, sign_of_reason) in [("mark.skip", &["reason", "'", "\""][..]), ("mark.skipif", &["reason"])] {
        let mut marks = source.find(mark, r"(\((?:[^()]|\([^()]*\))*\))?");
        marks.retain(|(_, arguments)| !sign_of_reason.iter().any(|sign| arguments[0].contains(sign)));
        findings.extend(each(marks, "a skip mark needs a `reason`"));
    }

    let lines = source.lines();
    let is_async_mark = |code: &str| code.contains("mark.asyncio") || code.contains("mark.anyio");
    // A mark that is no decorator is `pytestmark`, which covers the module.
    let is_module_marked = lines.iter().any(|line| is_async_mark(line.code) && !line.code.starts_with('@'));
    let (mut is_marked, mut marked_class_indent) = (false, None);
    for (index, line) in lines.iter().enumerate() {
        marked_class_indent = marked_class_indent.filter(|indent| line.indent > *indent);
        if line.code.starts_with("async def test") && !is_marked && !is_module_marked && marked_class_indent.is_none() {
            findings.push(Finding::new(line.offset, "an async test needs `@pytest.mark.asyncio`"));
        }
        if line.code.starts_with("class ") && is_marked {
            marked_class_indent = Some(line.indent);
        }
        is_marked = is_async_mark(line.code) || is_marked && !line.starts_with_any(&["def ", "async def ", "class "]);
        if line.code.starts_with("class Test") {
            let body = block(&lines[index..]);
            let is_empty_collection =
                |code: &str| code.split_once('=').is_some_and(|(_, value)| matches!(value.trim(), "[]" | "{}"));
            let shared = body.iter().filter(|line| line.indent == body[0].indent && is_empty_collection(line.code));
            let problem = "a mutable class attribute is shared between tests; use a fixture";
            findings.extend(shared.map(|line| Finding::new(line.offset, problem)));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::super::assert_findings;
    use super::*;

    #[test]
    fn scripts() {
        let many = format!("test('checks it all', () => {{\n{}}})", "expect(a).toBe(1)\n".repeat(6));
        assert_findings(
            findings,
            &[
                ("a.test.ts", "it('adds one', () => { expect(/a/.test('ok')).toBe(db.skip(1).only()) })", ""),
                ("a.test.ts", "// console.log(1); it.only(\nit('does not call console.log()', () => {})", ""),
                ("a.ts", "it('works', () => console.log(1))", ""),
                ("a.test.ts", "it('works', () => {})", "generic"),
                ("a.spec.jsx", "test(\n  \"test1\", () => {})", "generic"),
                ("a.test.js", "it('networks', () => {})", ""),
                ("a.test.js", "let user\n", "top-level `let`"),
                ("a.test.js", "let user\nbeforeEach(() => {\n  let other\n})", ""),
                ("a.test.js", &many, "`expect` lines"),
                ("a.test.js", &many.replacen("expect", "", 1), ""),
                ("a.test.tsx", "console.warn('x')", "console"),
                ("a.test.js", "describe.only('the parser', () => {})", "`.only`"),
                ("a.test.js", "it.skip('parses dates', () => {})", "`.skip`"),
                ("a.test.js", "// TODO: time zones\nit.skip('parses dates', () => {})", ""),
            ],
        );
    }

    #[test]
    fn python() {
        assert_findings(
            findings,
            &[
                (
                    "test_a.py",
                    "def test_raises_ValueError():\n    '''print(x)'''\n    pprint(1)  # print(1)\n    items = []\n",
                    "",
                ),
                ("helper.py", "def testLogin():\n    print(1)\n", ""),
                ("test_a.py", "def testLogin():\n    pass\n", "camelCase"),
                ("a_test.py", "class TestA:\n    def setUp(self):\n        self.items = []\n", "fixture in place of"),
                ("test_a.py", "class TestA:\n    items: list = []\n", "mutable class attribute"),
                ("test_a.py", "def test_a():\n    print(1)\n", "print("),
                ("test_a.py", "@pytest.mark.skip\ndef test_a(): ...\n", "reason"),
                ("test_a.py", "@pytest.mark.skipif(os.name == 'nt')\ndef test_a(): ...\n", "reason"),
                (
                    "test_a.py",
                    "@pytest.mark.skipif(\n    old(),\n    reason='slow')\n@pytest.mark.skip('slow')\ndef test_a(): ...\n",
                    "",
                ),
                ("test_a.py", "@pytest.mark.asyncio\nasync def test_a(): ...\nasync def test_b(): ...\n", "asyncio"),
                ("test_a.py", "@pytest.mark.asyncio\nclass TestA:\n    async def test_a(self): ...\n", ""),
                ("test_a.py", "pytestmark = pytest.mark.asyncio\ndef helper(): ...\nasync def test_a(): ...\n", ""),
            ],
        );
    }
}
