//! Finds an installed CUDA toolkit, or fetches NVIDIA's tools.

use std::path::{Path, PathBuf};
use std::{env, fmt};

use crate::fetch::{Registry, Source, Tool};
use crate::{Result, device, files, process};

/// The first release that knows sm_120.
const OLDEST: (u32, u32) = (12, 8);
const PROGRAMS: [&str; 6] = ["ptxas", "fatbinary", "nvlink", "nvcc", "cuobjdump", "nvdisasm"];
const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

const DOWNLOAD: Tool = Tool {
    title: "NVIDIA's CUDA tools",
    folder: "cuda-13.3",
    sources: &[
        // NVIDIA's own wheels come first, since they can be pinned to one build.
        Source {
            registry: Registry::PyPi,
            packages: &[
                "nvidia-cuda-nvcc==13.3.73",
                "nvidia-nvvm==13.3.73",
                "nvidia-cuda-crt==13.3.73",
                "nvidia-cuda-runtime==13.3.29",
                "nvidia-cuda-cccl==13.3.3.4.1",
                "nvidia-cuda-cuobjdump==13.3.73",
                "nvidia-cuda-nvdisasm==13.3.73",
            ],
            arrange: arrange_wheels,
        },
        Source {
            registry: Registry::CondaForge,
            packages: &[
                // The solver takes 13.2 from a mirror that lacks one of the 13.3 packages.
                "cuda-version>=13.2,<13.4",
                "cuda-nvcc-impl",
                "cuda-cuobjdump",
                "cuda-nvdisasm",
                "cuda-cudart-dev",
                "cuda-cccl",
            ],
            arrange: |_| Ok(()),
        },
    ],
    by_hand: "install the CUDA toolkit, 12.8 or later, and set CUDA_PATH",
};

fn arrange_wheels(folder: &Path) -> Result {
    for part in ["bin", "include", "lib", "nvvm"] {
        files::rename(&folder.join("nvidia/cu13").join(part), &folder.join(part))?;
    }
    // A wheel cannot hold links, and nvcc needs these to link a host program.
    files::link(Path::new("lib"), &folder.join("lib64"))?;
    files::link(Path::new("libcudart.so.13"), &folder.join("lib/libcudart.so"))
}

pub(crate) struct Toolkit {
    pub(crate) root: PathBuf,
    /// Major and minor.
    pub(crate) version: (u32, u32),
}

impl Toolkit {
    pub(crate) fn find_or_fetch(cache: &Path) -> Result<Self> {
        let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let on_path = process::which("ptxas")
            .and_then(|ptxas| Some(ptxas.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let usual =
            ["/usr/local/cuda", "/opt/cuda"].into_iter().map(PathBuf::from).filter(|root| root.is_dir());
        for root in named.filter(|root| !root.as_os_str().is_empty()).chain(on_path).chain(usual) {
            match Self::at(&root) {
                Ok(toolkit) => return Ok(toolkit),
                Err(reason) => process::step("note", format_args!("not using {}: {reason}", root.display())),
            }
        }
        let root = DOWNLOAD.fetch(cache)?;
        Self::at(&root)
            .map_err(|reason| format!("{} is damaged: {reason}; delete it and try again", root.display()))
    }

    fn at(root: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(|error| error.to_string())?;
        let mut missing: Vec<&str> =
            PROGRAMS.into_iter().filter(|name| !process::is_program(&root.join("bin").join(name))).collect();
        if !root.join(LIBDEVICE).is_file() {
            missing.push(LIBDEVICE);
        }
        if !missing.is_empty() {
            return Err(format!("it lacks {}", missing.join(", ")));
        }
        let version = device::toolkit_version(&root).ok_or("its ptxas does not tell its version")?;
        let toolkit = Self { root, version };
        if version < OLDEST {
            return Err(format!("it is {toolkit}, and {}.{} or later is needed", OLDEST.0, OLDEST.1));
        }
        Ok(toolkit)
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "CUDA {}.{}", self.version.0, self.version.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complete_and_recent_toolkit_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let install = |release: &str| {
            let script =
                format!("#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n");
            for name in PROGRAMS {
                files::write_program(&root.join("bin").join(name), script.as_bytes()).unwrap();
            }
        };
        install("12.10");
        assert_eq!(Toolkit::at(root).err().unwrap(), format!("it lacks {LIBDEVICE}"));

        files::write(&root.join(LIBDEVICE), b"").unwrap();
        assert_eq!(Toolkit::at(root).unwrap().version, (12, 10));

        install("12.4");
        assert_eq!(Toolkit::at(root).err().unwrap(), "it is CUDA 12.4, and 12.8 or later is needed");
    }
}
