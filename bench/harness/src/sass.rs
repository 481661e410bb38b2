//! Static counts of a cubin's SASS and resources, from `cuobjdump`.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::compilers::output;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sass {
    /// Without `NOP`.
    pub instructions: u64,
    pub registers: u64,
    pub stack: u64,
    pub shared: u64,
    /// Loads, stores and atomics whose state space is not known.
    pub generic: u64,
    pub has_loop: bool,
}

pub fn measure(cubin: &Path) -> Result<HashMap<String, Sass>> {
    let dump = |option| output(Command::new("cuobjdump").arg(option).arg(cubin));
    parse(&dump("-res-usage")?, &dump("-sass")?)
}

fn parse(usage: &str, listing: &str) -> Result<HashMap<String, Sass>> {
    let mut kernels = HashMap::new();
    for function in listing.split("Function : ").skip(1) {
        let name = function.lines().next().unwrap_or_default().trim();
        let resources = usage.split_once(&format!("Function {name}:")).unwrap_or_default().1;
        let resource = |key: &str| {
            let number = resources.split_whitespace().find_map(|word| word.strip_prefix(key));
            number.and_then(|number| number.parse().ok()).ok_or(format!("cuobjdump gives no {key} of {name}"))
        };
        let (registers, stack, shared) = (resource("REG:")?, resource("STACK:")?, resource("SHARED:")?);
        let mut sass = Sass { registers, stack, shared, ..Sass::default() };
        for (address, operation, last_operand) in function.lines().filter_map(instruction) {
            sass.instructions += u64::from(operation != "NOP");
            sass.generic += u64::from(matches!(operation, "LD" | "ST" | "ATOM"));
            let target =
                last_operand.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
            sass.has_loop |= operation == "BRA" && target.is_some_and(|target| target < address);
        }
        kernels.insert(name.to_owned(), sass);
    }
    Ok(kernels)
}

/// The parts of `/*00a0*/ @P0 BRA.U 0x40 ;`.
fn instruction(line: &str) -> Option<(u64, &str, &str)> {
    let (address, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
    let mut words = rest.split_once(';')?.0.split_whitespace().filter(|word| !word.starts_with('@'));
    let operation = words.next()?.split('.').next()?;
    Some((u64::from_str_radix(address, 16).ok()?, operation, words.next_back().unwrap_or_default()))
}

impl Sass {
    /// The percentage of an sm_90 multiprocessor's 64 warps that blocks of this size can fill.
    pub fn occupancy(self, threads: u64) -> u64 {
        let warps = threads.div_ceil(32);
        // Each of the four partitions has 16,384 registers, allocated in units of 256.
        let by_registers = 4 * (16_384 / (32 * self.registers).next_multiple_of(256).max(256));
        let by_shared = (228 << 10) / self.shared.max(1024).next_multiple_of(128);
        (by_registers.min(64) / warps).min(by_shared).min(32) * warps * 100 / 64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_counted() {
        let usage = " Function k:\n  REG:40 STACK:8 SHARED:0 LOCAL:0\n";
        let listing = "\t\tFunction : k\n /*0000*/ LD.E R1, [R2] ; /* 0x1 */\n /* 0x2 */\n\
                       /*0010*/ @!P0 BRA 0x0 ;\n /*0020*/ LDG.E R1, [R2] ;\n /*0030*/ NOP;\n";
        let sass = parse(usage, listing).unwrap()["k"];
        assert_eq!(
            sass,
            Sass { instructions: 3, registers: 40, stack: 8, shared: 0, generic: 1, has_loop: true }
        );
        assert_eq!([32, 40, 41].map(|registers| Sass { registers, ..sass }.occupancy(256)), [100, 75, 62]);
    }
}
