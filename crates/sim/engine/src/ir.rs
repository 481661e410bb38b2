//! The decoded form of a function: what the interpreter runs.
//!
//! One PTX statement becomes one [`Instruction`], or a few with temporary registers between them.
//! The `.param` variables of calls are registers too, eight bytes to each.

use std::sync::Arc;

pub(crate) use crate::lanes::Operand;
use crate::lanes::{CHUNK, Mask, Registers};
use crate::numeric::Mode;
use crate::numeric::tensor::Mma;
use crate::syntax::{Shape, Space, Type};

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub op: Op,
    /// The destination, then the sources.
    pub operands: [Operand; 4],
    /// The predicate that guards it; [`Operand::ZERO`] if none does.
    pub guard: Operand,
    pub guard_negated: bool,
    /// 1 for the last instruction of a PTX statement and 0 for the others, for counting.
    pub weight: u8,
    /// Further operands, as an index into [`Function::lists`]. List 0 is empty.
    pub list: u32,
    /// Diverged threads run in this order, so that they meet again.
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
    /// A common operation, with its own loop over the lanes.
    Lanewise(fn(&Registers, &[Operand; 4], Mask)),
    /// Any other operation on values, called for each lane.
    Scalar(ScalarFn, Mode),
    /// The same, for each of the two halves of a packed type.
    Packed(ScalarFn, Mode),
    Special(Special),
    /// Operands: value, base, offset, and a bit for each unused byte. A vector's elements are the list's outputs.
    Load(Access),
    /// Operands: none, base, offset, value. A vector's elements are the list's inputs.
    Store(Access),
    /// Operands: none, base, offset. The list has the old values as outputs, and the operands as inputs.
    Atomic(Access, AtomicOp, Type),
    Fence(Order, Scope),
    /// Operands: none, shared address, global address, bytes to read. The payload is the bytes to write.
    CopyAsync(u8),
    CommitCopies,
    /// Completes the committed groups of copies but the newest few, or else every copy.
    WaitCopies(Option<u32>),
    /// Operands: none, destination, source, bytes.
    CopyBulk {
        to: Space,
        from: Space,
    },
    /// Operands: address, size, alignment.
    Alloca,
    StackSave,
    StackRestore,
    Branch(u32),
    /// Jumps through one of [`Function::jump_tables`].
    BranchIndexed(u32),
    /// Operands: none, the callee's address. The list has the result and the arguments.
    Call(Shape),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Block,
    Device,
}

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
    /// A 32-bit access that may be a compiler's way of updating one or two of the word's bytes.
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

    /// A bit for each of its bytes.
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
    /// On an `mbarrier`. The operands are a number of arrivals, and of bytes to expect.
    Arrive,
    ArriveAndDrop,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    Warp,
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
    pub aligned: bool,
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

/// An operation that the lanes named in a mask carry out together.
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

/// An instruction of the module.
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

/// Where an instruction came from.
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
    /// It only copies, shifts, masks or selects them.
    pub is_bitwise: bool,
    /// The width of its widest source.
    pub source_bits: u8,
}

impl Dataflow {
    pub(crate) const COPY: Self = Self { is_bitwise: true, source_bits: 64 };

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
    /// Those of the arguments and the result together.
    pub passed_registers: usize,
    /// Bytes of `.local` variables.
    pub frame_bytes: u64,
    pub has_alloca: bool,
    pub never_returns: bool,
    pub uses_reserved_shared: bool,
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

    /// Where control can go from the instruction at `pc`, other than to the next one.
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
