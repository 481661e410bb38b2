//! The simulator finds faults that are planted in the gallery's FFT.

use crate::project::{Project, failure_of};

const FFT: &str = include_str!("../../example/gallery/src/fft.rs");

#[test]
fn a_missing_barrier_and_a_doubled_index_are_races_at_their_lines() {
    let source = FFT.split("#[cfg(not(").next().unwrap().to_owned()
        + "ptx_device::embed!();
        fn main() {
            let stream = ptx_host::Device::open(0).unwrap().stream();
            let mut row = ptx_device::Transfer::zeros(&stream, POINTS).unwrap();
            fft((&mut row, [POINTS, 1])).run(&stream, ..).unwrap();
        }";
    let project = Project::made_by_new("planted");
    project.edit("Cargo.toml", "[dependencies]", "[dependencies]\nnum-complex = \"0.4\"");
    project.write(
        "Cargo.toml",
        project.text("Cargo.toml") + "\n[features]\ndefault = [\"ptx-device/num-complex\"]\n",
    );
    let run = || {
        let mut cargo = project.cargo("ptx run --sim");
        cargo.env("PTX_SIM_CHECK", "all");
        cargo
    };
    project.write("src/main.rs", &source);
    ptx_tests::succeed(&mut run());

    let line_of =
        |text: &str| format!("src/main.rs:{}", 1 + FFT.lines().position(|it| it.contains(text)).unwrap());
    for (from, to, at) in [
        ("block::sync(); // between levels", "", "even.get()"),
        ("x.reverse_bits()", "(x / 2).reverse_bits()", "reverse_bits"),
    ] {
        project.write("src/main.rs", source.replace(from, to));
        ptx_tests::assert_mentions(&failure_of(&mut run()), &["race", &line_of(at)]);
    }
}
