//! What is known of a kernel's parameters: the pointers in them, and the loads that may be made anywhere.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::AnyTypeEnum;
use inkwell::values::{FunctionValue, InstructionOpcode as Op};
use ptx_abi::specialized::{self, Step};
use rustc_data_structures::fx::{FxHashMap, FxIndexMap};

use crate::abi::kernel::{LENGTHS_ATTRIBUTE, SIZES_ATTRIBUTE};
use crate::llvm::{Emitter, GepFlags, Node, Type, Value, is_kernel, kind_id};

/// A fixed place in a kernel's parameter that nothing writes.
struct Place<'ll> {
    kernel: FunctionValue<'ll>,
    index: u32,
    offset: i64,
}

impl<'ll> Place<'ll> {
    fn read_by(load: Node<'ll>) -> Option<Self> {
        let is_plain_load = load.opcode() == Some(Op::Load) && load.is_plain_access();
        let kernel = load.block()?.get_parent().filter(|&function| is_plain_load && is_kernel(function))?;
        let (base, offset) = match load.operand(0) {
            gep if gep.opcode() == Some(Op::GetElementPtr) => (gep.operand(0), byte_offset(gep)?),
            base => (base, 0),
        };
        let (index, byval) = unwritten_parameter(kernel, base)?;
        let AnyTypeEnum::ArrayType(bytes) = byval.get_type_value() else { return None };
        let room = i64::from(bytes.len()) - i64::from(load.bits()?.div_ceil(8));
        (0..=room).contains(&offset).then_some(Self { kernel, index, offset })
    }

    /// Tells LLVM that no slice has more than `isize::MAX` bytes, if the place holds the length of one.
    fn bound_length(&self, ll: &Emitter<'_, 'll>, load: Value<'ll>) -> bool {
        let limits = facts_by_offset(self.kernel, self.index, LENGTHS_ATTRIBUTE);
        let Some(&limit) = limits.get(&self.offset).filter(|_| load.get_type() == ll.int(64)) else {
            return false;
        };
        if Node::from(load).loaded_range().is_none_or(|[_, end]| end.cast_unsigned() > limit) {
            ll.annotate(load, "range", &[0, u128::from(limit) + 1].map(|end| ll.constant(ll.int(64), end)));
        }
        ll.annotate(load, "noundef", &[]);
        true
    }
}

/// The index and the `byval` attribute of the aggregate parameter at `address`, if nothing writes it.
fn unwritten_parameter<'ll>(kernel: FunctionValue<'ll>, address: Node<'ll>) -> Option<(u32, Attribute)> {
    let index = kernel.get_param_iter().position(|param| address == param.into())? as u32;
    kernel.get_enum_attribute(AttributeLoc::Param(index), kind_id("readonly"))?;
    Some((index, kernel.get_enum_attribute(AttributeLoc::Param(index), kind_id("byval"))?))
}

/// Whether a load reads what the host has passed to the kernel, at any offset.
pub(crate) fn is_from_parameter(load: Node<'_>) -> bool {
    let mut base = load.operand(0);
    while base.opcode() == Some(Op::GetElementPtr) {
        base = base.operand(0);
    }
    is_kernel(load.parent_function()) && unwritten_parameter(load.parent_function(), base).is_some()
}

/// How the launcher reads an integer that is a parameter, or is loaded from one that the user has passed.
pub(crate) fn as_input(value: Node<'_>) -> Option<Step> {
    let (kernel, index, offset) = match value.as_parameter() {
        Some((kernel, index)) => (kernel, index as u32, 0),
        None => Place::read_by(value).map(|place| (place.kernel, place.index, place.offset))?,
    };
    let place = specialized::Place(index.try_into().ok()?, offset.try_into().ok()?);
    match value.bits()? {
        _ if index + 1 == kernel.count_params() => None,
        // The low half of a size is all of it.
        32 | 64 if facts_by_offset(kernel, index, SIZES_ATTRIBUTE).contains_key(&offset) => {
            Some(Step::Size(place))
        }
        bits @ (8 | 16 | 32 | 64) => Some(Step::Signed(place, (bits / 8) as u8)),
        _ => None,
    }
}

/// Whether a load gives the length of a slice or a size of a view.
pub(crate) fn is_size_of_buffer(load: Node<'_>) -> bool {
    let is_listed = |place: Place<'_>| {
        facts_by_offset(place.kernel, place.index, SIZES_ATTRIBUTE).get(&place.offset) == Some(&1)
    };
    load.bits() == Some(64) && Place::read_by(load).is_some_and(is_listed)
}

/// The offset of a word that is loaded from a kernel's last parameter.
pub(crate) fn offset_in_trailer(value: Node<'_>) -> Option<usize> {
    let place = Place::read_by(value).filter(|place| place.index + 1 == place.kernel.count_params())?;
    place.offset.try_into().ok().filter(|_| value.bits() == Some(32))
}

/// The pointers at the offsets that an attribute of `abi/kernel.rs` lists, each with its place and its number.
pub(crate) fn pointers_with<'ll>(
    kernel: FunctionValue<'ll>,
    attribute: &str,
) -> FxIndexMap<Node<'ll>, (specialized::Place, u64)> {
    let mut found = FxIndexMap::default();
    for index in 0..kernel.count_params() {
        let numbers = facts_by_offset(kernel, index, attribute);
        found.extend(pointers_in(kernel, index).into_iter().filter_map(|(pointer, offset)| {
            let place = specialized::Place(index.try_into().ok()?, offset?.try_into().ok()?);
            Some((pointer, (place, *numbers.get(&offset?)?)))
        }));
    }
    found
}

/// Whether a load cannot fault, and gives the same value anywhere.
pub(crate) fn is_fixed(load: Node<'_>) -> bool {
    Place::read_by(load).is_some()
}

/// Repeats a load of which [`is_fixed`] is true, at the emitter's position. What was known of its value stays
/// behind, since that may hold for only one variant of an enum.
pub(crate) fn repeat<'ll>(ll: &Emitter<'_, 'll>, load: Node<'ll>) -> Value<'ll> {
    let place = Place::read_by(load).expect("a fixed place");
    let param = place.kernel.get_nth_param(place.index).expect("the kernel has this parameter");
    let offset = ll.constant(ll.int(64), place.offset as u128);
    let align = load.as_instruction().and_then(|load| load.get_alignment().ok()).expect("a load");
    let copy = ll.load(
        load.value().get_type(),
        ll.gep(ll.int(8), param, &[offset], GepFlags::InBounds),
        align.into(),
    );
    place.bound_length(ll, copy);
    copy
}

/// Gives a load of a slice's length its range. Returns whether it is one.
pub(crate) fn bound_length<'ll>(ll: &Emitter<'_, 'll>, load: Node<'ll>) -> bool {
    Place::read_by(load).is_some_and(|place| place.bound_length(ll, load.value()))
}

/// The pointers that the host put into a parameter, each with its offset if that is a constant.
pub(crate) fn pointers_in<'ll>(kernel: FunctionValue<'ll>, index: u32) -> Vec<(Node<'ll>, Option<i64>)> {
    let param = kernel.get_nth_param(index).expect("the kernel has this parameter");
    if kernel.get_enum_attribute(AttributeLoc::Param(index), kind_id("byval")).is_none() {
        return Vec::from_iter(param.is_pointer_value().then_some((param.into(), Some(0))));
    }
    let (mut pointers, mut pending) = (Vec::new(), vec![(Node::from(param), Some(0i64))]);
    while let Some((address, offset)) = pending.pop() {
        for user in address.users() {
            match user.opcode() {
                Some(Op::GetElementPtr) => {
                    pending.push((user, offset.zip(byte_offset(user)).map(|(a, b)| a.wrapping_add(b))))
                }
                Some(Op::Load) if user.value().is_pointer_value() => pointers.push((user, offset)),
                // Copying an aggregate may have turned the pointer into an integer and back.
                Some(Op::Load) => {
                    let casts = user.users().into_iter().filter(|cast| cast.opcode() == Some(Op::IntToPtr));
                    pointers.extend(casts.map(|cast| (cast, offset)));
                }
                _ => {}
            }
        }
    }
    pointers
}

/// The bytes that a `getelementptr` counts, if it has one index into bytes or into arrays of bytes.
pub(crate) fn element_size(gep: Node<'_>) -> Option<i64> {
    let (element, size) = match gep.gep_element()? {
        Type::ArrayType(array) => (array.get_element_type(), i64::from(array.len())),
        other => (other, 1),
    };
    let is_byte = element.is_int_type() && element.into_int_type().get_bit_width() == 8;
    (is_byte && gep.operands().count() == 2).then_some(size)
}

pub(crate) fn byte_offset(gep: Node<'_>) -> Option<i64> {
    element_size(gep)?.checked_mul(gep.operand(1).as_constant()?)
}

/// Whether any parameter has this attribute of `abi/kernel.rs`.
pub(crate) fn has_attribute(kernel: FunctionValue<'_>, name: &str) -> bool {
    (0..kernel.count_params())
        .any(|index| kernel.get_string_attribute(AttributeLoc::Param(index), name).is_some())
}

/// Reads one of the attributes of `abi/kernel.rs`.
pub(crate) fn facts_by_offset(kernel: FunctionValue<'_>, index: u32, name: &str) -> FxHashMap<i64, u64> {
    let Some(attribute) = kernel.get_string_attribute(AttributeLoc::Param(index), name) else {
        return FxHashMap::default();
    };
    let parse = |entry: &str| {
        let (offset, number) = entry.split_once(':')?;
        Some((offset.parse().ok()?, number.parse().ok()?))
    };
    attribute.get_string_value().to_string_lossy().split(',').filter_map(parse).collect()
}
