//! Runs the gallery as a user does.

use ptx_tests::{Scratch, assert_mentions, device, fail, succeed};

const GALLERY: &str = env!("CARGO_BIN_EXE_ptx-gallery");

#[test]
fn every_program_agrees_with_the_cpu_and_has_no_race() {
    let folder = Scratch::new();
    let report = succeed(folder.command(GALLERY).env("PTX_SIM_CHECK", "all").env("PTX_SIM_SEED", "1"));
    let names = ["\nmatmul:", "tensor matmul:", "softmax:", "radix sort:", "monte carlo:", "path tracer:"];
    assert_mentions(&report, &names);
    assert_mentions(&report, &["fft:", "conjugate gradients:", "transformer:"]);
    assert_mentions(&report, &[&device().to_string()]);
}

#[test]
fn the_path_tracer_writes_a_png() {
    let folder = Scratch::new();
    succeed(folder.command(GALLERY).args(["a picture.png", "40", "1"]));
    assert_eq!(folder.files(), ["a picture.png"]);
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(folder.read("a picture.png"))).read_info().unwrap();
    let mut bytes = [0; 40 * 20 * 3];
    assert_eq!(reader.next_frame(&mut bytes).unwrap().buffer_size(), bytes.len());
    assert!(bytes[2] > bytes[0], "the sky is blue");
}

#[test]
fn bad_arguments_are_explained() {
    let folder = Scratch::new();
    for arguments in [&["a.png"][..], &["a.png", "1", "1"], &["a.png", "40", "0"], &["a.png", "wide", "1"]] {
        assert_mentions(&fail(folder.command(GALLERY).args(arguments)), &["usage:"]);
    }
    assert_mentions(
        &fail(folder.command(GALLERY).args(["missing/a.png", "2", "1"])),
        &["cannot write missing/a.png"],
    );
}

#[test]
fn a_wrong_result_is_noticed() {
    use ptx_gallery::check::compare;
    assert_eq!(compare(&[1.0, 2.5], &[1.0, 2.0], 0.1), Err("element 1 is 2.5, but 2 on the CPU".to_owned()));
    assert!(compare(&[f32::NAN], &[1.0], 0.1).is_err());
}
