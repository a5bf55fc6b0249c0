//! The options by which `list`, `export` and `forget` pick memories.

use alfred_base::since::parse_since;
use alfred_memory::{Filter, Kind, Memories};
use alfred_router::Run;
use jiff::{Timestamp, ZonedDateTime};

#[derive(clap::Args, Default, PartialEq)]
pub(in crate::commands) struct Selection {
    /// Only those with this tag; if repeated, with all of them
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only those of this kind
    #[arg(long)]
    kind: Option<KindName>,
    /// Only pinned notes
    #[arg(long)]
    pinned: bool,
    /// Only those from this time on: 2h, 7d, today, yesterday, or a date
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only those from before this time
    #[arg(long, alias = "until", value_name = "TIME", value_parser = parse_time)]
    before: Option<Timestamp>,
    /// Only the notes for all projects
    #[arg(long)]
    pub(super) user: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum KindName {
    /// Written with `memory add`, or by the model's tool
    #[value(alias = "notes")]
    Note,
    /// Of a conversation
    #[value(alias = "turns")]
    Turn,
    /// Imported from another program's file
    Other,
}

impl Selection {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn memories<'a>(&self, run: &'a Run) -> Memories<'a> {
        super::store(run, self.user)
    }

    pub(super) fn filter(&self) -> Filter {
        let kind = self.kind.map(|kind| match kind {
            KindName::Note => Kind::Note,
            KindName::Turn => Kind::Turn,
            KindName::Other => Kind::Other,
        });
        Filter { tags: self.tags.clone(), kind, only_pinned: self.pinned, since: self.since, before: self.before }
    }
}

fn parse_time(text: &str) -> Result<Timestamp, String> {
    parse_since(text, &ZonedDateTime::now())
}
