//! Bit operations, against a bit-by-bit reading of the PTX ISA's pseudocode.

use super::Expected::{self, Bits, Unspecified};
use super::values::{PRED, S32, U32};
use super::{Case, Form, check, check_all};

const TYPES: &str = "{pred,b8,b16,b32,b64,u16,u32,u64,s16,s32,s64,f32}";

fn bit(value: u64, index: u64) -> bool {
    index < 64 && value >> index & 1 != 0
}

fn from_bits(f: impl Fn(u64) -> bool) -> Expected {
    Bits((0..64).map(|index| u64::from(f(index)) << index).sum())
}

#[test]
fn logic() {
    let case = |form: &Form| form.uniform(if form.opcode().ends_with("not") { 1 } else { 2 });
    check(&[&format!("{{and,or,xor,not,cnot}}.{TYPES}")], 19, case, |form, [a, b, ..]| match form.opcode() {
        "and" => Bits(a & b),
        "or" => Bits(a | b),
        "xor" => Bits(a ^ b),
        "not" => Bits(!a),
        _ => Bits((a == 0).into()),
    });
}

#[test]
fn lookup_tables() {
    // The PTX ISA derives a table by applying the function to these three constants.
    let functions: [fn(u64, u64, u64) -> u64; 3] =
        [|a, b, c| a & b | !c, |a, b, c| a ^ b ^ c, |a, b, c| !a & (b | c)];
    for f in functions {
        let table = f(0xf0, 0xcc, 0xaa) & 0xff;
        let case = |form: &Form| match form.mode() {
            "b32" => Case::new(format!("lop3.b32 d32, a32, b32, c32, {table};"), &[U32], &[U32; 3]),
            _ => Case::new(
                format!("{} d32|q1, a32, b32, c32, {table}, e1;", form.name),
                &[U32, PRED],
                &[U32, U32, U32, PRED],
            ),
        };
        check_all(&["lop3{,.and,.or}.b32"], 3, case, |form, [a, b, c, p]| {
            let is_nonzero = u64::from(f(a, b, c) as u32 != 0);
            [Bits(f(a, b, c)), Bits(if form.has("and") { is_nonzero & p } else { is_nonzero | p })]
        });
    }
}

#[test]
fn shifts() {
    check(
        &[&format!("{{shl,shr}}.{TYPES}")],
        12,
        |form| form.on(form.ty(), &[form.ty(), U32]),
        |form, [a, b, ..]| {
            let (a, count) = (form.ty().number(a), b.min(form.ty().bits.into()));
            Bits(if form.opcode() == "shl" { a << count } else { a >> count } as u64)
        },
    );
    check(
        &["shf.{l,r}{,.clamp,.wrap}.{b32,b64}"],
        4,
        |form| form.on(form.ty(), &[form.ty(), form.ty(), U32]),
        |form, [a, b, c, _]| {
            let n = if form.has("clamp") { c.min(32) } else { c & 31 };
            Bits(if form.has("l") { b << n | a >> (32 - n) } else { b << (32 - n) | a >> n })
        },
    );
}

#[test]
fn counting_and_reversing() {
    let pattern = format!("{{popc,clz,brev,bfind,bfind.shiftamt}}.{TYPES}");
    let case = |form: &Form| form.on(if form.opcode() == "brev" { form.ty() } else { U32 }, &[form.ty()]);
    check(&[&pattern], 14, case, |form, [a, ..]| {
        let top = u64::from(form.ty().bits) - 1;
        match form.opcode() {
            "popc" => Bits((0..=top).filter(|&index| bit(a, index)).count() as u64),
            "clz" => Bits((0..=top).take_while(|&index| !bit(a, top - index)).count() as u64),
            "brev" => from_bits(|index| index <= top && bit(a, top - index)),
            _ => match (0..=top).rfind(|&index| bit(a, index) != (form.ty().number(a) < 0)) {
                Some(index) => Bits(if form.has("shiftamt") { top - index } else { index }),
                None => Bits(!0),
            },
        }
    });
}

/// The PTX ISA says the low 8 bits, but for 64-bit types ptxas shifts by the whole register.
fn bound(form: &Form, operand: u64) -> u64 {
    if form.ty().bits == 64 { operand } else { operand & 0xff }
}

#[test]
fn fields() {
    check(
        &[&format!("bfe.{TYPES}")],
        4,
        |form| form.on(form.ty(), &[form.ty(), U32, U32]),
        |form, [a, b, c, _]| {
            let (top, position, length) = (u64::from(form.ty().bits) - 1, bound(form, b), bound(form, c));
            let sign = form.ty().class == 's' && length != 0 && bit(a, (position + length - 1).min(top));
            from_bits(
                |index| {
                    if index < length && position + index <= top { bit(a, position + index) } else { sign }
                },
            )
        },
    );
    check(
        &[&format!("bfi.{TYPES}")],
        2,
        |form| form.on(form.ty(), &[form.ty(), form.ty(), U32, U32]),
        |form, [a, b, c, d]| {
            let (position, length) = (bound(form, c), bound(form, d));
            from_bits(|index| {
                if (position..position + length).contains(&index) {
                    bit(a, index - position)
                } else {
                    bit(b, index)
                }
            })
        },
    );
    check(
        &["{bmsk,szext}{,.clamp,.wrap}.{b32,u32,s32,b64}"],
        6,
        |form| form.on(form.ty(), &[form.ty(), U32]),
        |form, [a, b, ..]| {
            let limit = |count: u64| if form.has("clamp") { count } else { count & 31 };
            match form.opcode() {
                "bmsk" => from_bits(|index| (limit(a)..limit(a) + limit(b)).contains(&index)),
                _ => from_bits(|index| {
                    if index < limit(b) {
                        bit(a, index)
                    } else {
                        form.ty() == S32 && bit(a, limit(b).wrapping_sub(1))
                    }
                }),
            }
        },
    );
}

#[test]
fn nth_set_bit() {
    check(
        &["fns.{b32,b64}"],
        1,
        |form| form.on(form.ty(), &[form.ty(), U32, S32]),
        |_, [mask, base, offset, _]| {
            let (mut position, offset) = (base as i64, S32.number(offset));
            if base > 31 {
                return Unspecified;
            } else if offset == 0 {
                return Bits(if bit(mask, base) { base } else { !0 });
            }
            let mut count = offset.abs() - 1;
            while (0..32).contains(&position) {
                if bit(mask, position as u64) {
                    if count == 0 {
                        return Bits(position as u64);
                    }
                    count -= 1;
                }
                position += offset.signum() as i64;
            }
            Bits(!0)
        },
    );
}

#[test]
fn permutations() {
    check(
        &["prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}"],
        7,
        |form| form.uniform(3),
        |form, [a, b, c, _]| {
            let (bytes, selector) = ((b << 32 | a).to_le_bytes(), c & 3);
            let byte = |index: u64| match form.name.rsplit('.').next().unwrap() {
                "f4e" => bytes[(selector + index) as usize],
                "b4e" => bytes[(selector + 8 - index) as usize % 8],
                "rc8" => bytes[selector as usize],
                "ecl" => bytes[index.max(selector) as usize],
                "ecr" => bytes[index.min(selector) as usize],
                "rc16" => bytes[(selector % 2 * 2 + index % 2) as usize],
                _ if bit(c, 4 * index + 3) => 0xff * (bytes[(c >> (4 * index)) as usize & 7] / 0x80),
                _ => bytes[(c >> (4 * index)) as usize & 7],
            };
            Bits(u32::from_le_bytes([0, 1, 2, 3].map(byte)).into())
        },
    );
}
