//! The faults that a launch reports.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    IllegalAddress,
    MisalignedAddress,
    /// An access that its state space does not allow, such as an atomic on local memory.
    InvalidAddressSpace,
    /// An indirect call or branch to an invalid target.
    InvalidTarget,
    /// An operand that the PTX ISA leaves undefined.
    IllegalInstruction,
    StackOverflow,
    BarrierDivergence,
    WarpMask,
    Deadlock,
    Trap,
    Assertion,
    InvalidFree,
    Race,
    /// Asynchronous work that lacks a wait or a fence.
    Unawaited,
    NonCoherentRead,
    UninitializedRead,
    StepLimit,
    /// The launch needs more host memory than the simulator allows itself.
    SimulatorLimit,
    SimulatorBug,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IllegalAddress => "illegal address",
            Self::MisalignedAddress => "misaligned address",
            Self::InvalidAddressSpace => "wrong state space",
            Self::InvalidTarget => "invalid call or jump",
            Self::IllegalInstruction => "illegal operand",
            Self::StackOverflow => "stack overflow",
            Self::BarrierDivergence => "barrier divergence",
            Self::WarpMask => "wrong warp mask",
            Self::Deadlock => "deadlock",
            Self::Trap => "trap",
            Self::Assertion => "failed assertion",
            Self::InvalidFree => "invalid free",
            Self::Race => "data race",
            Self::Unawaited => "unfinished asynchronous operation",
            Self::NonCoherentRead => "non-coherent read of written memory",
            Self::UninitializedRead => "read of uninitialized memory",
            Self::StepLimit => "step limit reached",
            Self::SimulatorLimit => "limit of the simulator reached",
            Self::SimulatorBug => "bug in the simulator",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub kind: FaultKind,
    pub kernel: String,
    /// The threads and accesses involved, with their backtraces.
    pub details: String,
}

pub(crate) type Result<T> = std::result::Result<T, Box<Report>>;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in kernel `{}`", self.kind, self.kernel)?;
        self.details.lines().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl std::error::Error for Report {}
