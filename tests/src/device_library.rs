//! `ptx-device` for tests that start the compiler themselves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{dist, recorded, root, succeed};

/// Which of a package's two builds a test is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Device,
    Host,
}

fn folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root("target"), PathBuf::from).join("tmp/ptx-device")
}

/// Builds the crate for both sides, once in a process.
pub fn build_device_library() {
    static BUILT: LazyLock<()> = LazyLock::new(|| {
        let cargo = |flags: &[String]| {
            let mut cargo = Command::new("cargo");
            cargo
                .current_dir(root("crates/ptx-device"))
                .args(["build", "--locked", "--target-dir"])
                .arg(folder());
            cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
            cargo
        };
        let flags = [
            "-Zunstable-options".to_owned(),
            format!("-Zcodegen-backend={}", dist("lib/librustc_codegen_ptx.so").display()),
            format!("--sysroot={}", dist("").display()),
        ];
        let for_device = ["--release", "-Zjson-target-spec", "--target"];
        succeed(cargo(&flags).args(for_device).arg(dist("lib/nvptx64-cuda.json")));
        succeed(cargo(&[]).args([
            "--release",
            "--config=profile.release.opt-level=0",
            "-p",
            "ptx-device",
            "-p",
            "ptx-host",
        ]));
    });
    *BUILT
}

/// rustc's arguments for a crate that uses it, once it [is built](build_device_library).
pub fn device_library_flags(side: Side) -> Vec<String> {
    // An archive has no such folders.
    let label = if side == Side::Device { "flags for the device" } else { "flags for the host" };
    recorded(None, label, || find_flags(side))
}

fn find_flags(side: Side) -> Vec<String> {
    let (host, device) = (folder().join("release"), folder().join("nvptx64-cuda/release"));
    // cargo keeps each crate in `build/NAME/HASH/out`.
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let search = |folder: &Path| -> Vec<String> {
        let builds = list(folder.join("build")).flat_map(list);
        builds.map(|build| format!("-Ldependency={}", build.join("out").display())).collect()
    };
    let library = |folder: &Path, name| format!("--extern={name}={}/lib{name}.rlib", folder.display());
    match side {
        Side::Device => [search(&host), search(&device), vec![library(&device, "ptx_device")]].concat(),
        Side::Host => {
            [search(&host), vec![library(&host, "ptx_device"), library(&host, "ptx_host")]].concat()
        }
    }
}
