//! Builds programs, and puts them into the archive's folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::Message;
use ptx_gpu_check::{ARCHIVE, Case};
use ptx_system::{Result, files, process};

// What `./y.sh pack` passes. It also sets the working folder to the checkout, and the tools' variables.
#[derive(clap::Parser)]
pub(crate) struct Packer {
    /// The folder to fill
    pub(crate) folder: PathBuf,
    pub(crate) dist: PathBuf,
    #[arg(long = "arch", value_delimiter = ',', value_parser = compute_capability, required = true)]
    architectures: Vec<u32>,
    /// The parts to pack, in place of all
    #[arg(long = "only", value_delimiter = ',')]
    pub(crate) parts: Vec<String>,
    #[arg(last = true)]
    cargo_flags: Vec<OsString>,
}

/// The packages that take `sm_90a` for `sm_90`.
const WITH_WGMMA: [&str; 2] = ["ptx-hopper-bench", "ptx-tests-hopper"];

/// The 90 of `sm_90`.
fn compute_capability(name: &str) -> Result<u32> {
    let number = name.strip_prefix("sm_").and_then(|number| number.parse().ok());
    (number.filter(|&number| number >= 75))
        .ok_or(format!("`{name}` is not an architecture from sm_75 on, such as sm_90"))
}

impl Packer {
    /// What to build for, where the code needs at least `oldest`.
    pub(crate) fn architectures_from(&self, oldest: u32) -> Vec<u32> {
        let mut all: Vec<u32> = self.architectures.iter().map(|&arch| arch.max(oldest)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Builds the target that `arguments` name, with its kernels for these architectures. Returns its program.
    pub(crate) fn build(&self, arguments: &[&str], architectures: &[u32]) -> Result<PathBuf> {
        let has_wgmma = arguments.iter().any(|argument| WITH_WGMMA.contains(argument));
        let name =
            |&arch: &u32| if has_wgmma && arch == 90 { "sm_90a".to_owned() } else { format!("sm_{arch}") };
        let names: Vec<String> = architectures.iter().map(name).collect();
        let mut cargo = Command::new("cargo");
        cargo
            .args(arguments)
            .args(&self.cargo_flags)
            .args(["--quiet", "--message-format=json-render-diagnostics"]);
        let messages = process::output(cargo.env("PTX_ARCH", names.join(",")).stderr(Stdio::inherit()));
        let is_test = arguments[0] == "test";
        let executable = |message| match message {
            Message::CompilerArtifact(artifact) if artifact.profile.test == is_test => artifact.executable,
            _ => None,
        };
        messages
            .and_then(|text| Message::parse_stream(text.as_bytes()).flatten().find_map(executable))
            .map(PathBuf::from)
            .ok_or(format!("cargo {} failed", arguments.join(" ")))
    }

    pub(crate) fn add_stripped(&self, from: &Path, to: &str) -> Result {
        let to = self.folder.join(to);
        files::install(from, &to)?;
        process::run(Command::new("strip").arg(to))
    }

    /// Adds a program, and returns a case that runs it.
    pub(crate) fn add_program(&self, from: &Path, name: &str, architectures: Vec<u32>) -> Result<Case> {
        self.add_stripped(from, &format!("bin/{name}"))?;
        Ok(Case {
            name: name.to_owned(),
            command: vec![format!("{ARCHIVE}/bin/{name}")],
            architectures,
            ..Case::default()
        })
    }

    /// Adds the program of a package, and returns a case that runs it and must print `success`.
    pub(crate) fn program(&self, package: &str, oldest: u32, success: &str) -> Result<Case> {
        let architectures = self.architectures_from(oldest);
        let built = self.build(&["build", "--package", package], &architectures)?;
        let case = self.add_program(&built, package.trim_start_matches("ptx-"), architectures)?;
        Ok(Case { success: success.to_owned(), ..case })
    }

    /// Has `fill` write the folder `data/NAME/sm_NN` for each architecture of a case.
    pub(crate) fn add_data(
        &self,
        name: &str,
        case: &Case,
        fill: impl Fn(&str, &Path) -> Result + Sync,
    ) -> Result<String> {
        crate::suite::in_parallel(&case.architectures, |arch| {
            let folder = self.folder.join(format!("data/{name}/sm_{arch}"));
            files::create_folder(&folder)?;
            fill(&format!("sm_{arch}"), &folder)
        })?;
        Ok(format!("{ARCHIVE}/data/{name}/{}", ptx_gpu_check::ARCH))
    }
}
