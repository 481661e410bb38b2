//! Makes a random `#[kernel]` from a seed.
//!
//! A kernel is safe Rust that ends for all the arguments that `inputs` makes, and whose results do not depend
//! on the order of its threads. Each value carries the range that it has with calm arguments. That keeps most
//! indices in bounds for those, while the compiler knows nothing of it. What a thread computes goes into its
//! digest `h`, and from there into its log.
//!
//! Each program has its own weights for the kinds of statements, so that rare ones meet each other.

mod accesses;
mod barriers;
mod expressions;
mod idioms;
mod indices;
mod loops;
mod references;
mod statements;
mod values;

use fastrand::Rng;

use self::values::{INTS, Int, U64, USIZE, Value};
use super::inputs::{CALM, COUNTS, LENGTH, LOG, MAX_COUNT, MAX_PARTS, ROW};
use crate::indent;

/// The types of `fixed/support.rs`: the name, the element, their number, and the alignment.
const GROUPS: [(&str, &str, usize, usize); 5] = [
    ("Bytes", "u8", 16, 16),
    ("SignedBytes", "i8", 12, 4),
    ("Halves", "i16", 12, 8),
    ("Words", "u32", 12, 16),
    ("Longs", "u64", 4, 16),
];

pub struct Program {
    /// The kernel `pSEED`. A line that waits for other threads ends in `; // waits`.
    pub text: String,
    pub signature: Signature,
}

/// What a launch must know of a kernel. Sizes are those of elements, in bytes.
pub struct Signature {
    pub block: Option<usize>,
    pub waits: bool,
    pub slices: [usize; 2],
    pub table: usize,
    /// The size and the alignment.
    pub group: (usize, usize),
    /// The size, and the usual length of a chunk.
    pub out: (usize, usize),
    pub dynamic_shared: Option<usize>,
}

/// A variable that can be indexed.
#[derive(Clone)]
struct Slice {
    name: String,
    element: Int,
    /// The least length with calm arguments.
    length: usize,
    access: Access,
    /// The variables that it borrows from, and that cannot change while it is in scope.
    loans: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// The handle of a shared buffer, in its reading phase.
    Shared,
}

/// A mutable variable of the type `Option<&element>`.
#[derive(Clone)]
struct Reference {
    name: String,
    element: Int,
    loans: Vec<String>,
}

/// What the next statement may use. A block restores it when it ends.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    /// Values that are at most `MAX_COUNT` with any arguments.
    counts: Vec<Value>,
    /// The induction variables of the loops around it, the innermost last.
    counters: Vec<Value>,
    mutable: Vec<Value>,
    slices: Vec<Slice>,
    references: Vec<Reference>,
    /// The variables that are borrowed.
    loans: Vec<String>,
    jumps: Vec<&'static str>,
    /// How often it may run in one thread.
    repeats: usize,
    depth: u32,
    /// Whether the kernel's parameters and its log are in reach.
    is_in_kernel: bool,
    /// Whether it may wait: all threads that have not exited get here together.
    may_wait: bool,
}

struct Generator {
    rng: Rng,
    text: String,
    scope: Scope,
    /// The few types that this program favours, so that its values meet each other.
    index_types: [Int; 3],
    elements: [Int; 2],
    /// The element of a group, and their number.
    group: (Int, usize),
    weights: Vec<u32>,
    statements_left: usize,
    names: usize,
}

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (group, element, count, align) = rng.choice(GROUPS).unwrap();
    let element = Int::named(element);
    let mut generator = Generator {
        index_types: [
            USIZE,
            rng.choice(INTS).unwrap(),
            rng.choice([USIZE, Int::named("u8"), Int::named("u32")]).unwrap(),
        ],
        elements: [element, rng.choice(INTS).unwrap()],
        group: (element, count),
        weights: statements::weights(&mut rng),
        statements_left: rng.usize(4..=9),
        names: 0,
        text: String::new(),
        scope: Scope { repeats: 1, is_in_kernel: true, ..Scope::default() },
        rng,
    };
    let signature = generator.kernel(seed, group, (element.bytes() * count, align));
    Program { text: indent(&generator.text), signature }
}

impl Generator {
    fn kernel(&mut self, seed: u64, group_name: &str, group: (usize, usize)) -> Signature {
        let [x0, x1, table, out] = [(); 4].map(|()| self.element_type());
        let (waits, chunk) = (self.one_in(5), self.pick(&[40, 40, 40, 260]));
        let block = self.one_in(3).then(|| self.pick(&[32, 40, 64]));
        self.line(match block {
            Some(size) => format!("#[kernel(block = {size}, dimensions = 1)]"),
            None => "#[kernel]".to_owned(),
        });
        self.line(format!(
            "pub fn p{seed}(uniform: [u64; 3], rows: &[[u64; {ROW}]], x0: &[{x0}], x1: &[{x1}], \
             table: &[{table}; 256], groups: &[{group_name}], bins: &[AtomicU32], outs: Chunks<{out}>, \
             logs: ArrayChunks<u64, {LOG}>) {{"
        ));
        let is_grid_stride = !waits && self.one_in(6);
        self.line(match is_grid_stride {
            true => "for ((t, out), (_, log)) in outs.into_iter().zip(logs.into_iter()) {",
            false => "let (Some((t, out)), Some((_, log))) = (outs.own(), logs.own()) else { return };",
        });
        self.line("let ([result, log @ ..], row, mut h) = (log, &rows[t], 1u64);");
        self.line("let mut log = log.iter_mut();");
        for (name, element, length) in [("x0", x0, LENGTH), ("x1", x1, LENGTH), ("table", table, 256)] {
            self.add_slice(name, element, length, Access::Read, Vec::new());
        }
        self.add_slice("out", out, chunk, Access::Write, Vec::new());
        self.arguments();
        self.scope.jumps.push("return");
        let dynamic_shared = if waits { self.declare_shared() } else { None };

        // Consecutive seeds start with each kind in turn, so that a short run has them all. It comes twice, since
        // many are near misses on purpose.
        (0..2).for_each(|_| self.statement_of_kind(seed));
        // These are slow to compile. A short run has one that is optimized, and one that is not.
        if matches!(seed % 197, 1 | 19) {
            self.long_run();
        }
        while self.statements_left > 0 {
            self.statement();
        }
        self.observe_since(&Scope::default());
        self.line("*result = h;");
        self.line(if is_grid_stride { "}\n}" } else { "}" });
        let (slices, table, out) = ([x0.bytes(), x1.bytes()], table.bytes(), (out.bytes(), chunk));
        Signature { block, waits, slices, table, group, out, dynamic_shared }
    }

    /// Declares the numbers that the launch provides.
    fn arguments(&mut self) {
        let columns = (0..ROW).map(|at| (format!("row[{at}]"), at < COUNTS));
        for (word, is_count) in columns.chain((0..3).map(|at| (format!("uniform[{at}]"), at == 0))) {
            let range = if is_count { 0..=MAX_COUNT } else { CALM };
            let (ty, word) =
                (self.index_type(), Value::new(word, U64, (*range.start()).into(), (*range.end()).into()));
            let value = self.bind(if is_count { "n" } else { "a" }, word.cast(ty));
            if is_count {
                self.scope.counts.push(value);
            }
        }
        self.scope.values.push(Value::new("t", USIZE, 0, MAX_PARTS as i128 - 1));
    }

    /// An empty one is left out.
    fn line(&mut self, text: impl AsRef<str>) {
        self.text.extend(text.as_ref().lines().flat_map(|line| [line, "\n"]));
    }

    /// Writes `head { .. }`, with a scope of its own.
    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.line(format!("{} {{", head.as_ref()).trim_start());
        (self.scope.depth, self.scope.may_wait) = (outer.depth + 1, false);
        body(self);
        self.observe_since(&outer);
        self.line("}");
        self.scope = outer;
    }

    /// Adds to the digest what the mutable variables and references hold that `outer` does not have.
    fn observe_since(&mut self, outer: &Scope) {
        for value in self.scope.mutable.split_off(outer.mutable.len()) {
            self.observe(&value);
        }
        for reference in self.scope.references.split_off(outer.references.len()) {
            let value = self.read_through(&reference);
            self.observe(&value);
        }
    }

    fn observe(&mut self, value: &Value) {
        self.line(format!("h = mix(h, {});", value.cast(U64)));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Declares a variable.
    fn bind(&mut self, prefix: &str, value: Value) -> Value {
        let variable = value.renamed(self.name(prefix));
        self.line(format!("let {variable} = {value};"));
        self.scope.values.push(variable.clone());
        variable
    }

    fn add_slice(
        &mut self,
        name: &str,
        element: Int,
        length: usize,
        access: Access,
        loans: Vec<String>,
    ) -> Slice {
        self.scope.loans.extend(loans.clone());
        let slice = Slice { name: name.to_owned(), element, length, access, loans };
        self.scope.slices.push(slice.clone());
        slice
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    /// Favours the last, which are the newest variables.
    fn pick_late<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        let few = if self.one_in(3) { 2 } else { choices.len() };
        self.rng.choice(&choices[choices.len().saturating_sub(few)..]).cloned()
    }

    fn index_type(&mut self) -> Int {
        if self.one_in(8) { self.pick(&INTS) } else { self.pick(&self.index_types.clone()) }
    }

    fn element_type(&mut self) -> Int {
        self.pick(&self.elements.clone())
    }
}
