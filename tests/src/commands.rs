//! Folders, and running programs in them.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::{NamedTempFile, TempDir};

use crate::recording::{is_recording, note_use, recorded};

/// A path in the checkout.
pub fn root(path: &str) -> PathBuf {
    // At run time, since two checkouts may share a target directory.
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package).with_file_name(path)
}

/// A path in `dist/`.
pub fn dist(path: &str) -> PathBuf {
    let dist = env::var_os("RUSTC_CODEGEN_PTX_DIST").map_or_else(|| root("dist"), PathBuf::from);
    assert!(dist.is_dir(), "there is no {}; run the tests with `./y.sh test`", dist.display());
    dist.join(path)
}

const SCRATCH: &str = "ptx tést ";

/// A temporary folder. Its name has a space and an accent, so every test covers such paths.
pub struct Scratch(TempDir);

impl Scratch {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        Self(TempDir::with_prefix(SCRATCH).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        note_use(name);
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        match fs::read(self.path(name)) {
            Ok(bytes) => bytes,
            Err(error) => panic!("cannot read {name}: {error}; the folder holds {:?}", self.files()),
        }
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The sorted names of all that the folder holds.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command that runs in this folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// `rustc-ptx SOURCE --crate-type=cdylib -o OUTPUT`, in this folder.
    pub fn link(&self, source: &str, output: &str) -> Command {
        let mut command = self.rustc_ptx();
        command.arg(source).args(["--crate-type=cdylib", "-o"]).arg(self.path(output));
        command
    }

    /// `rustc-ptx` in this folder, with only the edition given.
    pub fn rustc_ptx(&self) -> Command {
        let mut command = self.command(dist("bin/rustc-ptx"));
        // It must not need this from its caller.
        command.env_remove("RUSTC_BOOTSTRAP").arg("--edition=2024");
        command
    }
}

/// Returns how the command ended, its standard output and its standard error.
#[track_caller]
fn run(command: &mut Command) -> (ExitStatus, String, String) {
    // Only tools are recorded: `rustc-ptx`, and those found on `PATH`. Any other program is under test.
    let program = Path::new(command.get_program());
    if program.parent() != Some("".as_ref()) && !program.ends_with("bin/rustc-ptx") {
        return start(command);
    }
    if is_recording() {
        // The replay of a tool that launches kernels would pass with no device, so such a tool must fail.
        command.env_remove("LD_LIBRARY_PATH").env("CUDA_VISIBLE_DEVICES", "");
    }
    let is_scratch =
        |path: &&Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(Path::new);
    let label: Vec<_> = words
        .filter(|word| !is_scratch(word))
        .filter_map(Path::file_name)
        .map(OsStr::to_string_lossy)
        .collect();
    let folder = command.get_current_dir().filter(is_scratch).map(Path::to_owned);
    let (status, stdout, stderr) = recorded(folder.as_deref(), &label.join(" "), || {
        let (status, stdout, stderr) = start(command);
        (status.into_raw(), stdout, stderr)
    });
    (ExitStatus::from_raw(status), stdout, stderr)
}

#[track_caller]
fn start(command: &mut Command) -> (ExitStatus, String, String) {
    // Far more than any command needs. It turns a hang into a failure that names the command.
    let deadline = Instant::now() + Duration::from_secs(600);
    let logs = [(); 2].map(|()| NamedTempFile::new().unwrap());
    command.stdin(Stdio::null()).stdout(logs[0].reopen().unwrap()).stderr(logs[1].reopen().unwrap());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot start {command:?}: {error}"),
    };
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    // This does nothing to a child that has ended.
    child.kill().unwrap();
    let status = child.wait().unwrap();
    let [stdout, stderr] = logs.map(|log| String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned());
    (status, stdout, stderr)
}

/// Runs a command, and returns its standard output or else all that tells why it failed.
#[track_caller]
pub fn attempt(command: &mut Command) -> Result<String, String> {
    attempt_with_stderr(command).map(|(stdout, _)| stdout)
}

/// Like [`attempt`], but also returns the standard error of a command that succeeds.
#[track_caller]
pub fn attempt_with_stderr(command: &mut Command) -> Result<(String, String), String> {
    let (status, stdout, stderr) = run(command);
    if status.success() {
        Ok((stdout, stderr))
    } else {
        Err(format!("{command:?} failed ({status}):\n{stdout}{stderr}"))
    }
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    match attempt(command) {
        Ok(stdout) => stdout,
        Err(why) => panic!("{why}"),
    }
}

/// Runs a command that must end with an ordinary error, not a crash, and returns its standard error.
#[track_caller]
pub fn fail(command: &mut Command) -> String {
    let (status, _, stderr) = run(command);
    assert_eq!(status.code(), Some(1), "{command:?} ended with {status}:\n{stderr}");
    stderr
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}
