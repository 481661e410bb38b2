//! The arithmetic that `optimize/idioms` matches, and what only nearly is.

use super::Generator;
use super::values::{Int, U32, U64, USIZE, Value};

impl Generator {
    /// A variable with any bits.
    fn word(&mut self, ty: Int) -> Value {
        let slice = self.slice();
        let word = slice.element.any(format!("{}[{}]", slice.name, self.index(&slice))).cast(ty);
        // All ones stay so, since they make a carry run on.
        let spread = ty.max() / ((1 << slice.element.bits.min(ty.bits)) - 1);
        self.bind("v", ty.any(format!("{word}.wrapping_mul({})", ty.constant(spread))))
    }

    /// One of the words, or seldom a constant.
    fn limb(&mut self, words: &[Value]) -> Value {
        if self.one_in(8) { self.edge_constant(words[0].ty) } else { self.pick(words) }
    }

    /// A sum of the bytes of a word, each times a constant or a byte of another word.
    pub(super) fn byte_products(&mut self) -> Option<()> {
        let (ty, is_exact) = (self.pick(&[U32, U32, U64]), !self.one_in(3));
        let choices = if is_exact { 2 } else { 4 };
        let sum_type = self.pick(&["u32", "i32", "u64", "i16"][..choices]);
        let words = [self.word(ty), self.word(ty)];
        let signs = [(); 2].map(|()| self.pick(&["u8", "i8"]));
        let (first, is_weighted) = (self.rng.u32(..ty.bits / 32) * 4, self.one_in(2));
        let weights = self
            .pick(&[[1, 2, 100, 255], [-128, -1, 3, 127], [-1, 127, 128, 4], [1, 255, 256, 64]][..choices]);
        let mut lanes = vec![0, 1, 2, 3];
        self.rng.shuffle(&mut lanes);
        let mut sum = self.expression(Int::named(sum_type), 0).to_string();
        for lane in lanes {
            let [a, b] = [0, 1].map(|side| {
                let [lane_slips, sign_slips] = [(); 2].map(|()| !is_exact && self.one_in(8));
                let lane = if lane_slips { self.rng.u32(..ty.bits / 8) } else { first + lane };
                let sign = if sign_slips { self.pick(&["u8", "i8"]) } else { signs[side] };
                format!("(({} >> {}) as {sign} as {sum_type})", words[side], 8 * lane)
            });
            let b = if is_weighted {
                Int::named(sum_type).constant(weights[lane as usize]).to_string()
            } else {
                b
            };
            sum = format!("{sum}.wrapping_add({a}.wrapping_mul({b}))");
        }
        self.observe(&Int::named(sum_type).any(sum));
        Some(())
    }

    /// A long sum or difference, whose limbs may feed later ones, and which may change direction.
    pub(super) fn carries(&mut self) -> Option<()> {
        let (ty, carry) = (self.pick(&[U32, U64]), self.name("carry"));
        let mut words = Vec::from_iter((0..4).map(|_| self.word(ty)));
        let first = if self.one_in(2) { "false".to_owned() } else { self.condition() };
        self.line(format!("let {carry} = {first};"));
        let (mut subtracts, mut results) = (self.one_in(2), Vec::new());
        for _ in 0..self.rng.usize(2..=4) {
            subtracts ^= self.one_in(8);
            let (a, b, result) = (self.limb(&words), self.limb(&words), ty.any(self.name("v")));
            let method = if subtracts { "borrowing_sub" } else { "carrying_add" };
            self.line(format!("let ({result}, {carry}) = {a}.{method}({b}, {carry});"));
            match self.rng.u8(..8) {
                0 => words.push(result.clone()),
                1 => self.observe(&ty.any(format!("({result} ^ {carry} as {ty})"))),
                _ => {}
            }
            results.push(result);
        }
        results.extend((!self.one_in(3)).then(|| USIZE.any(format!("({carry} as usize)"))));
        results.iter().for_each(|result| self.observe(result));
        Some(())
    }

    /// A few levels of recursion, which may or may not become a loop.
    pub(super) fn recursion(&mut self) -> Option<()> {
        let (depth, word) = (self.word(U32), self.word(U64));
        let step = self.pick(&["mix(n - 1, x.rotate_left(7) ^ 1)", "mix(n - 1, x).rotate_left(7) ^ x"]);
        let function = format!("fn mix(n: u32, x: u64) -> u64 {{ if n == 0 {{ x }} else {{ {step} }} }}");
        self.observe(&U64.any(format!("({{ {function} mix({depth} % 4, {word}) }})")));
        Some(())
    }

    /// A row of a long multiplication.
    pub(super) fn long_product(&mut self) -> Option<()> {
        let mut words = Vec::from_iter((0..3).map(|_| self.word(U64)));
        let (mut factor, mut high) = (self.limb(&words), self.pick(&[U64.constant(0), words[2].clone()]));
        let mut lows = Vec::new();
        for _ in 0..self.rng.usize(1..=3) {
            if self.one_in(6) {
                factor = self.limb(&words);
            }
            let (name, other) = (self.name("wide"), self.limb(&words));
            let mut sum = format!("({factor} as u128 * {other} as u128 + {high} as u128)");
            for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
                let cast = self.pick(&["as u128", "as u128", "as u128", "as i64 as u128"]);
                sum = format!("{sum}.wrapping_add({} {cast})", self.limb(&words));
            }
            self.line(format!("let {name} = {sum};"));
            high = U64.any(format!("(({name} >> {}) as u64)", self.pick(&[64, 64, 64, 64, 64, 63, 65])));
            lows.push(U64.any(format!("({name} as u64)")));
            words.extend(lows.last().cloned().filter(|_| self.one_in(5)));
        }
        lows.iter().chain([&high]).for_each(|limb| self.observe(limb));
        Some(())
    }
}
