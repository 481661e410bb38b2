//! Keeps panic messages without `core::fmt`, and so without a stack.
//!
//! ```text
//! panic_fmt("{} of {}", [(&i, fmt), (&n, fmt)], at)  =>  __ptx_runtime_panic("_ of _", "", i, n, 0, at)
//! ```
//!
//! A `panic!` with arguments builds an array of values and formatting functions on the stack, and
//! passes it with a constant template. Each such call becomes one that passes the template's text,
//! up to three integers and one string, all in registers. The host puts them together.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::InstructionOpcode as Op;
use ptx_abi::builtins::RUNTIME_PANIC;
use ptx_abi::launch::marker;
use rustc_data_structures::fx::FxHashMap;

use crate::llvm::{Emitter, GepFlags, Machine, Node, Space, Value, enum_attribute};
use crate::passes::analysis::parameters::byte_offset;

/// The size of a `core::fmt::rt::Argument`: the value's address, then the function that formats it.
const ARGUMENT_SIZE: i64 = 16;

fn rust_name(function: Node<'_>) -> String {
    format!("{:#}", rustc_demangle::demangle(&function.name()))
}

pub(crate) fn shorten(ll: &Emitter<'_, '_>, machine: &Machine) {
    let Some(report) = ll.module.get_function(RUNTIME_PANIC) else { return };
    let mut entries = Vec::new();
    for function in ll.module.get_functions() {
        let name = rust_name(function.into());
        if ["<core::fmt::rt::Argument>::", "<core::fmt::Arguments>::new"].iter().any(|f| name.starts_with(f))
        {
            // rustc has not inlined these in an incremental or an unoptimized build.
            function.add_attribute(AttributeLoc::Function, enum_attribute(ll.context, "alwaysinline", 0));
        } else if ["core::panicking::panic_fmt", "core::panicking::panic_nounwind_fmt"].contains(&&*name) {
            entries.push(function);
        }
    }
    // Local functions that nothing calls yet would be dropped.
    let kept = entries.iter().copied().chain([report]);
    kept.clone().for_each(|function| function.set_linkage(Linkage::External));
    machine.run(ll.module, "always-inline,function(sroa,instsimplify)");
    kept.for_each(|function| function.set_linkage(Linkage::Internal));

    for entry in entries.into_iter().map(Node::from) {
        for call in entry.users().into_iter().filter(|user| user.callee() == Some(entry)) {
            let Some(pieces) = template_of(call).constant_bytes().and_then(parse_template) else { continue };
            if call.operand(1).opcode() != Some(Op::Alloca) {
                continue;
            }
            ll.go_before(call);
            let location = call.operand(call.as_call().expect("a call").count_arguments() as usize - 1);
            let mut arguments = Message::of(ll, &pieces, call.operand(1)).into_arguments(ll);
            arguments.push(location.value());
            ll.call_function(report, &arguments);
            call.replace_instruction(None);
        }
    }
}

/// An incremental build passes it through a pair with the array, which `instsimplify` does not take apart.
fn template_of(call: Node<'_>) -> Node<'_> {
    let template = call.operand(0);
    let pair = template.extracted_field().filter(|&field| field == 0).map(|_| template.operand(0));
    let pair =
        pair.filter(|pair| pair.opcode() == Some(Op::InsertValue) && pair.operand(1) == call.operand(1));
    let constant = pair.map(|pair| pair.operand(0)).filter(|constant| constant.opcode().is_none());
    constant.and_then(|constant| constant.operands().next()).unwrap_or(template)
}

#[derive(Debug, PartialEq)]
enum Piece<'a> {
    Text(&'a [u8]),
    /// An index into the array of arguments.
    Argument(u16),
    /// One with a width or the like. Without that it could mislead: `1.{:03}` of 5 is not `1.5`.
    WithOptions,
}

/// Reads the encoding that `core::fmt::Arguments` documents.
fn parse_template(mut rest: &[u8]) -> Option<Vec<Piece<'_>>> {
    const LONG_TEXT: u8 = 0x80;
    const PLACEHOLDER: u8 = 0xc0;
    /// The flag and the size of the fields that come before the index: options, width and precision.
    const FIELDS: [(u8, usize); 3] = [(1, 4), (2, 2), (4, 2)];
    const HAS_INDEX: u8 = 8;

    let number = |rest: &mut &[u8]| Some(u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?));
    let (mut pieces, mut next) = (Vec::new(), 0);
    loop {
        match *rest.split_off_first()? {
            0 => return Some(pieces),
            length @ ..LONG_TEXT => pieces.push(Piece::Text(rest.split_off(..usize::from(length))?)),
            LONG_TEXT => {
                let length = number(&mut rest)?;
                pieces.push(Piece::Text(rest.split_off(..usize::from(length))?));
            }
            flags @ PLACEHOLDER.. => {
                let skipped: usize =
                    FIELDS.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, size)| size).sum();
                rest = rest.get(skipped..)?;
                let index = if flags & HAS_INDEX != 0 { number(&mut rest)? } else { next };
                pieces.push(if skipped == 0 { Piece::Argument(index) } else { Piece::WithOptions });
                next = index.wrapping_add(1);
            }
            _ => return None,
        }
    }
}

/// The arguments that the host can format.
enum Kind {
    Integer { bits: u64, signed: bool },
    String,
}

impl Kind {
    fn of(formatter: Node<'_>) -> Option<Self> {
        let name = rust_name(formatter);
        if name == "<&str as core::fmt::Display>::fmt" {
            return Some(Self::String);
        }
        let ty = [" as core::fmt::Display>::fmt", " as core::fmt::Debug>::fmt"]
            .iter()
            .find_map(|suffix| name.strip_prefix('<')?.strip_suffix(suffix))?;
        let bits = match ty.strip_prefix(['u', 'i'])? {
            "size" => 64,
            width => width.parse().ok().filter(|&bits| bits <= 64)?,
        };
        Some(Self::Integer { bits, signed: ty.starts_with('i') })
    }
}

#[derive(Default)]
struct Message<'ll> {
    text: Vec<u8>,
    operands: Vec<Value<'ll>>,
    detail: Option<[Value<'ll>; 2]>,
}

impl<'ll> Message<'ll> {
    /// Loads what it keeps of `array`, at the emitter's position.
    fn of(ll: &Emitter<'_, 'll>, pieces: &[Piece<'_>], array: Node<'ll>) -> Self {
        let formatters = stored_functions(array);
        let (mut message, mut markers) = (Self::default(), FxHashMap::default());
        for piece in pieces {
            match *piece {
                Piece::Text(text) => message.text.extend(text),
                Piece::WithOptions => message.text.push(marker::OMITTED),
                Piece::Argument(index) => {
                    let offset = i64::from(index) * ARGUMENT_SIZE;
                    let kind = formatters.get(&(offset + 8)).copied().flatten().and_then(Kind::of);
                    let keep = || kind.and_then(|kind| message.keep(ll, kind, array.value(), offset));
                    let marker = *markers.entry(index).or_insert_with(keep);
                    message.text.push(marker.unwrap_or(marker::OMITTED));
                }
            }
        }
        message
    }

    /// The marker for the argument at `offset`, if there is room for it.
    fn keep(&mut self, ll: &Emitter<'_, 'll>, kind: Kind, array: Value<'ll>, offset: i64) -> Option<u8> {
        let (pointer, word) = (ll.pointer(Space::Generic), ll.int(64));
        let at = |base, offset: i64| {
            ll.gep(ll.int(8), base, &[ll.constant(word, offset as u128)], GepFlags::InBounds)
        };
        let value = || ll.load(pointer, at(array, offset), 8);
        match kind {
            Kind::Integer { bits, signed } if self.operands.len() < marker::OPERANDS => {
                self.operands.push(ll.resize_int(ll.load(ll.int(bits), value(), bits / 8), word, signed));
                Some(if signed { marker::SIGNED } else { marker::UNSIGNED } + self.operands.len() as u8 - 1)
            }
            Kind::String if self.detail.is_none() => {
                let string = value();
                self.detail = Some([ll.load(pointer, string, 8), ll.load(word, at(string, 8), 8)]);
                Some(marker::DETAIL)
            }
            Kind::Integer { .. } | Kind::String => None,
        }
    }

    fn into_arguments(mut self, ll: &Emitter<'_, 'll>) -> Vec<Value<'ll>> {
        let (text, word) = (ll.global_text(&self.text), ll.int(64));
        self.operands.resize(marker::OPERANDS, word.const_zero());
        let detail = self.detail.unwrap_or([text, word.const_zero()]);
        [&[text, ll.constant(word, self.text.len() as u128)], &detail[..], &self.operands].concat()
    }
}

/// By offset, the function that is stored in a stack slot: `None` where anything else is too.
fn stored_functions(slot: Node<'_>) -> FxHashMap<i64, Option<Node<'_>>> {
    let (mut stored, mut pending) = (FxHashMap::default(), vec![(slot, 0)]);
    while let Some((address, offset)) = pending.pop() {
        for user in address.users() {
            if let Some(step) = byte_offset(user) {
                pending.push((user, offset + step));
            } else if user.opcode() == Some(Op::Store) && user.operand(1) == address {
                let function = Some(user.operand(0)).filter(|value| value.as_function().is_some());
                stored
                    .entry(offset)
                    .and_modify(|old| *old = function.filter(|_| *old == function))
                    .or_insert(function);
            } else if user.opcode() == Some(Op::GetElementPtr) || user.calls("llvm.mem") {
                return FxHashMap::default();
            }
        }
    }
    stored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_are_read_as_core_documents_them() {
        use Piece::*;
        assert_eq!(
            parse_template(b"\x06hello \xC0\x01\n\x00").unwrap(),
            [Text(b"hello "), Argument(0), Text(b"\n")]
        );
        assert_eq!(
            parse_template(b"\xC2\x05\0\xC8\x04\0\xC0\0").unwrap(),
            [WithOptions, Argument(4), Argument(5)]
        );
        assert_eq!(parse_template(b"\x80\x02\0ab\0").unwrap(), [Text(b"ab")]);
        assert_eq!(parse_template(b"\x06hello"), None);
    }
}
