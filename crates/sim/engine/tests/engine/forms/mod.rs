//! Tests every form of the instructions that work within one thread.
//!
//! A test names a family by a pattern with far more combinations of modifiers and types than exist. ptxas
//! says which of them do. The simulator must accept exactly those, and give for each what the test's own
//! reading of the PTX ISA gives, on the edge values of the operands' types.

mod bits;
mod compare;
mod convert;
mod float;
pub mod host;
mod integer;
mod memory;
pub mod values;

use std::collections::BTreeSet;
use std::sync::Arc;

use ptx_sim_engine::{AddressSpace, Module};

use self::values::Ty;
use crate::support::{Device, HEADER, try_tool};

/// An opcode with its modifiers.
pub struct Form {
    pub name: String,
    words: Vec<String>,
    pub types: Vec<Ty>,
}

impl Form {
    pub fn new(name: String) -> Self {
        let words: Vec<String> = name.split('.').map(String::from).collect();
        Self { types: words.iter().filter_map(|word| Ty::parse(word)).collect(), words, name }
    }

    pub fn opcode(&self) -> &str {
        &self.words[0]
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|ours| ours == word)
    }

    /// The first modifier.
    pub fn mode(&self) -> &str {
        &self.words[1]
    }

    pub fn ty(&self) -> Ty {
        self.types[0]
    }

    /// The statement with one destination, and sources of these types.
    pub fn on(&self, result: Ty, sources: &[Ty]) -> Case {
        let operands: String =
            sources.iter().zip(SOURCES).map(|(ty, name)| format!(", {}", ty.register(name))).collect();
        Case::new(format!("{} {}{operands};", self.name, result.register('d')), &[result], sources)
    }

    /// The statement in which all operands have the form's type.
    pub fn uniform(&self, sources: usize) -> Case {
        self.on(self.ty(), &vec![self.ty(); sources])
    }
}

const SOURCES: [char; 4] = ['a', 'b', 'c', 'e'];
const RESULTS: [char; 2] = ['d', 'q'];

/// One line of PTX. It reads the registers of [`SOURCES`] and writes those of [`RESULTS`], each of which is
/// followed by its size: `a32`, or `d1` for a predicate.
pub struct Case {
    text: String,
    results: Vec<Ty>,
    sources: Vec<Ty>,
}

impl Case {
    pub fn new(text: String, results: &[Ty], sources: &[Ty]) -> Self {
        Self { text, results: results.into(), sources: sources.into() }
    }

    fn module(&self) -> String {
        let load = |(index, (ty, name)): (usize, (&Ty, char))| {
            let narrow = match ty.size() {
                1 => format!("setp.ne.b64 {name}1, {name}64, 0;"),
                16 => format!("mov.b64 {{{name}16, _, _, _}}, {name}64;"),
                32 => format!("mov.b64 {{{name}32, _}}, {name}64;"),
                _ => String::new(),
            };
            format!("ld.global.b64 {name}64, [row + {}]; {narrow}", 8 * index)
        };
        let store = |(index, (ty, name)): (usize, (&Ty, char))| match ty.size() {
            1 => format!(
                "selp.b64 {name}64, 1, 0, {name}1; st.global.b64 [row + {}], {name}64;",
                32 + 8 * index
            ),
            size => format!("st.global.b{size} [row + {}], {name}{size};", 32 + 8 * index),
        };
        let loads: String = self.sources.iter().zip(SOURCES).enumerate().map(load).collect();
        let stores: String = self.results.iter().zip(RESULTS).enumerate().map(store).collect();
        module(&format!("{loads} {} {stores}", self.text))
    }
}

/// Each thread has 128 bytes at `row`, of which the last 64 are scratch, and 64 more at `tile` and `stack`.
fn module(body: &str) -> String {
    let names = SOURCES.iter().chain(&RESULTS).chain(&['x', 'y']);
    let registers: String = names
        .map(|n| format!(".reg .pred {n}1; .reg .b8 {n}8; .reg .b16 {n}16; .reg .b32 {n}32; .reg .b64 {n}64; .reg .b128 {n}128;"))
        .collect();
    format!(
        "{HEADER}.visible .entry k(.param .u64 rows) {{ {registers} .reg .b64 row, tile, stack, at; \
         .shared .align 32 .b8 tiles[4096]; .local .align 32 .b8 frame[64]; mov.u64 stack, frame; \
         mov.u32 x32, %tid.x; mov.u64 tile, tiles; mad.wide.u32 tile, x32, 64, tile; mov.u32 y32, %ctaid.x; \
         mad.lo.u32 x32, y32, {THREADS}, x32; ld.param.u64 row, [rows]; mad.wide.u32 row, x32, 128, row;\n\
         {body}\nret; }}"
    )
}

/// A full warp and a partial one, since the simulator runs them by different loops.
const THREADS: usize = 51;
const FIRST_BODY_LINE: usize = 5;

/// What a result must be.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Bits(u64),
    /// The PTX ISA does not say which NaN.
    Nan,
    /// Within this distance of a number.
    Near(f64, f64),
    /// Each half of a packed result, low one first; `None` for a NaN.
    Halves([Option<u64>; 2]),
    Unspecified,
}

impl Expected {
    fn admits(self, ty: Ty, bits: u64) -> bool {
        match self {
            Self::Bits(expected) => ty.truncate(expected) == bits,
            Self::Nan => ty.value(bits).is_nan(),
            Self::Near(exact, distance) => {
                ty.value(bits) == exact || (ty.value(bits) - exact).abs() <= distance
            }
            Self::Halves(halves) => (0..2).all(|index| {
                let half = ty.half();
                halves[index]
                    .map_or(Self::Nan, Self::Bits)
                    .admits(half, half.truncate(bits >> (index as u32 * half.bits)))
            }),
            Self::Unspecified => true,
        }
    }

    /// Joins the results for the low and the high half.
    pub fn pair(halves: [Self; 2]) -> Self {
        Self::Halves(halves.map(|half| match half {
            Self::Bits(bits) => Some(bits),
            Self::Nan => None,
            other => panic!("{other:?} cannot be half of a result"),
        }))
    }
}

/// Expands braces as a shell does.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (choices, after) = rest.split_once('}').unwrap();
    let endings = expand(after);
    choices
        .split(',')
        .flat_map(|choice| endings.iter().map(move |ending| format!("{before}{choice}{ending}")))
        .collect()
}

/// ptxas 13.3 lets these through for any target, and the simulator must not: `neg` negates the word as a whole,
/// and for sm_80 `sub` ends in `HADD2`, which adds floats.
pub fn is_assembled_by_mistake(statement: &str) -> bool {
    expand("{sub,neg}.{u,s}16x2 ").iter().any(|form| statement.starts_with(form))
}

/// The indices of the lines that ptxas refuses, found by removing them until it accepts the rest.
pub fn refused_by_ptxas(
    lines: &[&str],
    first_line: usize,
    module: impl Fn(&str) -> String,
) -> BTreeSet<usize> {
    let mut refused = BTreeSet::new();
    loop {
        let kept =
            lines.iter().enumerate().map(|(index, &line)| if refused.contains(&index) { "" } else { line });
        let text = module(&kept.collect::<Vec<_>>().join("\n"));
        let (output, _) = try_tool("ptxas", &["-O0", "-arch=sm_90"], "m.ptx", text.as_bytes());
        if output.status.success() {
            return refused;
        }
        let (log, before) = (String::from_utf8_lossy(&output.stderr), refused.len());
        let errors = log.lines().filter(|line| !line.contains("warning"));
        let numbers =
            errors.filter_map(|line| line.split_once("line ")?.1.split_once(';')?.0.parse::<usize>().ok());
        refused.extend(numbers.map(|number| number - first_line));
        assert!(refused.len() > before, "ptxas failed and named no new line: {log}");
    }
}

/// Checks a family of which `count` forms exist. `meaning` gets the sources, and returns the results.
#[track_caller]
pub fn check_all<const N: usize>(
    patterns: &[&str],
    count: usize,
    case: impl Fn(&Form) -> Case,
    meaning: impl Fn(&Form, [u64; 4]) -> [Expected; N],
) {
    check_family(patterns, count, &case, &|form, sources| meaning(form, sources).into());
}

#[track_caller]
fn check_family(
    patterns: &[&str],
    count: usize,
    case: &dyn Fn(&Form) -> Case,
    meaning: &dyn Fn(&Form, [u64; 4]) -> Vec<Expected>,
) {
    let forms: Vec<_> = patterns.iter().flat_map(|pattern| expand(pattern)).map(Form::new).collect();
    let cases: Vec<_> = forms.iter().map(case).collect();
    let lines: Vec<_> = cases.iter().map(|case| &*case.text).collect();
    let mut refused = refused_by_ptxas(&lines, FIRST_BODY_LINE, module);
    refused.extend((0..lines.len()).filter(|&index| is_assembled_by_mistake(lines[index])));
    let (mut problems, memory) = (Vec::new(), Arc::new(AddressSpace::new(false)));
    for (index, (form, case)) in forms.iter().zip(&cases).enumerate() {
        let ptx = case.module();
        problems.extend(match (Module::load(&[&ptx], None, &memory, 1), refused.contains(&index)) {
            (Err(_), true) => None,
            (Ok(_), true) => Some(format!("only ptxas refuses {}", case.text)),
            (Err(error), false) => Some(format!("only the simulator refuses {}: {error}", case.text)),
            (Ok(_), false) => wrong_value(&ptx, case, |sources| meaning(form, sources)),
        });
    }
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
    assert_eq!(forms.len() - refused.len(), count, "the number of forms that exist");
}

#[track_caller]
pub fn check(
    patterns: &[&str],
    count: usize,
    case: impl Fn(&Form) -> Case,
    meaning: impl Fn(&Form, [u64; 4]) -> Expected,
) {
    check_all(patterns, count, case, |form, sources| [meaning(form, sources)]);
}

fn wrong_value(ptx: &str, case: &Case, meaning: impl Fn([u64; 4]) -> Vec<Expected>) -> Option<String> {
    let mut inputs = values::combinations(&case.sources);
    inputs.resize(inputs.len().next_multiple_of(THREADS), inputs[0]);
    // The bits above a source's type are noise, which no instruction may look at.
    let noise =
        |index: usize| case.sources.get(index).filter(|ty| ty.bits > 1).map_or(0, |ty| !ty.truncate(!0));
    let row = |sources: &[u64; 4]| {
        std::array::from_fn(|i| sources.get(i).map_or(0, |bits| bits | noise(i) & 0xa5a5_a5a5_a5a5_a5a5))
    };
    let rows: Vec<[u64; 16]> = inputs.iter().map(row).collect();
    let rows = match Device::load(ptx).try_run("k", [(rows.len() / THREADS) as u32, THREADS as u32], &rows, 0)
    {
        Ok(rows) => rows,
        Err(report) => return Some(format!("{}: {report}", case.text)),
    };
    inputs.iter().zip(rows).find_map(|(&sources, row)| {
        let (expected, got) = (meaning(sources), &row[4..][..case.results.len()]);
        let is_right = (0..got.len()).all(|index| expected[index].admits(case.results[index], got[index]));
        (!is_right).then(|| format!("{} of {sources:x?} gives {got:x?}, not {expected:x?}", case.text))
    })
}
