use super::Expected::{self, Bits};
use super::host::{flushed, round};
use super::values::{F32, PRED, S32, Ty};
use super::{Case, Form, check, check_all};

const TYPES: &str = "{b16,b32,b64,u8,u16,u32,u64,s16,s32,s64,f16,f16x2,bf16,bf16x2,f32,f64}";
const COMPARISONS: &str = "{eq,ne,lt,le,gt,ge,lo,ls,hi,hs,equ,neu,ltu,leu,gtu,geu,num,nan}";

fn holds(form: &Form, ty: Ty, a: u64, b: u64) -> bool {
    let value = |bits: u64| ty.value(flushed(ty, ty.truncate(bits), form.has("ftz")));
    let order =
        if ty.is_float() { value(a).partial_cmp(&value(b)) } else { Some(ty.number(a).cmp(&ty.number(b))) };
    let Some(order) = order else { return form.mode().ends_with('u') || form.mode() == "nan" };
    match &form.mode()[..2] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" | "lo" => order.is_lt(),
        "le" | "ls" => order.is_le(),
        "gt" | "hi" => order.is_gt(),
        "ge" | "hs" => order.is_ge(),
        other => other == "nu",
    }
}

/// The two truths that a comparison gives. The form's predicate operand is `!c`.
fn truths(form: &Form, [a, b, c, _]: [u64; 4]) -> [bool; 2] {
    let ty = *form.types.last().unwrap();
    let first = holds(form, ty.half(), a, b);
    [first, if ty.is_packed { holds(form, ty.half(), a >> 16, b >> 16) } else { !first }].map(|truth| match c
        == 0
    {
        other if form.has("and") => truth & other,
        other if form.has("or") => truth | other,
        other => truth ^ (other && form.has("xor")),
    })
}

fn comparison(form: &Form, destination: &str, results: &[Ty]) -> Case {
    let ty = *form.types.last().unwrap();
    let combines = ["and", "or", "xor"].iter().any(|word| form.has(word));
    let text = format!(
        "{} {destination}, a{n}, b{n}{};",
        form.name,
        if combines { ", !c1" } else { "" },
        n = ty.size()
    );
    Case::new(text, results, &[ty, ty, PRED][..2 + usize::from(combines)])
}

#[test]
fn setp() {
    let case = |form: &Form| match form.ty() {
        ty if ty.is_packed || (form.has("xor") && !(ty.is_float() && ty.bits == 16)) => {
            comparison(form, "d1|q1", &[PRED; 2])
        }
        _ => comparison(form, "d1", &[PRED]),
    };
    let pattern = format!("setp.{COMPARISONS}{{,.and,.or,.xor}}{{,.ftz}}.{TYPES}");
    check_all(&[&pattern], 720, case, |form, sources| truths(form, sources).map(|truth| Bits(truth.into())));
}

/// `set` shares its comparisons with `setp`, so here every pair of types meets only some of them.
#[test]
fn set() {
    let results = "{u16,s16,u32,s32,u64,f16,f16x2,bf16,bf16x2,f32,f64}";
    let patterns = [
        &*format!("set.{{eq,gt.or,leu.and}}{{,.ftz}}.{results}.{TYPES}"),
        &format!("set.{COMPARISONS}{{,.xor}}.u32.{{u32,f32}}"),
    ];
    check(
        &patterns,
        240,
        |form| comparison(form, &form.ty().register('d'), &[form.ty()]),
        |form, sources| {
            let one = if form.ty().is_float() { round(form.ty().half(), 1.0, b'n').unwrap() } else { !0 };
            let [low, high] = truths(form, sources).map(|truth| if truth { one } else { 0 });
            Bits(if form.types[1].is_packed { high << 16 | low & 0xffff } else { low })
        },
    );
}

#[test]
fn selection() {
    let pick = |first: bool, a, b| -> Expected { Bits(if first { a } else { b }) };
    check(
        &[&format!("selp.{TYPES}")],
        11,
        |form| form.on(form.ty(), &[form.ty(), form.ty(), PRED]),
        |_, [a, b, c, _]| pick(c != 0, a, b),
    );
    let pattern = format!("slct{{,.ftz}}.{TYPES}.{{s32,u32,f32}}");
    check(
        &[&pattern],
        33,
        |form| form.on(form.ty(), &[form.ty(), form.ty(), form.types[1]]),
        |form, [a, b, c, _]| match form.types[1] {
            S32 => pick(S32.number(c) >= 0, a, b),
            _ => pick(F32.value(flushed(F32, c, form.has("ftz"))) >= 0.0, a, b),
        },
    );
}
