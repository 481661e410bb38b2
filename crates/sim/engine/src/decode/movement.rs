//! `mov`, and conversions between state spaces.

use super::operands::{Fit, Operands, Role};
use super::scope::Binding;
use super::{Decoder, integer};
use crate::error::Result;
use crate::ir::{Op, Operand, Special};
use crate::memory::layout::{CONSTANTS, LOCAL, PARAMETERS, POISON, SHARED};
use crate::syntax::Type::{self, *};
use crate::syntax::{Lexer, Space, Token};

const MOVABLE: [Type; 13] = [Pred, B16, B32, B64, B128, U16, U32, U64, S16, S32, S64, F32, F64];

/// Puts the second source above the low `bits` of the first.
pub(super) fn join(bits: u32) -> Op {
    by_type!(bits, T => lanewise!(|a: T, b: u64| b << T::BITS | u64::from(a)); 8 => u8, 16 => u16; u32)
}

pub(super) fn shift_down() -> Op {
    lanewise!(|a: u64, b: u64| a >> (b & 63))
}

/// The number of elements in the braces at which `lexer` stands.
fn count_elements(mut lexer: Lexer<'_>) -> u32 {
    let tokens = std::iter::from_fn(|| Some(lexer.advance()));
    let inside = tokens
        .take_while(|token| !matches!(token, Token::Punct('}' | ';') | Token::End | Token::UnclosedComment));
    1 + inside.filter(|token| *token == Token::Punct(',')).count() as u32
}

impl Decoder<'_, '_> {
    pub(super) fn mov(&mut self) -> Result<()> {
        let (count, ty) = (self.vector(), self.ty(&MOVABLE)?);
        if let Some(pieces) = self.vector_length(self.lexer.clone()).filter(|_| count == 1) {
            return self.unpack(ty, pieces);
        }
        let targets = self.elements(Role::Write, ty, count, Fit::Exact)?;
        let mut ahead = self.lexer.clone();
        ahead.eat(',');
        let mut sources = match self.vector_length(ahead).filter(|_| count == 1) {
            Some(pieces) => self.pack(ty, pieces)?,
            None => self.elements(Role::Read, ty, count, Fit::Exact)?,
        };
        if sources.len() > 1 {
            // The vectors may overlap.
            sources =
                sources.into_iter().map(|source| self.compute(lanewise!(|a: u64| a), &[source])).collect();
        }
        targets.into_iter().zip(sources).for_each(|(target, source)| self.copy(target, source));
        Ok(())
    }

    /// The number of elements, if `lexer` stands at a list in braces or at a vector register.
    fn vector_length(&self, lexer: Lexer<'_>) -> Option<u32> {
        if lexer.is('{') { Some(count_elements(lexer)) } else { Some(self.vector_ahead(lexer)?.vector) }
    }

    /// The type of each element, when `count` of them make up one value of type `whole`.
    fn piece(&self, whole: Type, count: u32) -> Result<(Type, u8)> {
        let piece = [B8, B16, B32, B64].into_iter().find(|piece| piece.bits() * count == whole.bits());
        let piece = piece.filter(|_| count <= 4 && matches!(whole, B16 | B32 | B64 | B128));
        Ok((piece.ok_or_else(|| self.unsupported("the vector does not fit the type"))?, count as u8))
    }

    fn pack(&mut self, whole: Type, count: u32) -> Result<Operands> {
        let (piece, count) = self.piece(whole, count)?;
        let (mut parts, mut bits) = (self.elements(Role::Read, piece, count, Fit::Exact)?, piece.bits());
        while bits < whole.bits().min(64) {
            parts = parts.chunks(2).map(|pair| self.compute(join(bits), pair)).collect();
            bits *= 2;
        }
        Ok(parts)
    }

    fn unpack(&mut self, whole: Type, count: u32) -> Result<()> {
        let (piece, count) = self.piece(whole, count)?;
        let targets = self.elements(Role::Write, piece, count, Fit::Exact)?;
        let mut ahead = self.lexer.clone();
        self.ensure(!(ahead.eat(',') && ahead.is('{') && count > 1), "one side must be a scalar")?;
        let sources = self.elements(Role::Read, whole, 1, Fit::Exact)?;
        for (index, target) in (0..).zip(targets) {
            let bit = index * piece.bits();
            let shift = self.literal((bit % 64).into());
            self.emit(shift_down(), &[target, sources[bit as usize / 64], shift]);
        }
        Ok(())
    }

    fn named_space(&mut self) -> Result<Space> {
        let space = self.space();
        self.ensure(space != Space::Generic, "it needs a state space").map(|()| space)
    }

    /// `cvta`. The PTX ISA leaves it undefined for an address outside the window, null included, and from
    /// sm_90 on such an address does not survive a trip to the shared space and back. So it gives [`POISON`].
    /// Global addresses are generic ones on every GPU, and compilers convert null between the two freely.
    pub(super) fn convert_address(&mut self) -> Result<()> {
        let (to_space, mut space, ty) = (self.flag("to"), self.named_space()?, self.ty(&[U64])?);
        // A function's parameter has an address only once it is in local memory.
        if space == Space::Param && !self.routine.is_kernel {
            space = Space::Local;
        }
        let d = self.destination(ty)?;
        let a = if to_space { self.source(ty)? } else { self.address_in(space, U64)? };
        let window = match space {
            Space::Local => self.compute(Op::Special(Special::LocalWindow), &[]),
            Space::Param => self.literal(PARAMETERS.start),
            Space::Shared => self.literal(SHARED.start),
            _ => Operand::ZERO,
        };
        let op = match (space, to_space) {
            (Space::Const, _) => {
                lanewise!(|a: u64| if CONSTANTS.contains(&a) { a } else { CONSTANTS.start + POISON })
            }
            (Space::Shared, false) => {
                lanewise!(|a: u64| SHARED.start + if a >> 32 == 0 { a } else { POISON })
            }
            // An address on another thread's stack stays one, so that a report can say so.
            (Space::Local, true) => {
                lanewise!(|a: u64, window: u64| if LOCAL.contains(&a) {
                    a.wrapping_sub(window)
                } else {
                    POISON
                })
            }
            (Space::Shared | Space::Param, true) => lanewise!(|a: u64, window: u64| {
                if a.wrapping_sub(window) >> 32 == 0 { a.wrapping_sub(window) } else { POISON }
            }),
            _ => integer::add(),
        };
        self.emit(op, &[d, a, window]);
        Ok(())
    }

    /// A source that is an address within `space`, or names a variable there.
    pub(super) fn address_in(&mut self, space: Space, ty: Type) -> Result<Operand> {
        self.next_operand()?;
        let Token::Name(name) = self.lexer.token else { return self.value(ty, Fit::Exact) };
        let Some(binding) = self.lookup(name).filter(|found| !matches!(found, Binding::Register(_))) else {
            return self.value(ty, Fit::Exact);
        };
        self.lexer.advance();
        let offset = self.lexer.offset()?;
        let (address, home) = self.address_of(name, binding, offset)?;
        self.ensure(home.is_none_or(|home| home == space), &format!("`{name}` is in another state space"))?;
        Ok(address)
    }

    pub(super) fn is_space(&mut self) -> Result<()> {
        let op = match self.named_space()? {
            Space::Shared => lanewise!(|a: u64| SHARED.contains(&a)),
            Space::Local => lanewise!(|a: u64| LOCAL.contains(&a)),
            Space::Param => lanewise!(|a: u64| PARAMETERS.contains(&a)),
            Space::Const => lanewise!(|a: u64| CONSTANTS.contains(&a)),
            // The PTX ISA puts the window of kernel parameters inside the global one.
            _ => lanewise!(|a: u64| ![SHARED, LOCAL, CONSTANTS].iter().any(|w| w.contains(&a))),
        };
        self.operate(op, Pred, &[U64])
    }
}
