//! Loads, stores, asynchronous copies and the stack.

use super::operands::{Fit, Operands, Role};
use super::scope::Binding;
use super::{Decoder, convert, integer, movement};
use crate::error::Result;
use crate::ir::{Access, Op, Operand, Order};
use crate::syntax::Type::{self, *};
use crate::syntax::{Space, Token};

const STORABLE: [Type; 15] = [B8, B16, B32, B64, B128, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64];

const L1_EVICTION: &[&str] =
    &["L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"];
const L2_EVICTION: &[&str] = &["L2::evict_normal", "L2::evict_first", "L2::evict_last"];
const PREFETCH_SIZES: &[&str] = &["L2::64B", "L2::128B", "L2::256B"];

pub(super) enum Address {
    /// A base and an offset.
    Memory([Operand; 2]),
    /// A byte offset within the registers, from `first` on, that hold a `.param` variable.
    Parameter { first: u32, offset: u32 },
}

impl Decoder<'_, '_> {
    /// Reads `[base + offset]`. A generic access to a named variable takes that variable's state space.
    fn address(&mut self, access: &mut Access) -> Result<Address> {
        self.next_operand()?;
        self.lexer.expect('[')?;
        if access.space == Space::Param && !self.routine.is_kernel {
            access.space = Space::Local;
        }
        let Token::Name(name) = self.lexer.token else {
            self.ensure(access.space == Space::Local, "only a local address can be a number")?;
            let address = self.lexer.integer()?;
            self.lexer.expect(']')?;
            return Ok(Address::Memory([self.literal(address as u64), Operand::ZERO]));
        };
        self.lexer.advance();
        let offset = self.lexer.offset()?;
        self.lexer.expect(']')?;
        let base = match self.resolve(name)? {
            Binding::Register(register) => {
                let is_address =
                    matches!(register.ty, B32 | B64 | U32 | U64 | S32 | S64) && register.vector == 1;
                self.ensure(is_address, "an address needs an integer register of 32 or 64 bits")?;
                access.narrow_address = register.ty.bits() == 32;
                Operand::register(register.first)
            }
            Binding::Parameter { first, size, formal, .. }
                if matches!(access.space, Space::Param | Space::Local) =>
            {
                let role = if self.statement.opcode == "st" { Role::Write } else { Role::Read };
                self.ensure(
                    formal.is_none_or(|allowed| allowed == role),
                    "a function only reads its parameters and only writes its result",
                )?;
                // LLVM rounds the last access to a small aggregate up, which ptxas allows.
                let fits = offset >= 0
                    && (offset as u64) < size
                    && offset as u64 + access.size() <= size.next_multiple_of(8);
                self.ensure(fits, "the access is outside the parameter")?;
                // ptxas keeps these in 32-bit registers, and nvcc relies on that for packed structures.
                self.ensure(
                    (offset as u64).is_multiple_of(if access.element == 8 {
                        4
                    } else {
                        access.element.into()
                    }),
                    "the offset is misaligned",
                )?;
                return Ok(Address::Parameter { first, offset: offset as u32 });
            }
            binding => {
                let (base, space) = self.address_of(name, binding, 0)?;
                let is_generic = |space| access.space == Space::Generic && space != Space::Const;
                let space = space.filter(|&space| space == access.space || is_generic(space));
                access.space =
                    space.ok_or_else(|| self.unsupported(&format!("`{name}` is in another state space")))?;
                base
            }
        };
        Ok(Address::Memory([base, self.literal(offset as u64)]))
    }

    pub(super) fn memory_address(&mut self, access: &mut Access) -> Result<[Operand; 2]> {
        match self.address(access)? {
            Address::Memory(address) => Ok(address),
            Address::Parameter { .. } => Err(self.unsupported("only `ld` and `st` can reach a parameter")),
        }
    }

    /// Reads an address, and computes it into one operand.
    pub(super) fn effective_address(&mut self, space: &mut Space) -> Result<Operand> {
        let mut access = Access::plain(*space, 1, 1);
        let address = self.memory_address(&mut access)?;
        let sum = self.compute(integer::add(), &address);
        *space = access.space;
        Ok(if access.narrow_address { self.compute(convert::extend(U32), &[sum]) } else { sum })
    }

    /// Consumes at most one cache hint of each of these kinds. Hints change no value, and apply only to
    /// global memory. Returns whether a cache-policy operand follows.
    pub(super) fn cache_modifiers(&mut self, space: Space, kinds: &[&[&str]]) -> bool {
        if !matches!(space, Space::Generic | Space::Global) {
            return false;
        }
        for hints in kinds {
            self.modifier(|word| hints.contains(&word).then_some(()));
        }
        self.flag("L2::cache_hint")
    }

    pub(super) fn cache_policy(&mut self, is_present: bool) -> Result<()> {
        if is_present { self.source(B64).map(drop) } else { Ok(()) }
    }

    /// Returns the access, its type, its number of elements, and whether a policy operand follows.
    fn access(&mut self, role: Role) -> Result<(Access, Type, u8, bool)> {
        let (space, count, ty) = (self.space(), self.vector(), self.ty(&STORABLE)?);
        let parts = ty.bits().div_ceil(64) as u8;
        let mut access = Access::plain(space, ty.bytes() as u8 / parts, count * parts);
        access.signed = ty.is_signed();
        let (is_load, is_global) = (role == Role::Write, matches!(space, Space::Generic | Space::Global));
        let may_be_wide = is_global && access.size() == 32 && matches!(ty.bits(), 32 | 64);
        self.ensure(access.size() <= 16 || may_be_wide, "the vector is too long")?;
        if self.statement.opcode == "ldu" {
            self.ensure(is_global, "it reads only global memory")?;
            return Ok((Access { order: Order::NonCoherent, ..access }, ty, count, false));
        }
        if is_global && self.flag("mmio") {
            self.required_flag("relaxed")?;
            self.required_flag("sys")?;
            access.order = Order::Relaxed;
        } else if let Some(order) = self.order() {
            let fits =
                order == Order::Relaxed || order == if is_load { Order::Acquire } else { Order::Release };
            self.ensure(fits, "the ordering does not fit")?;
            (access.order, access.scope) =
                (order, self.scope().ok_or_else(|| self.unsupported("it needs a scope"))?);
        } else if self.flag("volatile") {
            // No other thread can see local memory.
            access.order = if space == Space::Local { Order::Weak } else { Order::Relaxed };
        } else if is_load && space == Space::Global && self.flag("nc") {
            access.order = Order::NonCoherent;
        } else {
            self.flag("weak");
        }
        let is_shareable = matches!(space, Space::Generic | Space::Global | Space::Shared);

        self.ensure(is_shareable || !access.order.is_strong(), "the state space has no ordering")?;
        let operators: &[&str] =
            if is_load { &["ca", "cg", "cs", "lu", "cv"] } else { &["wb", "cg", "cs", "wt"] };
        self.modifier(|word| operators.contains(&word).then_some(()));
        let l2_eviction = if may_be_wide { L2_EVICTION } else { &[] };
        let sizes = if is_load { PREFETCH_SIZES } else { &[] };
        Ok((access, ty, count, self.cache_modifiers(space, &[L1_EVICTION, l2_eviction, sizes])))
    }

    pub(super) fn load(&mut self) -> Result<()> {
        let (mut access, ty, count, has_policy) = self.access(Role::Write)?;
        let values = self.elements(Role::Write, ty, count, Fit::Wider)?;
        match self.address(&mut access)? {
            Address::Memory([base, offset]) => {
                let unused = self.literal((access.bytes() & !self.statement.used_bytes).into());
                match values[..] {
                    [value] => self.emit(Op::Load(access), &[value, base, offset, unused]),
                    _ => self.emit_with_list(
                        Op::Load(access),
                        &[Operand::ZERO, base, offset, unused],
                        &values,
                        &[],
                    ),
                }
            }
            Address::Parameter { first, offset } => {
                for (value, mut register, shift) in self.parameter_fields(first, offset, access, values) {
                    if shift != Operand::ZERO && access.element == 8 {
                        let join = lanewise!(|low: u64, high: u64| low >> 32 | high << 32);
                        register = self.compute(join, &[register, following(register)]);
                    } else if shift != Operand::ZERO {
                        register = self.compute(movement::shift_down(), &[register, shift]);
                    }
                    self.emit(convert::extend(ty), &[value, register]);
                }
            }
        }
        self.cache_policy(has_policy)
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let (mut access, ty, count, has_policy) = self.access(Role::Read)?;
        let address = self.address(&mut access)?;
        let values = self.elements(Role::Read, ty, count, Fit::Wider)?;
        match address {
            Address::Memory([base, offset]) => {
                self.ensure(
                    !matches!(access.space, Space::Const | Space::Param),
                    "the state space is read-only",
                )?;
                match values[..] {
                    [value] => self.emit(Op::Store(access), &[Operand::ZERO, base, offset, value]),
                    _ => self.emit_with_list(Op::Store(access), &[Operand::ZERO, base, offset], &[], &values),
                }
            }
            Address::Parameter { first, offset } => {
                for (value, register, shift) in self.parameter_fields(first, offset, access, values) {
                    let insert = by_type!(access.element, T => lanewise!(|old: u64, value: T, shift: u64| {
                        old & !(u64::from(T::MAX) << (shift & 63)) | u64::from(value) << (shift & 63)
                    }); 1 => u8, 2 => u16; u32);
                    match access.element {
                        8 if shift == Operand::ZERO => self.copy(register, value),
                        8 => {
                            let low = lanewise!(|old: u64, value: u64| old & 0xffff_ffff | value << 32);
                            let high = lanewise!(|old: u64, value: u64| old >> 32 << 32 | value >> 32);
                            self.emit(low, &[register, register, value]);
                            self.emit(high, &[following(register), following(register), value]);
                        }
                        _ => self.emit(insert, &[register, register, value, shift]),
                    }
                }
            }
        }
        self.cache_policy(has_policy)
    }

    /// Pairs each value with the register of a `.param` variable that holds it, and its bit position there.
    fn parameter_fields(
        &mut self,
        first: u32,
        offset: u32,
        access: Access,
        values: Operands,
    ) -> smallvec::SmallVec<[(Operand, Operand, Operand); 4]> {
        let offsets = (offset..).step_by(access.element.into());
        let field = |(value, at): (Operand, u32)| {
            (value, Operand::register(first + at / 8), self.literal((at % 8 * 8).into()))
        };
        values.into_iter().zip(offsets).map(field).collect()
    }

    pub(super) fn copy_async(&mut self) -> Result<()> {
        self.required_flag("async")?;
        if self.flag("bulk") {
            self.copy_in_bulk()?;
        } else if self.flag("mbarrier") {
            self.arrive_after_copies()?;
        } else if self.flag("commit_group") {
            self.emit(Op::CommitCopies, &[]);
        } else if self.flag("wait_all") {
            self.emit(Op::WaitCopies(None), &[]);
        } else if self.flag("wait_group") {
            let pending = self.immediate()?;
            self.emit(Op::WaitCopies(Some(pending as u32)), &[]);
        } else {
            let sizes: &[i64] = self.required(&[("ca", &[4, 8, 16][..]), ("cg", &[16])])?;
            let (mut to, mut from) = (self.space(), self.space());
            self.ensure(
                (to, from) == (Space::Shared, Space::Global),
                "it copies from global to shared memory",
            )?;
            let has_policy = self.cache_modifiers(from, &[PREFETCH_SIZES]);
            let (to, from, size) =
                (self.effective_address(&mut to)?, self.effective_address(&mut from)?, self.immediate()?);
            self.ensure(sizes.contains(&size), "it cannot copy this many bytes")?;
            let read = self.bytes_to_read(size as u64)?;
            self.emit(Op::CopyAsync(size as u8), &[Operand::ZERO, to, from, read]);
            self.cache_policy(has_policy)?;
        }
        Ok(())
    }

    /// The optional `src-size` or `ignore-src` operand of `cp.async`, as a number of bytes.
    fn bytes_to_read(&mut self, size: u64) -> Result<Operand> {
        let (all, mut ahead) = (self.literal(size), self.lexer.clone());
        if !ahead.eat(',') {
            return Ok(all);
        }
        ahead.eat('!');
        match ahead.name().ok().and_then(|name| self.lookup(name)) {
            Some(Binding::Register(register)) if register.ty.bits() == 64 => Ok(all),
            Some(Binding::Register(register)) if register.ty == Pred => {
                self.require("ignore-src")?;
                let ignores = self.source(Pred)?;
                Ok(self.compute(
                    lanewise!(|ignores: bool, all: u64| if ignores { 0 } else { all }),
                    &[ignores, all],
                ))
            }
            _ => self.checked_source(|read| u64::from(read) <= size),
        }
    }

    pub(super) fn cache_hint(&mut self) -> Result<()> {
        if self.statement.opcode == "createpolicy" {
            self.required_flag("fractional")?;
            let priorities = ["L2::evict_first", "L2::evict_unchanged", "L2::evict_last", "L2::evict_normal"];
            self.required(&priorities.map(|name| (name, ())))?;
            self.modifier(|word| priorities[..2].contains(&word).then_some(()));
            let ty = self.ty(&[B64])?;
            let policy = self.destination(ty)?;
            if self.lexer.is(',') {
                self.source(F32)?;
            }
            self.copy(policy, Operand::ZERO);
            return Ok(());
        }
        let mut space = self.space();
        if self.statement.opcode == "prefetch" && self.flag("tensormap") {
            self.ensure(
                matches!(space, Space::Generic | Space::Const | Space::Param),
                "the state space does not fit",
            )?;
            return self.effective_address(&mut space).map(drop);
        }
        let levels = [("L1", ()), ("L2", ()), ("L2::evict_last", ()), ("L2::evict_normal", ())];
        self.required(match (self.statement.opcode, space) {
            ("prefetchu", Space::Generic) => &levels[..1],
            ("prefetch", Space::Local) => &levels[..2],
            ("prefetch", Space::Generic | Space::Global) => &levels,
            _ => return Err(self.unsupported("the state space does not fit")),
        })?;
        self.effective_address(&mut space).map(drop)
    }

    pub(super) fn stack(&mut self) -> Result<()> {
        self.flag("local");
        let ty = self.ty(&[U32, U64])?;
        match self.statement.opcode {
            "stacksave" => return self.operate(Op::StackSave, ty, &[]),
            "stackrestore" => {
                let saved = self.source(ty)?;
                self.emit(Op::StackRestore, &[Operand::ZERO, saved]);
            }
            _ => {
                let [d, size, ..] = self.read_operands(ty, &[ty])?;
                let size = self.compute(convert::extend(ty), &[size]);
                let align = if self.lexer.is(',') { self.immediate()? as u64 } else { 8 };
                self.ensure(align.is_power_of_two() && align <= 1 << 23, "the alignment does not fit")?;
                let align = self.literal(align.max(8));
                self.emit(Op::Alloca, &[d, size, align]);
                self.out.function.has_alloca = true;
            }
        }
        Ok(())
    }
}

/// The register that holds the next eight bytes of a `.param` variable.
fn following(register: Operand) -> Operand {
    Operand::register(register.index() as u32 + 1)
}
