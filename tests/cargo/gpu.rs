//! `cargo ptx` and `ptx-build` on a machine with a GPU, which a mock in front of the simulator plays.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use cargo_metadata::Message;
use ptx_tests::{Scratch, assert_mentions, dist, succeed};

use crate::mock::{self, SPY};
use crate::project::{Project, failure_of, json, messages, run};

struct Machine {
    driver: Scratch,
    architecture: &'static str,
}

impl Machine {
    fn new(architecture: &'static str, flags: &[&str]) -> Self {
        Self { driver: mock::build(SPY, &[&["-DNAME=\"Mock GPU\""], flags].concat()), architecture }
    }

    fn cargo(&self, project: &Project, words: &str) -> Command {
        let mut cargo = project.cargo(words);
        cargo.env("LD_LIBRARY_PATH", env::join_paths([self.driver.path(""), dist("lib/sim")]).unwrap());
        cargo.env("PTX_SIM_ARCH", self.architecture).env("SEATS", self.driver.path(""));
        cargo
    }
}

/// A package whose program prints its manifest, and fails if it is given an argument.
fn printing_its_manifest(name: &'static str) -> Project {
    let project = Project::plain(name, "[package.metadata.ptx]\n#", "pub fn value() -> u32 { 1 }");
    let main = r#"fn main() {
        print!("{}", include_str!(env!("PTX_MANIFEST")));
        std::process::exit(3 * (std::env::args().count() as i32 - 1))
    }"#;
    project.write("src/main.rs", main);
    project
}

#[track_caller]
fn architectures(cargo: &mut Command) -> String {
    let manifest = json(&succeed(cargo));
    let cubins = manifest["cubins"].as_array().unwrap().iter();
    cubins.map(|cubin| cubin["arch"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn run_adds_the_gpus_architecture_unless_one_is_set() {
    let (project, gpu) = (printing_its_manifest("present"), Machine::new("sm_86", &["-DVERSION=12040"]));
    assert_eq!(architectures(&mut gpu.cargo(&project, "ptx run")), "sm_75 sm_86");
    assert_eq!(architectures(&mut gpu.cargo(&project, "ptx run --sim")), "sm_75");
    project.edit("Cargo.toml", "\n#", "\narch = \"sm_80\"");
    assert_eq!(architectures(&mut gpu.cargo(&project, "ptx run")), "sm_80");
}

#[test]
fn native_is_the_gpus_architecture_and_an_error_without_one() {
    let (project, gpu) = (printing_its_manifest("native"), Machine::new("sm_89", &[]));
    assert_eq!(architectures(&mut gpu.cargo(&project, "ptx run --arch native,sm_80")), "sm_80 sm_89");
    project.edit("Cargo.toml", "\n#", "\narch = \"native\"");
    assert_eq!(architectures(&mut gpu.cargo(&project, "run")), "sm_89");
    assert_eq!(architectures(&mut Machine::new("sm_120", &[]).cargo(&project, "run")), "sm_120");
    assert_mentions(
        &failure_of(&mut Machine::new("sm_89", &["-DINIT=100"]).cargo(&project, "build")),
        &["\"native\" needs a GPU", "sees no GPU", "name one"],
    );
}

#[test]
fn a_gpu_that_cannot_be_used_is_a_warning_before_and_after_the_run() {
    const WARNING: &str = "warning: this machine's GPU cannot be used";
    let (project, broken) = (printing_its_manifest("unusable"), Machine::new("sm_90", &["-DINIT=803"]));
    let output = broken.cargo(&project, "ptx run -- fail").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let (before, after) = stderr.split_once("Running").unwrap();
    assert_mentions(before, &[WARNING, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"]);
    assert!(after.contains(WARNING) && output.status.code() == Some(3), "{stderr}");
    assert!(!run(&mut broken.cargo(&project, "ptx run --sim")).stderr.contains(WARNING));

    let old = run(&mut Machine::new("sm_90", &["-DVERSION=11080"]).cargo(&project, "ptx run"));
    assert_mentions(&old.stderr, &[WARNING, "is for CUDA 11.8", "one for CUDA 12"]);
    assert_mentions(&succeed(&mut broken.cargo(&project, "ptx doctor")), &["WARNING device"]);
}

#[test]
fn the_toolkits_stub_does_not_hide_the_gpu() {
    let stub = mock::build("int cuInit(unsigned flags) { return 34; }", &["-Wl,-soname,libcuda.so.1"]);
    let mut doctor = Project::empty("stub").cargo("ptx doctor");
    doctor
        .current_dir(stub.path(""))
        .env("LD_LIBRARY_PATH", env::join_paths([stub.path(""), dist("lib/sim")]).unwrap());
    assert_mentions(&succeed(&mut doctor), &["the simulator, since it is on LD_LIBRARY_PATH"]);
}

#[test]
fn inspect_says_when_its_figures_are_not_of_the_code_that_would_run() {
    let project = Project::plain("relevant", "", "pub fn value() -> u32 { 1 }");
    let inspect = |machine: Machine, words: &str| {
        succeed(
            &mut machine.cargo(&project, &format!("ptx inspect --profile dev --arch sm_75,sm_80 {words}")),
        )
    };
    let notes = |machine| {
        let report = json(&inspect(machine, "--json"));
        [0, 1].map(|index| report["modules"][index]["note"].as_str().unwrap_or("none").to_owned())
    };
    let [older, own] = notes(Machine::new("sm_86", &[]));
    assert!(older.contains("runs the code for sm_80") && own == "none", "{older}\n{own}");
    assert_mentions(
        &notes(Machine::new("sm_86", &["-DVERSION=11080"]))[1],
        &["CUDA 11.8", "compiles the PTX"],
    );
    assert_mentions(&notes(Machine::new("sm_86", &["-DINIT=100"]))[1], &["hold only for sm_80"]);
    assert_mentions(
        &inspect(Machine::new("sm_90", &[]), ""),
        &["note: these figures are not those of the code that Mock GPU (sm_90) would run", "--arch native"],
    );
}

#[test]
fn a_debug_fatbin_asks_any_driver_not_to_optimize() {
    let project = Project::plain("unoptimized", "", "pub fn value() -> u32 { 1 }");
    let asks = |words: &str| {
        succeed(&mut project.cargo(words));
        let fatbin = crate::project::target_dir().join("debug/unoptimized.fatbin");
        succeed(Command::new(dist("lib/cuda/bin/cuobjdump")).arg("--dump-ptx").arg(fatbin))
            .contains("ptxasOptions = -O0")
    };
    assert!(asks("ptx build") && !asks("ptx build --config profile.dev.package.unoptimized.opt-level=3"));
}

/// Polls, since no call tells of a process that is not our child. The limit only turns a hang into a failure.
#[track_caller]
fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "{what}"),
        }
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn device_tests_take_turns_on_a_full_device_and_end_with_their_parent() {
    let tests: String = (0..6).map(|index| format!("#[ptx_device::test] fn turn_{index}() {{}}\n")).collect();
    let endless =
        "#[ptx_device::test] #[ignore] fn endless() { for i in 0..u64::MAX { core::hint::black_box(i); } }";
    let project =
        Project::with_kernels("crowded", &format!("#![no_std]\nptx_device::embed!();\n{tests}{endless}"));
    let test = |machine: &Machine, words: &str| machine.cargo(&project, &format!("ptx test --lib {words}"));

    // The first two keep their seats while the tests are compiled.
    let small = Machine::new("sm_75", &["-DROOM=2"]);
    assert_mentions(&succeed(&mut test(&small, "-- --test-threads=6")), &["6 passed; 0 failed"]);
    assert!(small.driver.path("refused").exists());
    let full = run(&mut test(&Machine::new("sm_75", &["-DROOM=0"]), "-- --test-threads=6"));
    assert_mentions(&full.stdout, &["0 passed; 6 failed", "even with no other test running"]);

    let built = succeed(&mut test(&small, "--no-run --message-format=json"));
    let program = messages(&built).find_map(|message| match message {
        Message::CompilerArtifact(artifact) if artifact.profile.test => artifact.executable,
        _ => None,
    });
    let (one, mut harness) = (Machine::new("sm_75", &["-DROOM=1"]), Command::new(program.unwrap()));
    harness.envs(test(&one, "").get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut parent = harness.arg("--ignored").stdout(Stdio::null()).spawn().unwrap();
    // The test's process holds the lock on its seat for as long as it lives.
    let is_seated =
        || fs::File::open(one.driver.path("seat0")).is_ok_and(|seat| seat.try_lock_shared().is_err());
    eventually("the test never started", || is_seated().then_some(()));
    parent.kill().and_then(|()| parent.wait()).unwrap();
    eventually("the test's process has outlived its parent", || (!is_seated()).then_some(()));
}
