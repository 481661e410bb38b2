//! Draws the chart in docs/performance.md.

use std::fmt::Write;
use std::fs;

use crate::Result;
use crate::compare::Pair;
use crate::compilers::Variant;

const PATH: &str = "docs/kernels.svg";
const ROW: usize = 20;
/// Where the bars start, and the length of one that equals nvcc's.
const LEFT: f64 = 100.0;
const UNIT: f64 = 200.0;
/// A longer bar is cut off; its number stays right.
const LONGEST: f64 = 2.2;

/// Draws the instruction counts of the kernels that rustc's own backend can compile too.
pub fn draw(pairs: &[Pair]) -> Result {
    let of = |variant| pairs.iter().filter(move |pair| pair.variant == variant && !pair.set.is_typed);
    let (mut rows, mut y) = (String::new(), 3 * ROW);
    for (ours, llvm) in of(Variant::Ours { fmad: false }).zip(of(Variant::Llvm)) {
        let has_loop = ours.has_loop() || llvm.has_loop();
        let name = format!("{}{}", ours.kernel, if has_loop { " *" } else { "" });
        writeln!(rows, r#"<text x="{}" y="{}" text-anchor="end">{name}</text>"#, LEFT - 6.0, y + 12)?;
        for (pair, top, colour) in [(ours, y, "#d9531e"), (llvm, y + 9, "#aaa")] {
            let ratio = pair.ratio(if has_loop { |f| f.executed } else { |f| f.sass.instructions });
            let width = UNIT * ratio.min(LONGEST);
            writeln!(rows, r#"<rect x="{LEFT}" y="{top}" width="{width:.0}" height="8" fill="{colour}"/>"#)?;
            let (x, y) = (LEFT + width.max(UNIT) + 4.0, top + 7);
            writeln!(rows, r#"<text x="{x:.0}" y="{y}" font-size="9">{ratio:.2}</text>"#)?;
        }
        y += ROW;
    }
    let (line, top, height) = (LEFT + UNIT, 3 * ROW - 4, y + ROW + 6);
    let svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="590" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="18" font-weight="bold">Instructions of bounds-checked Rust, as a ratio to CUDA C++ (sm_90; less is better)</text>
<text x="10" y="38"><tspan fill="#d9531e">■</tspan> rustc_codegen_ptx <tspan fill="#aaa">■</tspan> rustc's own backend</text>
<text x="{line}" y="52" text-anchor="middle">nvcc</text>
{rows}<path d="M{line} {top}V{y}" stroke="#000"/>
<text x="10" y="{}" font-size="11">Counts, not times: in the SASS, or where either has a loop (*), PTX executed on the simulator.</text>
</svg>
"##,
        y + ROW - 2
    );
    let partial = format!("{PATH}.partial");
    fs::write(&partial, svg)
        .and_then(|()| fs::rename(&partial, PATH))
        .map_err(|error| format!("{PATH}: {error}"))?;
    Ok(())
}
