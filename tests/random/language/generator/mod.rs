//! Makes a random program from a seed.
//!
//! A program is safe Rust that ends and cannot panic, given that overflow checks are off. It shows each
//! variable to `Probe::see` before the variable goes out of scope, so little of it is dead code.
//! Expressions never write to variables, which is what keeps the borrow checker content.
//!
//! Rust leaves open the sign and payload of a NaN, and which zero `min` and `max` return. No operation
//! here lets those reach a result. Unions, raw pointers, drops and recursion are not generated.

mod borrows;
mod constants;
mod definitions;
mod expressions;
mod functions;
mod operators;
mod places;
mod statements;
mod types;

use fastrand::Rng;

use self::functions::Function;
use self::places::Variable;
use self::types::Type;
use crate::{indent, list};

/// How many digests a thread leaves. A program with more calls to `see` uses some twice.
pub const SITES: usize = 64;

struct Generator {
    rng: Rng,
    /// The few types that this program favours, so that its values meet each other.
    pool: Vec<Type>,
    /// The text of the types, statics and functions so far.
    items: String,
    functions: Vec<Function>,
    scope: Vec<Variable>,
    /// The labels of the loops around the current statement.
    loops: Vec<String>,
    returns: Type,
    statements_left: usize,
    names: usize,
    sites: usize,
}

/// The module `pSEED`, with its entry `pub fn run(t: Probe)`.
pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        pool: Vec::new(),
        items: String::new(),
        functions: Vec::new(),
        scope: Vec::new(),
        loops: Vec::new(),
        returns: Type::UNIT,
        statements_left: 0,
        names: 0,
        sites: 0,
    };
    generator.define_types();
    generator.define_static();
    for _ in 0..generator.rng.usize(1..=3) {
        generator.define_function();
    }
    generator.define_entry();
    indent(&format!("mod p{seed} {{\nuse super::*;\n{}}}\n", generator.items))
}

impl Generator {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn see(&mut self, value: &str) -> String {
        self.sites += 1;
        format!("t.see({}, {value});\n", (self.sites - 1) % SITES)
    }
}
