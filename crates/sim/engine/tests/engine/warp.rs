//! Warp-synchronous operations and barriers.

use ptx_sim_engine::FaultKind;

use crate::support::{Device, assert_report, kernel};

const TILE: &str = ".shared .align 16 .b8 tile[4096]; .shared .align 8 .b64 gate;";

/// Runs `body` in one block, and returns what each thread has in `r1` and up, and then `p1`.
fn results<const N: usize>(threads: u32, body: &str) -> Vec<[u32; N]> {
    let stores: String =
        (0..N).map(|index| format!("st.u32 [mine + {}], r{};", 4 * index, index + 1)).collect();
    let rows = Device::new(&kernel(TILE, &format!("{body} {stores}"))).with_all_checks().rows(threads);
    rows.iter().map(|row| *row.first_chunk().unwrap()).collect()
}

#[track_caller]
fn check<const N: usize>(threads: u32, body: &str, expected: impl Fn(u32) -> [u32; N]) {
    assert_eq!(results(threads, body), Vec::from_iter((0..threads).map(expected)), "{body}");
}

/// The expected lanes are those of CUDA's `__shfl_*_sync` with a width.
#[test]
fn shuffles() {
    for (width, b) in [(32, 0), (32, 5), (32, 31), (8, 3), (8, 9), (1, 1)] {
        let c = |mode: &str| (32 - width) << 8 | if mode == "up" { 0 } else { 31 };
        let shuffle = |(index, mode): (usize, &str)| {
            format!(
                "shfl.sync.{mode}.b32 r{}|p0, t, {b}, {}, -1; selp.u32 r{}, 1, 0, p0;",
                2 * index + 1,
                c(mode),
                2 * index + 2
            )
        };
        check(
            64,
            &["up", "down", "bfly", "idx"].into_iter().enumerate().map(shuffle).collect::<String>(),
            |t| {
                let (first, last) = (t / width * width, t / width * width + width - 1);
                let sources = [
                    t.checked_sub(b).filter(|&s| s >= first),
                    Some(t + b),
                    Some(t ^ b),
                    Some(first + b % width),
                ];
                let pairs = sources.map(|source| {
                    source.filter(|&source| source <= last).map_or([t, 0], |source| [source, 1])
                });
                <[u32; 8]>::try_from(pairs.as_flattened()).unwrap()
            },
        );
    }
}

#[test]
fn votes() {
    let body = "setp.lt.u32 p0, t, 40; vote.sync.ballot.b32 r1, p0, -1; vote.sync.all.pred p1, p0, -1; vote.sync.any.pred p2, !p0, -1;
                vote.sync.uni.pred p3, p0, -1; selp.u32 r2, 1, 0, p1; selp.u32 r3, 1, 0, p2; selp.u32 r4, 1, 0, p3;";
    check(80, body, |t| [[!0, 1, 0, 1], [0xff, 0, 1, 0], [0, 0, 1, 1]][t as usize / 32]);
}

#[test]
fn matches() {
    let body = "rem.u32 r9, t, 2; shr.u32 r10, t, 5; mov.b64 d0, {7, r9}; mov.b64 d1, {r10, r10};
                match.any.sync.b32 r1, r9, -1; match.any.sync.b64 r2, d0, -1; match.all.sync.b32 r3|p0, r9, -1;
                match.all.sync.b64 r4|p1, d1, -1; selp.u32 r5, 1, 0, p0; selp.u32 r6, 1, 0, p1;";
    check(64, body, |t| [0x5555_5555 << (t % 2), 0x5555_5555 << (t % 2), 0, !0, 0, 1]);
}

#[test]
fn reductions() {
    let forms =
        ["add.u32", "add.s32", "min.u32", "min.s32", "max.u32", "max.s32", "and.b32", "or.b32", "xor.b32"];
    let body: String =
        (1..).zip(forms).map(|(index, form)| format!("redux.sync.{form} r{index}, r20, r21;")).collect();
    let halves = "mad.lo.s32 r20, t, 6, -51; setp.lt.u32 p0, t, 16; selp.b32 r21, 0xffff, 0xffff0000, p0;";
    check(32, &format!("{halves} {body}"), |t| {
        let values = (t / 16 * 16..).take(16).map(|lane| (lane * 6).wrapping_sub(51));
        let signed: [fn(u32, u32) -> u32; 2] =
            [|a, b| (a as i32).min(b as i32) as u32, |a, b| (a as i32).max(b as i32) as u32];
        [
            u32::wrapping_add,
            u32::wrapping_add,
            u32::min,
            signed[0],
            u32::max,
            signed[1],
            |a, b| a & b,
            |a, b| a | b,
            |a, b| a ^ b,
        ]
        .map(|f| values.clone().reduce(f).unwrap())
    });
}

#[test]
fn members_may_be_at_different_instructions_or_have_exited() {
    let body = "setp.ge.u32 p0, t, 20; @p0 exit; and.b32 r9, t, 1; setp.eq.u32 p0, r9, 0; @p0 bra even;
                add.u32 r8, t, 100; shfl.sync.bfly.b32 r1, r8, 1, 31, -1; activemask.b32 r2; bra join;
                even: shfl.sync.bfly.b32 r1, t, 1, 31, -1; activemask.b32 r2;
                join: elect.sync r3|p1, -1; selp.u32 r4, 1, 0, p1;";
    check(32, body, |t| match t {
        20.. => [0; 4],
        _ => [(t ^ 1) + 100 * (1 - t % 2), 0x5_5555 << (t % 2), 0, (t == 0).into()],
    });
}

#[test]
fn special_registers() {
    let names = [
        "laneid",
        "lanemask_eq",
        "lanemask_lt",
        "lanemask_le",
        "lanemask_gt",
        "lanemask_ge",
        "ntid.y",
        "total_smem_size",
        "dynamic_smem_size",
        "cluster_nctarank",
        "cluster_ctaid.x",
        "nclusterid.x",
        "envreg7",
    ];
    let body: String = (1..).zip(names).map(|(index, name)| format!("mov.u32 r{index}, %{name};")).collect();
    let ranges = "mov.u32 r20, %warpid; mov.u32 r21, %nwarpid; mov.u32 r22, %smid; mov.u32 r23, %nsmid; mov.u64 d0, %clock64; mov.u64 d1, %clock64;
                  set.lt.u32.u32 r14, r20, r21; set.lt.u32.u32 r15, r22, r23; set.lt.u32.u64 r16, d0, d1; mov.u64 d2, tile;";
    check(40, &format!("{body} {ranges}"), |t| {
        let lanes = |test: fn(&u32, &u32) -> bool| {
            (0..32).filter(|lane| test(lane, &(t % 32))).map(|lane| 1 << lane).sum()
        };
        [
            t % 32,
            lanes(u32::eq),
            lanes(u32::lt),
            lanes(u32::le),
            lanes(u32::gt),
            lanes(u32::ge),
            1,
            4096,
            0,
            1,
            0,
            1,
            0,
            !0,
            !0,
            !0,
        ]
    });
}

#[test]
fn barriers_that_reduce() {
    for opcode in ["bar", "bar.cta", "barrier", "barrier.cta"] {
        let body = format!(
            "setp.lt.u32 p0, t, 37; {opcode}.red.popc.u32 r1, 0, p0; {opcode}.red.popc.u32 r2, 1, 96, !p0; {opcode}.red.and.pred p1, 2, p0;
             {opcode}.red.or.pred p2, 15, p0; {opcode}.red.and.pred p3, 0, p2; selp.u32 r3, 1, 0, p1; selp.u32 r4, 1, 0, p2; selp.u32 r5, 1, 0, p3;"
        );
        check(70, &body, |_| [37, 33, 0, 1, 1]);
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_have_exited() {
    let body = "setp.ge.u32 p0, t, 40; @p0 exit; mov.u32 r9, tile; mad.lo.u32 r8, t, 4, r9; st.shared.u32 [r8], t; bar.sync 0; ld.shared.u32 r1, [tile + 156];";
    check(128, body, |t| [if t < 40 { 39 } else { 0 }]);
}

#[test]
fn an_unaligned_barrier_joins_different_instructions() {
    let body = "and.b32 r9, t, 1; setp.eq.u32 p0, r9, 0; setp.eq.u32 p1, t, 63; @p1 st.shared.u32 [tile], 9; @p0 barrier.sync 0; @!p0 barrier.sync 0; ld.shared.u32 r1, [tile];";
    check(64, body, |_| [9]);
}

#[test]
fn asynchronous_copies_land_when_their_group_is_awaited() {
    let body = "st.v4.u32 [mine + 48], {t, 2, 3, 0x44444444}; mov.u32 r9, tile; mad.lo.u32 r9, t, 64, r9; setp.eq.u32 p0, t, t;
                st.shared.u32 [r9 + 16], 77; st.shared.u32 [r9 + 32], 77;
                cp.async.ca.shared.global [r9], [mine + 48], 4; cp.async.commit_group;
                cp.async.cg.shared.global.L2::128B [r9 + 16], [mine + 48], 16, 13; cp.async.commit_group;
                cp.async.ca.shared::cta.global [r9 + 32], [mine + 8000], 8, p0;
                cp.async.wait_group 1; ld.shared.u32 r1, [r9]; ld.shared.u32 r2, [r9 + 16];
                cp.async.wait_all; ld.shared.v4.u32 {r3, r4, r5, r6}, [r9 + 16]; ld.shared.u32 r7, [r9 + 32];";
    check(33, body, |t| [t, 77, t, 2, 3, 0x44, 0]);
    let device = Device::new(&kernel(TILE, "cp.async.ca.shared.global [tile], [data + 8], 16;"));
    assert_report(
        &device.try_run("k", [1, 1], &[0u32; 16], 0).unwrap_err(),
        FaultKind::MisalignedAddress,
        &[],
    );
}

#[test]
fn the_phases_of_a_memory_barrier() {
    let test = |index: u32, how: &str| format!("mbarrier.{how}; selp.u32 r{index}, 1, 0, p0;");
    let body = [
        "mbarrier.init.shared.b64 [gate], 4; mbarrier.arrive.noComplete.shared.b64 d0, [gate], 2; mbarrier.pending_count.b64 r1, d0;".into(),
        "mbarrier.arrive_drop.shared.b64 _, [gate];".into(),
        test(2, "test_wait.shared.b64 p0, [gate], d0"),
        "cp.async.mbarrier.arrive.noinc.shared.b64 [gate];".into(),
        test(3, "try_wait.acquire.cta.shared.b64 p0, [gate], d0, 100"),
        "mbarrier.arrive.expect_tx.release.cta.shared.b64 d1, [gate], 16; mbarrier.expect_tx.shared.b64 [gate], 8; mbarrier.arrive.shared.b64 d1, [gate], 2;".into(),
        "st.u32 [mine + 48], 31; cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [mine + 48], 16, [gate];".into(),
        test(4, "test_wait.parity.shared.b64 p0, [gate], 1"),
        "mbarrier.complete_tx.shared.b64 [gate], 8;".into(),
        test(5, "try_wait.parity.shared.b64 p0, [gate], 1"),
        "mbarrier.inval.shared.b64 [gate]; cp.async.bulk.global.shared::cta.bulk_group [mine + 32], [tile], 16;".into(),
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; ld.u32 r6, [mine + 32];".into(),
    ];
    check(1, &body.concat(), |_| [4, 0, 1, 0, 1, 31]);
}
