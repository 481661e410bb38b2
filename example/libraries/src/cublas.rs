//! A layer of a network: cuBLAS multiplies, and a kernel of ours finishes it in the same buffer. Then a graph does both.

use cudarc::cublas::result::CublasError;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::{DevicePtr, DevicePtrMut};
use ptx_host::{Device, Graph};
use ptx_libraries::activate;

const ROWS: usize = 48;
const DEPTH: usize = 32;
const COLUMNS: usize = 40;

/// `output = input * weights`, all row-major. cuBLAS takes each for its transpose, so the factors change places.
fn multiply(
    blas: &CudaBlas,
    [input, weights]: [&impl DevicePtr<f32>; 2],
    output: &mut impl DevicePtrMut<f32>,
) -> Result<(), CublasError> {
    assert_eq!([input.len(), weights.len(), output.len()], [ROWS * DEPTH, DEPTH * COLUMNS, ROWS * COLUMNS]);
    let [m, n, k] = [COLUMNS, ROWS, DEPTH].map(|size| size as i32);
    let sizes = GemmConfig {
        transa: CUBLAS_OP_N,
        transb: CUBLAS_OP_N,
        m,
        n,
        k,
        alpha: 1.0,
        lda: m,
        ldb: k,
        beta: 0.0,
        ldc: m,
    };
    // SAFETY: the buffers have those sizes.
    unsafe { blas.gemm(sizes, weights, input, output) }
}

pub(crate) fn run() -> crate::Result {
    // Small integers, so that every order of summing gives the same.
    let numbers = |count: usize, period: usize| Vec::from_iter((0..count).map(|i| (i % period) as f32 - 3.0));
    let (input, weights, bias) = (numbers(ROWS * DEPTH, 7), numbers(DEPTH * COLUMNS, 9), numbers(COLUMNS, 5));
    let element =
        |y: usize, x: usize| (0..DEPTH).map(|k| input[y * DEPTH + k] * weights[k * COLUMNS + x]).sum::<f32>();
    let expected = Vec::from_iter(
        (0..ROWS * COLUMNS).map(|i| (element(i / COLUMNS, i % COLUMNS) + bias[i % COLUMNS]).max(0.0)),
    );

    let stream = Device::open(0)?.context().new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let (input, weights, bias) =
        (stream.clone_htod(&input)?, stream.clone_htod(&weights)?, stream.clone_htod(&bias)?);
    let mut output = stream.alloc_zeros(ROWS * COLUMNS)?;
    multiply(&blas, [&input, &weights], &mut output)?;
    activate(&bias, (&mut output, [COLUMNS, ROWS])).run(&stream, ..)?;
    assert_eq!(stream.clone_dtoh(&output)?, expected);

    stream.memset_zeros(&mut output)?;
    let mut graph = Graph::capture(
        &stream,
        (&input, &weights, &bias, output),
        |graph, (input, weights, bias, output)| {
            // SAFETY: the product uses only the graph's buffers, and writes the one that it does not share.
            unsafe {
                let (factors, mut product) =
                    ([graph.untracked(*input)?, graph.untracked(*weights)?], graph.untracked(output)?);
                graph
                    .record(&stream, || multiply(&blas, factors.each_ref(), &mut product))?
                    .expect("it has run before");
            }
            graph.launch(activate(*bias, (output, [COLUMNS, ROWS])), ..)
        },
    )?;
    graph.run()?;
    assert_eq!(stream.clone_dtoh(&graph.buffers().3)?, expected);
    Ok(())
}
