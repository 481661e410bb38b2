//! What only a GPU has: many threads, barriers, assembly, libdevice and a stack that the host reserves.

use ptx_host::LaunchConfig;
use ptx_host::cudarc::driver::sys::CUlimit;
use ptx_tests::{
    Compiled, compile, device, download, in_own_process, needs_simulator, stream, threads, upload,
};

const LEVELS: [&str; 2] = ["-Copt-level=0", "-Copt-level=3"];
const ASM: &str = "-Zcrate-attr=feature(asm_experimental_arch)";

/// Runs the kernel `k(data: *mut u32)` at each level, and checks what it leaves in `data`.
#[track_caller]
fn check(source: &str, flags: &[&str], shape: LaunchConfig, before: &[u32], after: &[u32]) {
    for level in LEVELS {
        let kernel = compile(source, &[&[level], flags].concat()).kernel("k");
        let mut data = upload(before);
        // SAFETY: each kernel stays within the buffer that its test gives it.
        unsafe { kernel.call(stream()).pointer_mut(&mut data).launch(shape) }.unwrap();
        assert_eq!(download(&data), after, "{level}");
    }
}

#[test]
fn a_barrier_between_two_equal_tests_is_reached_by_all() {
    let source = r#"
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {
            let (i, inside) = (thread(), thread() < 50);
            let value = if inside { unsafe { *data.add(49 - i) } } else { 0 };
            unsafe { core::arch::nvptx::_syncthreads() };
            if inside {
                unsafe { *data.add(i) = value }
            }
        }
    "#;
    let values: Vec<u32> = (0..50).collect();
    check(source, &[], threads(64), &values, &values.iter().rev().copied().collect::<Vec<_>>());
    assert_eq!(compile(source, &["-O"]).ptx().matches("bar.sync").count(), 1);
}

#[test]
fn a_call_that_never_returns_does_not_fall_into_the_code_after_it() {
    let source = r#"
        #[inline(never)]
        fn give_up(data: *mut u32) -> ! {
            loop { unsafe { data.write_volatile(99) } }
        }
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {
            let check = || if unsafe { data.read_volatile() } != 1 { give_up(data) };
            if thread() == 0 {
                check();
                unsafe { *data.add(1) = 7 };
            }
            unsafe { core::arch::nvptx::_syncthreads() };
            check();
            unsafe { *data.add(2 + thread()) = *data.add(1) };
        }
    "#;
    check(source, &[], threads(2), &[1, 0, 0, 0], &[1, 7, 7, 7]);
    // LLVM adds the `exit` only for PTX before 8.3, where `ptxas` may not know that the call ends the block.
    let ptx = compile(source, &["-O", "-Ctarget-cpu=sm_75"]).ptx();
    let calls: Vec<&str> = ptx.split("call.uni").skip(1).collect();
    let is_closed = |rest: &&str| rest.split("\n$L__").next().unwrap().contains("exit;");
    assert!(!calls.is_empty() && calls.iter().all(is_closed), "{ptx}");
}

#[test]
fn the_bytes_of_a_union_arrive_where_one_field_has_padding() {
    let source = r#"
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Padded(u8, u32);
        #[repr(C)]
        pub union Either { padded: Padded, bytes: [u8; 8] }
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(mut either: Either, out: *mut [u8; 8]) {
            unsafe { *out = core::hint::black_box(&mut either).bytes }
        }
    "#;
    for level in LEVELS {
        let (kernel, mut out) = (compile(source, &[level]).kernel("k"), upload(&[0u8; 8]));
        // SAFETY: any 8 bytes are an `Either`, and the buffer has as many.
        unsafe { kernel.call(stream()).bytes(b"12345678").pointer_mut(&mut out).launch(threads(1)) }.unwrap();
        assert_eq!(download(&out), b"12345678", "{level}");
    }
}

#[test]
fn what_holds_for_one_variant_of_a_parameter_is_not_assumed_of_another() {
    let source = r#"
        #[repr(C, u32)]
        pub enum Key { Letter(char), Code(u32) }
        #[repr(C)]
        pub struct Lookup { key: Key, table: [u32; 16] }
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(lookup: Lookup, letters: &[u32], out: *mut u32) {
            let stop = || -> ! { unsafe { core::arch::asm!("exit;", options(noreturn)) } };
            unsafe {
                *out.add(1) = lookup.table[letters.len() % 16];
                match lookup.key {
                    Key::Letter(letter) => *out = *letters.get(letter as usize).unwrap_or_else(|| stop()),
                    Key::Code(ref code) => {
                        out.add(2).write_volatile(1);
                        if letters.len() > 3 {
                            out.add(3).write_volatile(1);
                            *out = *code >> 24;
                        }
                        stop()
                    }
                }
            }
        }
    "#;
    let lookup = [&[1, 0xab00_0000][..], &[7; 16]].concat();
    let bytes: Vec<u8> = lookup.into_iter().flat_map(u32::to_le_bytes).collect();
    for level in LEVELS {
        let (kernel, letters) = (compile(source, &[level, ASM]).kernel("k"), upload(&[0u32; 5]));
        let mut out = upload(&[0u32; 4]);
        let call = kernel.call(stream()).bytes(&bytes).slice(&letters).pointer_mut(&mut out);
        // SAFETY: the bytes are a `Lookup`, and the buffer has the four words that are written.
        unsafe { call.launch(threads(1)) }.unwrap();
        assert_eq!(download(&out), [0xab, 7, 1, 1], "{level}");
    }
}

#[test]
fn a_mutable_reference_is_read_again_after_a_barrier() {
    let source = r#"
        #[inline(never)]
        fn barrier() {
            unsafe { core::arch::nvptx::_syncthreads() }
        }
        fn exchange(slots: &mut [u32; 4], i: usize) {
            let before = slots[i ^ 1];
            barrier();
            slots[i] += 10;
            barrier();
            slots[2 + i] = before * 100 + slots[i ^ 1];
        }
        #[unsafe(no_mangle)]
        pub extern "ptx-kernel" fn k(slots: &mut [u32; 4]) {
            exchange(slots, thread() & 1);
        }
    "#;
    check(source, &[], threads(2), &[1, 2, 0, 0], &[11, 12, 212, 111]);
}

#[test]
fn threads_that_share_a_word_lose_no_byte_update() {
    let source = r#"
        use core::sync::atomic::{AtomicU8, AtomicU16, Ordering::Relaxed};
        #[repr(C)]
        pub struct Counters([AtomicU8; 4], [AtomicU16; 2]);
        #[unsafe(no_mangle)]
        pub extern "ptx-kernel" fn k(counters: &Counters) {
            counters.0[thread() % 4].fetch_add(1, Relaxed);
            counters.1[thread() % 2].fetch_add(3, Relaxed);
        }
    "#;
    check(source, &[], threads(512), &[0, 0], &[0x8080_8080, 0x0300_0300]);
}

#[test]
fn byte_atomics_work_on_the_smallest_static_and_box() {
    let source = r#"
        extern crate alloc;
        use core::sync::atomic::{AtomicU8, Ordering::SeqCst};
        static FIRST: AtomicU8 = AtomicU8::new(1);
        static SECOND: AtomicU8 = AtomicU8::new(2);
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut [u32; 3]) {
            let boxed = alloc::boxed::Box::new(AtomicU8::new(3));
            let cells = core::hint::black_box([&FIRST, &SECOND, &boxed]);
            cells.map(|cell| cell.fetch_add(10, SeqCst));
            unsafe { *data = cells.map(|cell| cell.load(SeqCst).into()) }
        }
    "#;
    check(source, &["-Awarnings"], threads(1), &[0; 3], &[11, 12, 13]);
}

#[test]
fn a_byte_atomic_works_in_the_last_word_of_a_static() {
    let source = r#"
        use core::sync::atomic::{AtomicU8, Ordering::Relaxed};
        static BYTES: [AtomicU8; 7] = [const { AtomicU8::new(1) }; 7];
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut [u32; 3]) {
            BYTES[4].fetch_add(10, Relaxed);
            BYTES[5].swap(12, Relaxed);
            _ = BYTES[6].compare_exchange(1, 13, Relaxed, Relaxed);
            unsafe { *data = [4, 5, 6].map(|at| BYTES[at].load(Relaxed).into()) }
        }
    "#;
    check(source, &[], threads(1), &[0; 3], &[11, 12, 13]);
}

#[test]
fn a_move_between_state_spaces_arrives() {
    for count in ["*data as usize", "2", "16", "17", "24", "31", "32", "33", "64"] {
        let source = format!(
            r#"
            use core::hint::black_box;
            #[unsafe(no_mangle)]
            pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {{
                unsafe {{
                    let (count, mut local) = ({count}, [0; 64]);
                    black_box(local.as_mut_ptr()).copy_from(data, count);
                    black_box(data.add(1)).copy_from(data, count);
                    data.add(100).copy_from(black_box(&mut local).as_ptr(), count);
                    black_box(data.add(170)).copy_from(local.as_ptr(), count);
                }}
            }}
            "#
        );
        let before: Vec<u32> = (40..280).collect();
        let (count, mut after) = (count.parse().unwrap_or(40), before.clone());
        for to in [1, 100, 170] {
            after[to..to + count].copy_from_slice(&before[..count]);
        }
        check(&source, &[], threads(1), &before, &after);
    }
}

#[test]
fn each_thread_changes_its_own_copy_of_a_parameter() {
    let source = r#"
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(mut values: [u32; 4], out: *mut u32) {
            values[thread()] += 100;
            unsafe { *out.add(thread()) = core::hint::black_box(&values).iter().sum() }
        }
    "#;
    for level in LEVELS {
        let (kernel, mut out) = (compile(source, &[level]).kernel("k"), upload(&[0u32; 4]));
        // SAFETY: the arguments have the kernel's types.
        unsafe { kernel.call(stream()).value([1u32, 2, 3, 4]).pointer_mut(&mut out).launch(threads(4)) }
            .unwrap();
        assert_eq!(download(&out), [110; 4]);
    }
}

#[test]
fn inline_assembly_takes_every_kind_of_operand() {
    let source = r#"
        use core::arch::asm;
        static SEVEN: u32 = 7;
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {
            unsafe {
                let (mut byte, mut float, word, read): (u8, f32, u32, u32) = (*data as u8, 1.5, 0, 0);
                let (mut word, mut read) = (word, read);
                asm!("add.u16 {0}, {0}, {1};", inout(reg16) byte, const 250, options(pure, nomem));
                asm!("mul.rn.f32 {0}, {0}, {0};", "ld.u32 {1}, [{2}];", inlateout(reg32) float, out(reg32) word, in(reg64) data);
                asm!("ld.global.u32 {}, [{}];", out(reg32) read, sym SEVEN, options(pure, readonly));
                *data.cast::<[u32; 5]>() = [byte.into(), float.to_bits(), word, read, 0];
                asm!("{{ .reg .pred p; setp.eq.u32 p, {}, 7; @p bra {}; }}", in(reg32) read, label {
                    unsafe { *data.add(4) = 1 }
                });
            }
        }
    "#;
    check(source, &[ASM, "-Awarnings"], threads(1), &[10; 5], &[4, 2.25f32.to_bits(), 10, 7, 1]);
}

#[test]
fn global_assembly_and_rust_call_each_other() {
    let source = r#"
        extern "C" fn triple(x: u32) -> u32 {
            x * 3
        }
        core::arch::global_asm!(
            ".func (.param .b32 result) triple_plus(.param .b32 x) {{",
            "  .reg .b32 r; .param .b32 given; .param .b32 got;",
            "  ld.param.b32 r, [x]; st.param.b32 [given], r;",
            "  call (got), {}, (given);",
            "  ld.param.b32 r, [got]; add.u32 r, r, {}; st.param.b32 [result], r; ret;",
            "}}",
            sym triple,
            const 4,
        );
        unsafe extern "C" {
            fn triple_plus(x: u32) -> u32;
        }
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut u32) {
            unsafe { *data = triple_plus(*data) }
        }
    "#;
    check(source, &[ASM], threads(1), &[5], &[19]);
}

#[test]
fn pairs_of_halves_compute_both_lanes() {
    let source = r#"
        use core::arch::nvptx::*;
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(data: *mut [f16x2; 4]) {
            unsafe {
                let [a, b, ..] = *data;
                *data = [f16x2_fma(a, b, f16x2_neg(a)), f16x2_min(a, b), f16x2_max_nan(a, b), f16x2_sub(f16x2_mul(a, a), f16x2_add(a, b))];
            }
        }
    "#;
    let pair = |low: f16, high: f16| u32::from(low.to_bits()) | u32::from(high.to_bits()) << 16;
    let after = [pair(4.0, -1.5), pair(2.0, -0.5), pair(3.0, 1.0), pair(-1.0, 0.5)];
    check(source, &[], threads(1), &[pair(2.0, 1.0), pair(3.0, -0.5), 0, 0], &after);
}

#[test]
fn libdevice_is_within_a_few_units_of_the_host() {
    let source = r#"
        use core::intrinsics::*;
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(x: f64, out: *mut [f64; 10]) {
            let s = x as f32;
            let singles = [sin(s), exp(s), log2(s), powf32(s, s), powif32(s, s as i32 + 3)].map(f64::from);
            let doubles = [cos(x), exp2(x), log10(x), powf64(x, x), log(x)];
            unsafe { *out = core::mem::transmute([singles, doubles]) }
        }
    "#;
    let (x, s) = (2.7f64, 2.7f32);
    let singles = [s.sin(), s.exp(), s.log2(), s.powf(s), s.powi(5)].map(|value| (f64::from(value), 5e-7));
    let doubles = [x.cos(), x.exp2(), x.log10(), x.powf(x), x.ln()].map(|value| (value, 1e-15));
    for level in LEVELS {
        let kernel =
            compile(source, &[level, "-Zcrate-attr=feature(core_intrinsics)", "-Awarnings"]).kernel("k");
        let mut out = upload(&[0f64; 10]);
        // SAFETY: the arguments have the kernel's types.
        unsafe { kernel.call(stream()).value(x).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
        for (got, (expected, tolerance)) in download(&out).into_iter().zip(singles.into_iter().chain(doubles))
        {
            assert!((got / expected - 1.0).abs() < tolerance, "{level}: {got} against {expected}");
        }
    }
}

#[test]
fn a_kernel_whose_name_ptx_forbids_is_launched_by_its_name_in_the_manifest() {
    let source = r#"
        #[unsafe(export_name = "filter.größe; ret")]
        pub unsafe extern "ptx-kernel" fn k(out: *mut u32) {
            unsafe { *out = 7 }
        }
    "#;
    let compiled = compile(source, &["-O", "-Cdebuginfo=1"]);
    let name = "filter$2e$gr$f6$$df$e$3b$$20$ret";
    assert_eq!(compiled.manifest().kernels[0].name, name);
    let mut out = upload(&[0u32]);
    // SAFETY: the argument has the kernel's type.
    unsafe { compiled.kernel(name).call(stream()).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
    assert_eq!(download(&out), [7]);
}

const RECURSIVE: &str = r#"
    fn descend(depth: u32) -> u32 {
        let frame = core::hint::black_box([depth; 16]);
        if depth == 0 { 0 } else { descend(depth - 1) + core::hint::black_box(&frame)[15] }
    }
    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn deep(data: *mut u32) {
        unsafe { *data = descend(*data) }
    }
    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn flat(data: *mut u32) {
        unsafe { *data = core::hint::black_box([*data; 16])[3] }
    }
"#;

const DEPTH: u32 = 300;

/// What `deep` returns with a stack of this size, unless it fails.
fn descend(compiled: &Compiled, stack: u32) -> Option<u32> {
    let (kernel, mut data) = (compiled.kernel("deep"), upload(&[DEPTH]));
    device().context().set_limit(CUlimit::CU_LIMIT_STACK_SIZE, stack as usize).unwrap();
    // SAFETY: the argument has the kernel's type.
    unsafe { kernel.call(stream()).pointer_mut(&mut data).launch(threads(1)) }.ok()?;
    stream().synchronize().ok().map(|()| download(&data)[0])
}

#[test]
fn the_manifest_says_what_stack_a_recursion_needs() {
    in_own_process(|| {
        let compiled = compile(RECURSIVE, &["-O"]);
        let manifest = compiled.manifest();
        let [deep, flat] = &manifest.cubins[0].kernels[..] else { panic!("two kernels") };
        assert!(flat.stack.is_some() && flat.recursion.is_none() && deep.stack.is_none());
        let recursion = deep.recursion.unwrap();
        assert_eq!(descend(&compiled, recursion.base + DEPTH * recursion.per_call), Some((1..=DEPTH).sum()));
    });
}

#[test]
fn that_recursion_overflows_the_usual_stack() {
    in_own_process(|| {
        needs_simulator("a sure check for stack overflow");
        assert_eq!(descend(&compile(RECURSIVE, &["-O"]), 1024), None);
    });
}

#[test]
fn vectors_grow_and_go_over_many_launches_without_a_leak() {
    in_own_process(|| {
        let source = r#"
            extern crate alloc;
            #[unsafe(no_mangle)]
            pub unsafe extern "ptx-kernel" fn k(out: *mut u32) {
                let mut values = alloc::vec::Vec::new();
                (0..600).for_each(|value| core::hint::black_box(&mut values).push(value));
                let exhausted = values.try_reserve(1 << 28).is_err();
                unsafe { *out.add(thread()) = values.iter().sum::<u32>() + u32::from(exhausted) }
            }
        "#;
        // One launch fits with room to spare; all of them together would not.
        device().context().set_limit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, 4 << 20).unwrap();
        let (kernel, mut out) = (compile(source, &["-O"]).kernel("k"), upload(&[0u32; 64]));
        for _ in 0..40 {
            // SAFETY: there is a word for each thread.
            unsafe { kernel.call(stream()).pointer_mut(&mut out).launch(threads(64)) }.unwrap();
            assert_eq!(download(&out), [(0..600).sum::<u32>() + 1; 64]);
        }
    });
}
