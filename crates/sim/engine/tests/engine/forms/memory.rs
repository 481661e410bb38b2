//! Moves, loads, stores and atomics, each thread on its own memory.

use super::Expected::{self, Bits};
use super::host::{compute, finish, flushed, on_elements};
use super::values::{F32, PRED, Ty, U32, U64};
use super::{Case, Form, check, check_all};

const TYPES: &str = "{b8,b16,b32,b64,b128,u8,u16,u32,u64,s8,s16,s32,s64,f16,f32,f64}";

#[test]
fn moves() {
    check(
        &["mov.{pred,b8,b16,b32,b64,u8,u16,u32,u64,s16,s32,s64,f16,f32,f64}"],
        12,
        |form| form.uniform(1),
        |_, [a, ..]| Bits(a),
    );
    let case = |form: &Form| {
        let text = match form.opcode() {
            "bytes" => {
                "{ .reg .b8 v<4>; mov.b32 {v0, v1, v2, v3}, a32; mov.b32 x32, {v3, v2, v1, v0}; mov.b16 x16, {v0, v2}; \
                        mov.b16 {_, v0}, x16; mov.b32 y32, {v0, v0, v1, v1}; cvt.u64.u32 d64, x32; cvt.u64.u32 q64, y32; }"
            }
            "halves" => {
                "{ .reg .b16 v<4>; mov.b64 {v0, v1, v2, v3}, b64; mov.b64 d64, {v1, v0, v3, v2}; mov.b32 {x16, y16}, a32; \
                         mov.b32 x32, {y16, x16}; mov.b64 q64, {7, x32}; }"
            }
            "wide" => {
                "cvt.u64.u32 x64, a32; mov.b128 x128, {x64, b64}; mov.b128 y128, x128; mov.b128 {q64, d64}, y128;"
            }
            _ => {
                "{ .reg .v2 .b64 v, w; cvt.u64.u32 x64, a32; mov.v2.b64 v, {x64, b64}; mov.v2.b64 w, v; mov.b64 d64, w.y; mov.b64 q64, w.r; }"
            }
        };
        Case::new(text.into(), &[U64; 2], &[U32, U64])
    };
    check_all(&["{bytes,halves,wide,vector}"], 4, case, |form, [a, b, ..]| {
        let [_, second, third, _] = (a as u32).to_le_bytes();
        let rotated = |word: u64| u64::from((word as u32).rotate_left(16));
        match form.opcode() {
            "bytes" => {
                [(a as u32).swap_bytes().into(), u32::from_le_bytes([third, third, second, second]).into()]
            }
            "halves" => [rotated(b >> 32) << 32 | rotated(b), rotated(a) << 32 | 7],
            _ => [b, a],
        }
        .map(Bits)
    });
}

/// Puts the address of 16 scratch bytes in `at`, and returns the space that they are in.
fn scratch(form: &Form) -> (&'static str, &'static str) {
    match ["global", "shared", "shared::cta", "shared::cluster", "local"]
        .into_iter()
        .find(|space| form.has(space))
    {
        Some("global") => ("add.u64 at, row, 64;", ".global"),
        Some("local") => ("mov.u64 at, stack;", ".local"),
        Some(_) => ("mov.u64 at, tile;", ".shared"),
        None => ("cvta.shared.u64 at, tile;", ""),
    }
}

fn count(form: &Form) -> u32 {
    [2, 4, 8].into_iter().find(|count| form.has(&format!("v{count}"))).unwrap_or(1)
}

/// The operand of a form whose elements are the registers `v0` and up.
fn vector(form: &Form) -> String {
    let names: Vec<_> = (0..count(form)).map(|index| format!("v{index}")).collect();
    if count(form) == 1 { "v0".into() } else { format!("{{{}}}", names.join(", ")) }
}

fn policy(form: &Form) -> (&'static str, &'static str) {
    if form.has("L2::cache_hint") {
        ("createpolicy.fractional.L2::evict_last.b64 y64, 0.5;", ", y64")
    } else {
        ("", "")
    }
}

/// Every type and vector in every space, then every qualifier on one type.
fn access_patterns(opcode: &str, operators: &str) -> [String; 3] {
    [
        format!("{opcode}{{,.global,.shared,.local}}{{,.v2,.v4}}.{TYPES}"),
        format!(
            "{opcode}{{,.weak,.volatile,.relaxed,.acquire,.release,.mmio.relaxed}}{{,.cta,.cluster,.gpu,.sys}}{{,.global,.shared::cta,.shared::cluster,.local}}.u32"
        ),
        format!("{opcode}.global{{{operators},.L1::evict_last,.L1::no_allocate,.L2::cache_hint}}.u32"),
    ]
}

#[test]
fn loads() {
    let [a, b, c] = access_patterns("ld", ".ca,.cg,.cs,.lu,.cv,.wb,.nc,.nc.L2::128B,.L2::64B");
    let case = |form: &Form| {
        let ((address, space), (make_policy, policy)) = (scratch(form), policy(form));
        let (bits, last) = (form.ty().bits.max(64), count(form) - 1);
        let results = if bits == 128 {
            "mov.b128 {d64, q64}, v0;".into()
        } else {
            format!("mov.b64 d64, v0; mov.b64 q64, v{last};")
        };
        let load = format!("{} {}, [at + 16]{policy};", form.name, vector(form));
        let text = format!(
            "{{ .reg .b{bits} v<4>; {address} {make_policy} st{space}.v2.b64 [at + 16], {{a64, b64}}; {load} {results} }}"
        );
        Case::new(text, &[U64; 2], &[U64; 2])
    };
    check_all(&[&a, &b, &c, "ldu.global{,.v2}.{u8,s16,f32}"], 221, case, |form, [a, b, ..]| {
        let (ty, memory) = (form.ty(), u128::from(b) << 64 | u128::from(a));
        let element = |index: u32| ty.number((memory >> (index * ty.bits)) as u64) as u64;
        if ty.bits == 128 { [a, b] } else { [element(0), element(count(form) - 1)] }.map(Bits)
    });
}

#[test]
fn stores() {
    let patterns = access_patterns("st", ".wb,.cg,.cs,.wt,.ca,.nc");
    let case = |form: &Form| {
        let ((address, space), (make_policy, policy)) = (scratch(form), policy(form));
        let values = match form.ty().bits {
            128 => ".reg .b128 v<4>; mov.b128 v0, {a64, b64};",
            _ => ".reg .b64 v<4>; mov.b64 v0, a64; mov.b64 v1, b64; not.b64 v2, a64; not.b64 v3, b64;",
        };
        let store = format!("{} [at + 16], {}{policy};", form.name, vector(form));
        let text = format!(
            "{{ {values} {address} {make_policy} st{space}.v2.b64 [at + 16], {{-1, -1}}; {store} ld{space}.v2.b64 {{d64, q64}}, [at + 16]; }}"
        );
        Case::new(text, &[U64; 2], &[U64; 2])
    };
    check_all(&patterns.each_ref().map(String::as_str), 211, case, |form, [a, b, ..]| {
        let (size, count) =
            if form.ty().bits == 128 { (8, 2) } else { (form.ty().bits as usize / 8, count(form) as usize) };
        let mut memory: Vec<u8> =
            [a, b, !a, !b][..count].iter().flat_map(|value| value.to_le_bytes()[..size].to_vec()).collect();
        memory.resize(16, 0xff);
        [0, 8].map(|at| Bits(u64::from_le_bytes(memory[at..at + 8].try_into().unwrap())))
    });
}

fn updated(form: &Form, ty: Ty, [old, b, c, _]: [u64; 4]) -> Expected {
    if ty.is_float() {
        let ftz = ty == F32 && form.has("global");
        let [x, y] = [old, b].map(|bits| ty.value(flushed(ty, bits, ftz)));
        let takes_new = x.is_nan() || (!y.is_nan() && y.total_cmp(&x).is_lt() == form.has("min"));
        let (operation, operands) = if form.has("add") {
            (b'+', [x, y, 0.0])
        } else {
            (b'*', [if takes_new { y } else { x }, 1.0, 0.0])
        };
        return finish(form, ty, compute(ty, operation, b'n', operands), ftz);
    }
    let operations = [
        ("and", old & b),
        ("or", old | b),
        ("xor", old ^ b),
        ("exch", b),
        ("cas", if old == b { c } else { old }),
        ("add", old.wrapping_add(b)),
        ("inc", if old >= b { 0 } else { old + 1 }),
        ("dec", if old == 0 || old > b { b } else { old - 1 }),
        ("min", ty.number(old).min(ty.number(b)) as u64),
        ("max", ty.number(old).max(ty.number(b)) as u64),
    ];
    Bits(operations.iter().find(|operation| form.has(operation.0)).unwrap().1)
}

#[test]
fn atomics() {
    let patterns = [
        "{atom,red}{,.global,.shared,.local}.{and,or,xor,exch,cas,add,inc,dec,min,max}.{b16,b32,b64,u16,u32,u64,s32,s64,f32,f64,f16,noftz.f16,noftz.f16x2,noftz.bf16,noftz.bf16x2}",
        "{atom,red}{,.relaxed,.acquire,.release,.acq_rel}{,.cta,.cluster,.gpu,.sys}.global.add.u32",
        "{atom,red}{.global,.shared}.{add,min,max}{.v2,.v4,.v8}.{f32,f64,u32,noftz.f16,noftz.f16x2,noftz.bf16,noftz.bf16x2}",
        "{atom,red}.global.add.L2::cache_hint.u32",
    ];
    let case = |form: &Form| {
        let (ty, n, (address, space), (make_policy, policy)) =
            (form.ty(), form.ty().size(), scratch(form), policy(form));
        let last = (count(form) - 1) * n / 8;
        let operand =
            |name: char| vector(form).replace(char::is_numeric, "").replace('v', &format!("{name}{n}"));
        let (result, old) = match form.opcode() {
            "atom" => (format!("{},", vector(form)), format!("v{}", count(form) - 1)),
            _ => (String::new(), format!("a{n}")),
        };
        let swap = if form.has("cas") { format!(", c{n}") } else { String::new() };
        let text = format!(
            "{{ .reg .b{n} v<8>; {address} {make_policy} st{space}.b{n} [at + {last}], a{n}; {} {result} [at], {}{swap}{policy}; \
             ld{space}.b{n} d{n}, [at + {last}]; mov.b{n} q{n}, {old}; }}",
            form.name,
            operand('b')
        );
        Case::new(text, &[ty; 2], &[ty; 3][..2 + usize::from(form.has("cas"))])
    };
    check_all(&patterns, 271, case, |form, sources| {
        [on_elements(form.ty(), sources, |ty, sources| updated(form, ty, sources)), Bits(sources[0])]
    });
}

#[test]
fn atomics_of_128_bits() {
    let case = |form: &Form| {
        let ((address, space), compare) = (scratch(form), if form.has("cas") { "x128," } else { "" });
        let text = format!(
            "{address} st{space}.v2.b64 [at], {{a64, a64}}; mov.b128 x128, {{a64, b64}}; mov.b128 y128, {{c64, 5}}; \
             {} d128, [at], {compare} y128; ld{space}.v2.b64 {{d64, x64}}, [at]; mov.b128 {{_, q64}}, d128; add.u64 q64, q64, x64;",
            form.name
        );
        Case::new(text, &[U64; 2], &[U64; 3])
    };
    check_all(&["atom{,.global,.shared}.{exch,cas,and}.b128"], 6, case, |form, [a, b, c, _]| {
        if form.has("exch") || a == b { [c, a.wrapping_add(5)] } else { [a, a.wrapping_add(a)] }.map(Bits)
    });
}

#[test]
fn generic_addresses() {
    let case = |form: &Form| {
        let ((address, space), test) =
            (scratch(form), form.name.rsplit('.').next().unwrap().replace('_', ""));
        let text = format!(
            "{address} cvta{space}.u64 x64, at; st.b64 [x64], a64; cvta.to{space}.u64 y64, x64; ld{space}.b64 d64, [y64]; isspacep.{test} q1, x64;"
        );
        Case::new(text, &[U64, PRED], &[U64])
    };
    check_all(
        &["from.{global,shared,local}._{global,shared,local,const,param}"],
        15,
        case,
        |form, [a, ..]| [Bits(a), Bits(form.has(&format!("_{}", form.mode())).into())],
    );
}

/// Fences and hints, which have no effect that one thread can observe.
#[test]
fn fences_and_hints_change_no_value() {
    let patterns = [
        "fence{,.sc,.acq_rel,.acquire,.release,.relaxed}{,.cta,.cluster,.gpu,.sys}",
        "{membar.cta,membar.gl,membar.sys,membar.gpu,fence.proxy.alias,membar.proxy.alias,fence.proxy.async,fence.proxy.async.global,fence.mbarrier_init.release.cluster}",
        "{prefetch.global.L1,prefetch.L2,prefetch.local.L1,prefetch.global.L2::evict_last,prefetchu.L1} [row]",
        "{nanosleep.u32 a32,pmevent 1,pmevent.mask 3,griddepcontrol.wait,griddepcontrol.launch_dependents}",
    ];
    let case = |form: &Form| {
        Case::new(format!("st.u32 [row + 64], a32; {}; ld.u32 d32, [row + 64];", form.name), &[U32], &[U32])
    };
    check(&patterns, 38, case, |_, [a, ..]| Bits(a));
}
