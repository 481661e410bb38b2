//! The options for debugging the pipeline. CONTRIBUTING.md describes them.

use std::ffi::CString;

use rustc_errors::DiagCtxtHandle;

use super::pipeline;
use crate::errors;

#[derive(Default)]
pub(crate) struct Options {
    skip: Vec<String>,
    /// The number of the last optional pass to run.
    limit: Option<usize>,
    pub(super) print_before: Vec<String>,
    pub(super) print_after: Vec<String>,
    pub(super) verify_each: bool,
    pub(super) count_changes: bool,
    pub(super) list: bool,
    /// The passes to run on the input, which is then a file of IR.
    pub(super) run: Vec<String>,
    pub(crate) llvm_flags: Vec<CString>,
}

impl Options {
    /// Returns whether the option is one of these.
    pub(crate) fn take(&mut self, dcx: DiagCtxtHandle<'_>, option: &str) -> bool {
        let pass = |name: &str| pipeline::named(name).unwrap_or_else(|| errors::unknown_pass(dcx, name));
        let optional = |name: &str| match pass(name) {
            pass if pass.is_optional => name.to_owned(),
            _ => errors::unsupported_option(dcx, option, &format!("`{name}` is required for correct code")),
        };
        let printed = |name: &str| if name == "all" { name } else { pass(name).name }.to_owned();
        match option.split_once('=') {
            Some(("--skip", names)) => self.skip.extend(names.split(',').map(optional)),
            Some(("--limit", number)) => {
                let refuse = |_| errors::unsupported_option(dcx, option, "it takes a number of passes");
                self.limit = Some(number.parse().unwrap_or_else(refuse));
            }
            Some(("--print-before", names)) => self.print_before.extend(names.split(',').map(printed)),
            Some(("--print-after", names)) => self.print_after.extend(names.split(',').map(printed)),
            Some(("--run-pass", names)) => {
                self.run.extend(names.split(',').map(|name| pass(name).name.to_owned()))
            }
            Some(("--llvm", flag)) => self.llvm_flags.extend(CString::new(flag)),
            None if option == "--verify-each" => self.verify_each = true,
            None if option == "--count-changes" => self.count_changes = true,
            None if option == "--list-passes" => self.list = true,
            None if ["--skip", "--limit", "--print-before", "--print-after", "--run-pass", "--llvm"]
                .contains(&option) =>
            {
                errors::unsupported_option(dcx, option, "it needs a value after `=`")
            }
            _ => return false,
        }
        true
    }

    /// For the optional pass with this name and number.
    pub(super) fn skips(&self, name: &str, number: usize) -> bool {
        self.skip.iter().any(|skipped| skipped == name) || self.limit.is_some_and(|limit| number > limit)
    }
}
