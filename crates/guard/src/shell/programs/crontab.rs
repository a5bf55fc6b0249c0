//! `crontab -`, which replaces every job with its input. The rest is in the rule table.

use super::{Call, table};
use crate::arguments::Arguments;
use crate::effects::Hazard;
use crate::shell::Shell;

/// What the table says that `crontab -l` prints.
const JOBS: &str = "crontab:";

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let arguments = Arguments::parse(call.words, "-u");
    if matches!(arguments.operands[..], [] | ["-"]) && arguments.has_only("-u") && !shell.input.contains(JOBS) {
        let instead = "Keep the others: `(crontab -l; echo JOB) | crontab -`.";
        shell.object(Hazard::new("system", "replaces all scheduled jobs", instead));
    }
    table::apply(shell, call)
}
