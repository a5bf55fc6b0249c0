//! A saved plan to destroy, which the same command goes on to apply. The rest is in the rule table.

use super::{Call, table};
use crate::arguments::Arguments;
use crate::shell::Shell;
use crate::value;

/// Stands for the contents of such a plan.
const DESTROY: &str = "destroy";

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let arguments = Arguments::parse(call.words, "-out -chdir -var -var-file -target");
    let key = |file: &str| value::normalised(&call.state.path(file));
    let destroys = |file: &str| shell.written.get(&key(file)).is_some_and(|plan| &**plan == DESTROY);
    match (arguments.operands.as_slice(), arguments.value("-out")) {
        (["plan", ..], Some(file)) if call.words.iter().any(|word| word == "-destroy") => {
            shell.written.insert(key(file), DESTROY.into());
        }
        (["apply", .., file], _) if destroys(file) => {
            return table::apply(shell, Call { words: &[DESTROY.into()], ..call });
        }
        _ => {}
    }
    table::apply(shell, call)
}
