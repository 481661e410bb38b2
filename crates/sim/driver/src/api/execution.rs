//! Functions: their attributes, their occupancy and their launch.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use ptx_sim_engine::Arch;

use crate::driver::{Handle, driver};
use crate::ffi::Pointer;
use crate::launch::{LaunchConfig, launch};
use crate::module::{Function, Module};
use crate::status::{Error, Result, ensure};
use crate::stream::Stream;

const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;

type List = Pointer<Pointer<u8>>;
/// `CUoccupancyB2DSize`: from a block's size to its dynamic shared memory.
type SharedBytes = Option<extern "C" fn(i32) -> u64>;

/// `CUlaunchConfig`.
#[repr(C)]
struct RawLaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle<Stream>,
    attributes: Pointer<Attribute>,
    attribute_count: u32,
}

impl RawLaunchConfig {
    fn config(self) -> Result<LaunchConfig> {
        let RawLaunchConfig { grid, block, shared_bytes, attributes, attribute_count, .. } = self;
        let mut config = LaunchConfig { grid, block, cluster: None, shared_bytes, cooperative: false };
        for index in 0..attribute_count as usize {
            let Attribute { id, value, .. } = attributes.at(index).get()?;
            match id {
                2 => config.cooperative = value[0] != 0,
                // CLUSTER_DIMENSION.
                4 => config.cluster = Some([value[0], value[1], value[2]]),
                // These attributes only tune scheduling and caches.
                0 | 1 | 3 | 5 | 6 | 8 | 9 | 10 | 14 => {}
                _ => {
                    return Err(
                        Error::NOT_SUPPORTED.because(format!("launch attribute {id} is not supported"))
                    );
                }
            }
        }
        Ok(config)
    }
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

fn attribute(function: &Function, which: u32) -> Result<u32> {
    Ok(match which {
        0 => function.max_threads(),
        1 => function.static_shared_bytes() as u32,
        2 => function.program.constant_bytes() as u32,
        3 => function.program.local_bytes(function.kernel()).min(i32::MAX as u64) as u32,
        4 => function.resources().registers,
        5 => function.kernel().target.number(),
        6 => driver()?.config.arch().number(),
        MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared_bytes.load(Relaxed),
        PREFERRED_SHARED_MEMORY_CARVEOUT => function.carveout.load(Relaxed),
        10 => function.kernel().cluster.is_explicit.into(),
        11..=13 => function.required_cluster().map_or(0, |size| size[which as usize - 11]),
        14..=15 => function.cluster_attributes[which as usize - 11].load(Relaxed),
        7 => 0,
        _ => return Err(Error::INVALID_VALUE),
    })
}

fn set_attribute(function: &Function, which: u32, value: i32) -> Result {
    let room =
        i64::from(driver()?.config.arch().shared_bytes_per_block()) - function.static_shared_bytes() as i64;
    let (field, range) = match which {
        MAX_DYNAMIC_SHARED_SIZE_BYTES => (&function.max_dynamic_shared_bytes, 0..=room),
        PREFERRED_SHARED_MEMORY_CARVEOUT => (&function.carveout, -1..=100),
        11..=13 if function.kernel().cluster.size.is_some() => return Err(Error::NOT_PERMITTED),
        11..=15 => {
            (&function.cluster_attributes[which as usize - 11], 0..=[16, 16, 16, 1, 2][which as usize - 11])
        }
        _ => return Err(Error::INVALID_VALUE),
    };
    ensure(range.contains(&value.into()), Error::INVALID_VALUE).map(|()| field.store(value as u32, Relaxed))
}

api! {
    fn cuFuncGetAttribute | cuKernelGetAttribute(
        value: Pointer<u32>,
        which: u32,
        function: Handle<Function>,
    ) {
        value.set(attribute(&*function.get()?, which)?)
    }

    fn cuFuncSetAttribute(function: Handle<Function>, which: u32, value: i32) {
        set_attribute(&*function.get()?, which, value)
    }

    fn cuKernelSetAttribute(which: u32, value: i32, kernel: Handle<Function>, device: i32) {
        driver()?.device(device).and_then(|_| set_attribute(&*kernel.get()?, which, value))
    }

    fn cuFuncSetCacheConfig | cuKernelSetCacheConfig(function: Handle<Function>, config: u32) {
        function.get().and(ensure(config <= 3, Error::INVALID_VALUE))
    }

    fn cuFuncGetName | cuKernelGetName(name: Pointer<*const c_char>, function: Handle<Function>) {
        name.set(function.get()?.name.as_ptr())
    }

    fn cuFuncGetModule | cuKernelGetLibrary(module: Pointer<Handle<Module>>, function: Handle<Function>) {
        module.set(function.get()?.module)
    }

    fn cuFuncGetParamInfo | cuKernelGetParamInfo(
        function: Handle<Function>,
        index: usize,
        offset: Pointer<usize>,
        size: Pointer<usize>,
    ) {
        let parameter = *function.get()?.kernel().parameters.get(index).ok_or(Error::INVALID_VALUE)?;
        size.set_unless_null(parameter.size);
        offset.set(parameter.offset)
    }

    fn cuFuncIsLoaded(state: Pointer<u32>, function: Handle<Function>) {
        function.get().and_then(|_| state.set(1))
    }

    fn cuFuncLoad(function: Handle<Function>) {
        function.get().map(drop)
    }

    fn cuLaunchKernel | cuLaunchKernel_ptsz(
        function: Handle<Function>,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32,
        stream: Handle<Stream>,
        arguments: List,
        extra: List,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        launch(
            function,
            LaunchConfig { grid, block, cluster: None, shared_bytes, cooperative: false },
            stream,
            (arguments, Some(extra)),
        )
    }

    fn cuLaunchCooperativeKernel | cuLaunchCooperativeKernel_ptsz(
        function: Handle<Function>,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32,
        stream: Handle<Stream>,
        arguments: List,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        launch(function, LaunchConfig { grid, block, cluster: None, shared_bytes, cooperative: true }, stream, (arguments, None))
    }

    fn cuLaunchKernelEx | cuLaunchKernelEx_ptsz(
        raw: Pointer<RawLaunchConfig>,
        function: Handle<Function>,
        arguments: List,
        extra: List,
    ) {
        let (stream, config) = (raw.get()?.stream, raw.get()?.config()?);
        launch(function, config, stream, (arguments, Some(extra)))
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Pointer<u32>,
        function: Handle<Function>,
        threads: i32,
        shared_bytes: u64,
    ) {
        ensure(threads > 0, Error::INVALID_VALUE)?;
        blocks.set(function.get()?.occupancy(threads as u32, shared_bytes)?)
    }

    fn cuOccupancyMaxActiveClusters(clusters: Pointer<u32>, function: Handle<Function>, raw: Pointer<RawLaunchConfig>) {
        let (function, LaunchConfig { block, cluster, shared_bytes, .. }) = (function.get()?, raw.get()?.config()?);
        let size = cluster.or(function.required_cluster()).ok_or(Error::INVALID_CLUSTER_SIZE)?;
        function.check_cluster(cluster, size).map_err(|reason| Error::INVALID_CLUSTER_SIZE.because(reason))?;
        let blocks = function.occupancy(block.into_iter().fold(1, u32::saturating_mul), shared_bytes.into())?;
        clusters.set(blocks * Arch::MULTIPROCESSORS / size.iter().product::<u32>())
    }

    fn cuOccupancyMaxPotentialClusterSize(blocks: Pointer<u32>, function: Handle<Function>, _: u64) {
        blocks.set(function.get()?.max_cluster_blocks())
    }

    fn cuOccupancyMaxPotentialBlockSize | cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Pointer<u32>,
        block: Pointer<u32>,
        function: Handle<Function>,
        shared_bytes_for: SharedBytes,
        shared_bytes: u64,
        limit: u32,
    ) {
        let function = function.get()?;
        let limit = if limit == 0 { function.max_threads() } else { limit.min(function.max_threads()) };
        let mut best = (0, 0);
        for threads in (1..=limit.div_ceil(32)).rev().map(|warps| limit.min(warps * 32)) {
            let blocks =
                function.occupancy(threads, shared_bytes_for.map_or(shared_bytes, |f| f(threads as i32)))?;
            if blocks * threads > best.0 * best.1 {
                best = (blocks, threads);
            }
        }
        grid.set(best.0 * Arch::MULTIPROCESSORS).and(block.set(best.1))
    }

    fn cuOccupancyAvailableDynamicSMemPerBlock(
        bytes: Pointer<u64>,
        function: Handle<Function>,
        blocks: u32,
        threads: u32,
    ) {
        let function = function.get()?;
        ensure((1..=function.occupancy(threads, 0)?).contains(&blocks), Error::INVALID_VALUE)?;
        let sizes: Vec<_> = (0..=u64::from(function.max_dynamic_shared_bytes.load(Relaxed))).collect();
        bytes.set(
            sizes.partition_point(|&size| function.occupancy(threads, size).is_ok_and(|fit| fit >= blocks))
                as u64
                - 1,
        )
    }
}
