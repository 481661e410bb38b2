//! The facts of a specialized entry, in the names of the kernel's source.

use ptx_abi::specialized::{Place, Specialized, Step};
use ptx_abi::{Interface, Param, TypeKind};

const AXES: [&str; 3] = ["x", "y", "z"];

/// Each monomial's coefficient and factors.
type Sum = Vec<(i64, Vec<String>)>;

pub(super) fn describe(entry: &Specialized, params: &[Param], interface: &Interface) -> Vec<String> {
    let dimensions = ["one dimension", "at most two dimensions", "any dimensions"]
        [entry.dimensions.clamp(1, 3) as usize - 1];
    let block = entry.block.map_or(String::new(), |block| format!(", blocks of {block:?},"));
    let mut facts = vec![format!("it has {dimensions}{block} and fewer than 2^31 threads along each axis")];
    let name = |Place(index, offset): Place| {
        params.get(usize::from(index)).map_or("?".to_owned(), |param| {
            param.name.clone() + &path(interface, &param.rust_type, offset.into()).unwrap_or_default()
        })
    };
    let (mut values, mut sizes): (Vec<Sum>, Vec<String>) = Default::default();
    for &step in &entry.steps {
        let of = |step: u8| values.get(usize::from(step)).cloned().unwrap_or_default();
        let atom = |text: String| vec![(1, vec![text])];
        let call = |name: &str, a, b| atom(format!("{name}({}, {})", show(&of(a)), show(&of(b))));
        let along = |what: &str, axis: u8| atom(format!("{what}.{}", AXES[usize::from(axis) % 3]));
        values.push(match step {
            Step::Constant(number) => vec![(number, Vec::new())],
            Step::Signed(place, _) | Step::Unsigned(place, _) => atom(name(place)),
            Step::Size(place) => {
                sizes.push(name(place));
                atom(name(place))
            }
            Step::Grid(axis) => along("grid", axis),
            Step::Block(axis) => along("block", axis),
            Step::Threads(axis) => along("threads", axis),
            Step::Add(a, b) => [of(a), of(b)].concat(),
            Step::Multiply(a, b) => {
                let times = |(x, first): (i64, Vec<String>)| {
                    of(b)
                        .into_iter()
                        .map(move |(y, second)| (x.saturating_mul(y), [first.clone(), second].concat()))
                };
                of(a).into_iter().flat_map(times).collect()
            }
            Step::Quotient(a, b) => call("quotient", a, b),
            Step::Min(a, b) => call("min", a, b),
            Step::Max(a, b) => call("max", a, b),
            Step::AtMost(a, b) => {
                let cases =
                    alternatives(&entry.steps, a, b).into_iter().map(|more| at_most(&of(a), &of(more)));
                facts.push(cases.collect::<Vec<_>>().join(", or "));
                Sum::new()
            }
            Step::Aligned(place, bytes) => {
                facts.push(format!("{} is aligned to {bytes} bytes", name(place)));
                Sum::new()
            }
            Step::Multiplier(_) | Step::Shift(_) | Step::Pass(_) => Sum::new(),
        });
    }
    facts.extend((!sizes.is_empty()).then(|| format!("{} < 2^31", sizes.join(", "))));
    facts
}

/// A maximum is at least a number if any of its operands is.
fn alternatives(steps: &[Step], less: u8, more: u8) -> Vec<u8> {
    match (steps.get(usize::from(less)), steps.get(usize::from(more))) {
        (Some(Step::Constant(_)), Some(&Step::Max(a, b))) if a < more && b < more => {
            [a, b].into_iter().flat_map(|case| alternatives(steps, less, case)).collect()
        }
        _ => vec![more],
    }
}

/// With no negative term on either side.
fn at_most(less: &Sum, more: &Sum) -> String {
    let side = |own: &Sum, other: &Sum| {
        let moved = other.iter().map(|(by, factors)| (by.saturating_neg(), factors.clone()));
        show(&own.iter().cloned().chain(moved).filter(|&(by, _)| by > 0).collect())
    };
    format!("{} <= {}", side(less, more), side(more, less))
}

fn show(sum: &Sum) -> String {
    let mut sum = sum.clone();
    sum.sort_by_key(|(by, factors)| (*by < 0, factors.is_empty()));
    let monomial = |(by, factors): &(i64, Vec<String>)| {
        let number = (by.abs() != 1 || factors.is_empty()).then(|| by.unsigned_abs().to_string());
        format!(
            " {} {}",
            if *by < 0 { '-' } else { '+' },
            number.into_iter().chain(factors.clone()).collect::<Vec<_>>().join(" * ")
        )
    };
    let text: String = sum.iter().map(monomial).collect();
    text.strip_prefix(" + ").unwrap_or(if text.is_empty() { "0" } else { text.trim_start() }).to_owned()
}

/// What follows a value's name to reach the number at this offset.
fn path(interface: &Interface, rust_type: &str, offset: u64) -> Option<String> {
    let ty = interface.types.get(rust_type)?;
    let is_wrapper = ["Zip<", "Pitched<"].iter().any(|name| rust_type.contains(name));
    if rust_type.starts_with("ptx_device::views::") && !is_wrapper {
        let sizes = (ty.size / 8).saturating_sub(1 + u64::from(rust_type.contains("::Matrix<")));
        return Some(match (offset / 8 + sizes).checked_sub(ty.size / 8) {
            _ if offset == 0 => String::new(),
            Some(axis) if sizes > 1 => format!(".extent()[{axis}]"),
            _ => ".len()".to_owned(),
        });
    }
    match &ty.kind {
        TypeKind::Slice { .. } => (offset == 8).then(|| ".len()".to_owned()),
        TypeKind::Alias { of } => path(interface, of, offset),
        TypeKind::Array { of, .. } => {
            let size = interface.types.get(of)?.size.max(1);
            Some(format!("[{}]{}", offset / size, path(interface, of, offset % size).unwrap_or_default()))
        }
        TypeKind::Struct { fields, .. } => {
            let field =
                fields.iter().filter(|field| field.offset <= offset).max_by_key(|field| field.offset)?;
            Some(format!(
                ".{}{}",
                field.name,
                path(interface, &field.rust_type, offset - field.offset).unwrap_or_default()
            ))
        }
        _ => None,
    }
}
