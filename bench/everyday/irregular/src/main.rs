//! Launches one kernel through its typed launcher, on the arguments that `cases.py` describes.

mod inputs;

use inputs::Inputs;

fn main() -> Result<(), ptx_host::Error> {
    let case = Inputs::open()?;
    let (stream, floats) = (&case.stream, |name| case.buffer::<f32>(name));

    match case.kernel.as_str() {
        "matvec" => {
            let ([a, x, mut y], extent) =
                (["a", "x", "y"].map(floats), ["columns", "rows"].map(|name| case.size(name)));
            kernels::matvec((&a, extent), &x, &mut y).run(stream, ..)
        }
        "redblack" => {
            let ([source, mut u], extent) =
                (["source", "u"].map(floats), ["w", "h"].map(|name| case.size(name)));
            kernels::redblack(case.size("colour"), extent, &source, &mut u).run(stream, case.extent::<2>())
        }
        "compact" => {
            let ([values, mut kept], mut count) =
                (["values", "kept"].map(floats), case.buffer::<u32>("count"));
            kernels::compact(&values, case.value::<f32>("least"), (&mut kept, &mut count))
                .run(stream, case.count())
        }
        "bitonic" => {
            let mut rows = case.buffer::<u32>("rows");
            kernels::bitonic((&mut rows, [512, case.count() / 256])).run(stream, ..)
        }
        other => panic!("there is no kernel {other}"),
    }
}
