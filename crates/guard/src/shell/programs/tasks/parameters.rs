//! The arguments and options that a task declares.

use crate::arguments::Arguments;

#[derive(Default)]
pub(super) struct Parameter {
    pub(super) name: String,
    /// Its spellings, with spaces between them. A positional one has none.
    pub(super) options: String,
    /// An option without a value, which is `true` if it is given.
    pub(super) is_switch: bool,
    pub(super) is_repeated: bool,
    pub(super) default: Option<String>,
}

/// Each parameter's name, and the value that `words` or its default give it.
pub(super) fn bind<'a>(parameters: &'a [Parameter], words: &[String]) -> Vec<(&'a str, Option<String>)> {
    let with_values = parameters.iter().filter(|parameter| !parameter.is_switch);
    let arguments =
        Arguments::parse(words, &Vec::from_iter(with_values.map(|parameter| &*parameter.options)).join(" "));
    let mut operands = arguments.operands.iter().copied();
    let bound = |parameter: &'a Parameter| {
        let given = match parameter.options.as_str() {
            "" if parameter.is_repeated => Some(Vec::from_iter(&mut operands).join(" ")).filter(|all| !all.is_empty()),
            "" => operands.next().map(String::from),
            options if parameter.is_switch => arguments.has(options).then(|| "true".into()),
            options => arguments.value(options).map(String::from),
        };
        (parameter.name.as_str(), given.or_else(|| parameter.default.clone()))
    };
    parameters.iter().map(bound).collect()
}
