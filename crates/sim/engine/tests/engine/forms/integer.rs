use super::Expected::{Bits, Unspecified};
use super::host::on_elements;
use super::values::{PRED, S32, Ty, U32};
use super::{Case, Form, check, check_all};

const TYPES: &str = "{u8,s8,u16,s16,u32,s32,u64,s64,u16x2,s16x2,b32}";

#[test]
fn arithmetic() {
    let pattern = format!("{{add,sub,div,rem,min,max,neg,abs,sad}}{{,.sat,.relu}}.{TYPES}");
    let sources = |form: &Form| match form.opcode() {
        "neg" | "abs" => 1,
        "sad" => 3,
        _ => 2,
    };
    check(
        &[&pattern],
        60,
        |form| form.uniform(sources(form)),
        |form, sources| {
            on_elements(form.ty(), sources, |ty, sources| {
                let [a, b, c, _] = sources.map(|bits| ty.number(bits));
                let exact = match form.opcode() {
                    "add" => a + b,
                    "sub" => a - b,
                    "div" | "rem" if b == 0 => return Unspecified,
                    "div" => a / b,
                    "rem" => a % b,
                    "min" => a.min(b),
                    "max" => a.max(b),
                    "neg" => -a,
                    "abs" => a.abs(),
                    _ => c + (a - b).abs(),
                };
                let exact = if form.has("relu") { exact.max(0) } else { exact };
                Bits(if form.has("sat") { ty.clamp(exact) } else { exact } as u64)
            })
        },
    );
}

/// The part of the product that a form keeps, as a number of the result's type.
fn product(form: &Form, a: u64, b: u64) -> i128 {
    let ty = if form.opcode().ends_with("24") { form.ty().with_bits(24) } else { form.ty() };
    let whole = ty.number(a).wrapping_mul(ty.number(b));
    let shift = if ty.bits == 24 { 16 } else { ty.bits };
    result_type(form).number(if form.has("hi") { whole >> shift } else { whole } as u64)
}

fn result_type(form: &Form) -> Ty {
    form.ty().with_bits((form.ty().bits << u32::from(form.has("wide"))).min(64))
}

#[test]
fn multiplication() {
    let pattern = format!("{{mul,mad,mul24,mad24}}{{,.lo,.hi,.wide}}{{,.sat}}.{TYPES}");
    let case = |form: &Form| {
        let sources = [form.ty(), form.ty(), result_type(form)];
        form.on(result_type(form), &sources[..if form.opcode().starts_with("mad") { 3 } else { 2 }])
    };
    check(&[&pattern], 42, case, |form, [a, b, c, _]| {
        let sum = product(form, a, b) + result_type(form).number(c);
        Bits(if form.has("sat") { S32.clamp(sum) } else { sum } as u64)
    });
}

#[test]
fn carries() {
    let patterns = [
        &*format!("{{add.cc,sub.cc,addc,addc.cc,subc,subc.cc}}.{TYPES}"),
        &format!("{{mad.lo.cc,mad.hi.cc,madc.lo,madc.hi,madc.lo.cc,madc.hi.cc,madc.wide}}.{TYPES}"),
    ];
    let case = |form: &Form| {
        let (ty, n) = (form.ty(), form.ty().size());
        let addend = if form.opcode().starts_with("mad") { format!(", c{n}") } else { String::new() };
        // The flag is set and read by instructions of the same kind, so that a borrow stays a borrow.
        let (set, get) = match form.opcode() {
            "sub" | "subc" => ("sub.cc.u32 x32, 0, x32;", "subc.u32 q32, 0, 0; neg.s32 q32, q32;"),
            _ => ("add.cc.u32 x32, x32, -1;", "addc.u32 q32, 0, 0;"),
        };
        let text = format!("selp.u32 x32, 1, 0, e1; {set} {} d{n}, a{n}, b{n}{addend}; {get}", form.name);
        Case::new(text, &[ty, U32], &[ty, ty, ty, PRED])
    };
    check_all(&patterns, 56, case, |form, [a, b, c, flag]| {
        let unsigned = |bits: u64| i128::from(form.ty().truncate(bits));
        let carry = if form.opcode().ends_with('c') { i128::from(flag) } else { 0 };
        let exact = match &form.opcode()[..3] {
            "add" => unsigned(a) + unsigned(b) + carry,
            "sub" => unsigned(a) - (unsigned(b) + carry),
            _ => unsigned(product(form, a, b) as u64) + unsigned(c) + carry,
        };
        [
            Bits(exact as u64),
            Bits(if form.has("cc") { (exact != unsigned(exact as u64)).into() } else { flag }),
        ]
    });
}

#[test]
fn dot_products() {
    check(
        &["{dp4a,dp2a,dp2a.lo,dp2a.hi}.{u32,s32,u16}.{u32,s32}"],
        12,
        |form| form.on(U32, &[U32; 3]),
        |form, [a, b, c, _]| {
            let count = if form.opcode() == "dp4a" { 4 } else { 2 };
            let first = if form.has("hi") { 2 } else { 0 };
            let term = |i: u32| {
                form.types[0].with_bits(32 / count).number(a >> (32 / count * i))
                    * form.types[1].with_bits(8).number(b >> (8 * (first + i)))
            };
            Bits((i128::from(c) + (0..count).map(term).sum::<i128>()) as u64)
        },
    );
}

#[test]
fn absolute_differences() {
    check(
        &["vabsdiff{2,4}.{u32,s32}.{u32,s32}.{u32,s32}{,.sat,.add,.sat.add}"],
        48,
        |form| form.on(U32, &[U32; 3]),
        |form, [a, b, c, _]| {
            let bits = if form.opcode() == "vabsdiff2" { 16 } else { 8 };
            let [to, left, right] = [0, 1, 2].map(|index| form.types[index].with_bits(bits));
            let term = |shift: u32| match (left.number(a >> shift) - right.number(b >> shift)).abs() {
                distance if form.has("add") => distance as u64,
                distance => {
                    to.truncate(if form.has("sat") { to.clamp(distance) } else { distance } as u64) << shift
                }
            };
            Bits((0..32).step_by(bits as usize).map(term).sum::<u64>() + if form.has("add") { c } else { 0 })
        },
    );
}

/// ptxas folds these to 0 and 9, as `cuobjdump -sass` shows.
#[test]
fn the_flag_is_clear_after_a_borrow() {
    let text = "sub.cc.u32 x32, 0, 1; addc.u32 d32, 0, 0; add.cc.u32 x32, 0, 0; subc.u32 q32, 10, 0;";
    check_all(&["mixed"], 1, |_| Case::new(text.into(), &[U32; 2], &[]), |_, _| [Bits(0), Bits(9)]);
}
