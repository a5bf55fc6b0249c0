//! The dashboard: one HTML page that holds its data, its style and its script.
//!
//! The data goes in as JSON, and the script in `templates/dashboard/` puts it into the page only
//! as text nodes, so nothing that a user or a model wrote is ever read as markup.

mod diffs;
mod moment;
mod periods;
mod timeline;

use alfred_chain::Flow;
use alfred_router::{Run, catalog};
use anyhow::Result;
use jiff::Timestamp;
use periods::Periods;
use serde::Serialize;
use timeline::Timeline;

use crate::stats::{Stats, Tally, advice_on_silence};

macro_rules! template {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../../../../templates/dashboard/", $name))),+)
    };
}

#[derive(Serialize)]
struct Data {
    version: &'static str,
    generated: Timestamp,
    stats: Stats,
    /// What to do if there are no events.
    advice: &'static str,
    has_diffs: bool,
    periods: Periods,
    timeline: Timeline,
    flows: Vec<Flow>,
}

/// The page for `run`'s project, from `since` on or for all that the log holds.
pub fn render(run: &Run, since: Option<Timestamp>, has_diffs: bool) -> Result<String> {
    let (tally, log) = Tally::read(&run.project, since)?;
    let periods = Periods::of(&tally);
    let mut stats = Stats::new(run, &log, since, tally);
    let mut timeline = Timeline::read(run, since, &mut stats.warnings)?;
    if has_diffs {
        timeline.add_diffs(run);
    }
    let data = Data {
        version: alfred_base::VERSION,
        generated: Timestamp::now(),
        stats,
        advice: advice_on_silence(run, since),
        has_diffs,
        periods,
        timeline,
        flows: catalog::flows(run),
    };
    // Without a `<`, no text can end the element that holds it.
    let json = serde_json::to_string(&data)?.replace('<', "\\u003c");
    Ok(template!("page.html")
        .replace("/* style */", template!("style.css"))
        .replace(
            "/* script */",
            template!("text.js", "charts.js", "moments.js", "turns.js", "timeline.js", "chains.js", "main.js"),
        )
        .replace("/* data */", &json))
}
