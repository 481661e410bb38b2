//! The files that the compiler writes.

use std::fs;

use ptx_host::Manifest;
use ptx_tests::{PRELUDE, Scratch, assert_mentions, compile, dist, succeed};

use crate::{KERNEL, assert_kernel_works, folder_with_kernel};

#[test]
fn ptx_needs_no_cuda_tools() {
    let folder = folder_with_kernel();
    succeed(folder.link("k.rs", "k.ptx").args(["-O", "-Cllvm-args=--cuda-path=nowhere"]));
    assert_mentions(&folder.text("k.ptx"), &[".target sm_75", ".entry digits("]);
    succeed(folder.command("ptxas").args(["-arch=sm_75", "k.ptx", "-o", "k.cubin"]));
}

#[test]
fn a_cubin_comes_with_its_ptx_and_manifest() {
    let folder = folder_with_kernel();
    succeed(folder.link("k.rs", "k.cubin").args(["-O", "-Ctarget-cpu=sm_86"]));
    assert_eq!(folder.files(), ["k.cubin", "k.json", "k.ptx", "k.rs"]);
    assert_mentions(
        &succeed(folder.command("cuobjdump").args(["-sass", "k.cubin"])),
        &["sm_86", "Function : digits"],
    );
}

#[test]
fn a_fatbin_holds_the_cubin_and_the_ptx() {
    let folder = folder_with_kernel();
    succeed(folder.link("k.rs", "k.fatbin").arg("-O"));
    assert_eq!(folder.files(), ["k.fatbin", "k.json", "k.ptx", "k.rs"]);
    let dump = |what| succeed(folder.command("cuobjdump").args([what, "k.fatbin"]));
    assert_mentions(&dump("-sass"), &["sm_75", "Function : digits"]);
    assert_mentions(&dump("-ptx"), &[".entry digits("]);
    assert_kernel_works(&folder.path("k.fatbin"));
    assert_kernel_works(&folder.path("k.ptx"));
}

#[test]
fn every_architecture_assembles() {
    let folder = folder_with_kernel();
    for architecture in
        ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_120", "sm_120a"]
    {
        succeed(folder.link("k.rs", "k.cubin").args(["-O", &format!("-Ctarget-cpu={architecture}")]));
        assert_eq!(Manifest::from_json(&folder.text("k.json")).unwrap().cubins[0].arch, architecture);
        let sass = succeed(folder.command("cuobjdump").args(["-sass", "k.cubin"]));
        assert_mentions(&sass, &[&format!("code for {architecture}\n")]);
    }
}

#[test]
fn intermediate_forms_are_emitted() {
    for crate_type in ["rlib", "cdylib"] {
        let folder = folder_with_kernel();
        let arguments = ["k.rs", "--crate-type", crate_type, "-O", "--emit=llvm-ir,llvm-bc,asm"];
        succeed(folder.rustc_ptx().args(arguments));
        assert_eq!(folder.files(), ["k.bc", "k.ll", "k.rs", "k.s"]);
        assert_mentions(&folder.text("k.ll"), &["nvptx64-nvidia-cuda", "ptx_kernel void @digits("]);
        assert_mentions(&folder.text("k.s"), &[".entry digits("]);
        assert!(folder.read("k.bc").starts_with(b"BC\xc0\xde"));
    }
}

#[test]
fn checking_writes_only_metadata() {
    let folder = folder_with_kernel();
    succeed(folder.rustc_ptx().args(["k.rs", "--crate-type=cdylib", "--emit=metadata"]));
    assert_eq!(folder.files(), ["k.rs", "libk.rmeta"]);
}

#[test]
fn every_opt_level_works() {
    for level in ["0", "1", "2", "3", "s", "z"] {
        let compiled = compile(KERNEL, &[&format!("-Copt-level={level}")]);
        assert_kernel_works(&compiled.folder.path("kernels.fatbin"));
    }
}

#[test]
fn the_output_does_not_change_from_build_to_build() {
    let [first, second] = [(); 2].map(|()| compile(KERNEL, &["-O"]));
    assert_eq!(first.ptx(), second.ptx());
    assert_eq!(first.manifest(), second.manifest());
}

/// Together with `ADDER` and `CALLER`, this computes what `KERNEL` does.
const COUNTER: &str = "
    pub static POWERS: [u32; 9] = [10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
    #[inline(never)]
    pub fn log(number: u32) -> u32 { POWERS.iter().filter(|&&power| power <= number).count() as u32 }
";
const ADDER: &str = "
    #[inline(never)]
    pub fn log_plus<T: Into<u32>>(number: u32, offset: T) -> u32 { crate::counter::log(number) + offset.into() }
";
const CALLER: &str = r#"
    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn digits(offset: u8, numbers: &[u32], out: *mut u32) {
        unsafe { *out.add(thread()) = adder::log_plus(numbers[thread()], offset) }
    }
"#;

#[test]
fn several_codegen_units_are_linked() {
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE} mod counter {{ {COUNTER} }} mod adder {{ {ADDER} }} {CALLER}"));
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let items =
            succeed(folder.link("k.rs", "k.fatbin").args([level, "-Ccodegen-units=8", "-Zprint-mono-items"]));
        assert_mentions(&items, &["-cgu.0", "-cgu.1", "-cgu.2"]);
        assert_kernel_works(&folder.path("k.fatbin"));
    }
}

#[test]
fn rlib_dependencies_are_linked() {
    let folder = Scratch::new();
    folder.write("counter.rs", format!("#![no_std]{COUNTER}"));
    folder.write("adder.rs", format!("#![no_std] extern crate counter; {ADDER}"));
    folder.write("k.rs", format!("{PRELUDE} extern crate adder; {CALLER}"));
    for (libraries, kernel) in [("-Copt-level=0", "-Copt-level=3"), ("-Copt-level=3", "-Copt-level=0")] {
        for library in ["counter.rs", "adder.rs"] {
            succeed(folder.rustc_ptx().args([library, "--crate-type=rlib", "-L.", libraries]));
        }
        succeed(folder.link("k.rs", "k.fatbin").args(["-L.", kernel]));
        assert_kernel_works(&folder.path("k.fatbin"));
    }
}

#[test]
fn a_kernel_in_a_dependency_is_kept() {
    let folder = folder_with_kernel();
    folder.write("top.rs", "#![no_std] extern crate k;");
    succeed(folder.rustc_ptx().args(["k.rs", "--crate-type=rlib", "-O"]));
    succeed(folder.link("top.rs", "top.fatbin").args(["-L.", "-O"]));
    assert_kernel_works(&folder.path("top.fatbin"));
}

#[test]
fn an_incremental_rebuild_sees_an_edit() {
    let folder = Scratch::new();
    for counter in [COUNTER.replace("<=", ">"), COUNTER.to_owned()] {
        folder
            .write("k.rs", format!("{PRELUDE} mod adder {{ {ADDER} }} {CALLER} mod counter {{ {counter} }}"));
        succeed(folder.link("k.rs", "k.fatbin").arg("-Cincremental=cache"));
    }
    assert_kernel_works(&folder.path("k.fatbin"));
}

#[test]
fn an_incremental_rebuild_runs_ptxas_only_for_new_ptx() {
    let folder = Scratch::new();
    let script = format!("#!/bin/sh\necho >>\"$RUNS\"\nexec {:?} \"$@\"\n", dist("lib/cuda/bin/ptxas"));
    folder.write("script", script);
    // A copy by another process, since a file that this one has just written may fail with ETXTBSY.
    succeed(folder.command("install").args(["-D", "script", "toolkit/bin/ptxas"]));
    let build = |source: String| {
        folder.write("k.rs", source);
        let mut rustc = folder.link("k.rs", "k.cubin");
        rustc.args(["-O", "-Cincremental=cache", "-Cllvm-args=--cuda-path=toolkit"]);
        succeed(rustc.env("RUNS", folder.path("runs")));
        (folder.read("runs").len(), folder.read("k.cubin"), folder.text("k.json"))
    };
    let first = build(format!("{PRELUDE}{KERNEL}"));
    assert_eq!(build(format!("{PRELUDE}{KERNEL} // An edit.")), first);

    for entry in fs::read_dir(folder.path("cache")).unwrap().map(|entry| entry.unwrap().path()) {
        if let Ok(mut bytes) = fs::read(&entry) {
            bytes[100] ^= 1;
            fs::write(entry, bytes).unwrap();
        }
    }
    assert_eq!(build(format!("{PRELUDE}{KERNEL}")), (2, first.1.clone(), first.2));
    let (runs, cubin, _) = build(format!("{PRELUDE}{}", KERNEL.replace("ilog10", "ilog2")));
    assert!(runs == 3 && cubin != first.1);
}

#[test]
fn files_as_people_save_them_work() {
    let folder = Scratch::new();
    let source = format!("\u{feff}{PRELUDE}{KERNEL}").replace('\n', "\r\n");
    folder.write("mes noyaux/été \"1\".rs", source);
    // Debug information, and each panic's location, put the source's name into the PTX.
    for flags in [["-O", "-Cdebuginfo=0"], ["-Copt-level=0", "-Cdebuginfo=2"]] {
        let output = "mes noyaux/-résultat, v=1.2 $x.fatbin";
        succeed(folder.link("mes noyaux/été \"1\".rs", output).arg("--crate-name=k").args(flags));
        assert_kernel_works(&folder.path(output));
    }
}

const AWKWARD_KERNELS: &str = r#"
    #[repr(C, align(32))]
    pub struct Wide(u8);

    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn aligned(flag: bool, wide: Wide, _: (), (a, b): (u8, u8), out: *mut u8) {
        unsafe { *out = u8::from(flag) ^ wide.0 ^ a ^ b }
    }

    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn large(index: u16, table: [u64; 2000], out: *mut u64) {
        unsafe { *out = table[index as usize] }
    }

    #[unsafe(no_mangle)]
    pub unsafe extern "ptx-kernel" fn stacked(keys: &[u8], out: *mut u32) {
        let mut counts = [0u32; 256];
        keys.iter().for_each(|&key| counts[key as usize] += 1);
        unsafe { *out = counts[keys.len() % 256] }
    }
"#;

#[test]
fn the_manifest_describes_each_parameter() {
    let manifest = compile(AWKWARD_KERNELS, &["-O"]).manifest();
    let params = &manifest.kernel("aligned").unwrap().params;
    let found: Vec<_> =
        params.iter().map(|param| (&*param.name, &*param.rust_type, param.size, param.align)).collect();
    let expected =
        [("flag", "bool", 1, 1), ("wide", "Wide", 32, 32), ("_", "(u8, u8)", 2, 1), ("out", "*mut u8", 8, 8)];
    assert_eq!(found, expected);
}

/// The number that follows each `label` in `text`.
fn numbers_after(text: &str, label: &str, radix: u32) -> Vec<u64> {
    let digits = |rest: &str| rest.chars().take_while(|digit| digit.is_digit(radix)).collect::<String>();
    text.split(label).skip(1).map(|rest| u64::from_str_radix(&digits(rest), radix).unwrap()).collect()
}

#[test]
fn the_manifest_agrees_with_cuobjdump() {
    let folder = Scratch::new();
    folder.write("k.rs", format!("{PRELUDE}{AWKWARD_KERNELS}"));
    for architecture in ["sm_75", "sm_90", "sm_120"] {
        succeed(folder.link("k.rs", "k.cubin").args(["-O", &format!("-Ctarget-cpu={architecture}")]));
        let manifest = Manifest::from_json(&folder.text("k.json")).unwrap();
        assert_mentions(&folder.text("k.ptx"), &[&format!(".version {}\n", manifest.ptx_version)]);
        let dump = |what| succeed(folder.command("cuobjdump").args([what, "k.cubin"]));
        let (elf, resources) = (dump("-elf"), dump("-res-usage"));

        assert_eq!(manifest.cubins[0].kernels.len(), 3);
        for kernel in &manifest.cubins[0].kernels {
            let context = format!("{} on {architecture}", kernel.name);
            let section = elf.split_once(&format!("\n.nv.info.{}\n", kernel.name)).unwrap().1;
            let section = section.split("\n.").next().unwrap().split_whitespace().collect::<String>();
            let mut offsets = numbers_after(&section.replace("Size", " "), "Offset:0x", 16);
            offsets.sort();
            assert_eq!(kernel.param_offsets, offsets, "{context}");

            let usage = resources.split_once(&format!("Function {}:", kernel.name)).unwrap().1;
            assert_eq!(u64::from(kernel.registers), numbers_after(usage, "REG:", 10)[0], "{context}");
            assert_eq!(kernel.stack.map(u64::from), Some(numbers_after(usage, "STACK:", 10)[0]), "{context}");
            assert!(kernel.name != "stacked" || kernel.stack >= Some(1024), "{context}");
        }
    }
}

#[test]
fn an_incremental_build_takes_up_each_change() {
    let folder = Scratch::new();
    let source = |adder| format!("{PRELUDE} mod counter {{ {COUNTER} }} {CALLER} mod adder {{ {adder} }}");
    let wrong = "pub fn log_plus(_: u32, _: u8) -> u32 { 0 }";
    for adder in [wrong, ADDER, ADDER] {
        folder.write("k.rs", source(adder));
        succeed(folder.link("k.rs", "k.fatbin").args(["-Cincremental=cache", "-Awarnings"]));
        if adder == ADDER {
            assert_kernel_works(&folder.path("k.fatbin"));
        }
    }
}
