//! Addresses, the heap, and what a trap leaves.

use std::ptr::null_mut;

use ptx_host::cudarc::driver::sys::{self, CUlimit, CUresult};
use ptx_tests::{architecture, compile, device, download, needs_architecture, needs_gpu, stream, upload};

use crate::threads::SHARED;
use crate::{isolated, kernel, observe, run, shape};

/// As in the panic handler: one thread writes, and any thread that then sees its flag may be the first to trap.
#[test]
fn mapped_memory_keeps_what_was_written_before_a_trap() {
    const WORDS: usize = 1000;
    isolated(|| {
        let kernel = kernel(&format!(
            r#"
            use core::sync::atomic::{{AtomicU32, Ordering::*, fence}};
            static STATE: AtomicU32 = AtomicU32::new(0);
            if STATE.compare_exchange(0, 1, Relaxed, Relaxed).is_ok() {{
                (1..{WORDS}).for_each(|at| *data.add(at) = 3 * at as u32);
                STATE.store(2, Release);
            }}
            while STATE.load(Acquire) != 2 {{}}
            AtomicU32::from_ptr(data).store(1, Relaxed);
            fence(SeqCst);
            nvptx::trap()
            "#
        ));
        let (kernel, mut host, mut address) = (kernel.kernel("k"), null_mut(), 0);
        // SAFETY: the memory has the words that the kernel writes, is read after its end, and is never freed.
        let (error, record) = unsafe {
            sys::cuMemHostAlloc(&mut host, 4 * WORDS, sys::CU_MEMHOSTALLOC_DEVICEMAP).result().unwrap();
            sys::cuMemHostGetDevicePointer_v2(&mut address, host, 0).result().unwrap();
            host.write_bytes(0, 4 * WORDS);
            kernel.call(stream()).value(address).launch(shape(8, 128)).unwrap();
            (stream().synchronize().unwrap_err().0, host.cast::<[u32; WORDS]>().read_volatile())
        };
        observe(format_args!("a trap gives {error:?}"));
        assert!(matches!(
            error,
            CUresult::CUDA_ERROR_LAUNCH_FAILED | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
        ));
        assert_eq!(record, std::array::from_fn(|at| (3 * at as u32).max(1)));
        assert_eq!(stream().alloc_zeros::<u8>(1).unwrap_err().0, error, "the error stays");
    });
}

/// See `descriptor.rs` in the backend. The load's address is a register that nothing has set.
#[test]
fn the_load_that_anchors_the_descriptor_is_never_made() {
    needs_architecture(90);
    let source = r#"
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn k(input: &[u32], output: *mut u32) {
            let value = input[thread()];
            unsafe { *output.add(thread()) = if value % 2 == 0 { input[value as usize / 2] } else { value } }
        }
    "#;
    let compiled = compile(source, &["-O", "-Ctarget-cpu=sm_90"]);
    assert!(compiled.ptx().contains("@never ld.volatile.global"), "no anchor for {}", architecture());
    let (input, mut output) = (upload(&Vec::from_iter(0..4096u32)), upload(&[0u32; 4096]));
    let kernel = compiled.kernel("k");
    // SAFETY: both buffers have a word for each thread.
    unsafe { kernel.call(stream()).slice(&input).pointer_mut(&mut output).launch(shape(4, 1024)) }.unwrap();
    assert_eq!(download(&output), Vec::from_iter((0..4096).map(|i| if i % 2 == 0 { i / 2 } else { i })));
}

#[test]
fn no_variable_is_at_null_and_null_is_not_shared_or_local() {
    let kernel = kernel(&format!(
        r#"
        let mut local = 0u32;
        let pointers = [shared(), core::hint::black_box(&raw mut local), data, data.cast::<*mut u32>().read()];
        for (at, pointer) in pointers.into_iter().enumerate() {{
            let (shared, local): (u32, u32);
            asm!(
                "{{{{ .reg .pred p; isspacep.shared p, {{0}}; selp.u32 {{1}}, 1, 0, p; isspacep.local p, {{0}}; selp.u32 {{2}}, 1, 0, p; }}}}",
                in(reg64) pointer, out(reg32) shared, out(reg32) local,
            );
            *data.cast::<[u32; 3]>().add(at) = [shared, local, core::hint::black_box(pointer).is_null().into()];
        }}
        {SHARED}
        "#
    ));
    assert_eq!(
        run(&kernel, shape(1, 1), &[0; 12]),
        [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1]].as_flattened()
    );
}

/// The backend must never do this to null, and the simulator poisons the result. This shows what would happen.
#[test]
fn cvta_and_back_keeps_an_address_within_the_window() {
    let kernel = kernel(&format!(
        r#"
        let through = |address: u64| {{
            let (offset, back): (u64, u64);
            asm!("cvta.to.shared.u64 {{}}, {{}};", out(reg64) offset, in(reg64) address);
            asm!("cvta.shared.u64 {{}}, {{}};", out(reg64) back, in(reg64) core::hint::black_box(offset));
            back
        }};
        let (words, inside) = (data.cast::<u64>(), shared().add(5) as u64);
        *words.add(1) = through(inside) ^ inside;
        *words = through(*words);
        {SHARED}
        "#
    ));
    needs_gpu("a result for `cvta` of null");
    let found = run(&kernel, shape(1, 1), &[0, 0, 1, 1]);
    observe(format_args!(
        "null comes back from shared space as {:#x}",
        u64::from(found[1]) << 32 | u64::from(found[0])
    ));
    assert_eq!(found[2..], [0, 0]);
}

#[test]
fn malloc_aligns_to_16_bytes_and_ends_with_null() {
    const HEAP: usize = 8 << 20;
    isolated(|| {
        let kernel = kernel(
            r#"
            unsafe extern "C" { fn malloc(size: usize) -> *mut u8; }
            loop {
                let block = core::hint::black_box(malloc(1000));
                if block.is_null() || *data > 100_000 { break }
                *data += 1;
                *data.add(1) |= block as u32 % 16;
            }
            "#,
        );
        device().context().set_limit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, HEAP).unwrap();
        let [count, misalignment] = run(&kernel, shape(1, 1), &[0; 2])[..] else { unreachable!() };
        observe(format_args!("a heap of 8 MiB holds {count} blocks of 1,000 bytes"));
        assert!(
            misalignment == 0 && (HEAP / 4000..HEAP / 250).contains(&(count as usize)),
            "{count}, {misalignment}"
        );
    });
}

#[test]
fn stacksave_moves_by_the_frames_of_the_calls_under_way() {
    let kernel = kernel(
        r#"
        #[inline(never)]
        unsafe fn descend(depth: usize, data: *mut u32) {
            let mut frame = [0u8; 64];
            core::hint::black_box(&mut frame);
            *data.add(depth) = stacksave() as u32;
            if depth < 3 { descend(depth + 1, data) }
            core::hint::black_box(&mut frame);
        }
        #[inline(always)]
        unsafe fn stacksave() -> u64 {
            let pointer;
            asm!("stacksave.u64 {};", out(reg64) pointer);
            pointer
        }
        descend(core::hint::black_box(0), data);
        "#,
    );
    let found = run(&kernel, shape(1, 1), &[0; 4]);
    let steps = Vec::from_iter(found.windows(2).map(|pair| pair[0].abs_diff(pair[1])));
    assert!(steps.iter().all(|&step| step == steps[0] && (64..=256).contains(&step)), "{found:?}");
}
