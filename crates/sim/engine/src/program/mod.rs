//! A loaded module: its functions decoded and linked, and its variables in memory.

mod footprint;
mod link;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::footprint::Footprint;
use crate::arch::{Arch, Resources};
use crate::error::Result;
use crate::fault::FaultKind;
use crate::ir::{Function, Site};
use crate::memory::{AddressSpace, Allocation, MemoryKind, layout};
use crate::syntax::{ClusterRequirements, SignatureHash};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub offset: usize,
    pub size: usize,
}

pub struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// From `.maxntid`.
    pub max_threads: Option<u32>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    pub cluster: ClusterRequirements,
    pub target: Arch,
    /// The parameter-space address of offset 0.
    pub(crate) parameter_start: u64,
    pub(crate) routine: u32,
    /// From `.maxnreg`.
    max_registers: Option<u32>,
    /// From a cubin.
    pub(crate) compiled: Option<Resources>,
    footprint: OnceLock<Footprint>,
}

impl Kernel {
    /// The end of the last parameter. There is no padding after it.
    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.offset + last.size)
    }
}

/// The functions that the driver provides to device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SystemCall {
    Printf,
    Malloc,
    Free,
    AssertFail,
}

/// A kernel, a device function or a system call.
pub(crate) struct Routine {
    pub name: Box<str>,
    pub signature_hash: SignatureHash,
    pub is_kernel: bool,
    pub system_call: Option<SystemCall>,
    pub function: Function,
    /// The routines that it calls directly.
    callees: Vec<u32>,
    /// The signatures of its indirect calls.
    indirect_calls: Vec<SignatureHash>,
    /// The shared variables that it names.
    shared: Vec<u32>,
}

/// Variable `n` has the shared addresses from `n << SHARED_WINDOW_BITS`. The first is what the system reserves.
pub(crate) struct SharedVariable {
    pub name: Box<str>,
    /// `None` for dynamic shared memory.
    pub size: Option<u64>,
    align: u64,
    /// Where it starts among its addresses.
    pub skew: u32,
}

pub struct Module {
    pub(crate) memory: Arc<AddressSpace>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) shared: Vec<SharedVariable>,
    pub(crate) arch: Arch,
    /// The findings that have been reported under `keep_going`, so that none is repeated.
    pub(crate) reported: Mutex<FxHashSet<(FaultKind, Site, Site)>>,
    code_start: u64,
    /// The address-taken routines, by signature.
    address_taken: FxHashMap<SignatureHash, Vec<u32>>,
    kernels: Vec<Kernel>,
    kernels_by_name: FxHashMap<String, usize>,
    variables: Vec<Arc<Allocation>>,
}

impl Module {
    /// Links PTX texts, and places their variables in `memory` on behalf of `owner`.
    ///
    /// With no `device`, it is [`Arch::DEFAULT`], or a newer one if the texts need it.
    pub fn load(
        texts: &[impl AsRef<str>],
        device: Option<Arch>,
        memory: &Arc<AddressSpace>,
        owner: u64,
    ) -> Result<Self> {
        link::load(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), device, memory, owner)
    }

    /// Finds the errors in a text that do not depend on what it is linked with.
    pub fn check(text: &str) -> Result<()> {
        link::check_unit(text)
    }

    /// Takes each kernel's registers and barriers from the cubin that ptxas made of this module.
    pub fn adopt_resources(&mut self, cubin: &[u8]) {
        for (name, resources) in crate::cubin::resources(cubin) {
            if let Some(index) = self.find_kernel(&name) {
                self.kernels[index].compiled = Some(resources);
            }
        }
    }

    /// The kernel's resources in the cubin. Without a cubin: the barriers that the PTX names, and few enough
    /// registers for any block.
    pub fn resources(&self, kernel: &Kernel) -> Resources {
        kernel.compiled.unwrap_or_else(|| Resources {
            registers: kernel.max_registers.unwrap_or(u32::MAX).min(32),
            barriers: self.footprint(kernel).barriers,
        })
    }

    /// Whether the kernel can call `malloc` or `free`.
    pub fn uses_heap(&self, kernel: &Kernel) -> bool {
        self.footprint(kernel)
            .system_calls
            .iter()
            .any(|system_call| matches!(system_call, SystemCall::Malloc | SystemCall::Free))
    }

    pub fn uses_printf(&self, kernel: &Kernel) -> bool {
        self.footprint(kernel).system_calls.contains(&SystemCall::Printf)
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// An index into [`Self::kernels`].
    pub fn find_kernel(&self, name: &str) -> Option<usize> {
        self.kernels_by_name.get(name).copied()
    }

    pub fn variable(&self, name: &str) -> Option<&Arc<Allocation>> {
        self.variables.iter().find(|variable| variable.extent.name.as_deref() == Some(name))
    }

    pub fn constant_bytes(&self) -> u64 {
        self.variables.iter().filter(|v| v.kind() == MemoryKind::Constant).map(|v| v.size()).sum()
    }

    pub(crate) fn footprint<'k>(&self, kernel: &'k Kernel) -> &'k Footprint {
        kernel.footprint.get_or_init(|| Footprint::of(self, kernel.routine))
    }

    pub fn static_shared_bytes(&self, kernel: &Kernel) -> u64 {
        self.footprint(kernel).shared_bytes
    }

    /// The `.local` bytes along the kernel's deepest chain of calls, or of the kernel alone if there is
    /// no bound.
    pub fn local_bytes(&self, kernel: &Kernel) -> u64 {
        self.footprint(kernel).local_bytes
    }

    pub(crate) fn shared_address(&self, index: usize) -> u64 {
        ((index as u64) << layout::SHARED_WINDOW_BITS) + u64::from(self.shared[index].skew)
    }

    fn address_of_routine(&self, index: u32) -> u64 {
        self.code_start + u64::from(index) * layout::FUNCTION_STRIDE
    }

    #[inline]
    pub(crate) fn routine_at(&self, address: u64) -> Option<u32> {
        let offset = address.wrapping_sub(self.code_start);
        let index = offset / layout::FUNCTION_STRIDE;
        (offset.is_multiple_of(layout::FUNCTION_STRIDE) && index < self.routines.len() as u64)
            .then_some(index as u32)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.variables.iter().for_each(|variable| self.memory.release(variable));
    }
}
