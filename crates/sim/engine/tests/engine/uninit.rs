//! Uninitialized bytes may be copied, and loads may be wider than what is used of them.

use ptx_sim_engine::FaultKind::{IllegalAddress, Race, UninitializedRead};
use ptx_sim_engine::Report;

use crate::support::{Device, assert_report, kernel};

const DECLARATIONS: &str = "
    .extern .func (.param .u64 p) malloc(.param .u64 size);
    .shared .align 16 .b8 tile[32];
    .func (.param .align 8 .b8 y[8]) same(.param .align 8 .b8 x[8]) {
        .reg .b32 a, b; .local .align 8 .b8 frame[8];
        ld.param.v2.b32 {a, b}, [x]; st.local.v2.b32 [frame], {a, b};
        ld.local.b32 a, [frame]; ld.local.b32 b, [frame + 4]; st.param.b32 [y], a; st.param.b32 [y + 4], b; ret;
    }";

/// Ways to copy two words, which start at `d0` on the heap; `d1` is a second allocation. Each leaves an
/// initialized 7 in `r1`, and an uninitialized word in `r2`.
const COPIES: [&str; 9] = [
    "ld.u64 d2, [d0]; mad.lo.u64 d2, d2, 3, -14; mov.b64 {r1, r2}, d2;",
    "ld.v2.u32 {r3, r4}, [d0]; shfl.sync.idx.b32 r1, r3, 0, 31, 1; shfl.sync.idx.b32 r2, r4, 0, 31, 1;",
    "ld.u32 r1, [d0]; ld.u32 r2, [d0 + 4];",
    "ld.v2.u32 {r1, r2}, [d0];",
    "st.u64 [d1], 0; ld.u32 r3, [d0]; st.u32 [d1], r3; ld.u32 r3, [d0 + 4]; st.u32 [d1 + 4], r3; ld.v2.u32 {r1, r2}, [d1];",
    "ld.u64 d2, [d0]; st.shared.u64 [tile], d2; ld.shared.u64 d3, [tile]; mov.b64 {r1, r2}, d3;",
    "ld.u32 r3, [d0 + 4]; setp.eq.u32 p1, t, 0; selp.b32 r1, 7, r3, p1; selp.b32 r2, r3, 7, p1;",
    "{ .param .align 8 .b8 x[8], y[8]; ld.u32 r3, [d0]; ld.u32 r4, [d0 + 4]; st.param.b32 [x], r3; st.param.b32 [x + 4], r4;
       call (y), same, (x); ld.param.b32 r1, [y]; ld.param.b32 r2, [y + 4]; }",
    "mov.u64 d2, tile; cp.async.ca.shared.global [d2], [d0], 8; cp.async.wait_all; ld.shared.v2.u32 {r1, r2}, [tile];",
];

/// Statements that use the register `X`.
const USES: [(&str, &str); 5] = [
    ("setp.eq.u32 p0, X, 5; @p0 st.u32 [data], 0;", "branches on"),
    ("and.b32 r5, X, 4; mad.wide.u32 d5, r5, 1, data; st.u32 [d5], 0;", "takes an address from"),
    ("add.u32 r5, X, 1; st.u32 [data], r5;", "stores as a result"),
    ("red.add.u32 [data], X;", "uses"),
    ("shfl.sync.idx.b32 r5, 0, X, 31, 1;", "uses"),
];

fn run(body: &str) -> Result<Vec<u32>, Report> {
    let body = format!("call (d0), malloc, (16); call (d1), malloc, (16); st.u32 [d0], 7; {body}");
    Device::new(&kernel(DECLARATIONS, &body)).with_all_checks().try_run("k", [1, 1], &[0u32; 2], 0)
}

#[test]
fn a_copy_is_no_finding_but_a_use_of_it_is() {
    for copy in COPIES {
        let all_uses: String = USES.iter().map(|(statement, _)| statement.replace('X', "r1")).collect();
        assert_eq!(
            run(&format!("{copy} {all_uses}")).unwrap_or_else(|report| panic!("{copy}: {report}")),
            [15, 0]
        );
        for (statement, words) in USES {
            let report = run(&format!("{copy} {}", statement.replace('X', "r2"))).expect_err(copy);
            assert_report(&report, UninitializedRead, &[words, "where it reads"]);
        }
    }
}

#[test]
fn a_result_may_have_padding() {
    assert_eq!(run("ld.v2.u32 {r1, r2}, [d0]; st.u32 [data], r1; st.u32 [data + 4], r2;").unwrap()[0], 7);
    let report = run("ld.u32 r2, [d0 + 4]; st.u32 [data + 4], r2;").unwrap_err();
    assert_report(
        &report,
        UninitializedRead,
        &["stores as a result", "4 bytes into the 16-byte heap allocation"],
    );
}

#[test]
fn a_load_may_run_past_the_end_by_bytes_that_nothing_uses() {
    // The size of a variable of bytes 1, 2, 3..., a load that uses its last, and one more use that overruns.
    let loads = [
        (12, "ld.SPACE.v4.u32 {r2, r3, r4, r5}, [x]; shr.u32 r1, r4, 24;", "add.u32 r1, r1, r5;"),
        (
            6,
            "ld.SPACE.v2.u32 {r2, r3}, [x]; mov.b32 {h0, h1}, r3; shr.u16 h0, h0, 8; cvt.u32.u16 r1, h0;",
            "st.u16 [data], h1;",
        ),
        (3, "ld.SPACE.u32 r2, [x]; prmt.b32 r1, r2, 0, 0x7772;", "setp.eq.u32 p0, r2, 0; @p0 trap;"),
        (
            12,
            "ld.SPACE.v2.u64 {d0, d1}, [x]; cvt.u32.u64 r2, d1; bfe.u32 r1, r2, 24, 8;",
            "@p1 bra end; st.u64 [mine], d1; end:",
        ),
    ];
    for (space, (size, load, overrun)) in
        ["shared", "global"].into_iter().flat_map(|space| loads.map(|load| (space, load)))
    {
        let fill: String = (0..size).map(|at| format!("st.SPACE.u8 [x + {at}], {};", at + 1)).collect();
        let run = |more: &str| {
            let body = format!(
                "setp.ne.u32 p1, t, 0; {fill} {load} st.u32 [data], r1; {more} st.u32 [data + 4], r1;"
            );
            let ptx = kernel(&format!(".SPACE .align 16 .b8 x[{size}];"), &body).replace("SPACE", space);
            Device::new(&ptx).with_all_checks().try_run("k", [1, 1], &[0u32; 2], 0)
        };
        assert_eq!(run("").unwrap(), [size; 2]);
        assert_report(
            &run(overrun).unwrap_err(),
            IllegalAddress,
            &[&format!("0 bytes into the {size}-byte")],
        );
    }
}

#[test]
fn bytes_that_nothing_uses_cannot_race() {
    let run = |pragma: &str, sum: &str| {
        let body = format!(
            "setp.eq.u32 p0, t, 0; @p0 st.u32 [data + 4], 1; @p0 ret;
             {pragma} ld.global.v4.u32 {{r1, r2, r3, r4}}, [data]; add.u32 r1, r1, {sum}; st.u32 [data + 12], r1;"
        );
        Device::new(&kernel("", &body)).with_all_checks().try_run("k", [1, 2], &[5u32; 4], 0)
    };
    assert_eq!(run("", "r3").unwrap(), [5, 1, 5, 10]);
    assert!(run(".pragma \"used_bytes_mask 0xf\";", "r2").is_ok());
    assert_report(&run("", "r2").unwrap_err(), Race, &[]);
}
