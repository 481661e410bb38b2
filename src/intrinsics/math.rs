//! Integer and float intrinsics on one value. SIMD applies the same to each lane.

use rustc_codegen_ssa::traits::*;

use crate::builder::Builder;
use crate::llvm::Value;

impl<'ll> Builder<'_, '_, 'll, '_> {
    /// The result has the type of the first operand.
    pub(super) fn integer_intrinsic(
        &mut self,
        name: &str,
        signed: bool,
        args: &[Value<'ll>],
    ) -> Option<Value<'ll>> {
        let (ll, x) = (&self.ll, args[0]);
        let shift = |amount| ll.resize_int(amount, x.get_type(), false);
        Some(match name {
            "ctpop" => ll.apply("llvm.ctpop", args),
            "ctlz" => ll.apply("llvm.ctlz", &[x, self.const_bool(false)]),
            "cttz" => ll.apply("llvm.cttz", &[x, self.const_bool(false)]),
            "ctlz_nonzero" => ll.apply("llvm.ctlz", &[x, self.const_bool(true)]),
            "cttz_nonzero" => ll.apply("llvm.cttz", &[x, self.const_bool(true)]),
            "bswap" if x.get_type() == self.type_i8() => x,
            "bswap" => ll.apply("llvm.bswap", args),
            "bitreverse" => ll.apply("llvm.bitreverse", args),
            "rotate_left" => ll.apply("llvm.fshl", &[x, x, shift(args[1])]),
            "rotate_right" => ll.apply("llvm.fshr", &[x, x, shift(args[1])]),
            "unchecked_funnel_shl" | "funnel_shl" => ll.apply("llvm.fshl", &[x, args[1], shift(args[2])]),
            "unchecked_funnel_shr" | "funnel_shr" => ll.apply("llvm.fshr", &[x, args[1], shift(args[2])]),
            "integer_max" => ll.apply(if signed { "llvm.smax" } else { "llvm.umax" }, args),
            "integer_min" => ll.apply(if signed { "llvm.smin" } else { "llvm.umin" }, args),
            "saturating_add" => ll.apply(if signed { "llvm.sadd.sat" } else { "llvm.uadd.sat" }, args),
            "saturating_sub" => ll.apply(if signed { "llvm.ssub.sat" } else { "llvm.usub.sat" }, args),
            _ => return None,
        })
    }

    /// `name` may end in the type, as in `sqrtf32` or `round_ties_even_f32`.
    pub(super) fn float_intrinsic(&mut self, name: &str, args: &[Value<'ll>]) -> Option<Value<'ll>> {
        let name = ["f16", "f32", "f64", "f128"].iter().find_map(|ty| name.strip_suffix(ty)).unwrap_or(name);
        Some(match name.trim_end_matches('_') {
            name @ ("sqrt" | "fabs" | "copysign" | "floor" | "ceil" | "trunc" | "round" | "fma"
            | "fmuladd") => self.ll.apply(&format!("llvm.{name}"), args),
            "round_ties_even" => self.ll.apply("llvm.roundeven", args),
            // Unlike `llvm.minnum`, these also pass over a signalling NaN, as Rust's `min` must.
            "minimum_number_nsz" => self.ll.apply("llvm.minimumnum", args),
            "maximum_number_nsz" => self.ll.apply("llvm.maximumnum", args),
            // The same products in the same order as on the CPU, which libdevice's are not.
            "powi" => self.float_library_call("__powisf2", "__powidf2", args),
            name @ ("sin" | "cos" | "pow" | "exp" | "exp2" | "log" | "log2" | "log10") => {
                self.float_library_call(&format!("__nv_{name}f"), &format!("__nv_{name}"), args)
            }
            _ => return None,
        })
    }

    /// A product without carries, which no GPU has an instruction for.
    pub(super) fn carryless_mul(&mut self, lhs: Value<'ll>, rhs: Value<'ll>) -> Value<'ll> {
        let ty = lhs.get_type();
        (0..self.int_width(ty)).fold(self.const_null(ty), |product, bit| {
            let selected = self.and(rhs, self.const_uint_big(ty, 1 << bit));
            let term = self.mul(lhs, selected);
            self.xor(product, term)
        })
    }
}
