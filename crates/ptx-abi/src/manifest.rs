//! The JSON file that the compiler writes beside a cubin or a fatbin.
//!
//! Every type is `non_exhaustive` and unknown keys are ignored, so that a later release can add a
//! field without a new format version.

use serde::{Deserialize, Serialize};

use crate::Interface;
use crate::specialized::{Specialized, Trailer};

/// The kernels of one module, and what each cubin of it needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The format's version, [`Manifest::VERSION`] for one written by this release.
    pub version: u32,
    /// The PTX ISA version of the module, such as `8.1`.
    pub ptx_version: String,
    pub kernels: Vec<Kernel>,
    pub cubins: Vec<Cubin>,
    /// Whether `ptxas` ran without optimizing. A driver that compiles the PTX should do the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub debug: bool,
    #[serde(flatten)]
    pub interface: Interface,
}

/// A kernel's signature, which is the same on every architecture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The name to ask the driver for.
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// The `E` of a `#[kernel]` that returns `Result<(), E>`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether it takes a `Grid`, and so needs a cooperative launch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cooperative: bool,
    /// One entry for each `.param`. Zero-sized arguments have none.
    pub params: Vec<Param>,
    /// Present for a `#[kernel]`, whose last parameter is then [hidden](Param::hidden).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<Typed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Param {
    /// The name in the source, or `_` where the source has a pattern.
    pub name: String,
    #[serde(rename = "type")]
    pub rust_type: String,
    pub size: u64,
    pub align: u64,
    /// Whether the launcher supplies it, as a [`Hidden`](crate::launch::Hidden).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

/// What a `#[kernel]` asks of its launcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Typed {
    /// The name in the source, before any character was escaped for PTX.
    pub name: String,
    /// A fingerprint of the layout of each argument, zero-sized ones included, of the source, and of the result.
    pub layouts: Vec<String>,
    /// The only block size that it may be launched with.
    pub block: Option<[u32; 3]>,
    /// The blocks of a cluster, of which the grid must be a multiple.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
    /// The grid and the block must have size 1 in every further dimension.
    pub dimensions: u32,
    /// The bytes of dynamic shared memory that each launch needs, for buffers that do not fit statically.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub shared_bytes: u32,
    /// A second entry, for the launches of which its facts hold.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub specialized: Option<Specialized>,
    /// For a generic kernel that lists no instances, the `type_name` of a type with its generic arguments. A `_`
    /// stands for any type.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
}

impl Typed {
    pub fn new(name: String, layouts: Vec<String>, block: Option<[u32; 3]>, dimensions: u32) -> Self {
        Self {
            name,
            layouts,
            block,
            cluster: None,
            dimensions,
            shared_bytes: 0,
            specialized: None,
            instance: None,
        }
    }

    /// The fingerprint of the source.
    #[doc(hidden)]
    pub fn source(&self) -> Option<u64> {
        u64::from_str_radix(self.layouts.iter().nth_back(1)?, 16).ok()
    }
}

/// The machine code for one architecture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cubin {
    /// Such as `sm_90`.
    pub arch: String,
    pub kernels: Vec<CubinKernel>,
}

/// What `ptxas` made of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CubinKernel {
    pub name: String,
    /// Where each parameter starts. Above an alignment of 16 this depends on the architecture.
    pub param_offsets: Vec<u64>,
    pub registers: u32,
    /// How many of a block's 16 barriers it reserves, which can limit the blocks on a multiprocessor.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub barriers: u32,
    /// Bytes of stack for each thread, which the driver reserves by itself. `None` where the kernel
    /// may recurse, directly or through a pointer.
    pub stack: Option<u32>,
    /// What the host must reserve where `stack` is `None`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recursion: Option<Recursion>,
    /// The same of a `#[kernel]`'s specialized entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub specialized: Option<Box<CubinKernel>>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// A thread with `depth` recursive calls under way needs at most `base + depth * per_call` bytes of stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recursion {
    pub base: u32,
    pub per_call: u32,
    /// The part of `base` that recursion must leave: the entry's frame, and what the deepest call goes on to need.
    #[doc(hidden)]
    #[serde(default)]
    pub reserve: u32,
}

/// Why a manifest could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    #[error("not a kernel manifest: {0}")]
    Malformed(String),
    #[error("the manifest has format version {0}, but this program reads version {max}; update ptx-abi", max = Manifest::VERSION)]
    UnknownVersion(u32),
}

impl Manifest {
    pub const VERSION: u32 = 1;

    pub fn new(ptx_version: String, kernels: Vec<Kernel>, cubins: Vec<Cubin>) -> Self {
        Self {
            version: Self::VERSION,
            ptx_version,
            kernels,
            cubins,
            debug: false,
            interface: Interface::default(),
        }
    }

    /// The bytes of stack that a host reserves for each thread of a kernel: enough for eight recursive calls,
    /// and at least 4 KiB. It is zero if the driver works it out by itself, and `None` with no cubin to tell.
    pub fn stack_to_reserve(&self, kernel: &str) -> Option<u64> {
        let bytes =
            |Recursion { base, per_call, .. }| (u64::from(base) + 8 * u64::from(per_call)).max(4 << 10);
        self.most_of_recursion(kernel, bytes)
    }

    /// The most [`Recursion::reserve`] of a kernel. It is zero if that cannot recurse, and `None` with no cubin.
    #[doc(hidden)]
    pub fn stack_reserve(&self, kernel: &str) -> Option<u64> {
        self.most_of_recursion(kernel, |recursion| recursion.reserve.into())
    }

    fn most_of_recursion(&self, kernel: &str, bytes: impl Fn(Recursion) -> u64) -> Option<u64> {
        let builds = self.cubins.iter().flat_map(|cubin| &cubin.kernels).filter(|build| build.name == kernel);
        let entries = builds.flat_map(|build| [Some(build), build.specialized.as_deref()]).flatten();
        entries.map(|entry| entry.recursion.map_or(0, &bytes)).max()
    }

    pub fn from_json(text: &str) -> Result<Self, ManifestError> {
        // The version is read first, since another version may have any shape.
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let malformed = |error: serde_json::Error| ManifestError::Malformed(error.to_string());
        match serde_json::from_str::<Header>(text).map_err(malformed)?.version {
            Self::VERSION => serde_json::from_str(text).map_err(malformed),
            other => Err(ManifestError::UnknownVersion(other)),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest holds only strings, numbers and lists") + "\n"
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

impl Kernel {
    pub fn new(name: String, params: Vec<Param>) -> Self {
        Self { name, doc: String::new(), error: None, cooperative: false, params, typed: None }
    }

    /// The signature of its specialized entry.
    #[doc(hidden)]
    pub fn specialized_entry(&self) -> Option<Self> {
        let mut entry =
            Self::new(self.typed.as_ref()?.specialized.as_ref()?.name.clone(), self.params.clone());
        entry.params.last_mut()?.size = size_of::<Trailer>() as u64;
        Some(entry)
    }
}

impl Param {
    pub fn new(name: String, rust_type: String, size: u64, align: u64) -> Self {
        Self { name, rust_type, size, align, hidden: false }
    }
}

impl Cubin {
    pub fn new(arch: String, kernels: Vec<CubinKernel>) -> Self {
        Self { arch, kernels }
    }
}

impl CubinKernel {
    pub fn new(name: String, param_offsets: Vec<u64>, registers: u32, stack: Option<u32>) -> Self {
        Self { name, param_offsets, registers, barriers: 0, stack, recursion: None, specialized: None }
    }
}

impl Recursion {
    pub fn new(base: u32, per_call: u32) -> Self {
        Self { base, per_call, reserve: 0 }
    }
}
