//! Copies a kernel, and compiles the copy for the shape that the kernel is most likely to be launched with.
//!
//! ```text
//! thread::index(); ctaid.y; __ptx_covers(0, len, threads)  =>  position along x; 0; true
//! ```
//!
//! The launch has as many dimensions as the kernel asks about, fewer than 2^31 threads along each, and a thread
//! for each part of its views. Each buffer has fewer than 2^31 elements. The block has the launcher's default size if the kernel depends on that size, and
//! otherwise any.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::builtins::{COORDINATE, COVERS, Coordinate};
use ptx_abi::specialized::{SUFFIX, Trailer};

use super::{Entry, calls_in, word};
use crate::abi::kernel::SPECIALIZABLE_ATTRIBUTE;
use crate::llvm::{self, Emitter, Machine, Node, block_of};
use crate::passes::analysis::cfg::Cfg;
use crate::passes::analysis::facts::Facts;
use crate::passes::analysis::parameters;
use crate::passes::analysis::ranges::{POSITION, Ranges, THREADS};
use crate::passes::builtins::block_facts;
use crate::passes::optimize::loops::ROTATE;

/// A longer kernel would take too long to compile twice.
const MAX_INSTRUCTIONS: usize = 3000;
/// What `Shape` chooses for threads in one, two and three dimensions.
const DEFAULT_BLOCKS: [[u32; 3]; 3] = [[256, 1, 1], [32, 8, 1], [32, 4, 2]];
pub(crate) fn make<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entries: &mut Vec<Entry<'ll>>) -> usize {
    for general in candidates(ll.module) {
        let stated = stated_dimensions(general).expect("it is a candidate");
        let name = format!("{}{SUFFIX}", Node::from(general).name());
        let function = ll.copy_kernel(machine, general, &name, size_of::<Trailer>() as u64);
        let mut entry = Entry { general, function, dimensions: 1, facts: Facts::default(), coarsening: None };
        fix_shape(ll, machine, &mut entry, stated);
        drop_stride_loops(ll, &mut entry);
        bound_sizes(ll, &mut entry);
        machine.run_on(function, &format!("simplifycfg,{ROTATE},early-cse<memssa>"));
        entries.push(entry);
    }
    entries.len()
}

/// A kernel that has no arguments, or does not tell its threads apart, has nothing to gain.
pub(crate) fn candidates<'ll>(module: &Module<'ll>) -> Vec<FunctionValue<'ll>> {
    let is_worth_it = |&kernel: &FunctionValue<'ll>| {
        stated_dimensions(kernel).is_some()
            && kernel.count_params() > 1
            && llvm::instructions(kernel).len() <= MAX_INSTRUCTIONS
            && Cfg::of(kernel)
                .is_some_and(|cfg| hot_instructions(&cfg).any(|call| call.special_register().is_some()))
    };
    llvm::kernels(module).into_iter().filter(is_worth_it).collect()
}

fn stated_dimensions(kernel: FunctionValue<'_>) -> Option<u32> {
    let attribute = kernel.get_string_attribute(AttributeLoc::Function, SPECIALIZABLE_ATTRIBUTE)?;
    attribute.get_string_value().to_str().ok()?.parse().ok()
}

fn hot_instructions<'ll>(cfg: &Cfg<'ll>) -> impl Iterator<Item = Node<'ll>> {
    cfg.blocks.iter().copied().filter(|&block| !cfg.is_no_return(block)).flat_map(llvm::contents)
}

fn fix_shape<'ll>(ll: &Emitter<'_, 'll>, machine: &Machine, entry: &mut Entry<'ll>, stated_dimensions: u32) {
    let function = entry.function;
    let number = |call: Node<'ll>, index| call.operand(index).as_constant().map(i64::cast_unsigned);
    let describe = |call| {
        Some((call, Coordinate::from_number(number(call, 0)?)?, number(call, 1).filter(|&axis| axis < 3)?))
    };
    let calls: Vec<_> = calls_in(ll, function, COORDINATE).into_iter().filter_map(describe).collect();
    let stated_block = block_facts::required_size(function);

    let of_threads =
        calls.iter().filter(|(_, coordinate, _)| *coordinate != Coordinate::Block).map(|call| call.2);
    let thread_axes = of_threads.max().unwrap_or(0) as u32 + 1;
    let of_views = calls_in(ll, function, COVERS).into_iter().filter_map(|call| number(call, 0));
    let of_block =
        stated_block.and_then(|block| block.iter().rposition(|&size| size > 1)).map(|axis| axis as u64);
    let last_axis = calls.iter().map(|call| call.2).chain(of_views).chain(of_block).max().unwrap_or(0).min(2);
    entry.dimensions = if stated_dimensions < 3 { stated_dimensions } else { last_axis as u32 + 1 };

    for (call, coordinate, axis) in calls {
        let name = match coordinate {
            Coordinate::Position => POSITION,
            Coordinate::Extent => THREADS,
            Coordinate::Index if entry.dimensions == 1 => POSITION,
            Coordinate::Count if entry.dimensions == 1 => THREADS,
            _ => {
                call.replace_instruction(Some(call.operand(2).value()));
                continue;
            }
        };
        ll.go_before(call);
        let short = match axis < entry.dimensions.into() {
            true => stand_in(ll, name, axis),
            false => word(ll, (name == THREADS).into()),
        };
        call.replace_instruction(Some(ll.cast(Op::ZExt, short, ll.int(64))));
    }
    for read in llvm::instructions(function) {
        if let Some((register, _)) = read.special_register().filter(|it| u32::from(it.1) >= entry.dimensions)
            && matches!(&*register, "tid" | "ctaid" | "ntid" | "nctaid")
        {
            read.replace_instruction(Some(word(ll, register.starts_with('n').into())));
        }
    }
    machine.run_on(function, "instsimplify,adce");

    let cfg = Cfg::of(function).expect("the kernel is defined");
    let reads_size =
        hot_instructions(&cfg).filter_map(Node::special_register).any(|(register, _)| register == "ntid");
    // For a grid of blocks in several dimensions, no size is likelier than another.
    let default =
        (reads_size && thread_axes == entry.dimensions).then(|| DEFAULT_BLOCKS[thread_axes as usize - 1]);
    entry.facts.block = stated_block.or(default);
    if let Some(size) = entry.facts.block {
        block_facts::apply_size(ll, function, size);
        // Any kernel can have 256 threads. Told of them, `ptxas` serializes loads to save registers.
        if size.iter().product::<u32>() <= 256
            && function.get_string_attribute(AttributeLoc::Function, "nvvm.minctasm").is_none()
        {
            function.remove_string_attribute(AttributeLoc::Function, "nvvm.reqntid");
        }
    }
    machine.run_on(function, "early-cse,instcombine<no-verify-fixpoint>");
}

pub(super) fn stand_in<'ll>(ll: &Emitter<'_, 'll>, name: &str, axis: u64) -> llvm::Value<'ll> {
    let call = Node::from(ll.call_symbol(name, &[word(ll, axis)], Some(ll.int(32))));
    ll.declare_pure(ll.module.get_function(name).expect("it has just been called"));
    ll.bound_result(call, 1 << 31);
    call.value()
}

fn drop_stride_loops<'ll>(ll: &Emitter<'_, 'll>, entry: &mut Entry<'ll>) {
    let cfg = Cfg::of(entry.function).expect("the kernel is defined");
    let mut ranges = Ranges::new(&cfg, &mut entry.facts);
    let mut answers = Vec::new();
    for call in calls_in(ll, entry.function, COVERS) {
        let mut covers = || {
            let point = ranges.at(block_of(call));
            let [parts, stride] = [1, 2].map(|index| ranges.read(call.operand(index), point, false));
            let (parts, stride) = (parts?, stride?);
            let room = stride.uniform()? - parts.uniform()?;
            // An empty view has nothing to gain, and `width - 1` is then known not to wrap.
            ranges.facts.atoms.exclude_zero(&parts.low);
            ranges.require(point, &[parts.premises, stride.premises, vec![room]].concat())
        };
        answers.push((call, covers().is_some()));
    }
    for (call, answer) in answers {
        call.replace_instruction(Some(ll.constant(call.value().get_type(), answer.into())));
    }
}

fn bound_sizes<'ll>(ll: &Emitter<'_, 'll>, entry: &mut Entry<'ll>) {
    for load in
        llvm::instructions(entry.function).into_iter().filter(|&load| parameters::is_size_of_buffer(load))
    {
        if let Some(size) = parameters::as_input(load) {
            entry.facts.atoms.input(size);
            ll.annotate(load.value(), "range", &[0, 1 << 31].map(|end| ll.constant(ll.int(64), end)));
        }
    }
}
