//! Each kind of fault is caught, and its report says who, what and where.

use std::sync::LazyLock;

use ptx_sim_engine::FaultKind::*;
use ptx_sim_engine::MemoryKind;

use crate::support::{Device, assert_report, compile, kernel};

pub static FAULTS: LazyLock<String> = LazyLock::new(|| compile("faults.cu", &["-lineinfo"]));

/// How a report names the line of `faults.cu` that holds `text`.
pub fn line_with(text: &str) -> String {
    format!(
        "faults.cu:{}:",
        1 + include_str!("kernels/faults.cu").lines().position(|line| line.contains(text)).unwrap()
    )
}

#[test]
fn out_of_bounds() {
    let device = Device::load(&FAULTS);
    let words = [
        "block (1, 0, 0), thread (63, 0, 0) writes 4 bytes at global address 0x",
        "0 bytes past the end of the 512-byte device allocation at 0x",
        &line_with("past_the_end"),
    ];
    device.catches("past_the_end", IllegalAddress, &words);
    device.catches("before_the_start", IllegalAddress, &["reads 4 bytes", "4 bytes before the 512-byte"]);
    device.catches("null", IllegalAddress, &["thread (5, 0, 0)", "a null pointer"]);
    device.catches(
        "past_a_variable",
        IllegalAddress,
        &["past the end of the 16-byte global variable `counters`"],
    );
    device.catches(
        "between_shared_variables",
        IllegalAddress,
        &["past the end of the 256-byte shared variable", "first"],
    );
    device.catches("past_the_stack", IllegalAddress, &["past the end of the 16 bytes of stack"]);
    device.catches("foreign_stack", IllegalAddress, &["another thread's stack"]);
}

#[test]
fn misaligned_and_in_the_wrong_space() {
    let device = Device::load(&FAULTS);
    device.catches("misaligned_vector", MisalignedAddress, &["4 bytes into", "not a multiple of 16"]);
    device.catches(
        "atomic_on_the_stack",
        InvalidAddressSpace,
        &["atomically updates 4 bytes at local address", &line_with("hide(bad ? &local")],
    );
    device.catches(
        "write_to_a_constant",
        InvalidAddressSpace,
        &["constant variable `constants`", "read-only"],
    );
}

#[test]
fn freed_memory() {
    let device = Device::load(&FAULTS);
    device.catches("use_after_free", IllegalAddress, &["4-byte heap allocation", "has been freed"]);
    device.catches("double_free", InvalidFree, &["has been freed"]);
    let buffer = device.upload(&[0u32; 128]);
    assert!(device.memory.free(buffer.start(), &[MemoryKind::Device]));
    let report = device.launch("past_the_end", [1; 3], [1; 3], &[buffer.start(), 0]).report.unwrap();
    assert_report(&report, IllegalAddress, &["512-byte device allocation", "has been freed"]);
}

#[test]
fn host_memory_is_out_of_reach() {
    let host = [7u32; 4];
    let report = Device::load(&FAULTS)
        .launch("past_the_end", [1; 3], [1; 3], &[host.as_ptr() as u64, 0])
        .report
        .unwrap();
    assert_report(&report, IllegalAddress, &["host pointer"]);
    assert_eq!(std::hint::black_box(host), [7; 4]);
}

#[test]
fn wild_calls() {
    let device = Device::load(&FAULTS);
    device.catches("call_to_data", InvalidTarget, &["not a function", "512-byte device allocation"]);
    device.catches("call_of_another_type", InvalidTarget, &["sum", "differ from the call's"]);
}

#[test]
fn barriers() {
    let device = Device::load(&FAULTS);
    device.catches(
        "two_barriers",
        BarrierDivergence,
        &["thread (0, 0, 0)", "thread (1, 0, 0)", &line_with("// odd")],
    );
    device.catches("barrier_by_warp", BarrierDivergence, &["thread (0, 0, 0)", "thread (32, 0, 0)"]);
    device.catches(
        "barrier_skipped",
        BarrierDivergence,
        &["is at barrier 0", "thread (40, 0, 0) went round it"],
    );
    device.catches("barrier_in_an_uneven_loop", BarrierDivergence, &[]);
    assert_eq!(device.run("early_return", [1, 64], &[0u32; 64], 1), Vec::from_iter((0..64).map(|t| t / 8)));
    device.catches("too_few_arrive", Deadlock, &["waits at barrier 1, like 63 other threads"]);
    device.catches("barrier_number", IllegalInstruction, &["barrier 16"]);
}

#[test]
fn warp_masks() {
    let device = Device::load(&FAULTS);
    device.catches("outside_its_mask", WarpMask, &["lane 0", "0xfffffffe"]);
    device.catches("masks_disagree", WarpMask, &["0x00000003"]);
    device.catches("member_never_comes", WarpMask, &["member mask 0xffffffff", "for the rest of its warp"]);
}

#[test]
fn a_wait_that_nothing_can_end() {
    let mut device = Device::load(&FAULTS);
    device.options.step_limit = None;
    device.catches(
        "lock_never_released",
        Deadlock,
        &["repeats the same steps", &line_with("while (atomicCAS")],
    );
    let mut device = Device::new(&kernel("", "again: bra again;"));
    device.options.step_limit = None;
    assert_report(&device.try_run("k", [1, 1], &[0u8], 0).unwrap_err(), Deadlock, &["PTX line"]);
}

#[test]
fn the_step_limit() {
    let mut device = Device::load(&FAULTS);
    device.options.step_limit = Some(1000);
    device.catches("endless_count", StepLimit, &["1000 instructions", &line_with("i != 10")]);
}

#[test]
fn the_stack_limit_can_be_raised() {
    let mut device = Device::load(&FAULTS);
    device.catches(
        "deep_recursion",
        StackOverflow,
        &["1024 bytes", "cuCtxSetLimit", "more calls", "in `deep_recursion`"],
    );
    device.limits.stack_bytes = 16 << 10;
    assert_eq!(device.run("deep_recursion", [1, 1], &[0u32], 1), [5050]);
}

#[test]
fn a_trap() {
    Device::load(&FAULTS).catches(
        "trap",
        Trap,
        &["block (1, 0, 0), thread (13, 0, 0)", &line_with("KERNEL(trap)")],
    );
}

#[test]
fn checks_on_request() {
    let (plain, checked) = (Device::load(&FAULTS), Device::load(&FAULTS).with_all_checks());
    let cases = [
        ("stale_read", NonCoherentRead, "thread (0, 0, 0) wrote it"),
        ("unwritten_shared", UninitializedRead, "36 bytes into the 256-byte shared variable"),
        ("unwritten_heap", UninitializedRead, "4 bytes into the 8-byte heap allocation"),
    ];
    for (name, kind, words) in cases {
        plain.run(name, [2, 64], &[0u32; 128], 1);
        checked.catches(name, kind, &[words]);
    }
}

#[test]
fn device_memory_stays_initialized_between_launches() {
    let device = Device::load(&FAULTS).with_all_checks();
    let buffer = device.memory.allocate(MemoryKind::Device, 512, 1).unwrap();
    let run = |name| device.launch(name, [1; 3], [1; 3], &[buffer.start(), 0]).report;
    assert_report(
        &run("before_the_start").unwrap(),
        UninitializedRead,
        &["0 bytes into the 512-byte device allocation"],
    );
    assert!(run("past_the_end").is_none() && run("before_the_start").is_none());
}

#[test]
fn a_seed_chooses_the_schedule() {
    let mut device = Device::load(&FAULTS);
    let mut last_writer = |seed| {
        device.options.seed = Some(seed);
        device.run("last_writer", [4, 64], &[0u32], 0)[0]
    };
    let (first, again): (Vec<_>, Vec<_>) = (0..20).map(|seed| (last_writer(seed), last_writer(seed))).unzip();
    assert_eq!(first, again);
    assert!(std::collections::BTreeSet::from_iter(first).len() >= 4);
}

#[test]
fn an_undefined_cvta_gives_a_poisoned_address() {
    for space in ["shared", "local", "const", "param"] {
        for outside in ["0", "data"] {
            let trip = format!("mov.u64 d0, {outside}; cvta.to.{space}.u64 d1, d0; cvta.{space}.u64 d2, d1;");
            let run = |rest: &str| {
                Device::new(&kernel("", &format!("{trip} {rest}"))).try_run("k", [1, 1], &[0u64; 2], 0)
            };
            let [before, after] = run("st.v2.u64 [data], {d0, d2};").unwrap()[..] else { panic!() };
            assert!(after != before && after != 0, "{space}");
            for load in [format!("ld.{space}.u32 r1, [d1 + 64];"), "ld.u32 r1, [d2 + -64];".into()] {
                assert_report(&run(&load).unwrap_err(), IllegalAddress, &["undefined result of a `cvta`"]);
            }
        }
    }
}

#[test]
fn a_cvta_keeps_null_in_global_memory_and_an_address_just_before_a_variable() {
    let body = "mov.u64 d0, 0; cvta.to.global.u64 d1, d0; cvta.global.u64 d1, d1;
                st.shared.u64 [word], 7; cvta.shared.u64 d2, word; sub.u64 d2, d2, 8; cvta.to.shared.u64 d2, d2;
                ld.shared.u64 d2, [d2 + 8]; st.v2.u64 [data], {d1, d2};";
    assert_eq!(Device::new(&kernel(".shared .u64 word;", body)).run("k", [1, 1], &[1u64; 2], 0), [0, 7]);
}

#[test]
fn reserved_shared_memory_has_room_for_cooperative_groups() {
    let body = "mov.u32 r1, %reserved_smem_offset_begin; mov.u32 r2, %reserved_smem_offset_1;
                mov.u32 r3, %reserved_smem_offset_end; mov.u32 r4, %reserved_smem_offset_cap;
                st.v4.u32 [data], {r1, r2, r3, r4}; add.u32 r5, r2, r0; st.shared.u32 [r5], 7; st.shared.u32 [word], 8;
                red.shared.and.b32 [r2], 0;
                ld.shared.u32 r6, [r5]; mov.u32 r7, %total_smem_size; st.v2.u32 [data + 16], {r6, r7};";
    let device = Device::new(&kernel(".shared .u32 word;", body)).with_all_checks();
    let words = device.run("k", [1, 1], &[0u32; 6], 284);
    assert!(words[..4].is_sorted() && words[3..] == [1024, 7, 4], "{words:?}");
    assert_report(
        &device.try_run("k", [1, 1], &[0u32; 6], 288).unwrap_err(),
        IllegalAddress,
        &["`reserved`"],
    );
}

#[test]
fn the_lanes_of_a_warp_must_name_one_barrier_and_one_count() {
    let choose = "and.b32 r1, t, r0; mad.lo.u32 r2, r1, 32, 64; setp.ne.u32 p0, r1, 0;";
    let cases = [
        ("barrier.sync r1;", "one warp cannot wait at two barriers"),
        ("@p0 barrier.sync 1; @!p0 barrier.sync 2;", "one warp cannot wait at two barriers"),
        ("barrier.sync 1, r2;", "different thread counts"),
    ];
    for (barrier, words) in cases {
        Device::new(&kernel("", &format!("{choose} {barrier}"))).catches("k", BarrierDivergence, &[words]);
    }
}

#[test]
fn a_launch_can_go_on_after_findings_and_reports_each_once() {
    let body = "st.u32 [data], 1; ld.shared.u32 r1, [word]; setp.eq.u32 p0, r1, 0; @p0 trap; red.add.u32 [data + 4], 1;";
    let mut device = Device::new(&kernel(".shared .u32 word;", body)).with_all_checks();
    device.options.keep_going = true;
    let buffer = device.upload(&[0u32; 2]);
    for expected in [&[Race, UninitializedRead][..], &[]] {
        let outcome = device.launch("k", [2, 1, 1], [64, 1, 1], &[buffer.start()]);
        assert!(outcome.report.is_none());
        assert_eq!(Vec::from_iter(outcome.findings.iter().map(|finding| finding.kind)), expected);
    }
    assert_eq!(crate::support::download::<u32>(&buffer), [1, 256]);
}
