//! Tensor maps, `wgmma` and clusters. `tests/witnesses` runs other people's kernels on them.

use ptx_sim_engine::{Dimension, FaultKind, Report, TensorMap};

use crate::support::{Device, assemble, assert_report, download, kernel};

const DECLARATIONS: &str = ".shared .align 1024 .b8 tile[4096]; .shared .align 8 .b64 gate;";
/// The first 128 bytes of the buffer are a tensor map.
const WORDS_OF_MAP: usize = 32;

fn device(directives: &str, body: &str) -> Device {
    let text = kernel(DECLARATIONS, body).replace("sm_90", "sm_90a").replacen(
        ".u32 number)",
        &format!(".u32 number) {directives}"),
        1,
    );
    let cubin = assemble(&text, "sm_90a");
    let mut device = Device::load(&text).with_all_checks();
    device.module.adopt_resources(&cubin);
    device
}

/// A matrix of `u32` with 20 columns, 9 rows and a pitch of 24, in which each element is `100 * row + column`.
fn run_with_map(
    device: &Device,
    shape: [u32; 2],
    box_width: u32,
    swizzle: u32,
) -> Result<[Vec<u32>; 2], Report> {
    let matrix = device.upload(&Vec::from_iter((0..24 * 9u32).map(|at| at / 24 * 100 + at % 24)));
    let dimension = |extent, stride, box_extent| Dimension { extent, stride, box_extent, step: 1 };
    let dimensions = vec![dimension(20, 4, box_width), dimension(9, 96, 16)];
    let map = TensorMap { address: matrix.start(), data_type: 2, dimensions, swizzle, fills_with_nan: false };
    let mut words =
        Vec::from_iter(map.encode().into_iter().flat_map(|word| [word as u32, (word >> 32) as u32]));
    words.resize(WORDS_OF_MAP + 1024, 7);
    Ok([device.try_run("k", shape, &words, 0)?.split_off(WORDS_OF_MAP), download(&matrix)])
}

/// Thread 0 loads the box at column -4 and row -2, and all wait for it.
fn load(bytes: u32) -> String {
    format!(
        "setp.eq.u32 p0, t, 0; @p0 mbarrier.init.shared.b64 [gate], 1; bar.sync 0;
        @p0 mbarrier.arrive.expect_tx.shared.b64 _, [gate], {bytes};
        @p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [data, {{-4, -2}}], [gate];
        W: mbarrier.try_wait.parity.shared.b64 p1, [gate], 0; @!p1 bra W;"
    )
}

fn dump(bytes: u32) -> String {
    format!(
        "@p0 cp.async.bulk.global.shared::cta.bulk_group [data + 128], [tile], {bytes};
        cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
    )
}

/// The patterns are the figures under "TMA Swizzle" in the CUDA programming guide.
#[test]
fn a_box_is_filled_with_zeros_and_swizzled() {
    type Pattern = fn(u32) -> u32;
    let patterns: [(u32, Pattern); 4] =
        [(12, |_| 0), (8, |y| y / 4 % 2), (16, |y| y / 2 % 4), (32, |y| y % 8)];
    for (swizzle, (width, pattern)) in (0..).zip(patterns) {
        let [tile, _] =
            run_with_map(&device("", &(load(64 * width) + &dump(64 * width))), [1, 32], width, swizzle)
                .unwrap();
        for (x, y) in (0..16).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let expected =
                if (4..24).contains(&x) && (2..11).contains(&y) { (y - 2) * 100 + x - 4 } else { 0 };
            assert_eq!(
                tile[(y * width + ((x / 4) ^ pattern(y)) * 4 + x % 4) as usize],
                expected,
                "{swizzle}: {x}, {y}"
            );
        }
    }
}

#[test]
fn a_store_and_a_reduction_stay_within_the_tensor() {
    for (opcode, keeps) in [("cp.async.bulk.tensor.2d", 0), ("cp.reduce.async.bulk.tensor.2d.add", 1)] {
        let store = format!(
            "@p0 {opcode}.global.shared::cta.bulk_group [data, {{12, 5}}], [tile];
            cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        );
        let [_, matrix] = run_with_map(&device("", &(load(1024) + &store)), [1, 32], 16, 2).unwrap();
        for (found, (x, y)) in matrix.into_iter().zip((0..9).flat_map(|y| (0..24).map(move |x| (x, y)))) {
            let moved = if x >= 16 && y >= 7 { (y - 7) * 100 + x - 16 } else { 0 };
            let old = y * 100 + x;
            assert_eq!(
                found,
                if (12..20).contains(&x) && y >= 5 { keeps * old + moved } else { old },
                "{opcode}: {x}, {y}"
            );
        }
    }
}

/// Multiplies the 64 rows of 32 bytes that its threads write by the first 8 of the tile, and stores two sums of each.
const PRODUCT: &str = "
    mov.u32 r1, tile; mad.lo.u32 r2, t, 16, r1; mov.u32 r3, 0x01010101; st.shared.v4.u32 [r2 + 2048], {r3, r3, r3, r3};
    fence.proxy.async; bar.sync 0;
    bfe.u32 r1, r1, 4, 14; cvt.u64.u32 d1, r1; or.b64 d1, d1, 0xc000001000000000; add.u64 d2, d1, 128;
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {r4, r5, r6, r7}, d2, d1, 0;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    mad.wide.u32 d3, t, 8, data; st.global.v2.u32 [d3 + 2048], {r4, r5}; bar.sync 0; st.shared.u32 [r2 + 2048], t;";

#[test]
fn each_missing_wait_and_fence_is_a_fault() {
    let body = load(512) + PRODUCT + &dump(512);
    let [output, _] = run_with_map(&device("", &body), [1, 128], 8, 1).unwrap();
    // Rows 0 and 1 of the tile are outside the matrix, and the bytes of row 2 are 0, 1, 2 and 3.
    assert_eq!(output[480..484], [0, 0, 6, 406]);
    let unawaited = FaultKind::Unawaited;
    for (right, wrong, kind, words) in [
        (
            "W: mbarrier.try_wait.parity.shared.b64 p1, [gate], 0; @!p1 bra W;",
            "",
            unawaited,
            "started a copy to it",
        ),
        ("p1, [gate], 0;", "p1, [gate], 1;", unawaited, "started a copy to it, which nothing has waited for"),
        ("[gate], 512;", "[gate], 256;", unawaited, "expects 256 bytes more, and its copies bring 512"),
        ("[gate], 512;", "[gate], 528;", FaultKind::Deadlock, "lacks 0 arrivals and 16 bytes"),
        ("fence.proxy.async;", "", unawaited, "no `fence.proxy.async` has followed"),
        ("wgmma.fence.sync.aligned;", "", unawaited, "no `wgmma.fence` since"),
        ("wait_group.sync.aligned 0;", "wait_group.sync.aligned 1;", unawaited, "a sum of a `wgmma`"),
        (
            "wgmma.commit_group",
            "bar.sync 0; st.shared.u32 [r2 + 2048], t; wgmma.commit_group",
            unawaited,
            "read it asynchronously",
        ),
        ("cp.async.bulk.wait_group.read 0;", "", unawaited, "has ended without a wait"),
        (
            "wait_group.read 0;",
            "wait_group.read 0; bar.sync 0; ld.global.u32 r1, [data + 128];",
            unawaited,
            "started a copy to it",
        ),
        ("{-4, -2}", "{-3, -2}", FaultKind::IllegalInstruction, "multiple of 16 bytes"),
        ("[tile], [data,", "[tile + 16], [data,", FaultKind::MisalignedAddress, "multiple of 128"),
    ] {
        assert!(body.contains(right), "{right}");
        let report = run_with_map(&device("", &body.replace(right, wrong)), [1, 128], 8, 1).expect_err(right);
        assert_report(&report, kind, &[words]);
    }
}

const CLUSTER_SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";

#[test]
fn the_blocks_of_a_cluster_share_memory_between_barriers() {
    let body = |first: &str, second: &str| {
        format!(
            "mov.u32 r1, %cluster_ctarank; mov.u32 r2, %clusterid.x; mov.u32 r3, %cluster_nctarank; st.shared.u32 [tile], i;
            {first} add.u32 r4, r1, 1; rem.u32 r4, r4, r3; mov.u32 r5, tile; mapa.shared::cluster.u32 r5, r5, r4;
            getctarank.shared::cluster.u32 r4, r5; ld.shared::cluster.u32 r5, [r5]; {second} st.v4.u32 [mine], {{r1, r2, r4, r5}};"
        )
    };
    let run = |first, second| {
        device(".reqnctapercluster 3", &body(first, second)).try_run("k", [6, 1], &[[0u32; 16]; 6], 0)
    };
    for (block, row) in (0..).zip(run(CLUSTER_SYNC, CLUSTER_SYNC).unwrap()) {
        assert_eq!(row[..4], [block % 3, block / 3, (block + 1) % 3, block / 3 * 3 + (block + 1) % 3]);
    }
    assert_report(&run("", CLUSTER_SYNC).unwrap_err(), FaultKind::Race, &["block (1, 0, 0)", "`tile`"]);
    assert_report(
        &run(CLUSTER_SYNC, "").unwrap_err(),
        FaultKind::IllegalAddress,
        &["block 0, which has exited"],
    );
}

#[test]
fn a_multicast_signals_each_block() {
    let body = format!(
        "mbarrier.init.shared.b64 [gate], 1; mbarrier.arrive.expect_tx.shared.b64 _, [gate], 512; {CLUSTER_SYNC}
        setp.eq.u32 p0, i, 1; mov.b16 h0, 3;
        @p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
            [tile], [data, {{8, 1}}], [gate], h0;
        W: mbarrier.try_wait.parity.shared.b64 p1, [gate], 0; @!p1 bra W;
        ld.shared.u32 r1, [tile + 36]; st.u32 [mine + 128], r1; {CLUSTER_SYNC}"
    );
    let [output, _] = run_with_map(&device(".reqnctapercluster 2", &body), [2, 1], 8, 0).unwrap();
    assert_eq!([output[0], output[16]], [209, 209]);
}

#[test]
fn a_warpgroup_gets_only_the_registers_that_others_give_up() {
    let run = |wanted: u32| {
        let body = format!(
            "setp.lt.u32 p0, t, 128; @p0 bra FEW; setmaxnreg.inc.sync.aligned.u32 {wanted}; st.u32 [mine], t; ret;
            FEW: setmaxnreg.dec.sync.aligned.u32 40;"
        );
        device(".reqntid 384 .minnctapersm 1", &body).try_run("k", [1, 384], &[[0u32; 16]; 384], 0)
    };
    assert_eq!(run(232).unwrap()[383][0], 383);
    assert_eq!(run(240).unwrap_err().kind, FaultKind::Deadlock);
}
