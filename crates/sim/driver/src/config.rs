//! The `PTX_SIM_*` environment variables, read once by `cuInit`.

use std::path::PathBuf;
use std::str::FromStr;

use ptx_sim_engine::{Arch, Options};

pub(crate) struct Config {
    pub options: Options,
    /// `PTX_SIM_ARCH`, if it is set.
    pub arch: Option<Arch>,
    pub devices: usize,
    /// The file that the counters are appended to, in place of standard error.
    pub counters_file: Option<PathBuf>,
}

fn variable<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or_else(|| format!("{name} is `{text}`, but must be {expected}")),
    }
}

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.replace('_', "").parse().ok()
}

fn checks(text: &str) -> Option<Options> {
    let mut options = Options::default();
    for name in text.split([',', ' ']).filter(|name| !name.is_empty()) {
        match name.to_ascii_lowercase().as_str() {
            "race" => options.race = true,
            "nc" => options.non_coherent = true,
            "uninit" => options.uninitialized = true,
            "all" => (options.race, options.non_coherent, options.uninitialized) = (true, true, true),
            "none" => {}
            _ => return None,
        }
    }
    Some(options)
}

fn keeps_going(text: &str) -> Option<bool> {
    ["stop", "continue"].contains(&text).then_some(text == "continue")
}

fn is_on(text: &str) -> Option<bool> {
    ["0", "1"].contains(&text).then_some(text == "1")
}

impl Config {
    pub(crate) fn from_environment() -> Result<Self, String> {
        let from_one_to =
            |most: usize| move |text: &str| number(text).filter(|count| (1..=most).contains(count));
        let counters = std::env::var_os("PTX_SIM_COUNTERS").filter(|value| !value.is_empty() && value != "0");
        let count_lines = variable("PTX_SIM_LINE_COUNTERS", "`0` or `1`", is_on)?.unwrap_or(false);
        let options = Options {
            seed: variable("PTX_SIM_SEED", "a whole number", number)?,
            step_limit: variable("PTX_SIM_STEP_LIMIT", "a whole number", number)?,
            threads: variable("PTX_SIM_THREADS", "a number from 1 to 1024", from_one_to(1024))?,
            keep_going: variable("PTX_SIM_ON_FINDING", "`stop` or `continue`", keeps_going)?.unwrap_or(false),
            count: counters.is_some() || count_lines,
            count_lines,
            ..variable("PTX_SIM_CHECK", "a list of `race`, `nc`, `uninit` or `all`", checks)?
                .unwrap_or_default()
        };
        Ok(Self {
            options,
            arch: variable("PTX_SIM_ARCH", "an architecture from sm_75 to sm_121", Arch::parse)?,
            devices: variable("PTX_SIM_DEVICES", "a number from 1 to 16", from_one_to(16))?.unwrap_or(1),
            counters_file: counters.filter(|value| value != "1").map(PathBuf::from),
        })
    }

    pub(crate) fn arch(&self) -> Arch {
        self.arch.unwrap_or(Arch::DEFAULT)
    }
}
