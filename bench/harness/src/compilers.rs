//! Builds the twins with each compiler. The tools are those on `PATH`, as `./y.sh` sets it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::sets::{ALL_CUDA, SETS, Set};

/// A compiler with its options. `fmad` contracts a multiplication and an addition into an FMA.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Nvcc {
        fmad: bool,
    },
    /// Panics trap.
    Ours {
        fmad: bool,
    },
    /// Panics reach the host. Only for typed kernels.
    Reporting,
    /// rustc's own NVPTX backend. Only for kernels that use `core` alone.
    Llvm,
}

impl Variant {
    /// The Rust variants that are compared with nvcc for a set.
    pub(crate) fn rust(set: &Set) -> [Self; 3] {
        [
            Self::Ours { fmad: false },
            Self::Ours { fmad: true },
            if set.is_typed { Self::Reporting } else { Self::Llvm },
        ]
    }

    pub fn is_fused(self) -> bool {
        matches!(self, Self::Nvcc { fmad: true } | Self::Ours { fmad: true })
    }

    /// The path of a set's cubin. The PTX is in the same folder.
    pub(crate) fn cubin(self, set: &Set, folder: &Path) -> PathBuf {
        let (name, fused) = (set.name, if self.is_fused() { "-fmad" } else { "" });
        folder.join(match self {
            Self::Nvcc { .. } => format!("nvcc{fused}.cubin"),
            Self::Ours { .. } => format!("{name}{fused}.cubin"),
            Self::Reporting => format!("{name}-reporting.cubin"),
            Self::Llvm => format!("{name}-llvm.cubin"),
        })
    }
}

pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let done = command.output().map_err(|error| format!("cannot start {program}: {error}"))?;
    if !done.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&done.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}

pub fn nvcc(source: &Path, arch: &str, fmad: bool, kind: &str, target: &Path) -> Command {
    let mut nvcc = Command::new("nvcc");
    nvcc.args([format!("-arch={arch}"), format!("-fmad={fmad}"), format!("-{kind}")]).arg(source);
    nvcc.arg("-o").arg(target.with_extension(kind));
    nvcc
}

pub fn rustc_ptx(source: &Path, arch: &str, cubin: &Path) -> Command {
    let mut rustc = Command::new("rustc-ptx");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-Copt-level=3", &format!("-Ctarget-cpu={arch}")]);
    rustc.arg(source).arg("-o").arg(cubin);
    rustc
}

/// Builds nvcc's twins, and those of the Rust variants that are wanted.
pub fn build(arch: &str, folder: &Path, is_wanted: fn(&Variant) -> bool) -> Result {
    fs::create_dir_all(folder)?;
    for fmad in [false, true] {
        build_twins(Path::new(ALL_CUDA), arch, fmad, &Variant::Nvcc { fmad }.cubin(&SETS[0], folder))?;
    }
    for set in &SETS {
        for variant in Variant::rust(set).into_iter().filter(is_wanted) {
            let (cubin, fmad) =
                (variant.cubin(set, folder), variant.is_fused().then_some("-Cllvm-args=--fmad"));
            match variant {
                Variant::Llvm => build_with_llvm(set, arch, folder, &cubin)?,
                _ if set.is_typed => {
                    let panics = if variant == Variant::Reporting { "brief" } else { "trap" };
                    let mut cargo = cargo_with_our_backend(&set.into(), folder)?;
                    cargo.args([format!("-Ctarget-cpu={arch}"), format!("-Cllvm-args=--panics={panics}")]);
                    output(cargo.args(fmad).arg(format!("--emit=link={}", cubin.display())))?;
                }
                _ => _ = output(rustc_ptx(Path::new(set.source), arch, &cubin).args(fmad))?,
            }
        }
    }
    Ok(())
}

/// Has nvcc write a cubin, and its PTX beside it.
pub fn build_twins(source: &Path, arch: &str, fmad: bool, cubin: &Path) -> Result {
    output(&mut nvcc(source, arch, fmad, "ptx", cubin))?;
    assemble(arch, fmad, cubin)
}

fn assemble(arch: &str, fmad: bool, cubin: &Path) -> Result {
    let mut ptxas = Command::new("ptxas");
    ptxas.args([format!("-arch={arch}"), format!("-fmad={fmad}")]).arg(cubin.with_extension("ptx"));
    output(ptxas.arg("-o").arg(cubin)).map(drop)
}

/// A package to be made around one source file.
pub(crate) struct Package<'a> {
    pub name: &'a str,
    pub source: &'a Path,
    pub profile: &'a str,
}

impl From<&Set> for Package<'_> {
    fn from(set: &Set) -> Self {
        Self { name: set.name, source: Path::new(set.source), profile: "release" }
    }
}

/// `cargo rustc` in the package, which it writes.
fn cargo(
    &Package { name, source, profile }: &Package<'_>,
    folder: &Path,
    rest_of_manifest: &str,
) -> Result<Command> {
    let (root, package) = (env::current_dir()?, folder.join("packages").join(name));
    fs::create_dir_all(&package)?;
    let source = serde_json::to_string(&root.join(source))?;
    let manifest = format!(
        "[workspace]\n[package]\nname = \"{name}\"\nedition = \"2024\"\n[lib]\npath = {source}\n{rest_of_manifest}"
    );
    fs::write(package.join("Cargo.toml"), manifest)?;
    fs::copy(root.join("Cargo.lock"), package.join("Cargo.lock"))?;
    let mut cargo = Command::new("cargo");
    cargo.current_dir(&package).env("CARGO_TARGET_DIR", folder.join("packages/target"));
    cargo.args(["rustc", "--profile", profile, "--quiet"]);
    Ok(cargo)
}

pub(crate) fn cargo_with_our_backend(package: &Package<'_>, folder: &Path) -> Result<Command> {
    let dist = PathBuf::from(env::var_os("RUSTC_CODEGEN_PTX_DIST").ok_or("start this through ./y.sh bench")?);
    let library = serde_json::to_string(&env::current_dir()?.join("crates/ptx-device"))?;
    let mut cargo = cargo(package, folder, &format!("[dependencies]\nptx-device.path = {library}\n"))?;
    let (backend, target) = (dist.join("lib/librustc_codegen_ptx.so"), dist.join("lib/nvptx64-cuda.json"));
    let flags = format!(
        "-Zunstable-options\x1f-Zcodegen-backend={}\x1f--sysroot={}",
        backend.display(),
        dist.display()
    );
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags).arg("-Zjson-target-spec");
    cargo.args(["--crate-type=cdylib", "--target"]).arg(target).arg("--");
    Ok(cargo)
}

/// Link-time optimization gives whole-program PTX without a bitcode linker.
fn build_with_llvm(set: &Set, arch: &str, folder: &Path, cubin: &Path) -> Result {
    let mut cargo = cargo(&set.into(), folder, "[profile.release]\nlto = true\ncodegen-units = 1\n")?;
    cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("-Ctarget-cpu={arch}"));
    cargo.args(["--crate-type=staticlib", "--target=nvptx64-nvidia-cuda", "-Zbuild-std=core", "--"]);
    output(cargo.arg(format!("--emit=asm={}", cubin.with_extension("ptx").display())))?;
    assemble(arch, false, cubin)
}
