//! What a Python file imports, and the backend layer of the file and of each import.

use super::source::Source;

const LAYERS: [&str; 4] = ["routers", "services", "repositories", "schemas"];

/// One imported name, as its whole dotted path.
pub(super) struct Import<'a> {
    pub(super) offset: usize,
    pub(super) path: Vec<&'a str>,
}

/// A layer, and the module or package directly inside it.
pub(super) type Place<'a> = (&'a str, Option<&'a str>);

pub(super) fn imports<'a>(source: &'a Source<'_>) -> Vec<Import<'a>> {
    let names = |list: &'a str| {
        list.split(',').filter_map(|name| {
            name.trim_matches(|c: char| c.is_whitespace() || "()\\".contains(c)).split_whitespace().next()
        })
    };
    let dotted = |name: &'a str| name.split('.').filter(|part| !part.is_empty());
    let starts_line = |offset: usize| {
        source.code[..offset].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| "\n;:".contains(last))
    };
    let mut imports = Vec::new();
    for (offset, found) in source.find("from", r"\s+(\.*)([\w.]*)\s+import\s*(\([^)]*|(?:[^\n;\\]|\\\r?\n)*)") {
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        let package = match group(1).len() {
            0 => &[][..],
            dots => &source.folders[..source.folders.len().saturating_sub(dots - 1)],
        };
        let path = |name| package.iter().copied().chain(dotted(group(2))).chain([name]).collect();
        imports.extend(names(group(3)).map(|name| Import { offset, path: path(name) }));
    }
    for (offset, found) in
        source.find("import", r"[ \t]+([^\n;]*)").into_iter().filter(|(offset, _)| starts_line(*offset))
    {
        let list = found.get(1).map_or("", |group| group.as_str());
        imports.extend(names(list).map(|name| Import { offset, path: dotted(name).collect() }));
    }
    imports
}

pub(super) fn place_of_file<'a>(source: &Source<'a>) -> Option<Place<'a>> {
    let index = source.folders.iter().rposition(|folder| LAYERS.contains(folder))?;
    Some((source.folders[index], source.folders.get(index + 1).copied().or(source.name.strip_suffix(".py"))))
}

impl<'a> Import<'a> {
    /// `None` also for a layer's name deep inside some other distribution, as in `google.ads.services`.
    pub(super) fn place(&self, source: &Source<'_>) -> Option<Place<'a>> {
        let index = self.path.iter().rposition(|part| LAYERS.contains(part))?;
        let is_ours = index <= 1 || self.path[0] == "app" || source.folders.contains(&self.path[0]);
        is_ours.then(|| (self.path[index], self.path.get(index + 1).copied()))
    }
}
