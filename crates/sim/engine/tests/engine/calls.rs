//! Calls, control flow and declarations, in the shapes that LLVM gives them.

use ptx_sim_engine::FaultKind;

use crate::support::{Device, HEADER, assert_report, download, kernel};

#[track_caller]
fn check<const N: usize>(declarations: &str, body: &str, expected: impl Fn(u32) -> [u32; N]) {
    let rows = Device::new(&kernel(declarations, body)).with_all_checks().rows(37);
    let got: Vec<[u32; N]> = rows.iter().map(|row| *row.first_chunk().unwrap()).collect();
    assert_eq!(got, Vec::from_iter((0..37).map(expected)));
}

#[test]
fn byte_arrays_are_passed_and_returned_in_pieces() {
    let function = ".func (.param .align 16 .b8 out[20]) f(.param .align 16 .b8 in[24], .param .b32 small) {
        .reg .b16 h<4>; .reg .b32 r<5>; .reg .b64 d;
        ld.param.v2.b32 {r0, r1}, [in + 8]; ld.param.s8 r2, [in + 3]; ld.param.v2.b8 {h0, h1}, [in + 18]; ld.param.s16 r3, [small];
        st.param.v4.b32 [out], {r0, r1, r2, r3}; st.param.b8 [out + 17], h0; st.param.b8 [out + 16], h1; st.param.b16 [out + 18], 0x1234; ret; }";
    let body = "{ .param .align 16 .b8 a[24]; .param .b32 b; .param .align 16 .b8 c[20];
        st.param.v4.b32 [a], {0x80000000, 0, t, 6}; st.param.b64 [a + 16], 0xbbaa0000; st.param.b32 [b], 0xfffe;
        call.uni (c), f, (a, b); ld.param.v4.b32 {r1, r2, r3, r4}, [c]; ld.param.b32 r5, [c + 16]; }
        st.v4.b32 [mine], {r1, r2, r3, r4}; st.b32 [mine + 16], r5;";
    check(function, body, |t| [t, 6, -128i32 as u32, -2i32 as u32, 0x1234_aabb]);
}

/// nvcc does this for a packed structure inside another.
#[test]
fn a_double_word_of_a_parameter_may_start_at_any_word() {
    let function = ".func (.param .align 4 .b8 out[16]) f(.param .align 4 .b8 in[12]) {
        .reg .b64 d; ld.param.b64 d, [in + 4];
        st.param.b32 [out], 8; st.param.b32 [out + 12], 9; st.param.b64 [out + 4], d; ret; }";
    let body = "{ .param .align 4 .b8 a[12]; .param .align 4 .b8 c[16];
        st.param.b32 [a], 1; st.param.b32 [a + 4], t; st.param.b32 [a + 8], 3; call.uni (c), f, (a);
        ld.param.b32 r1, [c]; ld.param.b32 r2, [c + 4]; ld.param.b32 r3, [c + 8]; ld.param.b32 r4, [c + 12]; }
        st.v4.b32 [mine], {r1, r2, r3, r4};";
    check(function, body, |t| [8, t, 3, 9]);
}

#[test]
fn a_parameter_whose_address_is_taken_is_in_local_memory() {
    let function = ".func (.param .b32 out) f(.param .align 4 .b8 in[12], .reg .b32 index) {
        .reg .b32 r<2>; .reg .b64 d<2>;
        mov.b64 d0, in; cvta.local.u64 d1, d0; mad.wide.u32 d1, index, 4, d1; st.u32 [d1], 100;
        ld.local.u32 r0, [d0]; ld.param.u32 r1, [in + 8]; add.u32 r0, r0, r1; st.param.b32 [out], r0; ret; }";
    let body = "rem.u32 r1, t, 3; { .param .align 4 .b8 a[12]; .param .b32 c; st.param.b32 [a], 1; st.param.b32 [a + 4], 2; st.param.b32 [a + 8], 4;
        call (c), f, (a, r1); ld.param.b32 r1, [c]; } st.u32 [mine], r1;";
    check(function, body, |t| [[104, 5, 101][t as usize % 3]]);
}

#[test]
fn a_kernel_parameter_has_an_aligned_generic_address() {
    let ptx = format!(
        "{HEADER}.entry k(.param .u64 .ptr .global .align 4 out, .param .align 64 .b8 big[64]) {{
            .reg .b64 d<6>; .reg .pred p; ld.param.u64 d0, [out]; mov.b64 d1, big; cvta.param.u64 d2, d1;
            cvta.to.global.u64 d3, d2; ld.global.u64 d3, [d3]; ld.u64 d4, [d2]; and.b64 d3, d3, d4; ld.param.u64 d4, [d1]; and.b64 d5, d2, 63; isspacep.param p, d2; @!p trap;
            st.v2.u64 [d0], {{d3, d4}}; st.u64 [d0 + 16], d5; ret; }}"
    );
    let device = Device::new(&ptx);
    let buffer = device.upload(&[1u64; 3]);
    assert!(device.launch("k", [1; 3], [1; 3], &[buffer.start(), 99]).report.is_none());
    assert_eq!(download::<u64>(&buffer), [99, 99, 0]);
}

#[test]
fn initializers_hold_addresses_and_their_bytes() {
    let declarations = ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; ret; }
        .weak .func (.reg .b32 y) next(.reg .b32 x) { add.u32 y, x, 1; ret; }
        .func (.reg .b32 y) double(.reg .b32 x); .alias double, twice;
        .extern .global .align 4 .u32 later[3];
        .global .align 8 .u64 table[] = {twice, next, generic(later) + 8};
        .global .align 8 .u8 packed[9] = {7, 0xFF(generic(later) + 4), 0xFF00(generic(later) + 4), 0xFF0000(generic(later) + 4), 0xFF000000(generic(later) + 4),
            0xFF00000000(generic(later) + 4), 0xFF0000000000(generic(later) + 4), 0xFF000000000000(generic(later) + 4), 0xFF00000000000000(generic(later) + 4)};
        .visible .global .align 4 .u32 later[3] = {(1 + 2) * 010, 0b101 << 1, ~0};
        .const .f32 reals[2] = {1.5, 0fC0000000};";
    let body = "and.b32 r1, t, 1; mov.u64 d0, table; mad.wide.u32 d0, r1, 8, d0; ld.global.u64 d1, [d0];
        prototype: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r1), d1, (t), prototype;
        both: .calltargets twice, next; call (r1), d1, (r1), both; call (r2), double, (21);
        ld.global.u64 d2, [table + 16]; ld.u32 r3, [d2];
        ld.global.u64 d3, [packed]; ld.global.u8 d4, [packed + 8]; shr.u64 d3, d3, 8; bfi.b64 d3, d4, d3, 56, 8; ld.u32 r4, [d3];
        ld.u32 r5, [later]; ld.const.u32 r6, [reals + 4]; cvta.const.u64 d5, reals; ld.u32 r7, [d5];
        st.v4.b32 [mine], {r1, r2, r3, r4}; st.v4.b32 [mine + 16], {r5, r6, r7, WARP_SZ};";
    check(declarations, body, |t| {
        [if t % 2 == 0 { 4 * t } else { t + 2 }, 42, !0, 10, 24, (-2f32).to_bits(), 1.5f32.to_bits(), 32]
    });
}

#[test]
fn jump_tables_and_labels_in_scopes() {
    let body = "rem.u32 r1, t, 3; add.u32 r1, r1, r0; table: .branchtargets zero, one, two; brx.idx r1, table;
        zero: mov.u32 r2, 10; bra done; one: mov.u32 r2, 20; bra done;
        two: mov.u32 r2, 30; { .reg .b32 r2; mov.u32 r2, 0; bra done; trap; done: } add.u32 r2, r2, 1; { bra done; } trap;
        done: .pragma \"nounroll\"; st.u32 [mine], r2;";
    check("", body, |t| [[10, 20, 31][t as usize % 3]]);
    let report = Device::new(&kernel("", body)).try_run("k", [1, 3], &[0u32; 48], 1).unwrap_err();
    assert_report(&report, FaultKind::InvalidTarget, &["thread (2, 0, 0)", "entry 3 of a table of 3"]);
}

#[test]
fn a_bounded_frame_gets_its_size_and_alignment_whatever_the_limit() {
    let function = ".func (.reg .b32 y) f(.reg .b32 x) { .local .align 4096 .b8 __local_depot0[100000]; .reg .b64 %SP, %SPL;
        mov.b64 %SPL, __local_depot0; cvta.local.u64 %SP, %SPL; st.u32 [%SP + 99996], x; ld.local.u32 y, [%SPL + 99996];
        cvt.u32.u64 x, %SP; and.b32 x, x, 4095; add.u32 y, y, x; ret; }";
    check(function, "call (r1), f, (t); st.u32 [mine], r1;", |t| [t]);
}

#[test]
fn alloca_takes_from_the_limited_stack() {
    let body = "mov.u32 r1, 0; again: stacksave.u64 d0; mad.wide.u32 d1, t, 8, 500; alloca.u64 d2, d1, 32; st.local.u32 [d2 + 496], r1;
        ld.local.u32 r2, [d2 + 496]; setp.eq.u32 p1, r0, 0; @p1 stackrestore.u64 d0; add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 50; @p0 bra again;
        cvt.u32.u64 r3, d2; and.b32 r3, r3, 31; st.v2.u32 [mine], {r2, r3};";
    check("", body, |_| [49, 0]);
    let report = Device::new(&kernel("", body)).try_run("k", [1, 1], &[0u32; 16], 1).unwrap_err();
    assert_report(&report, FaultKind::StackOverflow, &[]);
}

#[test]
fn exit_ends_a_thread_from_within_a_call() {
    let function = ".func leave() .noreturn { exit; } .func broken() .noreturn { ret; }";
    let body = "st.u32 [mine], 1; setp.lt.u32 p0, t, 5; @p0 call leave; st.u32 [mine], 2; setp.ne.u32 p1, r0, 0; @p1 call broken, ();";
    check(function, body, |t| [if t < 5 { 1 } else { 2 }]);
    let report = Device::new(&kernel(function, body)).try_run("k", [1, 6], &[0u32; 96], 1).unwrap_err();
    assert_report(&report, FaultKind::InvalidTarget, &["`.noreturn`", "in `broken`", "in `k`"]);
}

#[test]
fn a_function_of_an_unloaded_module_cannot_be_called() {
    let ptx = kernel(
        ".func f() { ret; }",
        "ld.u64 d0, [data]; mov.u64 d1, f; st.u64 [data], d1; setp.ne.u64 p0, d0, 0; shape: .callprototype _ (); @p0 call d0, shape;",
    );
    let mut device = Device::new(&ptx);
    let address = device.run("k", [1, 1], &[0u64], 0);
    device.run("k", [1, 1], &address, 0);
    device.module = ptx_sim_engine::Module::load(&[&ptx], None, &device.memory, 1).unwrap();
    assert_report(
        &device.try_run("k", [1, 1], &address, 0).unwrap_err(),
        FaultKind::InvalidTarget,
        &["unloaded"],
    );
}

#[test]
fn deep_recursion_through_a_function_of_many_registers() {
    const REGISTERS: u32 = 20_000;
    let chain: String =
        (1..REGISTERS).map(|index| format!("add.u32 %r{index}, %r{}, 1;\n", index - 1)).collect();
    let function = format!(
        ".func (.reg .b32 y) f(.reg .b32 x) {{ .reg .b32 %r<{REGISTERS}>; .reg .pred p; setp.eq.u32 p, x, 0; @p bra bottom;
         sub.u32 %r0, x, 1; call (y), f, (%r0); add.u32 y, y, x; ret; bottom: mov.u32 %r0, 1; {chain} mov.u32 y, %r{}; ret; }}",
        REGISTERS - 1
    );
    let mut device = Device::new(&kernel(&function, "call (r1), f, (r0); st.u32 [mine], r1;"));
    device.limits.stack_bytes = 512 << 10;
    assert_eq!(device.run("k", [1, 2], &[0u32; 32], 30_000)[16], REGISTERS + 30_000 * 30_001 / 2);
}

/// Registers share storage and lanes diverge, so random jumps must give what a plain interpreter gives.
#[test]
fn random_control_flow() {
    const BLOCKS: usize = 12;
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let blocks: Vec<[usize; 4]> = (0..BLOCKS)
            .map(|_| [random.usize(1..9), random.usize(1..9), random.usize(..8), random.usize(..BLOCKS)])
            .collect();
        let mut body: String = (1..9).map(|r| format!("mad.lo.u32 r{r}, t, {r}, {r};")).collect();
        body += ".reg .b32 fresh<12>, kept<12>; .reg .pred jump<12>; mov.u32 r20, 0; mov.u32 r21, 0;";
        for (i, [to, from, bit, target]) in blocks.iter().enumerate() {
            body += &format!(
                "L{i}: mad.lo.u32 fresh{i}, r{from}, 69069, r20; bfe.u32 r22, r21, {i}, 1; setp.eq.u32 jump{i}, r22, 0; @jump{i} mov.u32 kept{i}, fresh{i};
                 or.b32 r21, r21, {}; add.u32 r{to}, fresh{i}, kept{i}; add.u32 r20, r20, 1; bfe.u32 r22, r{to}, {bit}, 1;
                 setp.lt.u32 p0, r20, 60; setp.ne.and.u32 jump{i}, r22, 0, p0; @jump{i} bra L{target};\n",
                1 << i
            );
        }
        check("", &(body + "st.v4.u32 [mine], {r1, r2, r3, r20};"), |t| {
            let (mut r, mut kept) =
                (std::array::from_fn::<u32, 9, _>(|r| (t + 1) * r as u32), [None; BLOCKS]);
            let (mut at, mut steps) = (0, 0);
            while let Some(&[to, from, bit, target]) = blocks.get(at) {
                let fresh = r[from].wrapping_mul(69069).wrapping_add(steps);
                (r[to], steps) = (fresh.wrapping_add(*kept[at].get_or_insert(fresh)), steps + 1);
                at = if r[to] >> bit & 1 != 0 && steps < 60 { target } else { at + 1 };
            }
            [r[1], r[2], r[3], steps]
        });
    }
}
