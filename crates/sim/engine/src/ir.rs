//! The decoded form of a function: what the interpreter runs.
//!
//! One PTX statement becomes one [`Instruction`], or a few with temporary registers between them.
//! The `.param` variables of calls are registers too, eight bytes to each.

use std::sync::Arc;

pub(crate) use crate::lanes::Operand;
use crate::lanes::{CHUNK, Mask, Registers};
use crate::numeric::Mode;
use crate::numeric::tensor::Mma;
use crate::syntax::{SignatureHash, Space, Type};

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub op: Op,
    /// The destination, then the sources.
    pub operands: [Operand; 4],
    /// The guard predicate (`@p`), or [`Operand::ZERO`] if there is none.
    pub guard: Operand,
    pub guard_negated: bool,
    /// What it adds to the instruction counters: 1 for the last instruction of a PTX statement, otherwise 0.
    pub weight: u8,
    /// Further operands, as an index into [`Function::lists`]. List 0 is empty.
    pub list: u32,
    /// The scheduling priority: the diverged lanes with the lowest rank run first, so that they reconverge.
    pub rank: u32,
}

#[derive(Default)]
pub(crate) struct OperandList {
    pub outputs: Box<[Operand]>,
    pub inputs: Box<[Operand]>,
}

pub(crate) type ScalarFn = fn(Mode, u64, u64, u64) -> u64;

#[derive(Clone, Copy)]
pub(crate) enum Op {
    /// A frequent arithmetic operation, with a lane loop of its own that the host can vectorize.
    Lanewise(fn(&Registers, &[Operand; 4], Mask)),
    /// An arithmetic operation that is called once for each lane.
    Scalar(ScalarFn, Mode),
    /// An arithmetic operation that is called for each half of a packed type, such as `.f16x2`.
    Packed(ScalarFn, Mode),
    Special(Special),
    /// Operands: value, base, offset, and a bit for each unused byte. A vector's elements are the list's outputs.
    Load(Access),
    /// Operands: none, base, offset, value. A vector's elements are the list's inputs.
    Store(Access),
    /// Operands: none, base, offset. The list has the old values as outputs, and the operands as inputs.
    Atomic(Access, AtomicOp, Type),
    Fence(Order, Scope),
    /// `fence.proxy.async`.
    ProxyFence,
    /// `cp.async` of this many bytes. Operands: none, shared address, global address, bytes to read.
    CopyAsync(u8),
    /// `cp.async.commit_group`.
    CommitCopies,
    /// `cp.async.wait_group` with the number of groups that may stay pending, or `cp.async.wait_all`.
    WaitCopies(Option<u32>),
    /// Operands: none, destination, source, bytes. The list has the mbarrier, the mask of a multicast's blocks, and
    /// the coordinates of a tensor copy, whose global address is that of its map.
    CopyBulk(BulkCopy),
    CommitBulkCopies,
    WaitBulkCopies {
        /// The number of groups that may stay pending.
        newest: u32,
        only_reads: bool,
    },
    /// Whether an mbarrier's phase is over. Operands: result, base, offset, the phase's parity.
    TestPhase(Access),
    /// `mapa`. Operands: result, address, rank.
    MapAddress,
    ArriveInCluster(Order),
    WaitInCluster,
    /// For a product, operands: none, the descriptors of A and B, whether to accumulate. The list has the sums, and as
    /// inputs also A, if it is in registers.
    Warpgroup(WarpgroupOp),
    /// Operands: address, size, alignment.
    Alloca,
    StackSave,
    StackRestore,
    Branch(u32),
    /// `brx.idx`, through one of [`Function::jump_tables`].
    BranchIndexed(u32),
    /// Operands: none, the callee's address. The list has the result and the arguments.
    Call(SignatureHash),
    Return,
    Exit,
    Trap,
    Sleep,
    Nop,
    /// Operands: result, barrier number, thread count, predicate.
    Barrier(Barrier),
    /// Operands: result, member mask, value, lane. The list has whatever else the operation takes.
    Collective(Collective),
}

#[derive(Clone, Copy)]
pub(crate) struct BulkCopy {
    pub to: Space,
    pub from: Space,
    pub is_multicast: bool,
    pub reduction: Option<AtomicOp>,
    /// Unless a tensor map gives it.
    pub element: Type,
}

impl BulkCopy {
    /// The scope of its writes, if they are atomic.
    pub(crate) fn scope(self) -> Option<Scope> {
        self.reduction.map(|_| Scope::Device)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum WarpgroupOp {
    Multiply(Product),
    Fence,
    Commit,
    /// With the number of groups that may stay pending.
    Wait(u32),
    /// `setmaxnreg`.
    SetRegisters {
        count: u16,
        raises: bool,
    },
}

/// `wgmma.mma_async`. Its n follows from the number of its sums.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub mma: Mma,
    pub negates: bool,
    /// Whether A and B are contiguous along M and N, rather than K.
    pub transposes: [bool; 2],
}

/// The scope of a strong operation. `.sys` counts as `.gpu`, since the race check ignores the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Block,
    /// The race check takes it for one of the others.
    Cluster,
    Device,
}

/// The memory ordering of an access or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Weak,
    /// `ld.global.nc`.
    NonCoherent,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

impl Order {
    pub(crate) fn is_strong(self) -> bool {
        !matches!(self, Self::Weak | Self::NonCoherent)
    }

    pub(crate) fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    pub(crate) fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

/// What one lane loads, stores or updates: `count` adjacent elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub space: Space,
    /// Bytes in one element, at most 8.
    pub element: u8,
    pub count: u8,
    pub signed: bool,
    /// The base register has 32 bits.
    pub narrow_address: bool,
    pub order: Order,
    pub scope: Scope,
    /// A 32-bit access that may be part of an emulated 8-bit or 16-bit atomic.
    pub partial_word: bool,
}

impl Access {
    pub(crate) fn plain(space: Space, element: u8, count: u8) -> Self {
        let (order, scope) = (Order::Weak, Scope::Device);
        Self {
            space,
            element,
            count,
            signed: false,
            narrow_address: false,
            order,
            scope,
            partial_word: false,
        }
    }

    #[inline(always)]
    pub(crate) fn size(self) -> u64 {
        u64::from(self.element) * u64::from(self.count)
    }

    pub(crate) fn element_mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.element)
    }

    #[inline(always)]
    pub(crate) fn address_mask(self) -> u64 {
        if self.narrow_address { u32::MAX.into() } else { u64::MAX }
    }

    /// The byte mask of the whole access.
    #[inline(always)]
    pub(crate) fn bytes(self) -> u32 {
        u32::MAX >> (32 - self.size())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomicOp {
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    Add,
    /// `.add.noftz.f32`.
    AddSubnormals,
    Increment,
    Decrement,
    Min,
    Max,
    /// `mbarrier.arrive`. The operands are the arrival count and the transaction count to add.
    Arrive,
    ArriveAndDrop,
}

impl AtomicOp {
    /// Whether `cp.reduce.async.bulk` has it for global memory of this type.
    pub(crate) fn reduces_in_bulk(self, ty: Type) -> bool {
        use Type::*;
        match self {
            Self::Add => matches!(ty, U32 | S32 | U64 | F16 | BF16 | F32 | F64),
            Self::Min | Self::Max => matches!(ty, U32 | S32 | U64 | S64 | F16 | BF16),
            Self::Increment | Self::Decrement => ty == U32,
            _ => !ty.is_float() && ty.bits() >= 32,
        }
    }
}

/// The special registers. A `u8` is the axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    /// `%tid`.
    Thread(u8),
    /// `%ntid`.
    BlockSize(u8),
    /// `%ctaid`.
    Block(u8),
    /// `%nctaid`.
    GridSize(u8),
    /// `%clusterid`.
    Cluster(u8),
    /// `%nclusterid`.
    Clusters(u8),
    /// `%cluster_ctaid`.
    BlockInCluster(u8),
    /// `%cluster_nctaid`.
    ClusterSize(u8),
    /// `%cluster_ctarank`.
    Rank,
    /// `%cluster_nctarank`.
    Ranks,
    IsExplicitCluster,
    Lane,
    Warp,
    /// `%nwarpid`.
    WarpSlots,
    Multiprocessor,
    GridId,
    LanesEqual,
    LanesBelow,
    LanesAtOrBelow,
    LanesAbove,
    LanesAtOrAbove,
    ActiveMask,
    Clock {
        high: bool,
    },
    DynamicSharedSize,
    TotalSharedSize {
        with_reserved: bool,
    },
    /// Half of the address of a cooperative launch's workspace.
    Workspace {
        high: bool,
    },
    /// The generic address of this thread's local address 0.
    LocalWindow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Barrier {
    pub action: BarrierAction,
    /// `.aligned`: all threads must execute this same instruction.
    pub aligned: bool,
    /// It has a thread count, and otherwise is for the whole block.
    pub counted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BarrierAction {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}

/// A warp-synchronous operation, which the lanes of a member mask execute together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collective {
    Sync,
    Shuffle(Shuffle),
    Vote(Vote),
    MatchAny(Type),
    MatchAll(Type),
    Reduce(AtomicOp, Type),
    Elect,
    Matrix(MatrixOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixOp {
    Load { space: Space, transpose: bool },
    Store { space: Space, transpose: bool },
    Transpose,
    Multiply(Mma),
    MoveTile(Tile),
    MultiplyTiles(Mma),
}

/// A matrix in memory, for `wmma`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub space: Space,
    pub ty: Type,
    pub rows: u8,
    pub columns: u8,
    pub by_column: bool,
}

/// The location of an instruction in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub routine: u32,
    pub pc: u32,
}

/// A position in the source language, from `.loc`.
#[derive(Clone, Copy)]
pub(crate) struct SourcePosition {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// The call that this code was inlined into, as an earlier index into [`Function::positions`].
    pub inlined_at: Option<u32>,
}

/// The PTX statement and the source position that an instruction came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub ptx_line: u32,
    /// An index into [`Function::positions`]; past its end if there is none.
    pub position: u32,
    pub dataflow: Dataflow,
}

/// How the bits of a statement's result depend on those of its sources.
#[derive(Clone, Copy)]
pub(crate) struct Dataflow {
    /// The statement only copies, shifts, masks or selects bits, so taint can be tracked bit by bit.
    pub is_bitwise: bool,
    /// A bit of its result depends only on that bit and lower ones of its sources, as in an integer sum.
    pub only_carries: bool,
    /// The width of its widest source.
    pub source_bits: u8,
}

impl Dataflow {
    pub(crate) const COPY: Self = Self { is_bitwise: true, only_carries: false, source_bits: 64 };

    pub(crate) fn source_mask(self) -> u64 {
        u64::MAX >> (64 - self.source_bits)
    }
}

/// A function's registers start with its arguments, followed by its result.
#[derive(Default)]
pub(crate) struct Function {
    pub code: Vec<Instruction>,
    pub constants: Vec<[u64; CHUNK]>,
    pub lists: Vec<OperandList>,
    pub jump_tables: Vec<Vec<u32>>,
    pub register_count: u32,
    pub argument_registers: u32,
    /// The number of registers that hold the arguments and the result.
    pub passed_registers: usize,
    /// Bytes of `.local` variables.
    pub frame_bytes: u64,
    pub has_alloca: bool,
    pub never_returns: bool,
    pub uses_reserved_shared: bool,
    /// It has bulk copies or `wgmma`.
    pub uses_async_proxy: bool,
    /// One more than the highest barrier that it names by a constant.
    pub barriers: u32,
    pub origins: Vec<Origin>,
    pub positions: Vec<SourcePosition>,
    pub files: Arc<Vec<(u32, String)>>,
}

impl Function {
    /// The register for each element of a load.
    #[inline(always)]
    pub(crate) fn loaded_registers<'a>(&'a self, load: &'a Instruction, access: Access) -> &'a [Operand] {
        if access.count == 1 { &load.operands[..1] } else { &self.lists[load.list as usize].outputs }
    }

    /// The value of each element of a store.
    #[inline(always)]
    pub(crate) fn stored_operands<'a>(&'a self, store: &'a Instruction, access: Access) -> &'a [Operand] {
        if access.count == 1 { &store.operands[3..] } else { &self.lists[store.list as usize].inputs }
    }

    /// The source position of the instruction at `pc`, then each call that it was inlined into. Line 0 means
    /// that the compiler knows none, and is left out.
    pub(crate) fn source_positions(&self, pc: u32) -> impl Iterator<Item = &SourcePosition> {
        let innermost = self.positions.get(self.origins[pc as usize].position as usize);
        std::iter::successors(innermost, |position| self.positions.get(position.inlined_at? as usize))
            .filter(|position| position.line > 0)
    }

    pub(crate) fn file_name(&self, position: &SourcePosition) -> Option<&str> {
        self.files.iter().find(|file| file.0 == position.file).map(|file| file.1.as_str())
    }

    /// The branch targets of the instruction at `pc`.
    pub(crate) fn targets(&self, pc: usize) -> &[u32] {
        match &self.code[pc].op {
            Op::Branch(target) => std::slice::from_ref(target),
            Op::BranchIndexed(table) => &self.jump_tables[*table as usize],
            _ => &[],
        }
    }

    /// Whether control can go from the instruction at `pc` to the next one.
    pub(crate) fn falls_through(&self, pc: usize) -> bool {
        let Instruction { op, guard, .. } = self.code[pc];
        guard != Operand::ZERO
            || !matches!(op, Op::Branch(_) | Op::BranchIndexed(_) | Op::Return | Op::Exit | Op::Trap)
    }
}
