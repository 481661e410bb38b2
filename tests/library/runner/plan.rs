//! Chooses the tests, and groups them into units of one compilation each.

use std::collections::BTreeMap;
use std::fmt;

use crate::Result;
use crate::facade::Facade;
use crate::lists::List;
use crate::options::Options;
use crate::suite::{SUITES, Suite, module_of};

/// A unit takes no further module once it has this many tests. Each unit compiles `core::fmt` anew.
const UNIT_SIZE: usize = 250;

const FULL_ONLY: &str = "full only";
const QUICK_OPTIMIZED: &str = "quick, optimized";
const OPTIMIZED: &str = "optimized";
const SMALL_INPUTS: &str = "small inputs";
/// The headings of settings.txt.
const TREATMENTS: [&str; 4] = [FULL_ONLY, QUICK_OPTIMIZED, OPTIMIZED, SMALL_INPUTS];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Settings {
    pub(crate) opt_level: String,
    /// Whether to set `cfg(miri)`, under which tests take smaller inputs.
    pub(crate) small_inputs: bool,
}

pub(crate) struct Unit {
    pub(crate) suite: &'static Suite,
    pub(crate) settings: Settings,
    pub(crate) tests: Vec<String>,
}

pub(crate) struct Plan {
    pub(crate) units: Vec<Unit>,
    /// Names, each with its reason.
    pub(crate) left_out: Vec<(String, String)>,
}

impl Plan {
    pub(crate) fn new(host: &Facade, options: &Options) -> Result<Self> {
        let mut all: Vec<(&Suite, String)> = Vec::new();
        for suite in &SUITES {
            all.extend(suite.list(host)?.into_iter().map(|name| (suite, name)));
        }
        let names: Vec<&str> = all.iter().map(|(_, name)| name.as_str()).collect();
        let (reasons, treatments) =
            (List::read("left-out.txt", &names)?, List::read("settings.txt", &names)?);

        if let Some(unknown) = treatments.all_headings().find(|heading| !TREATMENTS.contains(heading)) {
            return Err(format!("settings.txt: [{unknown}] is none of {TREATMENTS:?}"));
        }

        let mut left_out = Vec::new();
        let mut groups: BTreeMap<(&Suite, Settings), Vec<String>> = BTreeMap::new();
        for (suite, name) in all {
            let treatments = treatments.headings(&name);
            let has = |heading| treatments.contains(&heading);
            let is_quick = !has(OPTIMIZED) && (has(QUICK_OPTIMIZED) || !has(FULL_ONLY));
            if !options.arguments.selects(&name) || !(options.full || is_quick) {
                continue;
            }
            if let Some(&reason) = reasons.headings(&name).first() {
                left_out.push((name, reason.to_owned()));
                continue;
            }
            let opt_level = match &options.opt_level {
                _ if has(OPTIMIZED) => "3",
                Some(level) => level,
                None if !options.full && has(QUICK_OPTIMIZED) => "3",
                None => "0",
            };
            let settings = Settings { opt_level: opt_level.to_owned(), small_inputs: has(SMALL_INPUTS) };
            groups.entry((suite, settings)).or_default().push(name);
        }

        let mut units: Vec<Unit> = Vec::new();
        for ((suite, settings), mut names) in groups {
            names.sort();
            let first = units.len();
            for module in names.chunk_by(|a, b| module_of(a) == module_of(b)) {
                match units[first..].last_mut() {
                    Some(unit) if unit.tests.len().max(module.len()) < UNIT_SIZE => {
                        unit.tests.extend_from_slice(module);
                    }
                    _ => units.push(Unit { suite, settings: settings.clone(), tests: module.to_vec() }),
                }
            }
        }
        Ok(Self { units, left_out })
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut modules: Vec<&str> = self.tests.iter().map(|test| module_of(test)).collect();
        modules.dedup();
        let Settings { opt_level, small_inputs } = &self.settings;
        let (suite, modules, count) = (self.suite.name, modules.join(", "), self.tests.len());
        let inputs = if *small_inputs { ", small inputs" } else { "" };
        write!(formatter, "{suite}::{{{modules}}} ({count} tests, opt level {opt_level}{inputs})")
    }
}
