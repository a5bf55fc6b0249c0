//! Draws a flow as a tree of text.

use alfred_base::text::one_line;

use super::{Flow, Node};
use crate::report::Tone;

/// A line and what hangs from it.
struct Item(String, Vec<Item>);

impl Flow {
    /// `paint` may colour a piece of text by its tone.
    pub fn tree(&self, paint: &dyn Fn(Tone, &str) -> String) -> String {
        let listed =
            |label: &str, items: &[String]| (!items.is_empty()).then(|| format!("{label} {}", items.join(", ")));
        let facts = [
            (!self.enabled).then(|| "disabled".to_owned()),
            listed("on", &self.on),
            self.when.as_ref().map(|when| format!("when {when}")),
            listed("after", &self.depends_on),
            self.background.then(|| "in the background".to_owned()),
            self.last_run.as_ref().map(|run| format!("last run {}", run.caption())),
        ];
        let mut lines = vec![paint(Tone::Progress, &self.name)];
        if !self.description.is_empty() {
            lines[0] += &format!(": {}", one_line(&self.description, 200));
        }
        lines.extend(facts.iter().flatten().map(|fact| format!("│  {}", one_line(fact, 300))));
        draw(&items(&self.nodes, paint), "", &mut lines);
        lines.join("\n")
    }
}

fn items(nodes: &[Node], paint: &dyn Fn(Tone, &str) -> String) -> Vec<Item> {
    let item = |node: &Node| match node {
        Node::Step { name, enabled: false, .. } => Item(format!("· {} (disabled)", one_line(name, 100)), Vec::new()),
        Node::Step { name, critical, result, .. } => {
            let name = one_line(name, 100) + if *critical { " (critical)" } else { "" };
            let Some(result) = result else {
                return Item(format!("· {name}"), Vec::new());
            };
            let (tone, mark, _) = result.look();
            let detail = (!result.detail.is_empty()).then(|| Item(one_line(&result.detail, 100), Vec::new()));
            Item(format!("{} {name}  {}", paint(tone, mark), result.caption()), Vec::from_iter(detail))
        }
        Node::Chain { name, nodes } => Item(format!("chain {}", paint(Tone::Progress, name)), items(nodes, paint)),
        Node::Parallel { branches } => Item("in parallel".to_owned(), items(branches, paint)),
        Node::Condition { test, then, otherwise } => {
            let branches = [("then", then), ("else", otherwise)].into_iter().filter(|(_, nodes)| !nodes.is_empty());
            let branches = branches.map(|(word, nodes)| Item(word.to_owned(), items(nodes, paint)));
            Item(format!("if {}", one_line(test, 300)), branches.collect())
        }
    };
    nodes.iter().map(item).collect()
}

fn draw(items: &[Item], indent: &str, lines: &mut Vec<String>) {
    for (index, Item(text, children)) in items.iter().enumerate() {
        let (joint, below) = if index + 1 == items.len() { ("└─", "   ") } else { ("├─", "│  ") };
        lines.push(format!("{indent}{joint} {text}"));
        draw(children, &format!("{indent}{below}"), lines);
    }
}
