//! What `#[kernel]` tells the backend about an entry.
//!
//! It is all in the generic arguments of the last parameter's type, `ptx_device`'s `Trailer`, since
//! rustc has by then evaluated any constant expression that the user wrote there.

use ptx_abi::Typed;
use rustc_middle::ty::consts::ConstExt;
use rustc_middle::ty::{self, Ty, TyCtxt};
use rustc_span::Symbol;
use rustc_target::callconv::FnAbi;

pub(crate) struct Declaration {
    pub(crate) typed: Typed,
    max_registers: u32,
    min_blocks: u32,
}

impl Declaration {
    /// `None` for a plain `extern "ptx-kernel"` function.
    pub(crate) fn of<'tcx>(tcx: TyCtxt<'tcx>, abi: &FnAbi<'tcx, Ty<'tcx>>, symbol: &str) -> Option<Self> {
        let ty::Adt(trailer, arguments) = abi.args.last()?.layout.ty.kind() else { return None };
        if !tcx.is_diagnostic_item(Symbol::intern("ptx_trailer"), trailer.did()) {
            return None;
        }
        let bits = |constant: ty::Const<'tcx>| Some(constant.try_to_leaf()?.to_bits_unchecked());
        let numbers: Vec<u32> =
            arguments.consts().map(|number| Some(bits(number)? as u32)).collect::<Option<_>>()?;
        let [x, y, z, dimensions, max_registers, min_blocks] = numbers[..] else { return None };
        let fingerprint = |layout: Ty<'tcx>| match layout.kind() {
            ty::Adt(_, arguments) => Some(format!("{:016x}", bits(arguments.consts().next()?)?)),
            _ => None,
        };
        let ty::Tuple(layouts) = arguments.types().next()?.kind() else { return None };
        let layouts = layouts.iter().map(fingerprint).collect::<Option<_>>()?;
        let typed = Typed::new(symbol.to_owned(), layouts, (x != 0).then_some([x, y, z]), dimensions);
        Some(Self { typed, max_registers, min_blocks })
    }

    /// LLVM's attributes for PTX's `.reqntid`, `.maxnreg` and `.minnctapersm`.
    pub(crate) fn launch_bounds(&self) -> impl Iterator<Item = (&'static str, String)> {
        let stated = |key, number: u32| (number != 0).then(|| (key, number.to_string()));
        let bounds = [
            self.typed.block.map(|[x, y, z]| ("nvvm.reqntid", format!("{x},{y},{z}"))),
            stated("nvvm.maxnreg", self.max_registers),
            stated("nvvm.minctasm", self.min_blocks),
        ];
        bounds.into_iter().flatten()
    }
}
