//! Which PTX ISA version and target each instruction, modifier, type and directive needs.
//!
//! `features.txt` has a rule on each line, and the tests hold it against ptxas:
//!
//! ```text
//! 7.8 90  cvt bf16 !f32      a `cvt` with `.bf16` and without `.f32` needs PTX ISA 7.8 and sm_90
//! 8.1|90  cvt e4m3x2|e5m2x2  a `cvt` with either type needs PTX ISA 8.1 or else sm_90
//! never   ld nc lu|cv        no version has these modifiers together
//! ```
//!
//! The first word is the opcode, `*` for any, or the name of a feature that is no instruction. Modifiers
//! match in any order, but types only in the order given. Rules are indexed by their last word that must be
//! present, so that should be a rare one.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Type;
use crate::arch::Arch;
use crate::error::{LoadError, Result};

/// A PTX ISA version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub u32, pub u32);

impl Version {
    /// The last minor version of each major one, from the first that has `.address_size`.
    const LAST: [Self; 8] =
        [Self(2, 3), Self(3, 2), Self(4, 3), Self(5, 1), Self(6, 5), Self(7, 8), Self(8, 8), Self::NEWEST];
    /// The PTX ISA version of CUDA 13.5.
    pub(crate) const NEWEST: Self = Self(9, 5);

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self(major.parse().ok()?, minor.parse().ok()?))
    }

    pub(crate) fn exists(self) -> bool {
        self >= Self::LAST[0] && Self::LAST.iter().any(|last| last.0 == self.0 && self <= *last)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The `.version` and `.target` of a module.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub version: Version,
    pub target: Arch,
}

#[derive(Clone, Copy)]
enum Requirement {
    Both(Version, u32),
    Either(Version, u32),
    Never,
}

type Alternatives = Vec<&'static str>;

#[derive(Clone)]
struct Rule {
    requirement: Requirement,
    opcodes: Alternatives,
    present: Vec<Alternatives>,
    absent: Alternatives,
}

static RULES: LazyLock<FxHashMap<&'static str, Vec<Rule>>> = LazyLock::new(|| {
    let mut rules: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for line in include_str!("features.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let rule = Rule::parse(line).unwrap_or_else(|| panic!("features.txt has a bad line: {line}"));
        for key in rule.present.last().unwrap_or(&rule.opcodes) {
            rules.entry(*key).or_default().push(rule.clone());
        }
    }
    rules
});

impl Rule {
    fn parse(line: &'static str) -> Option<Self> {
        let mut columns = line.split_whitespace();
        let first = columns.next()?;
        let requirement = match first.split_once('|') {
            _ if first == "never" => Requirement::Never,
            Some((version, target)) => Requirement::Either(Version::parse(version)?, target.parse().ok()?),
            None => {
                Requirement::Both(Version::parse(first)?, columns.next()?.replace('-', "0").parse().ok()?)
            }
        };
        let opcodes = columns.next()?.split('|').collect();
        let mut rule = Self { requirement, opcodes, present: Vec::new(), absent: Vec::new() };
        for column in columns {
            match column.strip_prefix('!') {
                Some(words) => rule.absent.extend(words.split('|')),
                None => rule.present.push(column.split('|').collect()),
            }
        }
        Some(rule)
    }

    /// The modifiers by which the rule applies to a statement, if it does.
    fn matches<'a>(&self, opcode: &str, modifiers: &[(&'a str, Option<Type>)]) -> Option<Vec<&'a str>> {
        let has_opcode = self.opcodes == ["*"] || self.opcodes.contains(&opcode);
        if !has_opcode || modifiers.iter().any(|(word, _)| self.absent.contains(word)) {
            return None;
        }
        let mut next_type = 0;
        let find = |wanted: &Alternatives| {
            let (index, &(word, ty)) = modifiers
                .iter()
                .enumerate()
                .find(|(index, (word, ty))| (ty.is_none() || *index >= next_type) && wanted.contains(word))?;
            next_type = if ty.is_some() { index + 1 } else { next_type };
            Some(word)
        };
        self.present.iter().map(find).collect()
    }
}

impl Dialect {
    fn meets(self, requirement: Requirement) -> bool {
        match requirement {
            Requirement::Both(version, target) => self.version >= version && self.target.number() >= target,
            Requirement::Either(version, target) => self.version >= version || self.target.number() >= target,
            Requirement::Never => false,
        }
    }

    /// What a statement needs and this `.version` and `.target` lack, as words for an error.
    pub(crate) fn unmet_requirement(
        self,
        opcode: &str,
        modifiers: &[(&str, Option<Type>)],
    ) -> Option<String> {
        let keys = modifiers.iter().map(|(word, _)| *word).chain([opcode]);
        let mut unmet =
            keys.filter_map(|key| RULES.get(key)).flatten().filter(|rule| !self.meets(rule.requirement));
        let (rule, words) = unmet.find_map(|rule| Some((rule, rule.matches(opcode, modifiers)?)))?;
        let list =
            |words: &[&str], joint| Vec::from_iter(words.iter().map(|word| format!("`.{word}`"))).join(joint);
        Some(match rule.requirement {
            Requirement::Both(version, target) if self.target.number() >= target => {
                format!("it needs `.version {version}` or newer")
            }
            Requirement::Both(version, target) if self.version >= version => {
                format!("it needs `.target sm_{target}` or newer")
            }
            Requirement::Both(version, target) => {
                format!("it needs `.version {version}` and `.target sm_{target}` or newer")
            }
            Requirement::Either(version, target) => {
                format!("it needs `.version {version}` or `.target sm_{target}`, or newer")
            }
            Requirement::Never if rule.absent.is_empty() => {
                format!("{} does not fit", list(&words, " with "))
            }
            Requirement::Never => format!("{} needs {}", list(&words, " with "), list(&rule.absent, " or ")),
        })
    }

    /// Refuses a directive, a special register or a form of operands that this dialect lacks.
    pub(crate) fn require(self, feature: &str, line: u32) -> Result<()> {
        self.unmet_requirement(feature, &[]).map_or(Ok(()), |reason| {
            Err(LoadError::at(line, format!("`{feature}` is not supported: {reason}")))
        })
    }

    pub(crate) fn has_target_name(name: &str) -> bool {
        name == "sm_20" || RULES.contains_key(name)
    }
}
