//! What the device library adds to a module, and where.

use ptx_tests::{Scratch, Side, build_device_library, device_library_flags, succeed};

const KERNELS: &str = r#"
#![no_std]
use ptx_device::prelude::*;
ptx_device::embed!();

#[inline(never)]
fn common(x: f32) -> f32 {
    x.exp() + x
}

#[kernel]
fn plain(input: &[f32], output: Elements<f32>) {
    for (i, element) in output {
        *element = common(input[i]);
    }
}

#[kernel(block = 64)]
fn together(output: Elements<f32>) {
    shared!(let mut values: [f32; 64]);
    values.own().fill(|i| common(i as f32));
    *output.own().unwrap().1 = block::reduce(values.sync()[63 - thread::index_in_block()], f32::max);
}
"#;

const DRAWING: &str = r#"
#[kernel]
fn drawing(output: Elements<f32>) {
    #[inline(never)]
    fn noise() -> f32 {
        common(ptx_device::random::normal())
    }
    for (_, element) in output {
        *element = noise();
    }
}
"#;

fn ptx_of(source: &str, flags: &[&str]) -> String {
    build_device_library();
    let folder = Scratch::new();
    folder.write("k.rs", source);
    succeed(folder.link("k.rs", "k.ptx").args(device_library_flags(Side::Device)).args(flags));
    folder.text("k.ptx")
}

/// The definition of the function whose name has `name` in it, without the numbers that LLVM gives to
/// labels, calls and constants by their position in the module.
fn function(ptx: &str, name: &str) -> String {
    let pieces = ptx.split_inclusive("\n}\n").filter_map(|piece| {
        let start = piece[..piece.find("\n{\n")?].rfind("\n\n").unwrap_or(0);
        Some(&piece[start..])
    });
    let is_named =
        |text: &&str| text[..text.find("\n{\n").unwrap()].rsplit(';').next().unwrap().contains(name);
    let [text] = pieces.filter(is_named).collect::<Vec<_>>()[..] else {
        panic!("no single `{name}` in\n{ptx}")
    };
    let mut text = text[text.find("\n{\n").unwrap()..].to_owned();
    for prefix in ["$L__BB", "__local_depot", "callseq ", "constant$2e$", "message$2e$"] {
        let parts = text.split(prefix).map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
        text = parts.collect::<Vec<_>>().join(prefix);
    }
    text
}

#[test]
fn a_kernel_that_draws_numbers_leaves_the_others_as_they_were() {
    let (before, after) = (ptx_of(KERNELS, &["-O"]), ptx_of(&format!("{KERNELS}{DRAWING}"), &["-O"]));
    for name in ["plain(", "together(", "common"] {
        assert_eq!(function(&before, name), function(&after, name), "{name}");
    }
    // One of Philox's multipliers, which LLVM prints as signed where it has 32 bits.
    let has_philox = |ptx: &str| ["3528531795", "-766435501"].iter().any(|number| ptx.contains(number));
    assert!(!has_philox(&before) && has_philox(&after));
}

#[test]
fn the_benchmark_has_no_generic_or_local_access() {
    build_device_library();
    let (folder, source) = (Scratch::new(), ptx_tests::root("bench/kernels/cooperative/src/lib.rs"));
    let options = ["-O", "-Ctarget-cpu=sm_90", "-Cllvm-args=--panics=trap"];
    succeed(
        folder.link(source.to_str().unwrap(), "k.ptx").args(device_library_flags(Side::Device)).args(options),
    );
    let ptx = folder.text("k.ptx");
    let is_access = |word: &&str| ["ld.", "st.", "atom.", "red."].iter().any(|start| word.starts_with(start));
    let accesses: Vec<&str> = ptx.split_whitespace().filter(is_access).collect();
    assert!(accesses.len() > 100);
    for access in accesses {
        assert!([".global", ".shared", ".param"].iter().any(|space| access.contains(space)), "{access}");
    }
}

#[test]
fn an_incremental_release_build_keeps_its_messages_without_a_stack() {
    let source = "#![no_std] ptx_device::embed!();
        #[ptx_device::kernel] fn k(n: u32, most: usize) { assert!(n < 5, \"{n} of {most}\") }";
    let ptx = ptx_of(source, &["-O", "-Cincremental=cache"]);
    // The bytes of " of ".
    assert!(ptx.contains("32, 111, 102, 32") && !ptx.contains(".local"), "{ptx}");
}
