//! Reads a SPEC's head as people write it, which is often not valid YAML.

/// What the top of a SPEC says.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Head {
    /// The folder's, less any words after the id that the front matter gives.
    pub(super) id: String,
    pub(super) is_unclosed: bool,
    pub(super) title: Option<String>,
    /// In lower case.
    pub(super) status: Option<String>,
    pub(super) priority: Option<String>,
}

pub(super) fn parse(text: &str, id: &str) -> Head {
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let (above, fields, below) = match fences(&lines) {
        Some((open, close)) => (&lines[..open], &lines[open + 1..close], &lines[close + 1..]),
        None => (&[][..], &[][..], &lines[..]),
    };
    let id = field(fields, "id")
        .map(|own| own.trim_start_matches("SPEC-"))
        .filter(|own| {
            own.ends_with(|last: char| last.is_ascii_digit())
                && id.strip_prefix(own).is_some_and(|rest| rest.starts_with(['-', '_']))
        })
        .unwrap_or(id);
    let headings = || above.iter().chain(below).filter_map(|line| line.trim_start().strip_prefix("# "));
    let named = headings().find_map(|heading| Some(heading.split_once(id)?.1));
    let named = named
        .map(|title| title.trim_start_matches([':', '：', '-', '–', '—', '|', ']', ' ']))
        .filter(|title| !title.is_empty());
    Head {
        id: id.to_owned(),
        is_unclosed: below.len() == lines.len() && lines.first() == Some(&"---"),
        title: named
            .or_else(|| field(fields, "title"))
            .or_else(|| headings().next())
            .map(|title| title.trim().to_owned()),
        status: field(fields, "status").map(str::to_lowercase),
        priority: field(fields, "priority").map(str::to_lowercase),
    }
}

/// The positions of the two `---` lines, if only titles and comments come before them.
fn fences(lines: &[&str]) -> Option<(usize, usize)> {
    let mut in_comment = false;
    let open = lines.iter().map(|line| line.trim_start()).position(|line| {
        let is_comment = in_comment || line.starts_with("<!--");
        in_comment = is_comment && !line.contains("-->");
        !is_comment && !line.starts_with('#')
    })?;
    let is_fence = |line: &str| line.trim_start() == "---";
    let length = lines[open + 1..].iter().position(|line| is_fence(line) || *line == "...")?;
    is_fence(lines[open]).then_some((open, open + 1 + length))
}

/// The value of a top-level key, without quotes or a comment.
fn field<'a>(fields: &[&'a str], name: &str) -> Option<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let top_level = indent(fields.iter().find(|line| !line.trim_start().starts_with('#'))?);
    let value = fields.iter().filter(|line| indent(line) <= top_level).find_map(|line| {
        let (key, value) = line.split_once([':', '：'])?;
        key.trim().trim_matches(['"', '\'']).eq_ignore_ascii_case(name).then_some(value.trim())
    })?;
    let value = match value.strip_prefix(['"', '\'', '“', '‘']) {
        Some(quoted) if value.starts_with(['"', '“']) => quoted.split(['"', '”']).next()?,
        Some(quoted) => quoted.split(['\'', '’']).next()?,
        None if value.starts_with('#') => return None,
        None => value.split(" #").next()?.split("\t#").next()?.split("<!--").next()?,
    };
    Some(value.trim()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(text: &str) -> Option<String> {
        parse(text, "AUTH-001").status
    }

    #[test]
    fn every_usual_spelling_of_completed_counts() {
        for text in [
            "---\nstatus: completed\nauthor: @me\n---\n",
            "---\r\nStatus: \"Completed\"\r\n---\r\n",
            "\n\n--- \n# a comment\nSTATUS : 'completed' # since May\n---",
            "# @SPEC:AUTH-001: Login\n\n---\nstatus:\tcompleted  # done\n---\n",
            "<!-- one\ntwo -->\n---\n  \"status\": completed\n...\n",
            "---\rreview:\r  status: draft\rstatus:completed\r---\r",
        ] {
            assert_eq!(status(text).as_deref(), Some("completed"), "{text:?}");
        }
    }

    #[test]
    fn only_the_leading_front_matter_s_own_status_counts() {
        for text in [
            "",
            "status: completed\n",
            "---\nreview_status: completed\n# status: completed\n---\nstatus: completed\n",
            "---\nreview:\n  status: completed\n---\n",
            "---\nstatus: completed\n",
            "# Title\nSome prose.\n---\nstatus: completed\n---\n",
        ] {
            assert_eq!(status(text), None, "{text:?}");
        }
    }

    #[test]
    fn the_title_is_the_heading_that_names_the_spec() {
        for text in [
            "---\n# required fields\nid: AUTH-001\n---\n# HISTORY\n# @SPEC:AUTH-001: 로그인 flow",
            "# SPEC-AUTH-001 — 로그인 flow\n",
            "---\ntitle: \"로그인 flow\"\n---\n# HISTORY\n",
            "# 로그인 flow\r\n",
        ] {
            assert_eq!(parse(text, "AUTH-001").title.as_deref(), Some("로그인 flow"), "{text:?}");
        }
    }
}
