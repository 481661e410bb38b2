//! Rewrites the instructions that `ptxas` compiles wrongly.
//!
//! ```text
//! neg.s16 r, x                         =>  the same in 32 bits
//! min.s16 r, x, 4; setp.eq.s16 p, r, 4  =>  the minimum in 32 bits
//! neg.s32 r, x; max.s32 s, y, r         =>  not.b32 r, x; add.s32 r, r, 1; max.s32 s, y, r
//! ```
//!
//! - Before 13.3 it negates 16 bits in 32 and forgets to wrap, so that `-i16::MIN` is 32768:
//!   <https://github.com/llvm/llvm-project/issues/160482>.
//! - Before 13.5, on sm_90 and sm_100, it takes the comparison from the predicate of a packed `VIMNMX`, which means
//!   something else:
//!   <https://github.com/SemiAnalysisAI/FuzzX/tree/e8c3d50/ptx/known-miscompiles/m058-scalar16-min-cvt-fold>.
//! - Before 13.5, on the same GPUs, it joins two signed minima or maxima in a `VIMNMX3` and drops the negation of an
//!   operand, so that `x.abs().max(y)` is `x.max(y)`: <https://github.com/triton-lang/triton/pull/11032>.
//!
//! Instruction selection makes these from several forms of IR, so only the text shows them all. The rewrites are
//! for every architecture and toolkit, since the driver of any later GPU may compile the PTX with its own `ptxas`.

use rustc_data_structures::fx::{FxHashMap, FxHashSet};

pub(super) fn avoid(ptx: &str) -> String {
    ptx.split_inclusive("\n}\n").map(avoid_in_function).collect()
}

fn avoid_in_function(text: &str) -> String {
    let code: Vec<Instruction<'_>> = text.split_inclusive('\n').filter_map(Instruction::parse).collect();
    let compared = registers_reaching(&code, |opcode| opcode.starts_with("setp."));
    let bounded = registers_reaching(&code, |opcode| matches!(opcode, "min.s32" | "max.s32"));
    let rewrite = |line| {
        let Instruction { opcode, result, sources } = Instruction::parse(line)?;
        Some(match (opcode, &sources[..]) {
            ("neg.s16", &[x]) | ("sub.s16", &["0", x]) => in_32_bits("neg.s16", result, &[x]),
            ("abs.s16", _) => in_32_bits(opcode, result, &sources),
            ("min.s16" | "max.s16" | "min.u16" | "max.u16", _) if compared.contains(result) => {
                in_32_bits(opcode, result, &sources)
            }
            ("neg.s32", &[x]) | ("sub.s32", &["0", x]) if bounded.contains(result) => {
                format!("\tnot.b32 \t{result}, {x}; add.s32 \t{result}, {result}, 1;\n")
            }
            _ => return None,
        })
    };
    text.split_inclusive('\n').map(|line| rewrite(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// A line as LLVM prints it, without a predicate.
struct Instruction<'a> {
    opcode: &'a str,
    result: &'a str,
    sources: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (opcode, operands) = line.strip_prefix('\t')?.strip_suffix(";\n")?.split_once(" \t")?;
        let mut operands = operands.split(", ");
        let result = operands.next()?;
        Some(Self {
            opcode,
            result,
            sources: operands.map(|operand| operand.trim_matches(['{', '}'])).collect(),
        })
    }
}

/// The registers that such an instruction may read, also through copies and conversions. An argument or a result
/// of a function counts too, since `ptxas` may inline it.
fn registers_reaching<'a>(code: &[Instruction<'a>], is_reader: fn(&str) -> bool) -> FxHashSet<&'a str> {
    let mut copied_from: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut pending: Vec<&str> = Vec::new();
    for Instruction { opcode, result, sources } in code {
        if is_reader(opcode) || opcode.starts_with("st.param") {
            pending.extend(sources);
        } else if opcode.starts_with("mov.") || opcode.starts_with("cvt.") {
            copied_from.entry(result).or_default().extend(sources);
        }
    }
    let mut found = FxHashSet::default();
    while let Some(register) = pending.pop() {
        found.insert(register);
        pending.extend(copied_from.remove(register).into_iter().flatten());
    }
    found
}

/// `opcode` ends in `s16` or `u16`.
fn in_32_bits(opcode: &str, result: &str, sources: &[&str]) -> String {
    let (operation, narrow) = opcode.split_once('.').expect("it has a type");
    let wide = narrow.replace("16", "32");
    let (extensions, operands): (String, String) = (sources.iter().enumerate())
        .map(|(at, source)| (format!("cvt.{wide}.{narrow} %wide{at}, {source}; "), format!(", %wide{at}")))
        .unzip();
    format!(
        "\t{{ .reg .b32 %wide<2>; {extensions}{operation}.{wide} %wide0{operands}; cvt.u16.u32 {result}, %wide0; }}\n"
    )
}
