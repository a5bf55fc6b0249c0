//! Programs that run another command in ways that the rule table cannot express.

use super::{Call, unknown};
use crate::arguments::{Arguments, split_while};
use crate::shell::{Machine, Shell, State, text_of};
use crate::value::{self, is_listed};

const XARGS_VALUES: &str = "-I -J -n -P -L -d -s -E -a -j --max-args --max-procs --delimiter --arg-file --jobs \
    --process-slot-var --max-chars -N -S -R --joblog --results --colsep --timeout --delay --halt --retries --tagstring \
    --tmpdir --workdir --sshlogin --env --load --memfree --nice";
const XARGS_OPTIONS: &str =
    "-IJnPLdsEa0rtix --max-args --max-procs --delimiter --arg-file --null --no-run-if-empty --replace --verbose";
const SSH_VALUES: &str = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
const SSH_SETTINGS: &str = "ConnectTimeout BatchMode StrictHostKeyChecking IdentitiesOnly ServerAlive LogLevel";
const RUN_VALUES: &str = "-v --volume --mount -w --workdir -e --env --env-file -p --publish --name --network --net -u --user \
    --entrypoint --platform -l --label -h --hostname -m --memory --cpus --restart --add-host --link --volumes-from --gpus --pull";
/// An image such as `hashicorp/terraform` runs the program that it is named after.
const TOOL_IMAGES: &[&str] =
    &["terraform", "kubectl", "helm", "aws", "flyway", "liquibase", "migrate", "pulumi", "rclone"];

pub(super) fn xargs(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (options, rest) = Arguments::leading(call.words, XARGS_VALUES);
    if options.has("--dry-run --dryrun --help --version") {
        return None;
    }
    let (command, listed) = split_while(rest, |word| word != ":::");
    let items = match listed {
        [_, items @ ..] => items.join("\n"),
        [] => text_of(&shell.contents(options.value("-a --arg-file").unwrap_or("-"), call.state)),
    };
    let placeholder = options.value("-I -J --replace").unwrap_or("{}");
    let by_line = options.has("-I -J -i --replace -0 --null -d") || call.program == "parallel";
    let items = if by_line { items } else { items.replace([' ', '\t'], "\n") };
    // GNU parallel has options that write logs and results, and reads more of them from its own files.
    if call.program == "parallel" || !options.has_only(XARGS_OPTIONS) {
        shell.may_write();
    }
    let command = match command {
        _ if call.program == "parallel" && command.iter().all(|word| word == placeholder) => {
            return Some(items.lines().map(|line| shell.run_script(line, call.state.child(&[]))).collect());
        }
        // It joins its words, and hands them to a shell.
        words if call.program == "parallel" && words.iter().any(|word| word.contains(' ')) => {
            let text = words.join(" ");
            let text = if text.contains(placeholder) { text.replace(placeholder, "\"$1\"") } else { text + " \"$1\"" };
            let run = |item: &str| shell.run_script(&text, call.state.child(&["sh".into(), item.into()]));
            return Some(items.lines().map(run).collect());
        }
        words => words.to_vec(),
    };
    Some(run_for_each(shell, &command, placeholder, &items, call.state))
}

/// Runs `command` with each line of `items` in place of `placeholder`, or with all of them at its end.
pub(super) fn run_for_each(
    shell: &mut Shell<'_>,
    command: &[String],
    placeholder: &str,
    items: &str,
    state: &State,
) -> String {
    let items = items.lines().filter(|item| !item.is_empty());
    let uses: usize = command.iter().map(|word| word.matches(placeholder).count()).sum();
    shell.with_input(value::unknown().into(), |shell| {
        if command.is_empty() {
            return value::unknown();
        } else if uses == 0 {
            return shell.run_program(&Vec::from_iter(command.iter().cloned().chain(items.map(String::from))), state);
        }
        let mut output = String::new();
        for item in items {
            if !shell.spend(uses.saturating_mul(item.len())) {
                break;
            }
            output +=
                &shell.run_program(&Vec::from_iter(command.iter().map(|word| word.replace(placeholder, item))), state);
        }
        output
    })
}

/// A program whose every argument, options aside, may be shell text.
pub(super) fn several_scripts(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    shell.may_write();
    for script in Arguments::parse(call.words, "-n --names --command-name").operands {
        shell.run_script(script, call.state.child(&[]));
    }
    None
}

pub(super) fn ssh(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let (options, rest) = Arguments::leading(call.words, SSH_VALUES);
    let Some((host, rest)) = rest.split_first() else {
        shell.may_write();
        return None;
    };
    let (later_options, command) = Arguments::leading(rest, SSH_VALUES);
    for (name, text) in
        options.values("-o").chain(later_options.values("-o")).filter_map(|setting| setting.split_once(['=', ' ']))
    {
        if is_listed(&name.to_lowercase(), "proxycommand localcommand") {
            unknown::suspect_script(shell, text, call);
        }
    }
    let script = match command {
        [] => shell.input.clone(),
        command => command.join(" ").into(),
    };
    let state = State::new("~".into(), Machine::Remote(host.as_str().into()));
    shell.with_script(&script, |shell, text| shell.run_script(text, state));
    // The host may be this machine, and other options run commands or write logs here.
    let only_connects = |options: &Arguments<'_>| {
        let is_plain = |setting: &str| SSH_SETTINGS.split(' ').any(|name| setting.starts_with(name));
        options.has_only("-ilpoqtTnv46") && options.values("-o").all(is_plain)
    };
    if shell.effects.may_write || command.is_empty() || !only_connects(&options) || !only_connects(&later_options) {
        shell.may_write();
    }
    None
}

/// `docker run`: only what is mounted outlasts the container.
pub(super) fn new_container(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    shell.may_write();
    let (options, rest) = Arguments::leading(&call.words[1..], RUN_VALUES);
    let (image, command) = rest.split_first()?;
    let volumes = options.values("-v --volume").filter_map(|volume| {
        let mut fields = volume.split(':');
        fields.next().zip(fields.next())
    });
    let mounts = options.values("--mount").filter_map(|mount| {
        let fields = mount.split(',').filter_map(|field| field.split_once('='));
        let field = |keys: &[&str]| fields.clone().find(|(key, _)| keys.contains(key));
        Some((field(&["source", "src"])?.1, field(&["target", "dst", "destination"])?.1))
    });
    let on_host = |source: &str| if source.starts_with('.') { call.state.path(source) } else { source.to_owned() };
    let mounts = volumes.chain(mounts).map(|(source, inside)| (on_host(source), inside.to_owned())).collect();
    let state = State::new(options.value("-w --workdir").unwrap_or("/").into(), Machine::NewContainer(mounts));
    let program = options.value("--entrypoint").or_else(|| {
        let name = value::base_name(image).split(':').next()?.trim_end_matches("-cli");
        TOOL_IMAGES.contains(&name).then_some(name)
    });
    shell.run_program(&Vec::from_iter(program.map(String::from).into_iter().chain(command.iter().cloned())), &state);
    None
}
