//! The race check, against the PTX memory model.

use ptx_sim_engine::FaultKind::{IllegalAddress, Race};

use crate::faults::{FAULTS, line_with};
use crate::support::{Device, assert_report, kernel};

fn checked(ptx: &str, seed: Option<u64>) -> Device {
    let mut device = Device::load(ptx);
    (device.options.race, device.options.seed) = (true, seed);
    device
}

#[test]
fn a_report_shows_both_accesses() {
    let words = [
        "256-byte shared variable",
        "thread (32, 0, 0) writes",
        "thread (31, 0, 0) read it",
        &line_with("// the write"),
        &line_with("// the read"),
    ];
    checked(&FAULTS, None).catches("missing_barrier", Race, &words);
}

#[test]
fn races_are_found_on_any_schedule() {
    let names = [
        "missing_barrier",
        "missing_barrier_before_reuse",
        "shuffle_is_no_barrier",
        "half_warp_barrier",
        "plain_and_atomic",
        "block_scope_between_blocks",
        "missing_release",
        "missing_acquire",
        "fence_too_narrow",
        "write_after_release",
        "neighbouring_bytes",
        "arrive_does_not_wait",
    ];
    for seed in [None, Some(1), Some(2), Some(3)] {
        let device = checked(&FAULTS, seed);
        names.iter().for_each(|name| device.catches(name, Race, &[]));
    }
}

/// Thread `i` adds 1 to byte `i + number` the way LLVM does it, if `i` is even, and otherwise by plain
/// accesses.
fn byte_atomics(first_load: &str) -> String {
    let body = format!(
        "add.u32 r1, i, r0; mad.wide.u32 d0, r1, 1, data; and.b32 r2, i, 1; setp.ne.u32 p0, r2, 0; @p0 bra plain;
         and.b64 d1, d0, -4; cvt.u32.u64 r3, d0; and.b32 r3, r3, 3; shl.b32 r3, r3, 3; shl.b32 r4, 1, r3;
         {first_load}
         again: add.u32 r6, r5, r4; mov.b64 d2, d1; atom.relaxed.gpu.cas.b32 r7, [d2], r5, r6;
         setp.ne.u32 p1, r7, r5; mov.u32 r5, r7; @p1 bra again;
         ret;
         plain: ld.u8 r1, [d0]; add.u32 r1, r1, 1; st.u8 [d0], r1;"
    );
    let ptx = kernel("", &body);
    crate::support::assemble(&ptx, "sm_90");
    ptx
}

#[test]
fn a_byte_atomic_leaves_its_neighbours_alone() {
    let far_away = format!("ld.b32 r5, [d1]; {}", "add.u32 r6, r5, 1;".repeat(100));
    let aligned_otherwise = "shr.u64 d3, d0, 2; shl.b64 d3, d3, 2; mov.b64 d1, d3; ld.b32 r5, [d3];";
    for first_load in ["ld.relaxed.gpu.b32 r5, [d1];", &far_away, aligned_otherwise] {
        let device = checked(&byte_atomics(first_load), Some(1)).with_all_checks();
        assert_eq!(device.run("k", [3, 35], &[4u8; 105], 0), [5; 105]);
        let report = device.try_run("k", [1, 1], &[4u8; 105], 105).unwrap_err();
        assert_report(&report, IllegalAddress, &["atomically updates", "105-byte"]);
    }
}

#[test]
fn a_byte_atomic_may_name_the_last_word_in_two_ways() {
    for space in ["global", "shared"] {
        for first_load in ["ld.SPACE.b32 r5, [bytes + 4];", "ld.SPACE.b32 r1, [bytes + 4]; mov.b32 r5, r1;"] {
            let body = format!(
                "st.SPACE.u8 [bytes + 4], 6; {first_load} mov.b64 d0, bytes; add.s64 d1, d0, 4;
                 again: add.u32 r6, r5, 1; atom.SPACE.cas.b32 r7, [d1], r5, r6;
                 setp.ne.u32 p1, r7, r5; mov.u32 r5, r7; @p1 bra again;
                 ld.SPACE.u8 r1, [d1]; st.u32 [data], r1;"
            );
            let ptx = kernel(".SPACE .align 4 .b8 bytes[5];", &body).replace("SPACE", space);
            assert_eq!(Device::new(&ptx).with_all_checks().run("k", [1, 1], &[0u32], 0), [7]);
        }
    }
}

#[test]
fn a_plain_word_may_not_run_past_the_end() {
    let report =
        Device::new(&kernel("", "ld.u32 r1, [data + 4];")).try_run("k", [1, 1], &[0u8; 6], 0).unwrap_err();
    assert_report(&report, IllegalAddress, &["reads 4 bytes", "4 bytes into the 6-byte"]);
}

#[test]
fn a_write_precedes_what_follows_a_read_that_observes_it() {
    let ticket = "atom.relaxed.gpu.add.u32 r1, [data], 1;";
    let signal = "setp.eq.u32 p0, i, 0; @p0 st.u32 [data + 4], 1; @p0 st.relaxed.gpu.u32 [data], 1; @p0 ret;";
    let wait = "again: ld.relaxed.gpu.u32 r1, [data]; setp.eq.u32 p1, r1, 0; @p1 bra again;";
    let cases = [
        // The last of 128 tickets has seen all the others, and any other ticket has not.
        (format!("{ticket} setp.eq.u32 p0, r1, 127; @p0 st.u32 [data], 0;"), true),
        (format!("{ticket} setp.eq.u32 p0, r1, 126; @p0 ld.u32 r2, [data];"), false),
        (format!("{ticket} setp.eq.u32 p0, r1, 127; barrier.red.or.pred p1, 0, p0; @p1 ld.u32 r2, [data];"), true),
        (format!("{ticket} setp.eq.u32 p0, r1, 127; vote.sync.any.pred p1, p0, -1; @p1 ld.u32 r2, [data];"), false),
        // Observation order covers the flag itself, and not what was written before it.
        (format!("{signal} {wait} ld.u32 r2, [data];"), true),
        (format!("{signal} {wait} ld.u32 r2, [data + 4];"), false),
        // A store reads nothing, so it does not pass on the write that it replaces.
        ("st.relaxed.gpu.u32 [data], i; ld.relaxed.gpu.u32 r1, [data]; setp.eq.u32 p0, i, 127; @p0 ld.u32 r2, [data];".into(), false),
    ];
    for (body, is_ordered) in cases {
        let ptx = kernel("", &body);
        crate::support::assemble(&ptx, "sm_90");
        for seed in [None, Some(1), Some(2)] {
            let kind =
                checked(&ptx, seed).try_run("k", [2, 64], &[0u32; 2], 0).err().map(|report| report.kind);
            assert_eq!(kind, (!is_ordered).then_some(Race), "{seed:?} {body}");
        }
    }
}
