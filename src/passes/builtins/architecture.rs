//! Lets code that was compiled for no architecture ask about the one that the link has chosen.
//!
//! ```text
//! __ptx_has_sm(80)  =>  true
//! ```

use ptx_abi::builtins::{HAS_SM, HAS_WGMMA, NEEDS_SM_PREFIX};

use super::{constant_argument, lower_calls, name_of};
use crate::arch::Arch;
use crate::errors::Obstacle;
use crate::llvm::{Emitter, Node};

fn need(symbol: &str) -> Option<(&str, &str)> {
    symbol.strip_prefix(NEEDS_SM_PREFIX)?.split_once('$')
}

pub(crate) fn answer<'ll>(ll: &Emitter<'_, 'll>, arch: Arch) -> usize {
    let reply = |call: Node<'ll>, feature: &str| {
        call.replace_instruction(Some(
            ll.constant(call.as_value()?.get_type(), arch.has_feature(feature).into()),
        ));
        Some(())
    };
    let answered =
        lower_calls(ll.module, HAS_SM, |call| reply(call, &format!("sm_{}", constant_argument(call, 0)?)))
            + lower_calls(ll.module, HAS_WGMMA, |call| reply(call, "sm_90a"));
    let is_met =
        |name: &String| need(name).is_some_and(|(number, _)| arch.has_feature(&format!("sm_{number}")));
    let remove = |name: String| {
        lower_calls(ll.module, &name, |call| {
            call.as_value().is_none().then(|| call.replace_instruction(None))
        })
    };
    answered + ll.module.get_functions().map(name_of).filter(is_met).map(remove).sum::<usize>()
}

/// What it means that `symbol` is still undefined.
pub(crate) fn unmet_need(symbol: &str) -> Option<Obstacle> {
    let (number, operation) = need(symbol)?;
    Some(Obstacle::NeedsArch {
        symbol: symbol.to_owned(),
        operation: operation.to_owned(),
        number: number.to_owned(),
    })
}
