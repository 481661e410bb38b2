//! `cargo ptx new`, `build`, `run`, `doctor` and `setup`.

use std::fs;
use std::path::Path;
use std::process::Command;

use ptx_tests::{assert_mentions, dist, succeed};

use crate::project::{Project, failure_of, run, target_dir};

/// What the README promises, with a `cargo` that runs in the folder that it is given.
pub fn from_nothing_to_a_tested_kernel(parent: &Path, cargo: impl Fn(&Path, &str) -> Command) {
    succeed(&mut cargo(parent, "ptx new demo"));
    let demo = parent.join("demo");
    let rust =
        ["build.rs", "src/lib.rs", "src/main.rs"].map(|file| fs::read_to_string(demo.join(file)).unwrap());
    assert!(rust.concat().lines().count() < 40 && !rust.concat().contains("unsafe"), "{rust:#?}");
    assert_eq!(fs::read_dir(demo.join("src")).unwrap().count(), 2);

    let expected = format!("{:?} on ", [1.0f32, 2.0, 3.0, 4.0].map(|x| 2.0 * x + 0.5));
    let ran = run(&mut cargo(&demo, "ptx run"));
    assert!(ran.succeeded && ran.stdout.starts_with(&expected), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(ran.stderr.contains("[device] the simulator, since"), ran.stdout.contains("ptx-sim"));
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert_mentions(&succeed(&mut cargo(&demo, "ptx test")), &["test multiplies_before_it_adds ... ok"]);
}

#[test]
fn a_new_package_runs_and_passes_its_test() {
    let project = Project::empty("demo");
    let cargo = |folder: &Path, words: &str| {
        if folder.ends_with("demo") && !folder.join("Cargo.lock").exists() {
            project.use_our_versions("demo");
        }
        let mut cargo = project.cargo(words);
        // The program finds the `dist/` that it lies in.
        cargo.current_dir(folder).env_remove("RUSTC_CODEGEN_PTX_DIST");
        cargo
    };
    from_nothing_to_a_tested_kernel(&project.path(""), cargo);
    let cargo = |words: &str| cargo(&project.path("demo"), words);

    let ran = run(&mut cargo("ptx run --sim --quiet -- --sim"));
    assert_mentions(&ran.stderr, &["the simulator, since --sim was given"]);

    project.edit("demo/src/lib.rs", "a * x + y", "a * x - y");
    let plain = |words: &str| {
        let mut cargo = cargo(words);
        cargo.env("RUSTC_CODEGEN_PTX_DIST", dist(".")).env("LD_LIBRARY_PATH", dist("lib/sim"));
        run(&mut cargo)
    };
    assert_mentions(&plain("run").stdout, &["[1.5, 3.5, 5.5, 7.5]"]);
    let tested = plain("test --lib");
    assert!(!tested.succeeded);
    assert_mentions(&tested.stdout, &["left: 5.0", "right: 7.0"]);
    succeed(&mut cargo("fmt --check"));
}

#[test]
fn new_makes_a_name_of_the_folders_and_overwrites_nothing() {
    let project = Project::empty("named");
    succeed(project.cargo("ptx new").arg("named après-midi"));
    assert_mentions(&project.text("named après-midi/Cargo.toml"), &["name = \"named-aprs-midi\""]);
    assert_mentions(&project.text("named après-midi/src/main.rs"), &["named_aprs_midi::saxpy"]);

    project.write("taken/src/lib.rs", "mine");
    let cases = [
        ("ptx new taken", "already exists"),
        ("ptx new", "required arguments were not provided:\n  <PATH>"),
        ("ptx new 2d", "choose one with --name"),
        ("ptx new gen", "choose one with --name"),
        ("ptx new core", "choose one with --name"),
        ("ptx new a --name ptx-host", "choose one with --name"),
        ("ptx new a --name fn", "keyword"),
        ("ptx new a --name", "a value is required for '--name <NAME>'"),
        ("ptx new a b", "unexpected argument 'b'"),
        ("ptx nwe a", "unrecognized subcommand 'nwe'"),
    ];
    for (words, message) in cases {
        assert_mentions(&failure_of(&mut project.cargo(words)), &[message]);
    }
    assert_eq!(project.files(), ["named après-midi", "taken"]);
    assert_eq!(project.text("taken/src/lib.rs"), "mine");
}

#[test]
fn build_leaves_a_module_that_other_programs_can_load() {
    let project = Project::plain("copied", "", "pub fn value() -> u32 { 5 }");
    let built = run(&mut project.cargo("ptx build --arch=sm_86,sm_75"));
    assert_mentions(&built.stderr, &["debug/copied.fatbin for sm_75, sm_86"]);
    let fatbin = target_dir().join("debug/copied.fatbin");
    assert_eq!(ptx_tests::device().load_file(&fatbin).unwrap().manifest().kernels[0].name, "store");
    assert_mentions(&fs::read_to_string(fatbin.with_extension("ptx")).unwrap(), &[".target sm_75"]);

    fs::remove_file(project.path("build.rs")).unwrap();
    assert_mentions(&failure_of(&mut project.cargo("ptx build")), &["no kernels were built"]);
}

#[test]
fn doctor_and_setup_tell_a_whole_installation_from_a_broken_one() {
    let project = Project::empty("doctor");
    let report = succeed(&mut project.cargo("ptx doctor"));
    assert_mentions(&report, &["compiles a kernel to a fatbin", "CUDA 1", "libcuda.so.1", "device"]);
    assert!(!report.contains("FAILED"), "{report}");
    succeed(&mut project.cargo("ptx setup"));

    let broken = |words: &str| run(project.cargo(words).env("RUSTC_CODEGEN_PTX_DIST", project.path("gone")));
    let doctor = broken("ptx doctor");
    assert!(!doctor.succeeded);
    assert_mentions(&doctor.stdout, &["FAILED  installation", "./y.sh build"]);
    assert_mentions(&broken("ptx setup").stderr, &["error: the compiler is not set up"]);
    assert!(project.files().is_empty());
}
