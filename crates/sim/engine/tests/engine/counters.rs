//! The counters, on access patterns whose cost the CUDA programming guide works out.

use ptx_sim_engine::{Counters, Options};

use crate::support::{Device, kernel};

/// The statements of [`kernel`] around its body.
const FRAME: u64 = 8;

fn count(body: &str, shape: [u32; 2]) -> Counters {
    let mut device = Device::new(&kernel(".shared .align 16 .b8 tile[8192];", body));
    device.options.count = true;
    let buffer = device.upload(&[0u32; 4096]);
    let outcome = device.launch("k", [shape[0], 1, 1], [shape[1], 1, 1], &[buffer.start()]);
    assert!(outcome.report.is_none());
    outcome.counters
}

#[test]
fn instructions() {
    let counters = count("mad.lo.u32 r1, t, t, t; add.cc.u32 r1, r1, 1;", [3, 40]);
    assert_eq!(
        (counters.warp_instructions, counters.thread_instructions),
        (6 * (FRAME + 2), 120 * (FRAME + 2))
    );
}

#[test]
fn global_sectors() {
    for (stride, offset, sectors, ideal) in
        [(4, 0, 4, 4), (4, 4, 5, 4), (8, 0, 8, 4), (128, 0, 32, 4), (0, 0, 1, 1)]
    {
        let counters =
            count(&format!("mad.wide.u32 d0, t, {stride}, data; ld.u32 r1, [d0 + {offset}];"), [1, 32]);
        assert_eq!(
            (counters.global_requests, counters.global_sectors, counters.global_sectors_ideal),
            (1, sectors, ideal)
        );
    }
}

#[test]
fn bank_conflicts() {
    let (word, pair) = ("u32 r2", "u64 d0");
    let cases = [
        (word, 4, 0),
        (word, 8, 1),
        (word, 12, 0),
        (word, 128, 31),
        (word, 132, 0),
        (word, 0, 0),
        (pair, 8, 0),
        (pair, 16, 2),
        ("u8 r2", 1, 0),
    ];
    for (load, stride, conflicts) in cases {
        let counters = count(
            &format!("mov.u32 r1, tile; mad.lo.u32 r1, t, {stride}, r1; ld.shared.{load}, [r1];"),
            [1, 32],
        );
        assert_eq!(
            (counters.shared_requests, counters.shared_bank_conflicts),
            (1, conflicts),
            "{load}, stride {stride}"
        );
    }
}

#[test]
fn local_traffic() {
    let counters =
        count(".local .align 8 .b8 frame[8]; st.local.u64 [frame], data; ld.local.u16 h0, [frame];", [2, 10]);
    assert_eq!((counters.local_bytes_written, counters.local_bytes_read), (160, 40));
}

#[test]
fn diverged_lanes_meet_again_wherever_the_text_puts_the_join() {
    let store = "mad.wide.u32 d0, t, 4, data; st.u32 [d0], t; ret;";
    let cold_block_last = count(
        &format!("setp.lt.u32 p0, t, 8; @p0 bra cold; join: {store} cold: mov.u32 r1, 1; bra join;"),
        [1, 64],
    );
    assert_eq!(
        (cold_block_last.branches, cold_block_last.divergent_branches, cold_block_last.global_requests),
        (3, 1, 2)
    );
    let exit_first = format!(
        "mov.u32 r1, t; bra head; done: {store} next: sub.u32 r1, r1, 1; head: setp.eq.u32 p0, r1, 0; @p0 bra done; bra next;"
    );
    let counters = count(&exit_first, [1, 32]);
    assert_eq!((counters.divergent_branches, counters.global_requests, counters.global_sectors), (31, 1, 4));
}

/// Three blocks of one warp, on two host threads.
fn count_lines(
    declarations: &str,
    body: &str,
    uninitialized: bool,
) -> Vec<(Option<(String, u32)>, Counters)> {
    let files = ".file 1 \"a b/caf\\303\\251.rs\"\n.file 2 \"callee.rs\"\n";
    let mut device = Device::new(&(kernel(declarations, body) + files));
    device.options =
        Options { count: true, count_lines: true, uninitialized, threads: Some(2), ..device.options };
    let buffer = device.upload(&[0u32; 4096]);
    let outcome = device.launch("k", [3, 1, 1], [32, 1, 1], &[buffer.start()]);
    assert!(outcome.report.is_none());
    for (index, (name, total)) in outcome.counters.entries().enumerate() {
        let shares = outcome.lines.iter().map(|line| line.counters.entries().nth(index).unwrap().1);
        assert_eq!(shares.sum::<u64>(), total, "{name}");
    }
    outcome.lines.into_iter().map(|line| (line.source, line.counters)).collect()
}

/// The counts of three warps that each issue `instructions` for `lanes`.
fn issued(instructions: u64, lanes: u64) -> Counters {
    let warp_instructions = 3 * instructions;
    Counters { warp_instructions, thread_instructions: warp_instructions * lanes, ..Counters::default() }
}

fn at(line: u32) -> Option<(String, u32)> {
    Some(("a b/café.rs".to_owned(), line))
}

#[test]
fn each_line_has_its_own_sectors_conflicts_and_divergence() {
    let body = "
        .loc 1 10 1\n mad.wide.u32 d0, t, 128, data;
        .loc 1 20 1\n mov.u32 r1, tile; mad.lo.u32 r1, t, 128, r1; st.shared.u32 [r1], t;
        .loc 1 10 9\n ld.u32 r1, [d0];
        .loc 1 30 1\n setp.lt.u32 p0, t, 16; @p0 bra join;
        .loc 1 31 1\n add.u32 r1, r1, 1;
        join:
        .loc 1 0 0\n";
    let expected = [
        (None, issued(FRAME, 32)),
        (
            at(10),
            Counters { global_requests: 3, global_sectors: 96, global_sectors_ideal: 12, ..issued(2, 32) },
        ),
        (at(20), Counters { shared_requests: 3, shared_bank_conflicts: 93, ..issued(3, 32) }),
        (at(30), Counters { branches: 3, divergent_branches: 3, ..issued(2, 32) }),
        (at(31), issued(1, 16)),
    ];
    for uninitialized in [false, true] {
        assert_eq!(count_lines(".shared .align 4 .b8 tile[4096];", body, uninitialized), expected);
    }
}

#[test]
fn a_callee_and_a_jump_table_count_at_their_own_lines() {
    let body = "
        .loc 1 1 1\n call f; call f;
        .loc 1 2 1\n and.b32 r1, t, 1; table: .branchtargets even, odd; brx.idx r1, table;
        even:
        .loc 1 3 1\n add.u32 r1, r1, 1;
        odd:
        .loc 1 4 1\n";
    let expected = [
        (None, issued(FRAME - 1, 32)),
        (at(1), issued(2, 32)),
        (at(2), Counters { branches: 3, divergent_branches: 3, ..issued(2, 32) }),
        (at(3), issued(1, 16)),
        (at(4), issued(1, 32)),
        (Some(("callee.rs".to_owned(), 7)), issued(2, 32)),
    ];
    assert_eq!(count_lines(".func f() {\n.loc 2 7 1\n ret; }", body, false), expected);
}
