//! Draws a flow as a Mermaid flowchart.

use super::{Flow, Node};
use crate::report::Tone;

/// The nodes that lead on to whatever comes next, each with the start of its arrow.
type Ends = Vec<String>;

#[derive(Default)]
struct Chart {
    shapes: Vec<String>,
    /// Kept apart, because an arrow inside a subgraph would pull its ends in.
    arrows: Vec<String>,
}

impl Flow {
    pub fn mermaid(&self) -> String {
        let mut chart = Chart::default();
        let mut ends = Ends::new();
        for (shape, texts) in [([">", "]"], &self.on), (["[[", "]]"], &self.depends_on)] {
            ends.extend(texts.iter().map(|text| chart.add(shape, &escape(text), &Ends::new()) + " -->"));
        }
        let caption = self.last_run.as_ref().map(|run| format!("<br/>{}", run.caption())).unwrap_or_default();
        let start = chart.add(["([", "])"], &(escape(&self.name) + &caption), &ends);
        let arrow =
            self.when.as_ref().map_or_else(|| "-->".to_owned(), |when| format!("-->|\"when {}\"|", escape(when)));
        chart.sequence(&self.nodes, vec![format!("{start} {arrow}")]);
        let styles = [("passed", "2da44e"), ("warned", "bf8700"), ("failed", "cf222e")];
        let styles = styles.map(|(class, colour)| format!("classDef {class} stroke:#{colour},stroke-width:2px"));
        let lines = chart.shapes.iter().chain(&chart.arrows).chain(&styles);
        lines.fold("flowchart TD".to_owned(), |text, line| text + "\n  " + line)
    }
}

impl Chart {
    fn add(&mut self, [open, close]: [&str; 2], label: &str, from: &Ends) -> String {
        let id = format!("n{}", self.shapes.len());
        self.shapes.push(format!("{id}{open}\"{label}\"{close}"));
        self.arrows.extend(from.iter().map(|arrow| format!("{arrow} {id}")));
        id
    }

    fn sequence(&mut self, nodes: &[Node], from: Ends) -> Ends {
        nodes.iter().fold(from, |from, node| self.node(node, from))
    }

    fn node(&mut self, node: &Node, from: Ends) -> Ends {
        match node {
            Node::Step { enabled: false, .. } => from,
            Node::Step { name, result, .. } => {
                let caption = result.as_ref().map(|result| format!("<br/>{}", result.caption())).unwrap_or_default();
                let id = self.add(["[", "]"], &(escape(name) + &caption), &from);
                let class = result.as_ref().map(|result| match result.look().0 {
                    Tone::Success => "passed",
                    Tone::Failure => "failed",
                    _ => "warned",
                });
                self.arrows.extend(class.map(|class| format!("class {id} {class}")));
                vec![id + " -->"]
            }
            Node::Chain { name, nodes } => {
                self.shapes.push(format!("subgraph n{} [\"{}\"]", self.shapes.len(), escape(name)));
                let ends = self.sequence(nodes, from);
                self.shapes.push("end".to_owned());
                ends
            }
            Node::Parallel { branches } if branches.is_empty() => from,
            Node::Parallel { branches } => branches.iter().flat_map(|branch| self.node(branch, from.clone())).collect(),
            Node::Condition { test, then, otherwise } => {
                let id = self.add(["{", "}"], &escape(test), &from);
                let mut branch = |word, nodes| self.sequence(nodes, vec![format!("{id} -->|{word}|")]);
                [branch("then", then), branch("else", otherwise)].concat()
            }
        }
    }
}

/// Names and patterns stay text, whatever Mermaid or HTML would make of them.
fn escape(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '#' | '&' | '<' | '>' | '`' | '|' | '%' | '\\' | '$' => format!("#{};", u32::from(c)),
        _ => c.to_string(),
    };
    alfred_base::text::one_line(text, 200).chars().map(escaped).collect()
}
