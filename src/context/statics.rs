//! Statics and constant allocations. They live in global memory, unless a static asks for constant
//! memory, and Rust sees a generic pointer.

use inkwell::module::Linkage;
use inkwell::values::{GlobalValue, InstructionOpcode, UnnamedAddress};
use rustc_abi::{Align, Size};
use rustc_codegen_ssa::traits::*;
use rustc_hir::def_id::DefId;
use rustc_middle::mir::interpret::{
    AllocId, Allocation, ConstAllocation, CtfeProvenance, GlobalAlloc, Pointer,
};
use rustc_middle::ty::layout::LayoutOf;
use rustc_middle::ty::{self, Instance};

use super::CodegenCx;
use super::functions::llvm_name;
use crate::errors;
use crate::llvm::{Node, Space, Type, Value};

/// The `link_section` of a static in constant memory.
const CONSTANT_SECTION: &str = ".const";

/// A run of an allocation.
enum Piece<'a> {
    Bytes(&'a [u8]),
    Pointer(CtfeProvenance, Size),
}

fn pieces(allocation: &Allocation) -> Vec<Piece<'_>> {
    let bytes = allocation.inspect_with_uninit_and_ptr_outside_interpreter(0..allocation.len());
    let (mut pieces, mut done) = (Vec::new(), 0);
    for &(at, provenance) in allocation.provenance().ptrs().iter() {
        let (offset, _) = bytes[at.bytes_usize()..].split_first_chunk().expect("a pointer is whole");
        pieces.push(Piece::Bytes(&bytes[done..at.bytes_usize()]));
        pieces.push(Piece::Pointer(provenance, Size::from_bytes(u64::from_le_bytes(*offset))));
        done = at.bytes_usize() + offset.len();
    }
    pieces.push(Piece::Bytes(&bytes[done..]));
    pieces.retain(|piece| !matches!(piece, Piece::Bytes([])));
    // PTX has no variable of size zero.
    if pieces.is_empty() { vec![Piece::Bytes(&[0])] } else { pieces }
}

impl<'ll> CodegenCx<'_, 'll, '_> {
    /// The address `offset` bytes into an allocation.
    pub(super) fn pointer_into(&self, id: AllocId, offset: Size) -> Value<'ll> {
        let base = match self.tcx.global_alloc(id) {
            GlobalAlloc::Memory(allocation) if allocation.inner().len() == 0 => {
                return self.const_address(allocation.inner().align.bytes().wrapping_add(offset.bytes()));
            }
            // The offset is a piece of the type's hash.
            GlobalAlloc::TypeId { .. } => return self.const_address(offset.bytes()),
            GlobalAlloc::Memory(allocation) => self.static_addr_of(allocation, None),
            GlobalAlloc::Function { instance, .. } => self.get_fn_addr(instance, None),
            GlobalAlloc::Static(def_id) => self.static_address(def_id),
            GlobalAlloc::VTable(ty, traits) => {
                let principal =
                    traits.principal().map(|bound| self.tcx.instantiate_bound_regions_with_erased(bound));
                return self.pointer_into(self.tcx.vtable_allocation((ty, principal)), offset);
            }
        };
        self.const_ptr_byte_offset(base, offset)
    }

    fn contents(&self, allocation: &Allocation) -> Vec<Value<'ll>> {
        let value = |piece| match piece {
            Piece::Bytes(bytes) => self.ll.bytes(bytes),
            Piece::Pointer(provenance, offset) => self.pointer_into(provenance.alloc_id(), offset),
        };
        pieces(allocation).into_iter().map(value).collect()
    }

    /// The type that `contents` will have, known without declaring what it points to.
    fn contents_type(&self, allocation: &Allocation) -> Type<'ll> {
        let ty = |piece| match piece {
            Piece::Bytes(bytes) => self.type_array(self.type_i8(), bytes.len() as u64),
            Piece::Pointer(..) => self.type_ptr(),
        };
        self.ll.context.struct_type(&pieces(allocation).into_iter().map(ty).collect::<Vec<_>>(), true).into()
    }

    fn add_variable(&self, ty: Type<'ll>, align: Align, space: Space, name: &str) -> GlobalValue<'ll> {
        let variable = self.ll.module.add_global(ty, Some(space.into()), name);
        variable.set_alignment(align.bytes() as u32);
        variable
    }

    fn generic_address(&self, global: GlobalValue<'ll>) -> Value<'ll> {
        self.ll.constant_cast(InstructionOpcode::AddrSpaceCast, Node::from(global).value(), self.type_ptr())
    }

    pub(super) fn anonymous_constant(&self, contents: &[Value<'ll>], align: Align) -> Value<'ll> {
        let contents = self.const_struct(contents, true);
        let variable = self.add_variable(contents.get_type(), align, Space::Global, "constant");
        variable.set_initializer(&contents);
        variable.set_constant(true);
        variable.set_linkage(Linkage::Private);
        variable.set_unnamed_address(UnnamedAddress::Global);
        self.generic_address(variable)
    }

    fn static_name(&self, def_id: DefId) -> &str {
        llvm_name(self.tcx.symbol_name(Instance::mono(self.tcx, def_id)).name)
    }

    fn static_space(&self, def_id: DefId) -> Space {
        match self.tcx.codegen_fn_attrs(def_id).link_section {
            Some(section) if section.as_str() == CONSTANT_SECTION => Space::Constant,
            _ => Space::Global,
        }
    }

    pub(super) fn declare_static(&self, def_id: DefId, linkage: Linkage) {
        // An initializer that fails has been reported, and no code is emitted after that.
        let Ok(allocation) = self.tcx.eval_static_initializer(def_id) else { return };
        let name = self.static_name(def_id);
        if self.symbol(name).is_some() {
            errors::symbol_defined_twice(self.tcx.dcx(), self.tcx.def_span(def_id), name);
        }
        let allocation = allocation.inner();
        // An atomic on a byte swaps the word around it, which must not start before the static.
        let word = if allocation.mutability.is_mut() {
            Align::from_bytes(4).expect("a power of two")
        } else {
            Align::ONE
        };
        let variable = self.add_variable(
            self.contents_type(allocation),
            allocation.align.max(word),
            self.static_space(def_id),
            name,
        );
        variable.set_linkage(linkage);
        variable.set_thread_local(self.tcx.is_thread_local_static(def_id));
    }

    /// The static's own symbol, in its state space.
    pub(crate) fn static_symbol(&self, def_id: DefId) -> GlobalValue<'ll> {
        let name = self.static_name(def_id);
        self.symbol(name).unwrap_or_else(|| {
            // A static that is nested in another one's value has no type.
            let align = match self.tcx.def_kind(def_id) {
                rustc_hir::def::DefKind::Static { nested: true, .. } => Align::ONE,
                _ => {
                    let ty =
                        Instance::mono(self.tcx, def_id).ty(self.tcx, ty::TypingEnv::fully_monomorphized());
                    self.layout_of(ty).align.abi
                }
            };
            let variable =
                self.add_variable(self.type_array(self.type_i8(), 0), align, self.static_space(def_id), name);
            variable.set_thread_local(self.tcx.is_thread_local_static(def_id));
            variable
        })
    }

    /// What an `asm!` operand that is a pointer prints as: a symbol in its own state space, and a signed offset.
    pub(crate) fn asm_symbol(&self, pointer: Pointer) -> (GlobalValue<'ll>, String) {
        let (provenance, offset) = pointer.prov_and_relative_offset();
        let base = Node::from(self.pointer_into(provenance.alloc_id(), Size::ZERO));
        let symbol =
            base.as_global().or_else(|| base.operand(0).as_global()).expect("a global or a cast of one");
        (
            symbol,
            if offset == Size::ZERO { String::new() } else { format!("{:+}", offset.bytes().cast_signed()) },
        )
    }

    pub(crate) fn static_address(&self, def_id: DefId) -> Value<'ll> {
        let symbol = self.static_symbol(def_id);
        let address = self.generic_address(symbol);
        // With `#[linkage]`, a foreign static holds the symbol's address, or null if it is missing.
        if self.tcx.codegen_fn_attrs(def_id).import_linkage.is_none() {
            return address;
        }
        if symbol.is_declaration() && symbol.get_linkage() == Linkage::External {
            symbol.set_linkage(Linkage::ExternalWeak);
        }
        self.anonymous_constant(&[address], Align::EIGHT)
    }
}

impl<'ll> StaticCodegenMethods for CodegenCx<'_, 'll, '_> {
    fn static_addr_of(&self, allocation: ConstAllocation<'_>, _: Option<&str>) -> Value<'ll> {
        let allocation = allocation.inner();
        let key: *const Allocation = allocation;
        if let Some(&address) = self.allocations.borrow().get(&key) {
            return address;
        }
        let address = self.anonymous_constant(&self.contents(allocation), allocation.align);
        self.allocations.borrow_mut().insert(key, address);
        address
    }

    fn codegen_static(&mut self, def_id: DefId) {
        let Ok(allocation) = self.tcx.eval_static_initializer(def_id) else { return };
        let variable = self.static_symbol(def_id);
        variable.set_initializer(&self.const_struct(&self.contents(allocation.inner()), true));
        variable.set_constant(allocation.inner().mutability.is_not());
        // No kernel can write constant memory, so one that may change is changed by the host.
        let is_set_by_host =
            allocation.inner().mutability.is_mut() && self.static_space(def_id) == Space::Constant;
        variable.set_externally_initialized(is_set_by_host);
    }
}
