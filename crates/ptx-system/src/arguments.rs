//! Lets a command that wraps cargo take its own options from anywhere among cargo's.
//!
//! clap stops parsing at the first unknown option (<https://github.com/clap-rs/clap/issues/1404>), so
//! `--release --sim` would hand `--sim` to cargo. The arguments are reordered before clap sees them.

use std::ffi::OsString;

/// Returns the known options with their values, then `--`, then all other arguments in their order.
///
/// `takes_value` answers for the name of a long option, or gives `None` if the option is unknown. The user's
/// own `--` and all that follows it count as unknown. `-h` and `--help` are always known.
pub fn known_options_first(
    arguments: impl IntoIterator<Item = OsString>,
    takes_value: impl Fn(&str) -> Option<bool>,
) -> Vec<OsString> {
    let (mut arguments, mut known, mut unknown) = (arguments.into_iter(), Vec::new(), Vec::new());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        let value_follows = match text.strip_prefix("--").map(|option| (option, option.split_once('='))) {
            _ if text == "-h" || text == "--help" => Some(false),
            Some((_, Some((name, _)))) => takes_value(name).map(|_| false),
            Some((name, None)) => takes_value(name),
            None => None,
        };
        match value_follows {
            Some(value_follows) => {
                known.push(argument);
                known.extend(arguments.by_ref().take(value_follows.into()));
            }
            None if argument == "--" => unknown.extend([argument].into_iter().chain(arguments.by_ref())),
            None => unknown.push(argument),
        }
    }
    [known, vec!["--".into()], unknown].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_options_before_the_users_dashes_move() {
        let given = "--bin x --arch sm_80 -r --sim --arch=sm_90 --features=a -h -- --sim --".split(' ');
        let takes_value = |name: &str| ["arch", "sim"].contains(&name).then_some(name == "arch");
        assert_eq!(
            known_options_first(given.map(OsString::from), takes_value).join(" ".as_ref()),
            "--arch sm_80 --sim --arch=sm_90 -h -- --bin x -r --features=a -- --sim --"
        );
    }
}
