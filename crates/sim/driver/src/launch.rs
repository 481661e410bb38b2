//! Validates a kernel launch as the driver does, and queues it on its stream.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ptx_sim_engine::{Arch, HeapDemand, Kernel, Launch};

use crate::counters;
use crate::driver::{Handle, NO_OWNER, driver};
use crate::ffi::Pointer;
use crate::limits::KernelRequirements;
use crate::module::Function;
use crate::queue::host_is_waiting;
use crate::status::{Error, Result, ensure, log};
use crate::stream::Stream;

pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

#[derive(Clone, Copy)]
pub(crate) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub shared_bytes: u32,
    pub cooperative: bool,
}

/// The two ways to pass arguments: `kernelParams` and `extra`.
pub(crate) type Arguments = (Pointer<Pointer<u8>>, Option<Pointer<Pointer<u8>>>);

/// An error code, and the reason for standard error.
type LaunchError = (Error, String);

fn invalid<T>(reason: String) -> std::result::Result<T, LaunchError> {
    Err((Error::INVALID_VALUE, reason))
}

fn check_config(
    function: &Function,
    LaunchConfig { grid, block, shared_bytes, cooperative, cluster }: LaunchConfig,
) -> std::result::Result<(), LaunchError> {
    let fits = |sizes: [u32; 3], limits: [u32; 3]| {
        sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size))
    };
    if !fits(grid, MAX_GRID) {
        return invalid(format!("the grid is {grid:?}, and must be from [1, 1, 1] to {MAX_GRID:?}"));
    }
    let (most, kernel) = (function.declared_max_threads(), function.kernel());
    if !fits(block, MAX_BLOCK) || block.iter().product::<u32>() > most {
        return invalid(format!(
            "the block is {block:?}, and must have from 1 to {most} threads, within {MAX_BLOCK:?}"
        ));
    }
    if let Some(required) = kernel.required_block.filter(|&required| required != block) {
        return invalid(format!("the block is {block:?}, and the kernel requires {required:?}"));
    }
    let threads = block.iter().product::<u32>();
    if threads > function.max_threads() {
        let (registers, most) = (function.resources().registers, function.max_threads());
        let reason = format!(
            "the block has {threads} threads, and the kernel's cubin gives each {registers} registers, \
             so at most {most} fit"
        );
        return Err((Error::LAUNCH_OUT_OF_RESOURCES, reason));
    }
    function.check_cluster(cluster, grid).map_err(|reason| (Error::INVALID_CLUSTER_SIZE, reason))?;
    let allowed = function.max_dynamic_shared_bytes.load(Relaxed);
    if shared_bytes > allowed {
        return invalid(format!(
            "it asks for {shared_bytes} bytes of dynamic shared memory, and may have {allowed} until \
             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES is raised"
        ));
    }
    let stack = function.program.local_bytes(kernel);
    if stack > Arch::STACK_BYTES.into() {
        return invalid(format!(
            "it needs {stack} bytes of stack, and a thread can have {}",
            Arch::STACK_BYTES
        ));
    }
    let resident = function.occupancy(threads, shared_bytes.into()).unwrap_or(0) * Arch::MULTIPROCESSORS;
    if cooperative && grid.map(u64::from).iter().product::<u64>() > resident.into() {
        let reason = format!(
            "a cooperative grid must be resident at once, and the device holds {resident} such blocks"
        );
        return Err((Error::COOPERATIVE_LAUNCH_TOO_LARGE, reason));
    }
    Ok(())
}

/// The buffer and its size from an `extra` list.
fn packed_buffer(extra: Pointer<Pointer<u8>>) -> Result<(Pointer<u8>, usize)> {
    const END: u64 = 0;
    const BUFFER_POINTER: u64 = 1;
    const BUFFER_SIZE: u64 = 2;
    let (mut buffer, mut size) = (None, None);
    for index in (0..).step_by(2) {
        match extra.at(index).get()?.address() {
            END => break,
            BUFFER_POINTER => buffer = Some(extra.at(index + 1).get()?),
            BUFFER_SIZE => size = Some(extra.at(index + 1).get()?.cast().get()?),
            _ => return Err(Error::INVALID_VALUE),
        }
    }
    buffer.zip(size).ok_or(Error::INVALID_VALUE)
}

fn gather_arguments(kernel: &Kernel, (each, extra): Arguments) -> std::result::Result<Vec<u8>, LaunchError> {
    let mut bytes = vec![0; kernel.parameter_bytes()];
    let Some(extra) = extra.filter(|extra| extra.get().is_ok_and(|first| !first.is_null())) else {
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            let copied = each.at(index).get().and_then(|value| {
                bytes[parameter.offset..][..parameter.size].copy_from_slice(value.bytes(parameter.size)?);
                Ok(())
            });
            copied.or_else(|_| invalid(format!("argument {index} is missing")))?;
        }
        return Ok(bytes);
    };
    let (true, Ok((buffer, size))) = (each.is_null(), packed_buffer(extra)) else {
        return invalid(
            "`extra` must give a buffer and its size, and `kernelParams` must then be null".into(),
        );
    };
    if size != bytes.len() {
        let error = if size > bytes.len() { Error::LAUNCH_OUT_OF_RESOURCES } else { Error::INVALID_VALUE };
        let reason = format!(
            "the argument buffer has {size} bytes, and the parameters end at {}, with no padding after them",
            bytes.len()
        );
        return Err((error, reason));
    }
    if size > 0 {
        bytes.copy_from_slice(buffer.bytes(size).or_else(|_| invalid("the argument buffer is null".into()))?);
    }
    Ok(bytes)
}

pub(crate) fn launch(
    function: Handle<Function>,
    config: LaunchConfig,
    stream: Handle<Stream>,
    arguments: Arguments,
) -> Result {
    let (stream, function) = (stream.stream()?, function.get()?);
    ensure([NO_OWNER, stream.context.id].contains(&function.owner), Error::INVALID_HANDLE)?;
    let arguments =
        check_config(&function, config).and_then(|()| gather_arguments(function.kernel(), arguments));
    let arguments = arguments.map_err(|(error, reason)| {
        error.because(format!("cannot launch `{}`: {reason}", function.kernel().name))
    })?;
    let (program, kernel) = (&function.program, function.kernel());
    let limits = stream.context.prepare_launch(KernelRequirements {
        stack_bytes: program.local_bytes(kernel),
        uses_heap: program.uses_heap(kernel),
        uses_printf: program.uses_printf(kernel),
    })?;
    let cluster = config.cluster.or(function.required_cluster());
    let (settings, owner) = (&driver()?.config, stream.context.id);
    stream.submit(Arc::new(move || {
        let launch = Launch {
            module: &function.program,
            kernel: function.kernel(),
            grid: config.grid,
            block: config.block,
            cluster,
            dynamic_shared_bytes: config.shared_bytes,
            arguments: &arguments,
            cooperative: config.cooperative,
            owner,
            limits,
            options: &settings.options,
            is_awaited: &host_is_waiting,
        };
        let mut outcome = launch.run();
        print(&outcome.output);
        outcome.findings.iter().for_each(log);
        warn_if_heap_too_small(&function, &mut outcome.heap, limits.heap_bytes, settings.arch());
        if settings.options.count {
            counters::record(&launch, &outcome, settings.counters_file.as_deref());
        }
        outcome.report.map_or(Ok(()), |report| Err(Error::from(report.kind).because(report)))
    }))
}

/// Warns, once for each kernel, if a GPU's resident threads could exhaust the heap. The launch does not fail,
/// since a GPU's threads need not all be at their peak together.
fn warn_if_heap_too_small(function: &Function, demand: &mut HeapDemand, heap_bytes: u64, arch: Arch) {
    let multiprocessors = arch.multiprocessors_of_full_gpu();
    let needed = demand.peak_bytes(multiprocessors);
    if needed > heap_bytes && !function.has_heap_warning.swap(true, Relaxed) {
        log(format!(
            "warning: kernel `{}` may exhaust the heap on a GPU\n  \
             the threads that {multiprocessors} multiprocessors of {arch} run at once can hold {needed} bytes, \
             and the heap has {heap_bytes}\n  \
             before the first launch that allocates, raise it with `Device::set_heap_size`, or with \
             cuCtxSetLimit and CU_LIMIT_MALLOC_HEAP_SIZE",
            function.kernel().name
        ));
    }
}

fn print(output: &[u8]) {
    if !output.is_empty() {
        // SAFETY: it only flushes C's streams, so that what the host printed earlier comes first.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let mut stdout = std::io::stdout().lock();
        _ = stdout.write_all(output).and_then(|()| stdout.flush());
    }
}
