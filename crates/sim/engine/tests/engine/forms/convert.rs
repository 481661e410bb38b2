use super::Expected::{self, Bits, Nan};
use super::host::{compute, finish, flush_if_tiny, flushed, round, rounding};
use super::values::{F32, F64, S32, Ty, U32, U64};
use super::{Case, Form, check};

const INTEGERS: &str = "{u8,u16,u32,u64,s8,s16,s32,s64}";
const FLOATS: &str = "{f16,bf16,f32,f64}";
const MODES: &str = "{,.rn,.rz,.rm,.rp,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}";

fn source(form: &Form, from: Ty, bits: u64) -> f64 {
    // ptxas drops `.ftz` from a conversion to `.f16`.
    let is_to_half = Some(form.ty()) == Ty::parse("f16");
    from.value(flushed(from, from.truncate(bits), form.has("ftz") && from == F32 && !is_to_half))
}

fn integral(form: &Form, value: f64) -> f64 {
    match rounding(form) {
        b'z' => value.trunc(),
        b'm' => value.floor(),
        b'p' => value.ceil(),
        _ => value.round_ties_even(),
    }
}

/// The register is wider than most results, and must get the extension of the result's type.
fn to_wide_register(form: &Form) -> Case {
    let from = form.types[1];
    if from.is_float() && from.bits == 16 {
        form.on(form.ty().with_bits(form.ty().size()), &[from])
    } else {
        form.on(U64, &[from])
    }
}

#[test]
fn between_integers() {
    let pattern = format!("cvt{{,.rn,.rni,.ftz}}{{,.sat}}.{INTEGERS}.{INTEGERS}");
    check(&[&pattern], 102, to_wide_register, |form, [a, ..]| {
        let (to, a) = (form.ty(), form.types[1].number(a));
        Bits(if form.has("sat") { to.clamp(a) } else { to.number(a as u64) } as u64)
    });
}

#[test]
fn floats_to_integers() {
    check(&[&format!("cvt{MODES}.{INTEGERS}.{FLOATS}")], 280, to_wide_register, |form, [a, ..]| {
        let (to, from) = (form.ty(), form.types[1]);
        Bits(match source(form, from, a) {
            a if a.is_nan() && (from == F64 || to.bits == 64) => to.number(to.sign()),
            a => to.clamp(integral(form, a) as i128),
        } as u64)
    });
}

#[test]
fn integers_to_floats() {
    check(
        &[&format!("cvt{MODES}.{FLOATS}.{INTEGERS}")],
        280,
        |form| form.on(form.ty(), &[form.types[1]]),
        |form, [a, ..]| {
            let a = form.types[1].number(a);
            let exact_parts = [(a >> 32 << 32) as f64, (a & 0xffff_ffff) as f64, 0.0];
            finish(form, form.ty(), compute(form.ty(), b'+', rounding(form), exact_parts), false)
        },
    );
}

fn narrowed(form: &Form, to: Ty, value: f64) -> Expected {
    let is_integral = ["rni", "rzi", "rmi", "rpi"].iter().any(|mode| form.has(mode));
    let bits = round(to, if is_integral { integral(form, value) } else { value }, rounding(form));
    let is_flushed = form.has("ftz") && to == F32;
    let bits =
        if is_flushed { flush_if_tiny(to, bits, || round(to, 2.0 * value, rounding(form))) } else { bits };
    let overflows = |bits: u64| form.has("satfinite") && bits % to.sign() == to.overflow();
    finish(form, to, bits.map(|bits| bits - u64::from(overflows(bits))), is_flushed)
}

#[test]
fn between_floats() {
    let pattern = format!("cvt{MODES}{{,.relu}}{{,.satfinite}}.{FLOATS}.{FLOATS}");
    check(
        &[&pattern],
        144,
        |form| form.on(form.ty(), &[form.types[1]]),
        |form, [a, ..]| narrowed(form, form.ty(), source(form, form.types[1], a)),
    );
}

#[test]
fn packed_floats() {
    let pattern = "cvt{,.rn,.rz,.rm,.rna}{,.ftz,.sat}{,.relu}{,.satfinite}.{f16x2,bf16x2,e4m3x2,e5m2x2}.{f32,f16x2,e4m3x2,e5m2x2}";
    let case =
        |form: &Form| form.on(form.ty(), &[form.types[1]; 2][..if form.types[1].is_packed { 1 } else { 2 }]);
    check(&[pattern], 28, case, |form, [a, b, ..]| {
        let from = form.types[1];
        let low_and_high = if from.is_packed { [a, a >> from.half().bits] } else { [b, a] };
        Expected::pair(
            low_and_high.map(|bits| narrowed(form, form.ty().half(), source(form, from.half(), bits))),
        )
    });
}

#[test]
fn to_tensor_float() {
    let pattern = "cvt{,.rn,.rz,.rm,.rna}{,.ftz}{,.relu}{,.satfinite}.tf32.{f32,f64}";
    check(
        &[pattern],
        6,
        |form| form.on(F32, &[form.types[1]]),
        |form, [a, ..]| match narrowed(form, F32.with_bits(19), F32.value(a)) {
            Bits(bits) => Bits(bits << 13),
            _ => Nan,
        },
    );
}

#[test]
fn packed_integers() {
    let patterns = ["cvt.pack.sat.{u16,s16}.s32", "cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.s32.b32"];
    check(
        &patterns,
        8,
        |form| form.on(U32, &[S32, S32, U32][..form.types.len()]),
        |form, [a, b, c, _]| {
            let (to, [a, b]) =
                (form.ty(), [a, b].map(|bits| form.ty().truncate(form.ty().clamp(S32.number(bits)) as u64)));
            Bits(b + (a << to.bits) + (c << (2 * to.bits)))
        },
    );
}
