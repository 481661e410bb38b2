//! `embed!` without a build script: kernels in any crate, fresh builds, and packages that travel.

use std::fs;
use std::process::Command;

use ptx_tests::{assert_mentions, dist, root, succeed};

use crate::project::{Project, failure_of, json, run, target_dir};

/// A program that prints what `values()` gives on the host and on the device.
const BOTH_SIDES: &str = r#"ptx_device::embed!();
fn main() -> Result<(), ptx_host::Error> {
    let stream = ptx_host::Device::open(0)?.stream();
    let mut out = stream.alloc_zeros::<u32>(values().len())?;
    ptx_device::for_each(&mut out, ptx_device::closure!(|i, out| *out = values()[i])).run(&stream, 1)?;
    println!("{:?} {:?}", values(), stream.clone_dtoh(&out)?); Ok(())
}
"#;

impl Project {
    /// A package from `cargo ptx new` with only a program, whose `values` is this.
    fn of_values(name: &'static str, values: &str) -> Self {
        let project = Self::made_by_new(name);
        project.write("src/main.rs", format!("{BOTH_SIDES}{values}\n"));
        project
    }

    fn simulated(&self, words: &str) -> Command {
        let mut cargo = self.cargo(words);
        cargo.env("LD_LIBRARY_PATH", dist("lib/sim"));
        cargo
    }
}

#[track_caller]
fn both_give(cargo: &mut Command, values: &str) {
    assert_eq!(succeed(cargo), format!("{values} {values}\n"));
}

#[test]
fn the_device_sees_the_hosts_variables_profile_and_generated_files() {
    let values = r#"fn values() -> [u32; 4] {
        let sum = std::hint::black_box(u32::MAX - 1) + include_bytes!("../blob.so")[0] as u32;
        let generated = include!(concat!(env!("OUT_DIR"), "/n.rs"));
        [option_env!("DEBUG").map_or(0, str::len) as u32, generated, sum, only::N]
    }
    #[cfg_attr(target_os = "cuda", path = "device.rs")] mod only;"#;
    let project = Project::of_values("same", values);
    project.write("blob.so", [1]);
    project.write("src/only.rs", "pub const N: u32 = 5;");
    project.write("src/device.rs", "pub const N: u32 = 5;");
    let script = r#"fn main() {
        let number = if std::env::var("TARGET").unwrap().contains("cuda") { "0" } else { "7" };
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n.rs", number).unwrap();
        ptx_build::Builder::new().arch("sm_80").build();
    }"#;
    project.write("build.rs", script);
    both_give(&mut project.simulated("run"), "[0, 7, 4294967295, 5]");
    both_give(project.simulated("run").env("DEBUG", "abc"), "[3, 7, 4294967295, 5]");

    project.write("blob.so", [3]);
    let wrapping = || project.simulated("run --config profile.dev.package.same.overflow-checks=false");
    both_give(&mut wrapping(), "[0, 7, 1, 5]");
    assert!(!run(&mut wrapping()).stderr.contains("Compiling"));

    project.write(
        "build.rs",
        script.replace("fn main() {", "fn main() { println!(\"cargo::rerun-if-changed=build.rs\");"),
    );
    succeed(&mut wrapping());
    project.edit("src/device.rs", "5", "6");
    assert_eq!(succeed(&mut wrapping()), "[0, 7, 1, 5] [0, 7, 1, 6]\n");
    assert_mentions(&run(&mut project.cargo("ptx build")).stderr, &["debug/same.fatbin for sm_80"]);
}

#[test]
fn a_library_from_a_build_script_is_compiled_again_if_the_host_sees_more() {
    let library = "#![no_std]\nptx_device::embed!();
        #[ptx_device::kernel] pub fn k(out: ptx_device::views::Elements<u32>) {
            for (_, out) in out { *out = core::hint::black_box(u32::MAX) + option_env!(\"DEP_KNOB\").map_or(1, str::len) as u32 }
        }";
    let project = Project::with_kernels("scripted", library);
    let program = "fn main() {
        let stream = ptx_host::Device::open(0).unwrap().stream();
        let mut out = stream.alloc_zeros::<u32>(1).unwrap();
        scripted::k(&mut out).run(&stream, 1).unwrap();
        print!(\"{:?}\", stream.clone_dtoh(&out).unwrap());
    }";
    project.write("src/main.rs", program);
    assert_mentions(&failure_of(&mut project.simulated("run")), &["attempt to add with overflow"]);
    let wrapping = || project.simulated("run --config profile.dev.package.scripted.overflow-checks=false");
    assert_eq!(succeed(&mut wrapping()), "[0]");
    assert_eq!(succeed(wrapping().env("DEP_KNOB", "abc")), "[2]");
}

#[test]
fn a_library_an_example_and_unit_tests_each_get_their_instances() {
    let library = r#"#![no_std]
        use gpu::prelude::*;
        gpu::embed!();
        #[kernel] pub fn fill<T: DeviceCopy>(value: T, out: Elements<T>) { for (_, out) in out { *out = value } }
        pub fn filled<T>(value: T) -> T where T: DeviceCopy + ptx_host::cudarc::driver::DeviceRepr + Default {
            let stream = ptx_host::Device::open(0).unwrap().stream();
            let mut out = stream.clone_htod(&[T::default()]).unwrap();
            fill(value, &mut out).run(&stream, 1).unwrap();
            stream.clone_dtoh(&out).unwrap()[0]
        }
        pub fn seven() -> u8 { filled(7) }
        #[cfg(test)] mod tests {
            extern crate std;
            #[test] fn on_the_host() { assert_eq!(std::vec![super::filled(2i64)], [2]) }
            #[gpu::test] fn on_the_device() { assert_eq!(std::vec![1].len(), 1) }
        }"#;
    let project = Project::made_by_new("everywhere");
    project.edit(
        "Cargo.toml",
        "ptx-device = \"=0.1.0\"",
        "gpu = { package = \"ptx-device\", version = \"=0.1.0\" }",
    );
    project.write("src/lib.rs", library);
    project
        .write("src/main.rs", "fn main() { print!(\"{}\", everywhere::seven()); everywhere::filled(1f32); }");
    project.write("examples/e.rs", "gpu::embed!(); fn main() { print!(\"{}\", everywhere::filled(0.5f64)) }");
    assert_eq!(succeed(&mut project.simulated("run --example e")), "0.5");
    assert_mentions(&succeed(&mut project.simulated("test --lib")), &["2 passed"]);

    let without_embed = run(&mut project.simulated("run"));
    assert_eq!(without_embed.stdout, "7");
    assert_mentions(&without_embed.stderr, &["fill<f32>` is not compiled", "add `ptx_device::embed!();`"]);
}

#[test]
fn what_the_device_would_lack_is_an_error_at_its_line() {
    let project =
        Project::of_values("lacking", "fn values() -> [u32; 1] {\n[std::fs::read(\"x\").is_ok().into()] }");
    assert_mentions(&failure_of(&mut project.cargo("build")), &["the operating system", "src/main.rs:9:"]);

    let hidden = "#[cfg(not(target_os = \"cuda\"))] mod host {
        #[ptx_device::kernel] pub fn hidden() {}
        pub fn launch() { _ = hidden() }
    }";
    project.write("src/main.rs", format!("ptx_device::embed!(); {hidden} fn main() {{}}"));
    assert_mentions(&failure_of(&mut project.cargo("build")), &["`hidden` is not compiled for the GPU"]);

    let twice = "ptx_device::embed!();
        #[ptx_device::kernel] fn k<T>() {}
        fn main() { { struct Same; _ = k::<Same>(); } { struct Same; _ = k::<Same>(); } }";
    project.write("src/main.rs", twice);
    assert_mentions(&failure_of(&mut project.cargo("build")), &["two different kernels are both `k<"]);
}

#[test]
fn what_a_librarys_kernel_cannot_do_is_an_error_at_the_users_line() {
    let project = Project::made_by_new("borrowed");
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let algorithms =
        concat!("[dependencies.ptx-algorithms]\nversion = \"=", env!("CARGO_PKG_VERSION"), "\"\n");
    project.write("Cargo.toml", format!("{manifest}\n{algorithms}"));
    project.use_our_versions(".");
    let failure = |call: &str, arch: &str| {
        let start = "ptx_device::embed!(); use ptx_algorithms::*; use ptx_device::{Transfer, closure};
            fn main() { let stream = ptx_host::Device::open(0).unwrap().stream(); let x = stream.zeros(64).unwrap();";
        project.write("src/main.rs", format!("{start}\n_ = {call}.run(&stream); }}"));
        failure_of(&mut project.cargo(&format!("ptx build --arch {arch}")))
    };
    let product = "matmul(&x, &x, [8; 3]).map(closure!(|_at: [usize; 2], sum: f32| sum))";
    assert_mentions(&failure(product, "sm_75"), &["a pipeline needs sm_80 or later\n   --> src/main.rs:3:"]);
    let deep = product.replace(".map", ".with_tiles::<256, 5>().map");
    assert_mentions(&failure(&deep, "sm_90a"), &["226 KiB", "src/main.rs:3:"]);
    let narrow = "attention::<32>(&x, &x, &x, Attention { heads: 1, queries: 2, keys: 2, causal: true })";
    assert_mentions(&failure(narrow, "sm_80"), &["heads of 64 or 128", "src/main.rs:3:"]);
}

#[test]
fn a_dependency_for_the_host_alone_is_named_with_the_lines_that_keep_it_there() {
    let project = Project::of_values("pulled", "fn values() -> [u32; 1] { [1] }");
    let manifest =
        |name: &str, more: &str| format!("[package]\nname = \"pulled_{name}\"\nedition = \"2024\"\n{more}");
    project.write("a/Cargo.toml", manifest("a", "[dependencies]\npulled_b.path = \"../b\""));
    project.write("a/src/lib.rs", "");
    project.write("b/Cargo.toml", manifest("b", ""));
    project.write("b/src/lib.rs", "pub use std::os::unix;");
    let line = "pulled_a = { path = \"a\" }";
    project.edit("Cargo.toml", "[dependencies]", &format!("[dependencies]\n{line}"));
    let table = "[target.'cfg(not(target_os = \"cuda\"))'.dependencies]";
    assert_mentions(
        &failure_of(&mut project.cargo("build")),
        &["`pulled_b` does not compile", "pulled -> pulled_a -> pulled_b", &format!("{table}\n    {line}")],
    );
    project.write("Cargo.toml", format!("{}{table}\n{line}", project.text("Cargo.toml").replace(line, "")));
    both_give(&mut project.simulated("run"), "[1]");
}

#[test]
fn only_a_build_needs_the_compiler_and_that_must_be_of_the_crates_release() {
    let project = Project::of_values("checked", "fn values() -> [u32; 1] { [1] }");
    let with = |dist: &str, words: &str| {
        let mut cargo = project.cargo(words);
        cargo.env("RUSTC_CODEGEN_PTX_DIST", project.path(dist));
        cargo
    };
    for words in ["check", "clippy -- -Dwarnings", "doc --no-deps"] {
        succeed(&mut with("nowhere", words));
    }
    assert_mentions(&failure_of(&mut with("nowhere", "build")), &["not installed", "cargo ptx setup"]);

    project.write("other/lib/backend/version", "9.0.0");
    for part in ["cuda", "toolchain", "rustlib", "librustc_codegen_ptx.so", "nvptx64-cuda.json"] {
        std::os::unix::fs::symlink(dist(&format!("lib/{part}")), project.path("other/lib").join(part))
            .unwrap();
    }
    assert_mentions(&failure_of(&mut with("other", "build")), &["is of 9.0.0", "install cargo-ptx 0.1.0"]);

    project.edit("Cargo.toml", "=0.1.0", "=9.0.0");
    assert_mentions(&failure_of(&mut project.cargo("ptx build")), &["install cargo-ptx 9.0.0"]);
}

#[test]
fn a_clone_of_a_new_package_names_no_path_and_runs() {
    let project = Project::empty("cloned");
    succeed(&mut project.cargo("ptx new first --name cloned"));
    project.use_our_versions("first");
    succeed(project.cargo("ptx build").current_dir(project.path("first")));
    let commit = "cd first && git init -q && git add --all
        git -c user.name=test -c user.email=test@example.invalid commit -qm test && git clone -q . ../second
        ! git grep -F \"$0\"";
    succeed(project.command("sh").args(["-ec", commit]).arg(root("crates").canonicalize().unwrap()));
    fs::remove_dir_all(project.path("first")).unwrap();
    assert_mentions(
        &succeed(&mut project.cargo("ptx run --sim --manifest-path second/Cargo.toml")),
        &["[2.5, "],
    );
    succeed(project.simulated("run").current_dir(project.path("second")));
}

#[test]
fn a_closure_costs_what_the_same_code_does_in_a_kernel() {
    let program = "use ptx_device::prelude::*;
        ptx_device::embed!();
        #[kernel] fn written(y: Elements<f32>, a: f32, x: &[f32]) { for (i, y) in y { *y += a * x[i] } }
        fn main() -> Result<(), ptx_host::Error> {
            let stream = ptx_host::Device::open(0)?.stream();
            let (a, x, mut y) = (2.0, stream.alloc_zeros::<f32>(200_000)?, stream.alloc_zeros(200_000)?);
            written(&mut y, a, &x).run(&stream, x.len())?;
            ptx_device::for_each(&mut y, ptx_device::closure!(|i, y| *y += a * x[i])).run(&stream, x.len())
        }";
    let project = Project::made_by_new("costless");
    project.write("src/main.rs", program);
    succeed(project.simulated("run --release").env("PTX_SIM_COUNTERS", project.path("counts")));
    let [written, closure] = Vec::from_iter(project.text("counts").lines().map(json)).try_into().unwrap();
    assert_eq!(written["kernel"], "written$specialized");
    for count in ["warp_instructions", "global_requests", "global_sectors", "local_bytes_read"] {
        let [ours, theirs] = [&closure, &written].map(|launch| launch["counts"][count].as_u64().unwrap());
        assert!(ours <= theirs, "{written}\n{closure}");
    }
    succeed(&mut project.cargo("ptx build --release"));
    assert_mentions(
        &fs::read_to_string(target_dir().join("release/costless.ptx")).unwrap(),
        &["closure_at_src_main_rs_8"],
    );
}

#[test]
fn one_file_reads_its_arguments_and_runs_a_closure() {
    let (project, source) = (Project::made_by_new("one_file"), include_str!("../../example/one_file.rs"));
    assert!(source.lines().count() < 25 && !["unsafe", "no_std", "cfg"].iter().any(|it| source.contains(it)));
    project.edit(
        "Cargo.toml",
        "[dependencies]",
        "[dependencies]\nclap = { version = \"4\", features = [\"derive\"] }",
    );
    project.write("src/main.rs", source);
    assert_eq!(
        succeed(&mut project.simulated("run -- 4")),
        format!("{:?}\n", [0., 1., 2., 3.].map(|i| 4.0 * 1.5 + i))
    );
}

#[test]
fn packages_that_build_at_once_share_a_dependency_that_is_always_rebuilt_with_its_features() {
    let project = Project::of_values("racing", "fn values() -> [u32; 1] { [racing_shared::N] }");
    let manifest = project
        .text("Cargo.toml")
        .replace("[dependencies]", "[dependencies]\nracing_shared.path = \"shared\"");
    project.write("Cargo.toml", format!("{manifest}[workspace]\nmembers = [\"other\"]"));
    project.write(
        "other/Cargo.toml",
        manifest.replace("\"racing\"", "\"racing_other\"").replace("\"shared", "\"../shared"),
    );
    project.write("other/src/main.rs", project.read("src/main.rs"));
    project.write(
        "shared/Cargo.toml",
        "[package]\nname = \"racing_shared\"\nedition = \"2024\"\n[features]\nmore = []",
    );
    project.write("shared/build.rs", r#"fn main() { println!("cargo::rerun-if-changed=missing") }"#);
    project.write("shared/src/lib.rs", r#"pub const N: u32 = if cfg!(feature = "more") { 2 } else { 1 };"#);
    for _ in 0..3 {
        succeed(&mut project.cargo("build --workspace"));
    }
    both_give(&mut project.simulated("run -p racing_other"), "[1]");
    both_give(&mut project.simulated("run --features racing_shared/more"), "[2]");
}

#[test]
fn a_debug_build_warns_once_of_parts_that_own_leaves() {
    let project = Project::made_by_new("unwritten");
    let source = r#"use ptx_device::prelude::*;
        ptx_device::embed!();
        #[kernel] fn covered(view: Tiles<u32, 2, 2>) { let _ = view.own(); }
        #[kernel] fn rows(view: BlockRows<u32>) { let _ = view.own(); }
        #[kernel] fn elements(view: Elements<u32, 2>) { let _ = view.own(); }
        fn main() -> Result<(), ptx_host::Error> {
            let stream = &ptx_host::Device::open(0)?.stream();
            let (mut full, mut empty) = (stream.alloc_zeros(15)?, stream.alloc_zeros(0)?);
            for _ in 0..2 {
                covered((&mut full, [5, 3])).run(stream, ptx_host::Shape::blocks(1, [3, 2]))?;
                covered((&mut empty, [500, 0])).run(stream, ptx_host::Shape::blocks(1, [3, 2]))?;
                rows((&mut full, [5, 3])).run(stream, ptx_host::Shape::blocks(2, 32))?;
                elements((&mut full, [5, 3])).run(stream, ptx_host::Shape::blocks(1, [5, 2]))?;
            }
            Ok(())
        }"#;
    project.write("src/main.rs", source);
    let warnings = |words| {
        succeed(&mut project.simulated(words));
        let stderr = run(&mut project.simulated(words)).stderr;
        stderr.lines().filter(|line| line.contains("`own`")).map(str::to_owned).collect::<Vec<_>>()
    };
    let [rows, elements] = warnings("run").try_into().unwrap();
    assert_mentions(&rows, &["`rows`", "src/main.rs:4:"]);
    assert_mentions(&elements, &["`elements`", "src/main.rs:5:"]);
    assert_eq!(warnings("run --release"), [""; 0]);
}
