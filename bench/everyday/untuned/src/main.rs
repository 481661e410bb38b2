//! Launches one kernel through its typed launcher, on the arguments that `cases.py` describes.

mod inputs;

use inputs::Inputs;
use kernels::{Complex, Sphere};

fn main() -> Result<(), ptx_host::Error> {
    let case = Inputs::open()?;
    let stream = &case.stream;
    let floats = |name| case.buffer::<f32>(name);
    let words = |name| case.buffer::<u32>(name);
    let bytes = |name| case.buffer::<u8>(name);

    match case.kernel.as_str() {
        "bonds" => {
            let [coupons, spreads, curve, mut value] = ["coupons", "spreads", "curve", "value"].map(floats);
            kernels::bonds(&coupons, &spreads, &curve, &mut value).run(stream, case.count())
        }
        "kmers" => {
            let (bases, mut codes) = (bytes("bases"), words("codes"));
            kernels::kmers(&bases, case.size("k"), &mut codes).run(stream, case.count())
        }
        "resize" => {
            let ([image, mut out], extent) = (["image", "out"].map(floats), case.extent::<2>());
            let (width, height, scale) =
                (case.size("width"), case.size("height"), case.value::<f32>("scale"));
            kernels::resize(&image, width, height, scale, (&mut out, extent)).run(stream, extent)
        }
        "probe" => {
            let [wanted, keys, values, mut found] = ["wanted", "keys", "values", "found"].map(words);
            kernels::probe(&wanted, &keys, &values, &mut found).run(stream, case.count())
        }
        "depth" => {
            let (spheres, mut out, extent) =
                (case.buffer::<Sphere>("spheres"), floats("out"), case.extent::<2>());
            kernels::depth(&spheres, case.value::<f32>("pitch"), (&mut out, extent)).run(stream, extent)
        }
        "beams" => {
            let [samples, weights] = ["samples", "weights"].map(|name| case.buffer::<Complex>(name));
            let (mut power, extent) = (floats("power"), case.extent::<2>());
            kernels::beams(&samples, &weights, case.size("antennas"), (&mut power, extent))
                .run(stream, extent)
        }
        "life" => {
            let ([cells, mut next], extent) = (["cells", "next"].map(bytes), case.extent::<2>());
            kernels::life(&cells, (&mut next, extent)).run(stream, extent)
        }
        "drops" => {
            let [series, mut largest] = ["series", "largest"].map(floats);
            kernels::drops(&series, case.size("length"), &mut largest).run(stream, case.count())
        }
        other => panic!("there is no kernel {other}"),
    }
}
