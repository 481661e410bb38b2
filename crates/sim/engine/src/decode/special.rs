//! Special registers.

use super::Decoder;
use super::operands::{Fit, Operands};
use crate::arch::Arch;
use crate::error::Result;
use crate::ir::{Op, Operand, Special};
use crate::memory::layout::RESERVED_SHARED;
use crate::syntax::{Token, Type};

enum Value {
    Constant(u64),
    Read(Special),
}

use Value::{Constant, Read};

/// The registers that are vectors of four, whose last element is zero.
fn vector(name: &str) -> Option<fn(u8) -> Value> {
    Some(match name {
        "%tid" => |axis| Read(Special::Thread(axis)),
        "%ntid" => |axis| Read(Special::BlockSize(axis)),
        "%ctaid" => |axis| Read(Special::Block(axis)),
        "%nctaid" => |axis| Read(Special::GridSize(axis)),
        "%clusterid" => |axis| Read(Special::Cluster(axis)),
        "%nclusterid" => |axis| Read(Special::Clusters(axis)),
        "%cluster_ctaid" => |axis| Read(Special::BlockInCluster(axis)),
        "%cluster_nctaid" => |axis| Read(Special::ClusterSize(axis)),
        _ => return None,
    })
}

/// The value and the width of a scalar special register.
fn scalar(name: &str) -> Option<(Value, u32)> {
    let is_numbered = |prefix: &str, count: u8, suffix: &str| {
        let digits = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
        digits.and_then(|digits| digits.parse().ok()).is_some_and(|number: u8| number < count)
    };
    let value = match name {
        "%is_explicit_cluster" => return Some((Read(Special::IsExplicitCluster), 1)),
        "%gridid" => return Some((Read(Special::GridId), 64)),
        "%clock64" | "%globaltimer" => return Some((Read(Special::Clock { high: false }), 64)),
        _ if name == "%current_graph_exec" || is_numbered("%pm", 8, "_64") => return Some((Constant(0), 64)),
        "%cluster_ctarank" => Read(Special::Rank),
        "%cluster_nctarank" => Read(Special::Ranks),
        "%laneid" => Read(Special::Lane),
        "%warpid" => Read(Special::Warp),
        "%nwarpid" => Read(Special::WarpSlots),
        "%smid" => Read(Special::Multiprocessor),
        "%nsmid" => Constant(Arch::MULTIPROCESSORS.into()),
        "%lanemask_eq" => Read(Special::LanesEqual),
        "%lanemask_lt" => Read(Special::LanesBelow),
        "%lanemask_le" => Read(Special::LanesAtOrBelow),
        "%lanemask_gt" => Read(Special::LanesAbove),
        "%lanemask_ge" => Read(Special::LanesAtOrAbove),
        "%clock" | "%globaltimer_lo" => Read(Special::Clock { high: false }),
        "%clock_hi" | "%globaltimer_hi" => Read(Special::Clock { high: true }),
        "%dynamic_smem_size" => Read(Special::DynamicSharedSize),
        "%total_smem_size" => Read(Special::TotalSharedSize { with_reserved: false }),
        "%aggr_smem_size" => Read(Special::TotalSharedSize { with_reserved: true }),
        "%reserved_smem_offset_begin" => Constant(0),
        "%reserved_smem_offset_0" => Constant(RESERVED_SHARED.offsets[0]),
        "%reserved_smem_offset_1" => Constant(RESERVED_SHARED.offsets[1]),
        "%reserved_smem_offset_end" => Constant(RESERVED_SHARED.end),
        "%reserved_smem_offset_cap" => Constant(RESERVED_SHARED.capacity),
        // Where cooperative groups look for the grid's barrier.
        "%envreg1" => Read(Special::Workspace { high: true }),
        "%envreg2" => Read(Special::Workspace { high: false }),
        _ if is_numbered("%envreg", 32, "") || is_numbered("%pm", 8, "") => Constant(0),
        _ => return None,
    };
    Some((value, 32))
}

impl Decoder<'_, '_> {
    pub(super) fn special_register(&mut self, name: &str, ty: Type, fit: Fit) -> Result<Option<Operand>> {
        let (value, bits) = match (vector(name), scalar(name)) {
            (Some(element), _) => match self.lexer.advance() {
                Token::Dot("x" | "r") => (element(0), 32),
                Token::Dot("y" | "g") => (element(1), 32),
                Token::Dot("z" | "b") => (element(2), 32),
                Token::Dot("w" | "a") => (Constant(0), 32),
                other => return Err(self.error(format!("expected `.x`, `.y` or `.z`, found {other}"))),
            },
            (None, Some(found)) => found,
            (None, None) => return Ok(None),
        };
        // The oldest registers were once narrower, and can still be read so.
        let may_narrow = fit == Fit::Wider || name == "%gridid" || vector(name).is_some();
        let fits = ty.bits() == bits || (may_narrow && (8..bits).contains(&ty.bits()));
        self.ensure(fits && !ty.is_float(), &format!("`{name}` cannot be an operand of type `{ty}`"))?;
        self.read_special(name, value).map(Some)
    }

    /// Reads all four elements of a register such as `%tid`, if the next operand is one.
    pub(super) fn special_vector(&mut self, ty: Type) -> Result<Option<Operands>> {
        let Token::Name(name) = self.lexer.token else { return Ok(None) };
        let Some(element) = vector(name).filter(|_| ty.bits() <= 32 && !ty.is_float()) else {
            return Ok(None);
        };
        self.lexer.advance();
        let values = (0..3).map(element).chain([Constant(0)]);
        values.map(|value| self.read_special(name, value)).collect::<Result<_>>().map(Some)
    }

    fn read_special(&mut self, name: &str, value: Value) -> Result<Operand> {
        self.require(name)?;
        let is_move = match self.statement.opcode {
            "cvt" => !self.statement.modifiers.words().iter().any(|word| word.1.is_some_and(Type::is_float)),
            opcode => opcode == "mov" || self.statement.is_in_braces,
        };
        self.ensure(is_move, "only `mov` and `cvt` between integers read special registers")?;
        self.out.function.uses_reserved_shared |= name.starts_with("%reserved_smem");
        Ok(match value {
            Constant(bits) => self.literal(bits),
            Read(special) => self.compute(Op::Special(special), &[]),
        })
    }
}
