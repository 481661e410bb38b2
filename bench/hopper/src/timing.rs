//! Times on the device, with a sample of each result checked on the CPU.

use std::sync::Arc;

use cudarc::cublas::{CudaBlas, result, sys};
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
use ptx_algorithms::{Attention, Matmul, attention, matmul};
use ptx_device::closure;
use ptx_device::half::bf16;
use ptx_host::Device;

use crate::Result;

const SAMPLES: usize = 64;

struct Bench {
    stream: Arc<CudaStream>,
    runs: usize,
}

impl Bench {
    /// From -1 to 1. A GPU's clock depends on its power, and so is higher on zeros.
    fn numbers(&self, count: usize, seed: u64) -> Result<(Vec<f64>, CudaSlice<bf16>)> {
        let number = |index: u64| {
            let mixed = (index + (seed << 40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            bf16::from_f32(
                f32::from(((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 48) as i16) / 32768.0,
            )
        };
        let numbers = Vec::from_iter((0..count as u64).map(number));
        Ok((numbers.iter().map(|number| number.to_f32().into()).collect(), self.stream.clone_htod(&numbers)?))
    }

    /// The TFLOPS of the median run, whose result must be near `expected` of each index.
    fn rate(
        &self,
        (length, operations): (usize, usize),
        expected: &dyn Fn(usize) -> f64,
        launch: impl Fn(&mut CudaSlice<bf16>) -> Result,
    ) -> Result<f64> {
        let (mut output, mut events) = (self.stream.alloc_zeros(length)?, Vec::new());
        for _ in 0..=self.runs {
            launch(&mut output)?;
            events.push(self.stream.record_event(Some(CU_EVENT_DEFAULT))?);
        }
        ptx_host::synchronize(&self.stream)?;
        let output = self.stream.clone_dtoh(&output)?;
        for index in (0..SAMPLES).map(|sample| (length - 1 + sample * 1_000_003_019) % length) {
            let (found, expected) = (f64::from(output[index].to_f32()), expected(index));
            if found.is_nan() || (found - expected).abs() > expected.abs() / 128.0 + 0.004 {
                return Err(format!("element {index} is {found}, and not {expected}").into());
            }
        }
        let times = events.windows(2).map(|pair| pair[0].elapsed_ms(&pair[1]));
        let mut times = times.collect::<std::result::Result<Vec<f32>, _>>()?;
        Ok(operations as f64
            / 1e9
            / f64::from(*times.select_nth_unstable_by(self.runs / 2, f32::total_cmp).1))
    }

    fn products(&self, size: usize, blas: Option<&CudaBlas>) -> Result {
        let ((left, a), (right, b)) = (self.numbers(size * size, 1)?, self.numbers(size * size, 2)?);
        let work = (size * size, 2 * size.pow(3));
        let expected = |is_transposed: bool| {
            let (left, right, [along, across]) =
                (&left, &right, if is_transposed { [1, size] } else { [size, 1] });
            move |at: usize| {
                (0..size).map(|k| left[at / size * size + k] * right[k * along + at % size * across]).sum()
            }
        };
        let theirs =
            blas.map(|blas| self.rate(work, &expected(true), |output| cublas(blas, size, [&a, &b], output)));
        let theirs = theirs.transpose()?;
        let show = |name: &str, rate: f64| {
            let share = theirs.map_or(String::new(), |theirs| format!("{:.0}% ", 100.0 * rate / theirs));
            println!("| {name} | {size} | {rate:.1} | {share}|");
        };
        theirs.inspect(|&rate| show("cuBLAS, `b` transposed", rate));
        let product = || matmul(&a, &b, [size; 3]);
        macro_rules! transposed {
            ($($width:literal $stages:literal),*) => {$(
                let launch = |output: &mut _| self.multiply(product().transposed().with_tiles::<$width, $stages>(), output);
                show(concat!("128 × ", $width, ", ", $stages, " stages, `b` transposed"), self.rate(work, &expected(true), launch)?);
            )*};
        }
        transposed!(256 4, 192 5, 128 6);
        show(
            "128 × 256, 4 stages",
            self.rate(work, &expected(false), |output| self.multiply(product(), output))?,
        );
        Ok(())
    }

    fn multiply<const TRANSPOSED: bool, const WIDTH: usize, const STAGES: usize>(
        &self,
        product: Matmul<TRANSPOSED, WIDTH, STAGES>,
        output: &mut CudaSlice<bf16>,
    ) -> Result {
        Ok(product.map(closure!(|_, sum| bf16::from_f32(sum))).launch(&self.stream, output)?)
    }

    fn attend<const HEAD: usize>(&self, heads: usize, tokens: usize) -> Result {
        let length = heads * tokens * HEAD;
        let [(q, queries), (k, keys), (v, values)] =
            [self.numbers(length, 3)?, self.numbers(length, 4)?, self.numbers(length, 5)?];
        for causal in [false, true] {
            let expected = |at: usize| {
                let (row, first) = (at / HEAD, at / HEAD / tokens * tokens);
                let score =
                    |key: usize| (0..HEAD).map(|x| q[row * HEAD + x] * k[key * HEAD + x]).sum::<f64>();
                let seen = first..if causal { row + 1 } else { first + tokens };
                let weights =
                    seen.map(|key| ((score(key) / (HEAD as f64).sqrt()).exp(), v[key * HEAD + at % HEAD]));
                let (total, sum) = weights
                    .fold((0.0, 0.0), |(total, sum), (weight, value)| (total + weight, sum + weight * value));
                sum / total
            };
            let sizes = Attention { heads, queries: tokens, keys: tokens, causal };
            let launch = |output: &mut CudaSlice<bf16>| {
                Ok(attention::<HEAD>(&queries, &keys, &values, sizes).launch(&self.stream, output)?)
            };
            let rate =
                self.rate((length, length * tokens * if causal { 2 } else { 4 }), &expected, launch)?;
            println!(
                "| Attention, {heads} heads of {HEAD}{} | {tokens} | {rate:.1} | |",
                if causal { ", causal" } else { "" }
            );
        }
        Ok(())
    }
}

/// `a` times the transpose of `b`. cuBLAS takes each matrix for its transpose, so the factors change places.
fn cublas(
    blas: &CudaBlas,
    size: usize,
    [a, b]: [&CudaSlice<bf16>; 2],
    output: &mut CudaSlice<bf16>,
) -> Result {
    let (stream, size, ty) = (a.stream(), size as i32, sys::cudaDataType::CUDA_R_16BF);
    let ((a, _a), (b, _b), (c, _c)) =
        (a.device_ptr(stream), b.device_ptr(stream), output.device_ptr_mut(stream));
    let [alpha, beta] = [&1.0f32, &0.0].map(|factor| std::ptr::from_ref(factor).cast());
    let (transposed, plain) = (sys::cublasOperation_t::CUBLAS_OP_T, sys::cublasOperation_t::CUBLAS_OP_N);
    let (compute, algorithm) =
        (sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT);
    // SAFETY: all three are square matrices of that size.
    Ok(unsafe {
        result::gemm_ex(
            *blas.handle(),
            transposed,
            plain,
            size,
            size,
            size,
            alpha,
            b as _,
            ty,
            size,
            a as _,
            ty,
            size,
            beta,
            c as _,
            ty,
            size,
            compute,
            algorithm,
        )
    }?)
}

pub(crate) fn time() -> Result {
    let device = Device::open(0)?;
    let (sizes, [heads, tokens], runs) = if device.is_simulator() {
        (&[264][..], [1, 200], 1)
    } else {
        (&[1024, 2048, 4096, 8192][..], [32, 8192], 21)
    };
    let bench = Bench { stream: device.context().new_stream()?, runs };
    // SAFETY: loading the library runs only its own initializers.
    let has_cublas = !device.is_simulator() && unsafe { sys::is_culib_present() };
    let blas = has_cublas.then(|| CudaBlas::new(bench.stream.clone())).transpose()?;
    if device.is_simulator() {
        println!("**These rates are not a GPU's.** They are the simulator's, at a small size.\n");
    } else if !has_cublas {
        println!("cuBLAS is not on the library path, so only our side is timed.\n");
    }
    println!("On {device}, the median of {runs} runs.\n");
    println!("| Kernel | Size | TFLOPS | Of cuBLAS |\n|{}", " --- |".repeat(4));
    sizes.iter().try_for_each(|&size| bench.products(size, blas.as_ref()))?;
    bench.attend::<64>(heads, tokens)?;
    bench.attend::<128>(heads, tokens)?;
    println!("\nAll results agree with the CPU's.");
    Ok(())
}
