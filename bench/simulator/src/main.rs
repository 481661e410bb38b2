//! Times the kernels of `kernels.rs` on the simulator, and the same Rust on one core of the host.
//!
//! The variants are interleaved, and each figure is the shortest of its runs, so that other load on the
//! machine counts for little. The simulator's results must equal the host's.

mod work;

use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use ptx_sim_engine::{AddressSpace, Allocation, Launch, Limits, MemoryKind, Module, Options};

use crate::work::Words;

const WIDTH: u32 = 512;
const STEP_LIMIT: u32 = 256;
/// One picture. The large launch has ten times as many threads.
const THREADS: usize = (WIDTH * WIDTH) as usize;
const BLOCK: usize = 256;
const RUNS: usize = 7;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Simulator {
    memory: Arc<AddressSpace>,
    module: Module,
}

impl Simulator {
    fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>> {
        Ok(self.memory.allocate(MemoryKind::Device, bytes as u64, 0).ok_or("out of memory")?)
    }

    fn launch(&self, name: &str, values: &[u64], threads: usize, cores: usize) -> Result<()> {
        let kernel = &self.module.kernels()[self.module.find_kernel(name).ok_or("a kernel is missing")?];
        let mut arguments = vec![0; kernel.parameter_bytes()];
        for (parameter, value) in kernel.parameters.iter().zip(values) {
            arguments[parameter.offset..][..parameter.size]
                .copy_from_slice(&value.to_le_bytes()[..parameter.size]);
        }
        let launch = Launch {
            module: &self.module,
            kernel,
            grid: [threads.div_ceil(BLOCK) as u32, 1, 1],
            block: [BLOCK as u32, 1, 1],
            cluster: None,
            dynamic_shared_bytes: 0,
            arguments: &arguments,
            cooperative: false,
            owner: 0,
            limits: Limits::default(),
            options: &Options { threads: Some(cores), ..Options::default() },
            is_awaited: &|| true,
        };
        launch.run().report.map_or(Ok(()), |report| Err(report.into()))
    }

    /// Prints a row for the kernel whose thread `i` gives `on_host(i)`. `rest` follows its buffer and count.
    fn measure<T: Copy + PartialEq>(
        &self,
        name: &str,
        rest: &[u64],
        on_host: impl Fn(usize) -> T,
    ) -> Result<()> {
        let (large, mut expected) = (10 * THREADS, Vec::new());
        let out = self.allocate(large * size_of::<T>())?;
        let mut shortest = [f64::INFINITY; 4];
        for _ in 0..RUNS {
            for (variant, time) in
                [None, Some((large, 1)), Some((large, 2)), Some((THREADS, 1))].into_iter().zip(&mut shortest)
            {
                let start = Instant::now();
                match variant {
                    Some((threads, cores)) => {
                        self.launch(name, &[&[out.start(), threads as u64], rest].concat(), threads, cores)?
                    }
                    None => {
                        expected.clear();
                        // `black_box` keeps the compiler from vectorizing the host's loop.
                        expected.extend((0..large).map(|i| on_host(black_box(i))));
                    }
                }
                *time = time.min(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        let results = out.bytes(out.start(), out.size()).ok_or("the buffer is too short")?.cast::<T>();
        // SAFETY: the allocation holds this many aligned elements of plain integers, and no launch is
        // running.
        if unsafe { std::slice::from_raw_parts(results, large) } != expected {
            return Err(format!("{name}: the simulator and the host disagree").into());
        }
        let [host, one, two, small] = shortest;
        let (slowdown, speedup, growth) = (one / host, one / two, one / small);
        print!("{name:<11}{host:>8.1}{one:>10.1}{two:>10.1}{small:>12.1}");
        println!("{slowdown:>12.1}x{speedup:>11.2}x{growth:>13.2}x");
        Ok(())
    }
}

fn run() -> Result<()> {
    let path = std::env::args_os().nth(1).ok_or("usage: ptx-sim-bench KERNELS.ptx")?;
    let text = std::fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let memory = Arc::new(AddressSpace::new(false));
    let simulator = Simulator { module: Module::load(&[text], None, &memory, 0)?, memory };

    let word = |index: usize| (index as u32).wrapping_mul(0x9e37_79b9);
    let blocks: Vec<_> =
        (0..10 * THREADS).map(|i| Words(std::array::from_fn(|k| word(16 * i + k)))).collect();
    let bytes: Vec<_> = blocks.iter().flat_map(|block| block.0).flat_map(u32::to_le_bytes).collect();
    let input = simulator.allocate(bytes.len())?;
    input.write(input.start(), &bytes);

    println!(
        "Milliseconds on this CPU for {} threads, the shortest of {RUNS} runs. None is a GPU's time.",
        10 * THREADS
    );
    println!(
        "{:<11}{:>8}{:>10}{:>10}{:>12}{:>13}{:>12}{:>14}",
        "", "host", "1 core", "2 cores", "a tenth", "1 core/host", "1/2 cores", "all/a tenth"
    );
    simulator.measure("chacha8", &[input.start()], |i| work::chacha8(blocks[i]))?;
    let (width, limit) = black_box((WIDTH, STEP_LIMIT));
    simulator.measure("mandelbrot", &[width.into(), limit.into()], |i| {
        work::mandelbrot(i as u32 % (width * width), width, limit)
    })
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
