//! Solves a sparse, symmetric and positive definite system by conjugate gradients. One graph is an iteration.

use core::sync::atomic::Ordering::Relaxed;

use ptx_device::Param;
use ptx_device::prelude::*;
use ptx_device::views::{WarpElements, Zip};
use ptx_device::warp::Group;

/// Rows are short, so only this many lanes share one.
const LANES: usize = 4;

/// A matrix in compressed sparse rows.
#[derive(Clone, Copy, Param)]
pub struct Csr<'a> {
    /// Where each row's entries start, and where the last one's end.
    pub starts: &'a [u32],
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

fn add_up(own: f64, total: &Atomic<f64>) {
    let sum = block::reduce(own, |a, b| a + b);
    if thread::index_in_block() == 0 {
        total.fetch_add(sum, Relaxed);
    }
}

/// `q = a p`, and adds `p . q` to `pq`.
#[kernel]
pub fn multiply(a: Csr, p: &[f64], q: WarpElements<f64, LANES>, pq: &Atomic<f64>) {
    let mut dot = 0.0;
    for (row, q) in q {
        let (start, end) = (a.starts[row] as usize, a.starts[row + 1] as usize);
        let terms = Group::<LANES>::share(end - start)
            .map(|k| a.values[start + k] * p[a.columns[start + k] as usize]);
        let sum = Group::<LANES>::reduce(terms.sum(), |a, b| a + b);
        if let Some(q) = q {
            (*q, dot) = (sum, dot + p[row] * sum);
        }
    }
    add_up(dot, pq);
}

/// Moves `x` along `p`, and adds the square of the new residual `r` to `next_rr`.
#[kernel]
pub fn advance(
    [rr, pq]: [&f64; 2],
    [p, q]: [&[f64]; 2],
    x_and_r: Zip<(Elements<f64>, Elements<f64>)>,
    next_rr: &Atomic<f64>,
) {
    let (step, mut dot) = (rr / pq, 0.0);
    for (i, (x, r)) in x_and_r {
        *x += step * p[i];
        *r -= step * q[i];
        dot += *r * *r;
    }
    add_up(dot, next_rr);
}

/// Makes the next direction conjugate to those so far.
#[kernel]
pub fn turn([rr, next_rr]: [&f64; 2], r: &[f64], p: Elements<f64>) {
    for (i, p) in p {
        *p = r[i] + next_rr / rr * *p;
    }
}

#[cfg(not(target_os = "cuda"))]
pub use self::host::run;

#[cfg(not(target_os = "cuda"))]
mod host {
    use ptx_device::{Buffers, Transfer};
    use ptx_host::cudarc::driver::CudaSlice;
    use ptx_host::{Capture, Device, Error, Graph};

    use super::{CsrArgs, advance, multiply, turn};
    use crate::check::{Outcome, compare, inputs};

    const SIDE: usize = 20;

    #[derive(Buffers)]
    struct Solver {
        starts: CudaSlice<u32>,
        columns: CudaSlice<u32>,
        values: CudaSlice<f64>,
        /// `x`, `r`, `p` and `q`.
        vectors: [CudaSlice<f64>; 4],
        /// `r . r` before and after the step, and `p . q`.
        products: [CudaSlice<f64>; 3],
    }

    fn iterate(graph: &mut Capture<'_>, solver: &mut Solver) -> Result<(), Error> {
        let Solver { starts, columns, values, vectors: [x, r, p, q], products: [rr, next_rr, pq] } = solver;
        graph.fill(pq, 0.0)?;
        graph.fill(next_rr, 0.0)?;
        graph.launch(multiply(CsrArgs { starts, columns, values }, p, q, pq), ..)?;
        graph.launch(advance([rr, pq], [p, q], (x, r), next_rr), ..)?;
        graph.launch(turn([rr, next_rr], r, p), ..)?;
        graph.copy(next_rr, rr)
    }

    /// The columns and the values in a row of the five-point Laplacian on a square.
    fn laplacian(row: usize) -> impl Iterator<Item = (usize, f64)> {
        let (x, y) = (row % SIDE, row / SIDE);
        let neighbours = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
        neighbours
            .into_iter()
            .filter(|&(x, y)| x.max(y) < SIDE)
            .map(|(x, y)| (y * SIDE + x, -1.0))
            .chain([(row, 4.0)])
    }

    pub fn run(device: &Device) -> Outcome {
        let (stream, count) = (device.stream(), SIDE * SIDE);
        // The CPU makes the right-hand side from the solution.
        let solution: Vec<f64> = inputs(count, 0);
        let b = Vec::from_iter(
            (0..count).map(|row| laplacian(row).map(|(column, value)| value * solution[column]).sum::<f64>()),
        );

        let (mut starts, mut entries) = (vec![0], Vec::new());
        for row in 0..count {
            entries.extend(laplacian(row).map(|(column, value)| (column as u32, value)));
            starts.push(entries.len() as u32);
        }
        let (columns, values): (Vec<u32>, Vec<f64>) = entries.into_iter().unzip();
        let solver = Solver {
            starts: stream.upload(&starts)?,
            columns: stream.upload(&columns)?,
            values: stream.upload(&values)?,
            vectors: [stream.zeros(count)?, stream.upload(&b)?, stream.upload(&b)?, stream.zeros(count)?],
            products: [stream.upload(&[b.iter().map(|b| b * b).sum()])?, stream.zeros(1)?, stream.zeros(1)?],
        };
        let mut graph = Graph::capture(&stream, solver, iterate)?;
        let mut iterations = 0;
        while iterations < count && stream.download(&graph.buffers().products[0])?[0] > 1e-20 {
            graph.run()?;
            iterations += 1;
        }
        compare(&stream.download(&graph.buffers().vectors[0])?, &solution, 1e-9)?;
        Ok(format!("{count} unknowns are within 1e-9 after {iterations} iterations"))
    }
}
