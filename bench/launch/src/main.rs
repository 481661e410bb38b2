//! Times how long the host takes to queue one kernel: by its typed launcher, by cudarc's builder, and by
//! the bare call of the driver that both end in.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use cudarc::driver::{DevicePtr, DevicePtrMut, LaunchConfig, PushKernelArg, result};
use cudarc::nvrtc::Ptx;
use ptx_host::Device;
use ptx_launch_bench::{PTX_MODULE, saxpy};

const ROUNDS: usize = 301;
/// Few enough that the driver's queue never fills.
const LAUNCHES: usize = 200;
const ELEMENTS: usize = 32;
const CONFIG: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (ELEMENTS as u32, 1, 1), shared_mem_bytes: 0 };

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

/// Counts Rust's heap allocations. The driver has an allocator of its own, which this does not see.
struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Only one thread allocates, and a locked addition would slow cudarc's side down.
        ALLOCATIONS.store(ALLOCATIONS.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        // SAFETY: the caller answers for the layout.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller answers for both.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn main() -> Result {
    let device = Device::open(0)?;
    let stream = device.stream();
    let x = stream.clone_htod(&[1.0f32; ELEMENTS])?;
    let (mut y, mut untyped_y) = (stream.alloc_zeros::<f32>(ELEMENTS)?, stream.alloc_zeros::<f32>(ELEMENTS)?);
    let slices = [&x, &untyped_y].map(|buffer| [buffer.device_ptr(&stream).0, ELEMENTS as u64]);
    let (a, hidden) = (1.0f32, [0u64; 4]);

    let image = PTX_MODULE.image().to_vec();
    let function = device.context().load_module(Ptx::from_binary(image.clone()))?.load_function("saxpy")?;
    // SAFETY: the image is a whole fatbin, and the module is never unloaded.
    let bare = unsafe {
        result::module::get_function(
            result::module::load_data(image.as_ptr().cast())?,
            CString::new("saxpy")?,
        )
    }?;
    let mut pointers: [*mut c_void; 4] = [
        (&raw const a).cast::<c_void>(),
        slices[0].as_ptr().cast(),
        slices[1].as_ptr().cast(),
        hidden.as_ptr().cast(),
    ]
    .map(<*const c_void>::cast_mut);

    let mut ways: [(&str, &mut dyn FnMut() -> Result); 3] = [
        ("typed", &mut || Ok(saxpy(a, &x, &mut y).launch(&stream, CONFIG).map(drop)?)),
        ("cudarc", &mut || {
            // cudarc passes a buffer as a bare pointer, so a slice's pointer and length are put together
            // here.
            let ((x, _reading), (y, _writing)) = (x.device_ptr(&stream), untyped_y.device_ptr_mut(&stream));
            let slices = [x, y].map(|address| [address, ELEMENTS as u64]);
            let mut builder = stream.launch_builder(&function);
            // SAFETY: these are the kernel's arguments, and the buffers outlive the launches.
            Ok(unsafe { builder.arg(&a).arg(&slices[0]).arg(&slices[1]).arg(&hidden).launch(CONFIG) }
                .map(drop)?)
        }),
        ("driver", &mut || {
            // SAFETY: as above.
            Ok(unsafe {
                result::launch_kernel(
                    bare,
                    CONFIG.grid_dim,
                    CONFIG.block_dim,
                    0,
                    stream.cu_stream(),
                    &mut pointers,
                )
            }?)
        }),
    ];

    let (mut times, mut allocations) = ([const { Vec::new() }; 3], [0; 3]);
    for round in 0..ROUNDS {
        for way in (0..3).map(|way| (way + round) % 3) {
            let (before, start) = (ALLOCATIONS.load(Ordering::Relaxed), Instant::now());
            (0..LAUNCHES).try_for_each(|_| ways[way].1())?;
            let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / LAUNCHES as f64;
            // The first round loads the module.
            allocations[way] += if round > 0 { ALLOCATIONS.load(Ordering::Relaxed) - before } else { 0 };
            times[way].push(nanoseconds);
            ptx_host::synchronize(&stream)?;
        }
    }

    println!("Queueing one launch on {device}, the median of {ROUNDS} rounds of {LAUNCHES}:\n");
    let medians = times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    for (way, (name, _)) in ways.iter().enumerate() {
        let each = allocations[way] as f64 / ((ROUNDS - 1) * LAUNCHES) as f64;
        let ratio = medians[way] / medians[1];
        println!("- {name}: {:.0} ns, {ratio:.3} times cudarc's, {each} heap allocations", medians[way]);
    }

    let launches = (ROUNDS * LAUNCHES) as f32;
    let is_right = stream.clone_dtoh(&y)? == [launches; ELEMENTS]
        && stream.clone_dtoh(&untyped_y)? == [2.0 * launches; ELEMENTS];
    if is_right { Ok(()) } else { Err("some launches did not run".into()) }
}
