//! Reads how many tests passed from the reports of test tools.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub(super) passed: u64,
    pub(super) failed: u64,
    pub(super) skipped: u64,
}

impl Counts {
    pub(super) fn plus(self, other: Self) -> Self {
        let Self { passed, failed, skipped } = other;
        Self { passed: self.passed + passed, failed: self.failed + failed, skipped: self.skipped + skipped }
    }

    /// `number` tests with the result that some tool calls `word`.
    fn of_word(word: &str, number: u32) -> Option<Self> {
        let (number, none) = (number.into(), Self::default());
        match word {
            "pass" | "passed" | "passing" => Some(Self { passed: number, ..none }),
            "fail" | "failed" | "failing" | "error" | "errors" | "cancelled" => Some(Self { failed: number, ..none }),
            "skip" | "skipped" | "ignored" | "pending" | "todo" => Some(Self { skipped: number, ..none }),
            _ => None,
        }
    }

    pub(super) fn of_junit(xml: &str) -> Option<Self> {
        let suite = |tag: &str| {
            let number = |name| attribute(tag, name).and_then(|text| text.parse::<u32>().ok()).map(u64::from);
            let (failed, skipped) =
                (number("failures")? + number("errors").unwrap_or(0), number("skipped").unwrap_or(0));
            Some(Self { passed: number("tests")?.saturating_sub(failed + skipped), failed, skipped })
        };
        xml.split("<testsuite ").skip(1).filter_map(suite).reduce(Self::plus)
    }

    /// The output of `go test -json`: its counts, and its text without the tests that went well.
    pub(super) fn of_go_events(output: &str) -> (Option<Self>, String) {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Event {
            action: String,
            test: Option<String>,
            output: Option<String>,
        }
        let (mut counts, mut text) = (None, String::new());
        for line in output.split_inclusive('\n') {
            let Ok(event) = serde_json::from_str::<Event>(line) else {
                text += line;
                continue;
            };
            let counted = event.test.and_then(|_| Self::of_word(&event.action, 1));
            counts = Some(counts.unwrap_or_default()).map(|sum: Self| sum.plus(counted.unwrap_or_default()));
            let is_news = |line: &String| !line.starts_with("=== ") && !line.trim_start().starts_with("--- PASS");
            text.extend(event.output.filter(is_news));
        }
        (counts, text)
    }

    /// The closing lines of cargo, Jest, Vitest, Mocha, pytest and `node --test`.
    pub(super) fn of_summary(output: &str) -> Option<Self> {
        let of_line = |line: &str| {
            let words: Vec<&str> =
                line.split(|c: char| c.is_whitespace() || ",;|=".contains(c)).filter(|word| !word.is_empty()).collect();
            let is_summary = match words[..] {
                ["#" | "ℹ", word, number] => return Self::of_word(word, number.parse().ok()?),
                ["test", "result:", ..] | ["Tests:" | "Tests", ..] | [_, "passing" | "failing" | "pending", ..] => true,
                [.., "in", time] => time.ends_with('s'),
                _ => false,
            };
            let pairs = words.windows(2).filter(|_| is_summary);
            pairs.filter_map(|pair| Self::of_word(pair[1], pair[0].parse().ok()?)).reduce(Self::plus)
        };
        output.lines().filter_map(of_line).reduce(Self::plus)
    }
}

/// An attribute of the XML tag whose attributes `tag` starts with.
pub(super) fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let mut pieces = tag.split('>').next()?.split(['"', '\'']);
    std::iter::from_fn(|| Some((pieces.next()?, pieces.next()?)))
        .find(|(before, _)| before.trim().trim_end_matches(['=', ' ']) == name)
        .map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPECTED: Option<Counts> = Some(Counts { passed: 3, failed: 1, skipped: 2 });

    #[test]
    fn each_tools_summary_gives_the_same_counts() {
        for summary in [
            "test a ... ok\ntest result: ok. 2 passed; 0 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.00s\n\
             test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 9 filtered out; finished in 0.01s",
            "Test Suites: 1 failed, 1 total\nTests:       1 failed, 2 skipped, 3 passed, 6 total",
            " Test Files  1 failed (1)\n      Tests  1 failed | 3 passed | 2 skipped (6)",
            "  3 passing (9ms)\n  2 pending\n  1 failing\n\n  1) says that 7 passed",
            "# tests 6\n# suites 1\n# pass 3\n# fail 1\n# skipped 2",
            "ℹ tests 6\r\nℹ pass 3\r\nℹ fail 1\r\nℹ skipped 2\r\nℹ duration_ms 41.2",
            "==== 1 failed, 3 passed, 2 skipped in 0.05s ====",
        ] {
            assert_eq!(Counts::of_summary(summary), EXPECTED, "{summary}");
        }
        assert_eq!(Counts::of_summary("all good"), None);
    }

    #[test]
    fn junit_errors_count_as_failures() {
        let xml =
            r#"<testsuites tests="99"><testsuite name="a" errors="1" failures="0" skipped="2" tests="6"></testsuite>"#;
        assert_eq!(Counts::of_junit(xml), EXPECTED);
    }
}
