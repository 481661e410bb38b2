use super::Expected::{self, Bits, Nan, Near, Unspecified};
use super::host::{compute, finish, flush_if_tiny, flushed, on_elements, round, rounding};
use super::values::{F32, F64, PRED, Ty};
use super::{Case, Form, check, check_all};
use crate::support::{Device, assemble, kernel};

const TYPES: &str = "{f16,f16x2,bf16,bf16x2,f32,f64}";
const ROUNDINGS: &str = "{,.rn,.rz,.rm,.rp}";

fn value(form: &Form, ty: Ty, bits: u64) -> f64 {
    ty.value(flushed(ty, bits, form.has("ftz")))
}

#[test]
fn arithmetic_in_every_rounding_mode() {
    let patterns = [
        &*format!("{{add,sub,mul,div,fma,mad}}{ROUNDINGS}{{,.ftz}}{{,.sat,.relu}}.{TYPES}"),
        &format!("{{rcp,sqrt}}{ROUNDINGS}{{,.ftz}}{{,.sat}}.{TYPES}"),
    ];
    let operation = |form: &Form| match form.opcode() {
        "add" => (b'+', 2),
        "sub" => (b'-', 2),
        "mul" => (b'*', 2),
        "div" => (b'/', 2),
        "rcp" => (b'/', 1),
        "sqrt" => (b'r', 1),
        _ => (b'f', 3),
    };
    check(
        &patterns,
        243,
        |form| form.uniform(operation(form).1),
        |form, sources| {
            on_elements(form.ty(), sources, |ty, [a, b, c, _]| {
                // ptxas has one routine for `rcp.f64`, with `.ftz` or without.
                let (ftz, operator) = (form.has("ftz") && ty != F64, operation(form).0);
                let [a, b, c] = [a, b, c].map(|bits| ty.value(flushed(ty, bits, ftz)));
                let [a, b] = if form.opcode() == "rcp" { [1.0, a] } else { [a, b] };
                let times = |factor: f64| {
                    let b = if matches!(operator, b'+' | b'-') { factor * b } else { b };
                    compute(ty, operator, rounding(form), [factor * a, b, factor * c])
                };
                finish(
                    form,
                    ty,
                    if ftz { flush_if_tiny(ty, times(1.0), || times(2.0)) } else { times(1.0) },
                    ftz,
                )
            })
        },
    );
}

#[test]
fn signs() {
    let pattern = format!("{{neg,abs}}{{,.ftz}}{{,.sat}}.{TYPES}");
    check(
        &[&pattern],
        18,
        |form| form.uniform(1),
        |form, sources| {
            on_elements(form.ty(), sources, |ty, [bits, ..]| match (form.opcode(), value(form, ty, bits)) {
                ("abs", a) if a.is_nan() && ty == F64 => Bits(bits),
                (opcode, a) => round(ty, if opcode == "neg" { -a } else { a.abs() }, b'n').map_or(Nan, Bits),
            })
        },
    );
    check(
        &[&format!("copysign.{TYPES}")],
        2,
        |form| form.uniform(2),
        |form, [a, b, ..]| match form.ty() {
            F32 => Bits(f32::from_bits(b as u32).copysign(f32::from_bits(a as u32)).to_bits().into()),
            _ => Bits(f64::from_bits(b).copysign(f64::from_bits(a)).to_bits()),
        },
    );
}

#[test]
fn minimum_and_maximum() {
    let pattern = format!("{{min,max}}{{,.ftz}}{{,.NaN}}{{,.xorsign.abs,.xorsign}}.{TYPES}");
    check(
        &[&pattern],
        66,
        |form| form.uniform(2),
        |form, sources| {
            on_elements(form.ty(), sources, |ty, [a_bits, b_bits, ..]| {
                let [a, b] = [a_bits, b_bits]
                    .map(|bits| value(form, ty, bits))
                    .map(|x| if form.has("abs") { x.abs() } else { x });
                let chosen = match form.opcode() {
                    _ if form.has("NaN") && (a.is_nan() || b.is_nan()) => f64::NAN,
                    opcode if a == b => {
                        if (opcode == "min") == a.is_sign_negative() {
                            a
                        } else {
                            b
                        }
                    }
                    _ if a.is_nan() || b.is_nan() => {
                        if a.is_nan() {
                            b
                        } else {
                            a
                        }
                    }
                    opcode => {
                        if (opcode == "min") == (a < b) {
                            a
                        } else {
                            b
                        }
                    }
                };
                let flips = form.has("xorsign") && (a_bits ^ b_bits) & ty.sign() != 0;
                round(ty, if flips { -chosen } else { chosen }, b'n').map_or(Nan, Bits)
            })
        },
    );
}

#[test]
fn classification() {
    let pattern = format!("testp.{{finite,infinite,number,notanumber,normal,subnormal}}.{TYPES}");
    check(
        &[&pattern],
        12,
        |form| form.on(PRED, &[form.ty()]),
        |form, [a, ..]| {
            use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
            let class = if form.ty() == F32 {
                f32::from_bits(a as u32).classify()
            } else {
                f64::from_bits(a).classify()
            };
            let holds = match form.mode() {
                "finite" => !matches!(class, Infinite | Nan),
                "infinite" => class == Infinite,
                "number" => class != Nan,
                "notanumber" => class == Nan,
                "normal" => matches!(class, Normal | Zero),
                _ => class == Subnormal,
            };
            Bits(holds.into())
        },
    );
}

/// Within one unit in the last place, which is inside every bound that the PTX ISA gives.
fn approximately(form: &Form, ty: Ty, exact: f64, fraction_bits: u32) -> Expected {
    match round(ty, exact, b'n') {
        None => Nan,
        Some(bits) if form.has("ftz") && ty.is_subnormal(bits) => Bits(bits & ty.sign()),
        Some(bits) if ty.value(bits) == 0.0 || ty.value(bits).is_infinite() => Bits(bits),
        Some(_) => Near(exact, (exact.abs() / 2f64.powi(fraction_bits as i32)).max(ty.value(1))),
    }
}

#[test]
fn approximate_functions() {
    let pattern = format!("{{rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh}}.approx{{,.ftz}}.{TYPES}");
    let case = |form: &Form| match form.ty() {
        ty if ty.is_packed => {
            Case::new(format!("{} x32, a32; mov.b32 {{d16, q16}}, x32;", form.name), &[ty.half(); 2], &[ty])
        }
        _ => form.uniform(1),
    };
    check_all(&[&pattern], 26, case, |form, [bits, ..]| {
        let ty = form.ty().half();
        [bits, bits >> 16].map(|bits| {
            let a = value(form, ty, ty.truncate(bits));
            let exact = match form.opcode() {
                "rcp" => 1.0 / a,
                "sqrt" => a.sqrt(),
                "rsqrt" => 1.0 / a.sqrt(),
                "sin" => a.sin(),
                "cos" => a.cos(),
                "lg2" => a.log2(),
                "ex2" => a.exp2(),
                _ => a.tanh(),
            };
            match (ty, form.has("ftz")) {
                // These forms ignore the low 32 bits, which matters where the result is about to underflow.
                (F64, true) if exact.abs() < 1e-307 && a.is_finite() => Unspecified,
                (F64, true) => approximately(form, ty, exact, 19),
                _ => approximately(form, ty, exact, ty.fraction_bits()),
            }
        })
    });
}

#[test]
fn approximate_division() {
    check(
        &[&format!("div.{{approx,full}}{{,.ftz}}.{TYPES}")],
        4,
        |form| form.uniform(2),
        |form, [a, b, ..]| {
            let [a, b] = [a, b].map(|bits| value(form, F32, bits));
            match form.mode() {
                "approx" if b.abs() > 2f64.powi(126) => {
                    if a.is_finite() {
                        Near(0.0, 0.0)
                    } else {
                        Nan
                    }
                }
                _ => approximately(form, F32, a / b, 23),
            }
        },
    );
}

/// Runs a statement from `d1`, `d2` and `d3` to `d0`, whose low words are `r1` to `r4` and `h1` to `h3`.
fn run_on_blackwell(statement: &str, sources: [u64; 3]) -> u64 {
    let narrow =
        |n| format!("ld.u64 d{n}, [data + {}]; cvt.u32.u64 r{n}, d{n}; cvt.u16.u64 h{n}, d{n};", 8 * n - 8);
    let result = if statement.contains(" r4,") { "cvt.u64.u32 d0, r4;" } else { "" };
    let body = format!("{} {statement}; {result} st.u64 [data], d0;", [1, 2, 3].map(narrow).concat());
    let ptx = kernel("", &body).replace("sm_90", "sm_100");
    assemble(&ptx, "sm_100");
    Device::load(&ptx).run("k", [1, 1], &sources, 0)[0]
}

#[test]
fn pairs_mixed_precision_and_three_sources() {
    let one = |x: f32| u64::from(x.to_bits());
    let two = |low: f32, high: f32| one(low) | one(high) << 32;
    let (pairs, tiny) = ([two(0.1, -3.0), two(0.7, 1e-3), two(5.0, 0.3)], f32::from_bits(1));
    let cases = [
        ("add.rn.f32x2 d0, d1, d2", pairs, two(0.1 + 0.7, -3.0 + 1e-3)),
        ("sub.f32x2 d0, d1, d2", pairs, two(0.1 - 0.7, -3.0 - 1e-3)),
        ("mul.rn.f32x2 d0, d1, d2", pairs, two(0.1 * 0.7, -3.0 * 1e-3)),
        ("fma.rn.f32x2 d0, d1, d2, d3", pairs, two(0.1f32.mul_add(0.7, 5.0), 1e-3f32.mul_add(-3.0, 0.3))),
        (
            "add.rp.f32x2 d0, d1, d2",
            [two(1.0, -1.0), two(tiny, tiny), 0],
            two(1f32.next_up(), (-1f32).next_up()),
        ),
        ("add.rp.ftz.f32x2 d0, d1, d2", [two(1.0, -1.0), two(tiny, tiny), 0], two(1.0, -1.0)),
        ("sub.f32.f16 r4, h1, r2", [0x3e00, one(0.1), 0], one(1.5 - 0.1)),
        ("fma.rn.f32.bf16 r4, h1, h2, r3", [0x3fc0, 0xc040, one(0.1)], one(1.5f32.mul_add(-3.0, 0.1))),
        ("add.sat.f32.bf16 r4, h1, r2", [0x3fc0, one(0.1), 0], one(1.0)),
        ("min.f32 r4, r1, r2, r3", [2.0, f32::NAN, -3.0].map(one), one(-3.0)),
        ("max.abs.f32 r4, r1, r2, r3", [2.0, 1.0, -3.0].map(one), one(3.0)),
        ("max.NaN.f32 r4, r1, r2, r3", [2.0, f32::NAN, -3.0].map(one), 0x7fff_ffff),
    ];
    for (statement, sources, expected) in cases {
        assert_eq!(run_on_blackwell(statement, sources), expected, "{statement}");
    }
}

/// Each value follows from the machine code that ptxas makes of the statement.
#[test]
fn where_the_manual_leaves_it_to_ptxas() {
    let cases = [
        ("cvt.f32.bf16 r4, h1", [0xffc1, 0, 0], 0xffc1_0000),
        ("cvt.f32.f32 r4, r1", [0xff80_0001, 0, 0], 0xff80_0001),
        ("cvt.rp.ftz.f16.f32 h0, r1; cvt.u64.u16 d0, h0", [1, 0, 0], 1),
        ("rcp.rp.ftz.f32 r4, r1", [0x7e80_0001, 0, 0], 0),
        ("div.rn.ftz.f32 r4, r1, r2", [0x00ff_ffff, 0x4000_0000, 0], 0),
        ("cvt.rn.ftz.f32.f64 r4, d1", [0x380f_ffff_efff_ffff, 0, 0], 0),
        ("cvt.rn.ftz.f32.f64 r4, d1", [0x380f_ffff_f000_0000, 0, 0], 0x0080_0000),
        ("bfe.s64 d0, d1, r2, r3", [1 << 63, 256, 8], u64::MAX),
        ("bfi.b64 d0, d1, 0, r2, r3", [u64::MAX, 8, 256], u64::MAX << 8),
        (".reg .v4 .b16 v; mov.b64 v, d1; mov.b16 v.x, v.w; mov.b64 d0, v", [7 << 48, 0, 0], 7 << 48 | 7),
    ];
    for (statement, sources, expected) in cases {
        assert_eq!(run_on_blackwell(statement, sources), expected, "{statement}");
    }
}
