//! Finds the kernels in which a thread may wait for another, and the functions that may end a thread.
//!
//! A thread may wait at a barrier or a warp operation, in a loop on an atomic or a volatile read, or in code that
//! we cannot see. An atomic whose result is thrown away, as in a histogram, waits for nothing.
//!
//! A panic stops those that wait for its thread. It must trap if they may be in code that we cannot see, or if it
//! could leave a lock held in a static, for which later launches would wait.
//!
//! This runs before inlining, so that debug and release builds agree. `fetch_add` is then a function
//! that returns its atomic's result, and each call of it is judged as the atomic itself would be.

use inkwell::AtomicOrdering;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::builtins::{LIBRARY_ASM, OnPanic, PREFIX, RUNTIME_PREFIX};
use rustc_data_structures::fx::{FxHashSet, FxIndexMap};

use super::call_graph::{CallGraph, is_address_taken};
use super::reachability::reachable;
use crate::abi::C_ABI_ATTRIBUTE;
use crate::llvm::{self, Node, Space, address_space, kind_id};
use crate::passes::builtins::barriers::is_barrier;

/// The functions that the CUDA driver provides.
pub(crate) const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// What a panic must do in each kernel whose threads may wait.
pub(crate) fn kernels_that_may_wait<'ll>(module: &Module<'ll>) -> FxIndexMap<FunctionValue<'ll>, OnPanic> {
    let graph = CallGraph::new(module).without_calls_of(is_runtime);
    let reaching = |test: fn(Node<'_>) -> bool| {
        graph.kernels_reaching(|function| llvm::instructions(function).into_iter().any(test))
    };
    let polling = functions_that_poll(module);
    let polling = graph.kernels_reaching(|function| polling.contains(&function));
    let is_static = |node: &Node<'_>| {
        let is_global = address_space(node.value()) == Some(Space::Global);
        is_global && node.as_variable().is_some_and(|variable| !variable.is_constant())
    };
    let may_lock = |kernel: &FunctionValue<'ll>| {
        let reached = reachable([Node::from(*kernel)], Node::references);
        // One that is only read is no lock, such as the hook that `std` calls when the heap is full.
        let may_write = |user: Node<'ll>| match user.opcode().filter(|_| user.as_instruction().is_some()) {
            Some(opcode) => opcode != Op::Load && reached.contains(&Node::from(user.parent_function())),
            None => true,
        };
        reached.iter().any(|node| is_static(node) && node.users().into_iter().any(may_write))
    };

    let meeting = reaching(|node| is_barrier(node) || is_warp_operation(node));
    let stopping = meeting.into_iter().chain(polling.iter().copied()).map(|kernel| (kernel, OnPanic::Stop));
    let unseen = graph.kernels_reaching(is_opaque).into_iter().chain(reaching(is_opaque_asm));
    let trapping =
        unseen.chain(polling.iter().copied().filter(may_lock)).map(|kernel| (kernel, OnPanic::Trap));
    stopping.chain(trapping).collect()
}

/// Those that use the result of an atomic or a volatile read.
fn functions_that_poll<'ll>(module: &Module<'ll>) -> FxHashSet<FunctionValue<'ll>> {
    let mut waiting = FxHashSet::default();
    let mut reads: Vec<Node<'ll>> = module
        .get_functions()
        .flat_map(llvm::instructions)
        .filter(|&node| sees_other_threads(node))
        .collect();
    let mut returning = FxHashSet::default();
    while let Some(read) = reads.pop() {
        let function = read.parent_function();
        match fate(read) {
            Fate::Dropped => {}
            Fate::Returned if !is_address_taken(function.into()) => {
                if returning.insert(function) && !is_runtime(function) {
                    reads.extend(Node::from(function).users());
                }
            }
            Fate::Returned | Fate::Used => drop(waiting.insert(function)),
        }
    }
    waiting
}

pub(crate) fn is_runtime(function: FunctionValue<'_>) -> bool {
    Node::from(function).name().starts_with(RUNTIME_PREFIX)
}

/// True of barriers and warp operations, and of outside functions, which may hold one.
pub(crate) fn is_opaque(function: FunctionValue<'_>) -> bool {
    let name = Node::from(function).name();
    function.count_basic_blocks() == 0
        && function.get_enum_attribute(AttributeLoc::Function, kind_id("convergent")).is_some()
        && !SYSTEM_CALLS.contains(&&*name)
        && !name.starts_with(PREFIX)
        // Convergent only so that no pass copies it.
        && !name.starts_with("llvm.is.constant")
}

/// True of a function that another compiler or `global_asm!` defines, which may do anything.
pub(crate) fn is_outside_code(function: FunctionValue<'_>) -> bool {
    is_opaque(function) && !Node::from(function).name().starts_with("llvm.")
}

/// Whether a function itself may end its thread. Code that we cannot see may. A panic does not count, since it
/// ends those that wait for it.
pub(crate) fn may_exit(function: FunctionValue<'_>) -> bool {
    let exits = |node: Node<'_>| match node.callee() {
        Some(callee) if callee.is_inline_asm() => {
            callee.asm_text().unwrap_or_default().windows(4).any(|word| word == b"exit" || word == b"call")
        }
        Some(callee) if callee.as_function().is_some() => node.calls("llvm.nvvm.exit"),
        // Only a pointer of the C ABI can lead out of the module.
        Some(_) => node
            .as_call()
            .is_some_and(|call| call.get_string_attribute(AttributeLoc::Function, C_ABI_ATTRIBUTE).is_some()),
        None => node.opcode() == Some(Op::CallBr),
    };
    is_outside_code(function) || llvm::instructions(function).into_iter().any(exits)
}

fn is_opaque_asm(instruction: Node<'_>) -> bool {
    let is_foreign = |text: &[u8]| !text.is_empty() && !text.starts_with(LIBRARY_ASM.as_bytes());
    let is_opaque = |asm: Node<'_>| asm.asm_text().is_some_and(is_foreign) && asm.asm_has_side_effects();
    instruction.opcode() == Some(Op::CallBr)
        || (instruction.callee().is_some_and(is_opaque) && !is_barrier(instruction))
}

/// Whether this is assembly of `ptx-device`, with an instruction that starts so.
pub(crate) fn has_instruction(call: Node<'_>, start: &str) -> bool {
    let text =
        call.callee().and_then(Node::asm_text).and_then(|text| text.strip_prefix(LIBRARY_ASM.as_bytes()));
    text.is_some_and(|text| {
        text.split(u8::is_ascii_whitespace).any(|word| word.starts_with(start.as_bytes()))
    })
}

/// Whether the lanes of a warp wait for each other here. The library has one of these before each matrix instruction.
pub(crate) fn is_warp_operation(call: Node<'_>) -> bool {
    ["shfl.", "vote.", "match.", "bar.warp."].into_iter().any(|start| has_instruction(call, start))
}

pub(crate) fn sees_other_threads(instruction: Node<'_>) -> bool {
    match instruction.opcode() {
        Some(Op::AtomicRMW | Op::AtomicCmpXchg) => true,
        Some(Op::Load) => {
            // A `PlainCell` is read without order, and no thread may wait on one.
            instruction.orderings().is_some_and(|(ordering, _)| ordering != AtomicOrdering::Unordered)
                || instruction.as_instruction().is_some_and(|load| load.get_volatile() == Ok(true))
        }
        // A volatile copy has its flag last.
        _ if instruction.calls("llvm.memcpy") || instruction.calls("llvm.memmove") => {
            instruction.operand(3).as_constant() != Some(0)
        }
        _ => instruction.calls("llvm.nvvm.atomic"),
    }
}

pub(crate) fn is_used(read: Node<'_>) -> bool {
    !matches!(fate(read), Fate::Dropped)
}

enum Fate {
    Dropped,
    Returned,
    Used,
}

/// Follows a value through the instructions that only reshape it.
fn fate(read: Node<'_>) -> Fate {
    if read.as_value().is_none() {
        return Fate::Used;
    }
    let (mut fate, mut seen, mut pending) = (Fate::Dropped, FxHashSet::default(), read.users());
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(Op::Return) => fate = Fate::Returned,
            Some(
                Op::Phi
                | Op::ExtractValue
                | Op::InsertValue
                | Op::BitCast
                | Op::IntToPtr
                | Op::PtrToInt
                | Op::Trunc
                | Op::ZExt
                | Op::ICmp,
            ) => pending.extend(seen.insert(user).then(|| user.users()).into_iter().flatten()),
            _ => return Fate::Used,
        }
    }
    fate
}
