//! Launches one kernel through its typed launcher, on the arguments that `cases.py` describes.

mod inputs;

use inputs::Inputs;

fn main() -> Result<(), ptx_host::Error> {
    let case = Inputs::open()?;
    let (stream, count) = (&case.stream, case.count());
    let doubles = |name| case.buffer::<f64>(name);

    match case.kernel.as_str() {
        "saxpy" => {
            let (x, mut y) = (case.buffer::<f32>("x"), case.buffer::<f32>("y"));
            kernels::saxpy(case.value::<f32>("a"), &x, &mut y).run(stream, count)
        }
        "copy" => {
            let [a, mut c] = ["a", "c"].map(doubles);
            kernels::copy(&a, &mut c).run(stream, count)
        }
        "mul" => {
            let [c, mut b] = ["c", "b"].map(doubles);
            kernels::mul(&c, case.value::<f64>("scalar"), &mut b).run(stream, count)
        }
        "add" => {
            let [a, b, mut c] = ["a", "b", "c"].map(doubles);
            kernels::add(&a, &b, &mut c).run(stream, count)
        }
        other => panic!("there is no kernel {other}"),
    }
}
