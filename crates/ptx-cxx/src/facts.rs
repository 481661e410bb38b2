//! The test of a specialized entry's facts, as calls of `Facts` in `specialized.cpp`.

use std::fmt::Write;

use ptx_abi::specialized::{Coarsening, Place, Specialized, Step};

/// Defines the function with this name.
pub(crate) fn test(name: &str, entry: &Specialized) -> String {
    let ([x, y, z], count) = (entry.block.unwrap_or_default(), entry.steps.len() + 1);
    let mut text = format!(
        "static void {name}(Facts &f) {{\n    Facts::Value v[{count}];\n    f.has_shape({}, {{{x}, {y}, {z}}});\n",
        entry.dimensions
    );
    for (index, &step) in entry.steps.iter().enumerate() {
        _ = writeln!(text, "    v[{index}] = {};", expression(step));
    }
    if let Some(Coarsening { lanes, items, buffers }) = &entry.coarsening {
        let aligned: String =
            buffers.iter().map(|&(place, bytes)| format!(" && {}", is_aligned(place, bytes))).collect();
        _ = writeln!(text, "    f.coarsen({lanes}, v[{items}], true{aligned});");
    }
    text + "    (void)v;\n}\n"
}

fn expression(step: Step) -> String {
    let call = |name: &str, a: u8, b: u8| format!("f.{name}(v[{a}], v[{b}])");
    match step {
        // The least `int64_t` has no literal.
        Step::Constant(number) => format!("Facts::Value({}ull)", number.cast_unsigned()),
        Step::Signed(Place(index, offset), bytes) => {
            format!("f.read<int{}_t>({index}, {offset})", 8 * u32::from(bytes))
        }
        Step::Unsigned(Place(index, offset), bytes) => {
            format!("f.read<uint{}_t>({index}, {offset})", 8 * u32::from(bytes))
        }
        Step::Size(Place(index, offset)) => format!("f.size({index}, {offset})"),
        Step::Grid(axis) => format!("f.grid({axis})"),
        Step::Block(axis) => format!("f.block({axis})"),
        Step::Threads(axis) => format!("f.threads({axis})"),
        Step::Add(a, b) => call("add", a, b),
        Step::Multiply(a, b) => call("multiply", a, b),
        Step::Quotient(a, b) => call("quotient", a, b),
        Step::Min(a, b) => call("min", a, b),
        Step::Max(a, b) => call("max", a, b),
        Step::Multiplier(a) => format!("f.multiplier(v[{a}])"),
        Step::Shift(a) => format!("f.shift(v[{a}])"),
        Step::AtMost(a, b) => format!("f.fact(v[{a}] <= v[{b}])"),
        Step::Aligned(place, bytes) => format!("f.fact({})", is_aligned(place, bytes)),
        Step::Pass(a) => format!("f.pass(v[{a}])"),
    }
}

fn is_aligned(Place(index, offset): Place, bytes: u8) -> String {
    format!("f.is_aligned({index}, {offset}, {bytes})")
}
