//! Makes bounds checks cheaper. A check that fails gives the same panic as before.

pub(crate) mod cold_paths;
mod combined_tests;
pub(crate) mod crowds;
pub(crate) mod merge_checks;
pub(crate) mod share_panics;
pub(crate) mod share_traps;
pub(crate) mod slice_lengths;
pub(crate) mod version_loops;

use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;

use crate::abi::C_ABI_ATTRIBUTE;
use crate::llvm::Node;

/// The function that a failure calls, if its arguments are plain values that may take any way there. Those of the
/// C ABI can be copies of memory.
fn failure_callee(call: Node<'_>) -> Option<FunctionValue<'_>> {
    let follows_c = call.as_call()?.get_string_attribute(AttributeLoc::Function, C_ABI_ATTRIBUTE).is_some();
    let callee = call.callee()?.as_function()?;
    let types = call.operands().map(|operand| Some(operand.as_value()?.get_type()));
    let has_its_types =
        types.zip(callee.get_param_iter()).all(|(ty, parameter)| ty == Some(parameter.get_type()));
    let has_its_count = call.as_call()?.count_arguments() == callee.count_params();
    let is_intrinsic_with_operands = callee.get_intrinsic_id() != 0 && callee.count_params() > 0;
    (has_its_types && has_its_count && !follows_c && !is_intrinsic_with_operands).then_some(callee)
}
