//! Kernels: their launch, their attributes and their occupancy. A `cudaKernel_t` is the address of
//! the kernel's host stub.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use crate::ffi::{Opaque, Out, get, set};
use crate::registry::function;
use crate::status::{Error, Result, ensure};

/// `dim3`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Dim3([u32; 3]);

/// The execution configuration, between `<<<` and `>>>`.
#[repr(C)]
#[derive(Clone, Copy)]
struct CallConfiguration {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Opaque,
}

/// `cudaLaunchConfig_t`. Its attributes are laid out as the driver's are.
#[repr(C)]
struct Config {
    shape: CallConfiguration,
    attributes: Opaque,
    attribute_count: u32,
}

/// `CUlaunchConfig`.
#[repr(C)]
struct DriverConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: u32,
    stream: Opaque,
    attributes: Opaque,
    attribute_count: u32,
}

/// `cudaLaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    id: u64,
    value: [u32; 16],
}

/// `cudaFuncAttributes`.
#[repr(C)]
struct FunctionAttributes {
    shared_constant_and_local_bytes: [usize; 3],
    max_threads: u32,
    /// The driver's attributes from `NUM_REGS` on, in their order.
    others: [u32; 12],
    reserved: [u32; 16],
}

thread_local! {
    /// A stack, since a launch's arguments may launch kernels too. It is never dropped, so that the
    /// program's own destructors can still launch.
    static PENDING: ManuallyDrop<RefCell<Vec<CallConfiguration>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

impl Config {
    fn for_driver(&self) -> Result<DriverConfig> {
        let Self {
            shape: CallConfiguration { grid, block, shared_bytes, stream },
            attributes,
            attribute_count,
        } = *self;
        let shared_bytes = shared_bytes.try_into().map_err(|_| Error::InvalidValue)?;
        Ok(DriverConfig { grid, block, shared_bytes, stream, attributes, attribute_count })
    }
}

fn launch(stub: Opaque, config: &Config, arguments: Opaque) -> Result {
    let function = function(stub)?;
    check_dimensions(config.shape.grid, config.shape.block)?;
    let config = config.for_driver()?;
    driver!(cuLaunchKernelEx(&raw const config, function, arguments, 0usize))
}

/// The runtime reports dimensions beyond the device's limits as `cudaErrorInvalidConfiguration`, which the
/// driver has no code for.
fn check_dimensions(grid: Dim3, block: Dim3) -> Result {
    let device = crate::context::current_device()?;
    let limit = |attribute: u32| get::<u32>(|value| driver!(cuDeviceGetAttribute(value, attribute, device)));
    let threads = block.0.into_iter().fold(1, u32::saturating_mul);
    // Device attributes 1 to 7 are the limits of these sizes, in this order.
    for (size, attribute) in [threads].into_iter().chain(block.0).chain(grid.0).zip(1..) {
        ensure((1..=limit(attribute)?).contains(&size), Error::InvalidConfiguration)?;
    }
    Ok(())
}

api! {
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Opaque) {
        PENDING.with(|pending| pending.borrow_mut().push(CallConfiguration { grid, block, shared_bytes, stream }));
        Ok(())
    }

    fn __cudaPopCallConfiguration(
        grid: Out<Dim3>,
        block: Out<Dim3>,
        shared_bytes: Out<usize>,
        stream: Out<Opaque>,
    ) {
        let shape = PENDING.with(|pending| pending.borrow_mut().pop()).ok_or(Error::MissingConfiguration)?;
        set(grid, shape.grid)?;
        set(block, shape.block)?;
        set(shared_bytes, shape.shared_bytes)?;
        set(stream, shape.stream)
    }

    fn __cudaGetKernel(kernel: Out<Opaque>, stub: Opaque) {
        set(kernel, stub)
    }

    fn cudaGetFuncBySymbol(handle: Out<Opaque>, stub: Opaque) {
        set(handle, function(stub)?)
    }

    fn cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        stub: Opaque,
        grid: Dim3,
        block: Dim3,
        arguments: Opaque,
        shared_bytes: usize,
        stream: Opaque,
    ) {
        let shape = CallConfiguration { grid, block, shared_bytes, stream };
        launch(stub, &Config { shape, attributes: 0, attribute_count: 0 }, arguments)
    }

    fn cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz(
        stub: Opaque,
        grid: Dim3,
        block: Dim3,
        arguments: Opaque,
        shared_bytes: usize,
        stream: Opaque,
    ) {
        static COOPERATIVE: Attribute = Attribute { id: 2, value: [1; 16] };
        let (shape, attributes) = (CallConfiguration { grid, block, shared_bytes, stream }, &raw const COOPERATIVE);
        launch(stub, &Config { shape, attributes: attributes.expose_provenance(), attribute_count: 1 }, arguments)
    }

    fn cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(config: Option<&Config>, stub: Opaque, arguments: Opaque) {
        launch(stub, config.ok_or(Error::InvalidValue)?, arguments)
    }

    fn cudaFuncGetAttributes(attributes: Out<FunctionAttributes>, stub: Opaque) {
        let (function, mut values) = (function(stub)?, [0u32; 16]);
        for (value, which) in values.iter_mut().zip(0u32..) {
            *value = get(|value| driver!(cuFuncGetAttribute(value, which, function)))?;
        }
        let [max_threads, shared, constant, local, mut others @ ..] = values;
        // `cudaFuncAttributes` has its last two fields in the opposite order to the driver's attributes.
        others.swap(10, 11);
        let shared_constant_and_local_bytes = [shared, constant, local].map(|bytes| bytes as usize);
        set(attributes, FunctionAttributes { shared_constant_and_local_bytes, max_threads, others, reserved: [0; _] })
    }

    fn cudaFuncSetAttribute(stub: Opaque, which: u32, value: i32) {
        let function = function(stub)?;
        driver!(cuFuncSetAttribute(function, which, value))
    }

    fn cudaFuncSetCacheConfig(stub: Opaque, config: u32) {
        let function = function(stub)?;
        driver!(cuFuncSetCacheConfig(function, config))
    }

    fn cudaFuncGetName(name: Opaque, stub: Opaque) {
        let function = function(stub)?;
        driver!(cuFuncGetName(name, function))
    }

    fn cudaFuncGetParamInfo(stub: Opaque, index: usize, offset: Opaque, size: Opaque) {
        let function = function(stub)?;
        driver!(cuFuncGetParamInfo(function, index, offset, size))
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Opaque,
        stub: Opaque,
        threads: i32,
        shared_bytes: usize,
    ) {
        let function = function(stub)?;
        driver!(cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes))
    }

    fn cudaOccupancyMaxActiveClusters(clusters: Opaque, stub: Opaque, config: Option<&Config>) {
        let (function, config) = (function(stub)?, config.ok_or(Error::InvalidValue)?.for_driver()?);
        driver!(cuOccupancyMaxActiveClusters(clusters, function, &raw const config))
    }

    fn cudaOccupancyMaxPotentialClusterSize(blocks: Opaque, stub: Opaque, config: Option<&Config>) {
        let (function, config) = (function(stub)?, config.ok_or(Error::InvalidValue)?.for_driver()?);
        driver!(cuOccupancyMaxPotentialClusterSize(blocks, function, &raw const config))
    }

    fn cudaOccupancyAvailableDynamicSMemPerBlock(bytes: Opaque, stub: Opaque, blocks: i32, threads: i32) {
        let function = function(stub)?;
        driver!(cuOccupancyAvailableDynamicSMemPerBlock(bytes, function, blocks, threads))
    }
}
