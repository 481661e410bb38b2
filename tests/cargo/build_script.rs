//! `ptx_build::build()` under plain cargo.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use cargo_metadata::Message;
use ptx_host::Device;
use ptx_tests::{assert_mentions, dist, download, stream, succeed, threads, upload};

use crate::project::{Project, failure_of, json, messages, run};

struct Built {
    image: PathBuf,
    written: SystemTime,
    stderr: String,
}

/// Runs a build, and finds the module of the last package that has one.
#[track_caller]
fn build(cargo: &mut Command) -> Built {
    let outcome = run(cargo.arg("--message-format=json-render-diagnostics"));
    assert!(outcome.succeeded, "{}", outcome.stderr);
    let variables = messages(&outcome.stdout).flat_map(|message| match message {
        Message::BuildScriptExecuted(script) => script.env,
        _ => Vec::new(),
    });
    let image = PathBuf::from(variables.filter(|(name, _)| name == "PTX_IMAGE").last().unwrap().1);
    Built { written: image.metadata().unwrap().modified().unwrap(), image, stderr: outcome.stderr }
}

impl Built {
    /// What the kernel stores.
    fn value(&self) -> u32 {
        let device: &Device = ptx_tests::device();
        let kernel = device.load_file(&self.image).unwrap().kernel("store").unwrap();
        let mut out = upload(&[0u32]);
        // SAFETY: the kernel writes one `u32`.
        unsafe { kernel.call(stream()).pointer_mut(&mut out).launch(threads(1)) }.unwrap();
        download(&out)[0]
    }

    fn dump(&self, option: &str) -> String {
        succeed(Command::new(dist("lib/cuda/bin/cuobjdump")).arg(option).arg(&self.image))
    }
}

#[test]
fn kernels_are_compiled_again_when_an_input_changes_and_only_then() {
    let source = r#"mod part;
        pub fn value() -> u32 {
            part::A + rerun_helper::B + include_bytes!("../data file").len() as u32 * 100
                + option_env!("FROM_USER").map_or(0, str::len) as u32 * 1000
        }"#;
    let project = Project::plain("rerun", "[dependencies]\nrerun_helper = { path = \"helper\" }", source);
    project.write("src/part.rs", "pub const A: u32 = 1;");
    project.write("src/main.rs", "fn main() {}");
    project.write("data file", "x");
    project.write("helper/Cargo.toml", "[package]\nname = \"rerun_helper\"\nedition = \"2024\"");
    project.write(
        "helper/src/lib.rs",
        "#![no_std] pub const B: u32 = 10 + include!(concat!(env!(\"OUT_DIR\"), \"/n\"));",
    );
    project.write("helper/number", "0");
    project.write(
        "helper/build.rs",
        r#"fn main() {
            println!("cargo::rerun-if-changed=number");
            std::fs::copy("number", std::env::var("OUT_DIR").unwrap() + "/n").unwrap();
        }"#,
    );
    let check = || project.cargo("check");
    let first = build(&mut check());
    assert_eq!(first.value(), 111);

    project.edit("src/main.rs", "{}", "{ println!() }");
    project.write("README.md", "");
    assert_eq!(build(&mut check()).written, first.written);

    let edits = [
        ("src/part.rs", "1", "2", 112),
        ("helper/src/lib.rs", "10", "20", 122),
        ("helper/number", "0", "10", 132),
        ("data file", "x", "xx", 232),
    ];
    for (file, from, to, value) in edits {
        project.edit(file, from, to);
        assert_eq!(build(&mut check()).value(), value, "after a change to {file}");
    }
    assert_eq!(build(check().env("FROM_USER", "abc")).value(), 3232);
}

#[test]
fn a_rebuilt_backend_is_noticed() {
    let project = Project::plain("backend", "", "pub fn value() -> u32 { 1 }");
    // A `dist/` of its own, since other tests are using the real one.
    fs::create_dir_all(project.path("dist/lib")).unwrap();
    for part in ["cuda", "toolchain", "rustlib", "backend", "nvptx64-cuda.json"] {
        let part = format!("lib/{part}");
        std::os::unix::fs::symlink(dist(&part), project.path("dist").join(part)).unwrap();
    }
    let install = || {
        let loader = fs::read(dist("lib/librustc_codegen_ptx.so")).unwrap();
        project.write("dist/lib/librustc_codegen_ptx.so", loader)
    };
    let check = || {
        let mut cargo = project.cargo("check");
        cargo.env("RUSTC_CODEGEN_PTX_DIST", project.path("dist"));
        cargo
    };
    assert_mentions(
        &failure_of(&mut check()),
        &["not installed", "librustc_codegen_ptx.so", "cargo ptx setup"],
    );
    install();
    let first = build(&mut check());
    assert_eq!(build(&mut check()).written, first.written);
    install();
    assert!(build(&mut check()).written > first.written);
}

#[test]
fn features_and_profiles_reach_the_device() {
    let manifest = r#"
        [features]
        default = ["one"]
        one = []
        two-words = []
        [profile.custom]
        inherits = "dev"
        opt-level = 2
        debug-assertions = false
        lto = true"#;
    let source = r#"pub fn value() -> u32 {
        u32::from(cfg!(feature = "one")) + 10 * u32::from(cfg!(feature = "two-words"))
            + 100 * u32::from(cfg!(debug_assertions))
    }"#;
    let project = Project::plain("profiles", manifest, source);
    let debug = build(&mut project.cargo("check"));
    assert_eq!(debug.value(), 101);
    assert!(debug.dump("--dump-ptx").contains("call"));
    assert_eq!(build(&mut project.cargo("check --no-default-features --features two-words")).value(), 110);

    let custom = build(&mut project.cargo("check --profile custom"));
    assert_eq!(custom.value(), 1);
    assert!(!custom.dump("--dump-ptx").contains("call"));
    // Inherited from `dev`, and hidden from build scripts.
    let command = fs::read_to_string(custom.image.with_file_name("sm_75/rustc.sh")).unwrap();
    assert_mentions(&command, &["overflow-checks=on"]);
}

#[test]
fn one_fatbin_holds_every_architecture() {
    let manifest = "[package.metadata.ptx]\narch = [\"sm_120\", \"sm_80\", \"sm_90a\", \"sm_80\"]";
    let source = r#"pub fn value() -> u32 { if cfg!(target_feature = "sm_120") { 120 } else { 80 } }"#;
    let project = Project::plain("several", manifest, &format!("#[allow(unexpected_cfgs)] {source}"));
    let built = build(&mut project.cargo("check"));
    let architectures = |listing: String| -> Vec<String> {
        listing.lines().map(|line| line.rsplit('.').nth(1).unwrap().to_owned()).collect()
    };
    assert_eq!(architectures(built.dump("--list-elf")), ["sm_80", "sm_90a", "sm_120"]);
    assert_eq!(architectures(built.dump("--list-ptx")), ["sm_80", "sm_90a", "sm_120"]);
    let manifest = json(&fs::read_to_string(built.image.with_extension("json")).unwrap());
    let cubins: Vec<_> = manifest["cubins"].as_array().unwrap().iter().map(|cubin| &cubin["arch"]).collect();
    assert_eq!(cubins, ["sm_80", "sm_90a", "sm_120"]);
    if ptx_tests::device().is_simulator() {
        assert_eq!(built.value(), 80);
    }

    let chosen = build(project.cargo("check").env("PTX_ARCH", "sm_86"));
    assert_eq!(architectures(chosen.dump("--list-elf")), ["sm_86"]);

    let extra =
        r#"#[cfg(target_feature = "sm_120")] #[unsafe(no_mangle)] pub extern "ptx-kernel" fn late() {}"#;
    project.edit("src/lib.rs", "#[allow", &format!("{extra} #[allow"));
    assert_mentions(
        &failure_of(&mut project.cargo("check")),
        &["\"late\" is not the same for sm_80 and for sm_120"],
    );
}

#[test]
fn the_builder_overrides_the_manifest_which_overrides_the_workspace() {
    let source = "pub fn value() -> u32 {
        let [a, b, c] = core::hint::black_box([1.0f32, 2.0, 3.0]);
        (a * b + c) as u32
    }";
    let manifest =
        "[workspace.metadata.ptx]\nfmad = true\narch = \"sm_86\"\n[package.metadata.ptx]\narch = \"sm_80\"";
    let project = Project::plain("options", manifest, source);
    let optimized = || project.cargo("check --config profile.dev.package.options.opt-level=3");
    assert_mentions(&build(&mut optimized()).dump("--dump-ptx"), &[".target sm_80", "fma.rn.f32"]);

    project.edit("build.rs", "build()", "Builder::new().arch(\"sm_89\").fmad(false).build()");
    let ptx = build(&mut optimized()).dump("--dump-ptx");
    assert!(ptx.contains(".target sm_89") && !ptx.contains("fma."), "{ptx}");
}

#[test]
fn the_panics_option_decides_what_the_module_keeps() {
    let library = "#![no_std]\nptx_device::embed!();\n#[ptx_device::kernel] pub fn k(x: u32) { assert!(x > 0, \"{x}\") }";
    let project = Project::with_kernels("panics", library);
    let ptx = || build(&mut project.cargo("build")).dump("--dump-ptx");
    assert_mentions(&ptx(), &["__ptx_runtime_panic_formatted"]);

    project.write("Cargo.toml", project.text("Cargo.toml") + "[package.metadata.ptx]\npanics = \"brief\"");
    let brief = ptx();
    assert!(brief.contains("__ptx_runtime_panic") && !brief.contains("panic_formatted"), "{brief}");

    project.edit("build.rs", "build()", "Builder::new().panics(ptx_build::Panics::Trap).build()");
    let trap = ptx();
    assert!(trap.contains("trap;") && !trap.contains("__ptx_runtime_panic"), "{trap}");
}

#[test]
fn bad_options_are_named() {
    let project = Project::plain("refused", "[package.metadata.ptx]\n#", "pub fn value() -> u32 { 1 }");
    let manifest = project.text("Cargo.toml");
    let cases = [
        ("arch = 90", "`arch` of [package.metadata.ptx] in Cargo.toml must be a name"),
        ("arch = \"../sm_90\"", "\"../sm_90\" is not a GPU architecture"),
        ("arch = \"sm_52\"", "sm_75"),
        ("fmad = \"yes\"", "must be true or false, not \"yes\""),
        ("panics = \"abort\"", r#"must be "full", "brief" or "trap""#),
        ("archs = []", "has `archs`; its keys are"),
    ];
    for (line, message) in cases {
        project.write("Cargo.toml", manifest.replace('#', line));
        assert_mentions(&failure_of(&mut project.cargo("check")), &[message]);
    }
    project.write("Cargo.toml", manifest);
    fs::rename(project.path("src/lib.rs"), project.path("src/main.rs")).unwrap();
    assert_mentions(
        &failure_of(&mut project.cargo("check")),
        &["has no library, and no crate with `ptx_device::embed!();`"],
    );
}

#[test]
fn each_warning_is_shown_once() {
    let source = r#"
pub fn value() -> u32 {
    let on_both_sides = 1;
    2
}

#[cfg(target_os = "cuda")]
pub fn device(
    a: u32,
) {
    let on_the_device = a;
}

#[cfg(target_os = "cuda")]
mod only;

fn used_by_the_host() {}

#[cfg(not(target_os = "cuda"))]
pub fn host() {
    used_by_the_host()
}"#;
    let project = Project::plain("warnings", "", &source.replace('\n', "\r\n"));
    project.write("src/only.rs", "\u{feff}fn in_a_module() {}");
    let stderr = build(&mut project.cargo("check")).stderr;
    for warning in ["variable: `on_both_sides`", "variable: `on_the_device`", "`in_a_module` is never used"] {
        assert_eq!(stderr.matches(warning).count(), 1, "{warning} in:\n{stderr}");
    }
    assert!(!stderr.contains("used_by_the_host"), "{stderr}");
}

#[test]
fn device_errors_point_at_the_source() {
    let source = "unsafe extern \"C\" { safe fn getpid() -> u32; }\npub fn value() -> u32 { getpid() }";
    let project = Project::plain("errors", "", source);
    assert_mentions(
        &failure_of(&mut project.cargo("check")),
        &["`getpid`", "src/lib.rs:10", "kernels for sm_75"],
    );

    project.edit("src/lib.rs", "getpid() }", "errors_helper::value() }");
    project.edit("Cargo.toml", "[build-", "[dependencies]\nerrors_helper = { path = \"helper\" }\n[build-");
    project.write("helper/Cargo.toml", "[package]\nname = \"errors_helper\"\nedition = \"2024\"");
    project.write("helper/src/lib.rs", "pub fn value() -> u32 { std::os::unix::process::parent_id() }");
    let stderr = failure_of(&mut project.cargo("check"));
    assert_mentions(
        &stderr,
        &["`errors_helper` does not compile for the GPU", "cfg(not(target_os = \"cuda\"))"],
    );
}

#[test]
fn a_mistake_in_a_kernel_is_an_ordinary_error_and_never_leaves_a_program() {
    let library = "#![no_std]\nptx_device::embed!();\n#[ptx_device::kernel]\npub fn k(x: f32) {\n    let _: u32 = x;\n}";
    let project = Project::with_kernels("mistaken", library);
    // An editor reads these.
    let outcome = run(&mut project.cargo("build --message-format=json"));
    let type_error = |message| match message {
        Message::CompilerMessage(found) if found.message.code.as_ref()?.code == "E0308" => {
            Some(found.message)
        }
        _ => None,
    };
    let mistakes: Vec<_> = messages(&outcome.stdout).filter_map(type_error).collect();
    assert!(!outcome.succeeded && mistakes.len() == 1, "{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(mistakes[0].spans[0].line_start, 5);

    // This is a mistake only on the device.
    project.edit("src/lib.rs", "let _: u32 = x", "extern crate std; use std::os::unix; let _ = x");
    let stderr = failure_of(&mut project.cargo("build"));
    assert_mentions(&stderr, &["do not compile for sm_75: src/lib.rs:5:", "`std::os::unix`"]);

    project.edit("src/lib.rs", " use std", "\n    #[cfg(target_os = \"cuda\")]\n    use std");
    assert_mentions(
        &failure_of(&mut project.cargo("build")),
        &["--> src/lib.rs:7", "could not compile the kernels"],
    );

    project.edit("src/lib.rs", "std::os::unix", "core::mem as _");
    assert_mentions(&build(&mut project.cargo("build")).dump("--dump-ptx"), &[".entry k("]);
}

#[test]
fn the_outer_compiler_and_its_flags_stay_outside() {
    let source = "#[allow(unexpected_cfgs)]
        pub fn value() -> u32 { 1 + u32::from(cfg!(clippy)) + u32::from(cfg!(outer)) + u32::from(cfg!(doc)) }";
    let project = Project::plain("outside", "", source);
    for command in ["clippy", "doc --no-deps"] {
        project.edit("src/lib.rs", "1 +", "1 + 0 +");
        assert_eq!(build(&mut project.cargo(command)).value(), 1, "under cargo {command}");
    }
    // With `--target`, these flags leave the build script as it is.
    project.write(".cargo/config.toml", "build.rustflags = [\"--cfg=outer\", \"-Ctarget-cpu=native\"]");
    assert_eq!(build(&mut project.cargo("check --target host-tuple")).value(), 1);
}

#[test]
fn members_of_a_workspace_and_packages_outside_it_have_their_own_modules() {
    let project = Project::empty("member");
    let workspace = "[workspace]\nmembers = [\"b\", \"app\"]\ndefault-members = [\"app\"]";
    let outside = "[dependencies]\nmember_c = { path = \"../../c\" }";
    project.add_package("all", "member_a", workspace, "pub fn value() -> u32 { 1 }");
    project.add_package("all/b", "member_b", "", "pub fn value() -> u32 { 2 }");
    project.add_package("c", "member_c", "", "pub fn value() -> u32 { 3 }");
    project.write(
        "all/app/Cargo.toml",
        format!("[package]\nname = \"member_app\"\nedition = \"2024\"\n{outside}"),
    );
    project.write("all/app/src/main.rs", "fn main() {}");
    project.use_our_versions("all");

    let cargo = |words: &str| project.cargo(&format!("check --manifest-path all/Cargo.toml {words}"));
    assert!(run(&mut cargo("--workspace")).succeeded);
    for (package, value) in [("member_a", 1), ("member_b", 2), ("member_app", 3)] {
        assert_eq!(build(&mut cargo(&format!("-p {package}"))).value(), value);
    }
    assert!(!project.path("c/Cargo.lock").exists() && !project.path("c/target").exists());
}
