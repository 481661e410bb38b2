//! Barriers and warps whose threads have diverged or exited.

use std::thread;
use std::time::Duration;

use ptx_tests::{device, needs_gpu, stream, upload};

use crate::{isolated, kernel, observe, run, shape};

/// A GPU gets enough to fill every multiprocessor several times over.
fn blocks() -> u32 {
    if device().is_simulator() { 4 } else { 2048 }
}

/// Keeps a thread busy for a time that differs from lane to lane and from block to block.
const DAWDLE: &str = "for _ in 0..(thread() * 7 + thread() / 1000) % 41 { data.read_volatile(); }";

/// The threads that leave in a block: whole warps, single lanes, half of each warp, or all but one.
fn leaves(block: usize, tid: usize) -> bool {
    [tid / 32 % 2 == 1, tid % 5 == 3, tid % 32 < 16, tid != 700][block % 4]
}

#[test]
fn a_barrier_shows_what_exited_threads_wrote_and_counts_only_the_others() {
    let kernel = kernel(&format!(
        r#"
        let (slots, own): (*mut u32, _) = (shared(), data.add(1 + 2 * thread()));
        let leaves = own.read() != 0;
        if leaves {{
            {DAWDLE}
            slots.add(tid as usize).write_volatile(thread() as u32);
            asm!("exit;", options(noreturn));
        }}
        slots.add(tid as usize).write_volatile(thread() as u32);
        let count: u32;
        asm!("{{{{ .reg .pred yes; setp.eq.u32 yes, 0, 0; barrier.red.popc.u32 {{}}, 1, yes; }}}}", out(reg32) count);
        *own = (0..16).map(|k| slots.add((tid as usize + 67 * k + 32) % 1024).read_volatile()).fold(0, u32::wrapping_add);
        *own.add(1) = count;
        {SHARED}
        "#
    ));
    let threads = (0..blocks() as usize).flat_map(|block| (0..1024).map(move |tid| (block, tid)));
    let flags = threads.clone().flat_map(|(block, tid)| [u32::from(leaves(block, tid)), 0]);
    let found = run(&kernel, shape(blocks(), 1024), &Vec::from_iter([0].into_iter().chain(flags)));
    let staying = [0, 1, 2, 3].map(|block| (0..1024).filter(|&tid| !leaves(block, tid)).count() as u32);
    for ((block, tid), found) in
        threads.zip(found[1..].chunks(2)).filter(|&((block, tid), _)| !leaves(block, tid))
    {
        let sum: usize = (0..16).map(|k| 1024 * block + (tid + 67 * k + 32) % 1024).sum();
        assert_eq!(found, [sum as u32, staying[block % 4]], "block {block}, thread {tid}");
    }
}

/// Defines `shared()`, the generic address of 1,024 words of shared memory.
pub const SHARED: &str = r#"
    #[inline(always)]
    unsafe fn shared() -> *mut u32 {
        let address;
        asm!(".shared .align 4 .b32 slots[1024]; cvta.shared.u64 {}, slots;", out(reg64) address);
        address
    }
"#;

#[test]
fn lanes_meet_at_one_barrier_from_different_instructions() {
    let kernel = kernel(&format!(
        r#"
        let slots = shared();
        if tid % 3 == 0 {{
            {DAWDLE}
            slots.add(tid as usize).write_volatile(thread() as u32);
            asm!("barrier.sync 2; // late");
        }} else {{
            slots.add(tid as usize).write_volatile(thread() as u32);
            asm!("barrier.sync 2; // early");
        }}
        *data.add(1 + thread()) = slots.add((tid as usize + 1) % 256).read_volatile();
        {SHARED}
        "#
    ));
    assert_eq!(kernel.ptx().matches("barrier.sync 2").count(), 2);
    let count = 256 * blocks();
    let found = run(&kernel, shape(blocks(), 256), &vec![0; 1 + count as usize]);
    assert_eq!((0..count).find(|&i| found[1 + i as usize] != i / 256 * 256 + (i + 1) % 256), None);
}

/// The device library does this before a barrier, to see that the warp's lanes name the same one.
#[test]
fn match_all_compares_the_live_lanes_from_different_instructions() {
    let compare = |place: &str| {
        let ptx = "{{ .reg .pred same; match.all.sync.b32 {0}|same, {1}, -1; selp.u32 {0}, 1, 2, same; }}";
        format!(r#"asm!("{ptx} // {place}", lateout(reg32) *own, in(reg32) number);"#)
    };
    let (late, early) = (compare("late"), compare("early"));
    // In odd warps the late lanes have another number. Half of the warps have lanes that exit, last of all.
    let kernel = kernel(&format!(
        r#"
        let (own, warp, is_late) = (data.add(1 + thread()), tid / 32, tid % 3 == 0);
        let number = 1 + u32::from(is_late && warp % 2 == 1);
        if warp >= 4 && tid % 7 == 0 {{ {DAWDLE} {DAWDLE} return }}
        if is_late {{ {DAWDLE} {late} }} else {{ {early} }}
        "#
    ));
    assert_eq!(kernel.ptx().matches("match.all").count(), 2);
    let found = run(&kernel, shape(blocks(), 256), &vec![0; 1 + 256 * blocks() as usize]);
    for (tid, &found) in (0..256).cycle().zip(&found[1..]) {
        assert_eq!(found, if tid >= 128 && tid % 7 == 0 { 0 } else { 1 + tid / 32 % 2 }, "thread {tid}");
    }
}

/// By the manual they wait for ever. A barrier counts warps, so a GPU may let them pass.
#[test]
fn lanes_at_different_barriers_pass_together_or_not_at_all() {
    isolated(|| {
        let kernel = kernel(r#"asm!("barrier.sync {};", in(reg32) 1 + tid / 16); *data.add(thread()) = 1;"#);
        needs_gpu("an answer, since the simulator refuses this");
        let (kernel, mut data) = (kernel.kernel("k"), upload(&[0u32; 32]));
        // SAFETY: there is a word for each thread.
        unsafe { kernel.call(stream()).pointer_mut(&mut data).launch(shape(1, 32)) }.unwrap();
        let end = stream().record_event(None).unwrap();
        thread::sleep(Duration::from_millis(500));
        if !end.is_complete() {
            observe(format_args!("lanes of a warp at different barriers wait for ever, or fault"));
            // Freeing would wait for the kernel, which only the end of the process stops.
            return std::mem::forget((kernel, data, end));
        }
        assert_eq!(ptx_tests::download(&data), [1; 32]);
        observe(format_args!("lanes of a warp at different barriers release each other"));
    });
}

const MEET: &str = r#"asm!("bar.warp.sync -1; activemask.b32 {};", out(reg32) lanes);"#;

#[test]
fn activemask_is_full_where_diverged_lanes_meet() {
    let kernel = kernel(&format!("let lanes: u32; {DAWDLE} {MEET} *data.add(1 + thread()) = lanes;"));
    let found = run(&kernel, shape(blocks(), 256), &vec![0; 1 + 256 * blocks() as usize]);
    assert_eq!(found[1..].iter().find(|&&lanes| lanes != u32::MAX), None);
}

#[test]
fn activemask_leaves_out_lanes_that_are_elsewhere_or_gone() {
    let kernel = kernel(&format!(
        r#"
        let mut lanes: u32;
        if tid == 37 {{ return }}
        if tid < 12 {{
            {MEET}
            data.add(thread()).write_volatile(lanes);
            asm!("// keeps the two copies apart");
        }} else {{
            {MEET}
            *data.add(thread()) = lanes;
        }}
        "#
    ));
    assert_eq!(kernel.ptx().matches("activemask").count(), 2);
    for (tid, lanes) in
        run(&kernel, shape(1, 64), &[0; 64]).into_iter().enumerate().filter(|&(tid, _)| tid != 37)
    {
        let most: u32 = match tid {
            0..12 => 0xfff,
            12..32 => !0xfff,
            _ => !(1 << 5),
        };
        assert!(lanes & !most == 0 && lanes >> (tid % 32) & 1 == 1, "thread {tid} sees {lanes:#x}");
    }
}

/// A thread that panics does this, and those that would wait for it look at the flag only if they miss a thread.
#[test]
fn threads_that_miss_another_see_the_flag_that_it_set() {
    let waits = [
        (
            r#"asm!("{{ .reg .pred yes; setp.eq.u32 yes, 0, 0; barrier.red.popc.u32 {}, 1, yes; }}", out(reg32) seen);"#,
            256,
        ),
        (
            r#"asm!("shfl.sync.bfly.b32 {0}, {1}, 1, 31, -1; activemask.b32 {0};", out(reg32) seen, in(reg32) tid);"#,
            32,
        ),
    ];
    for (wait, threads) in waits {
        let kernel = kernel(&format!(
            r#"
            let (flag, seen, stopping): (_, u32, u32);
            flag = data.add(1 + 2 * (thread() - tid as usize + 5));
            if tid == 5 {{
                {DAWDLE} {DAWDLE}
                asm!("st.relaxed.gpu.u32 [{{}}], 1; fence.sc.sys; exit;", in(reg64) flag, options(noreturn));
            }}
            {wait}
            asm!("ld.relaxed.gpu.u32 {{}}, [{{}}];", out(reg32) stopping, in(reg64) flag);
            data.add(1 + 2 * thread()).cast::<[u32; 2]>().write([stopping, seen]);
            "#
        ));
        let found = run(&kernel, shape(blocks(), threads), &vec![0; 1 + 2 * (threads * blocks()) as usize]);
        for (tid, found) in (0..threads).cycle().zip(found[1..].chunks(2)).filter(|&(tid, _)| tid != 5) {
            let is_missed = if threads == 32 { found[1] != u32::MAX } else { found[1] == 255 };
            assert!(found[0] == 1 && is_missed, "thread {tid} of {threads} sees {found:?}");
        }
    }
}
