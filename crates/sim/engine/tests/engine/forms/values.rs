//! The types of operands, and the values worth trying for each.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    /// The first letter of its name: `b`, `u`, `s`, or `f` for every float.
    pub class: char,
    pub bits: u32,
    pub is_packed: bool,
    /// Of a float, or of each half of a packed one.
    pub exponent_bits: u32,
}

const fn integer(class: char, bits: u32) -> Ty {
    Ty { class, bits, is_packed: false, exponent_bits: 0 }
}

pub const PRED: Ty = integer('b', 1);
pub const U32: Ty = integer('u', 32);
pub const S32: Ty = integer('s', 32);
pub const U64: Ty = integer('u', 64);
pub const F32: Ty = Ty { exponent_bits: 8, ..integer('f', 32) };
pub const F64: Ty = Ty { exponent_bits: 11, ..integer('f', 64) };

impl Ty {
    pub fn parse(word: &str) -> Option<Self> {
        if let Some(half) = word.strip_suffix("x2") {
            return Self::parse(half).map(|half| Self { bits: 2 * half.bits, is_packed: true, ..half });
        }
        let float = |bits, exponent_bits| Some(Self { exponent_bits, ..integer('f', bits) });
        match word {
            "pred" => Some(PRED),
            "e4m3" => float(8, 4),
            "e5m2" => float(8, 5),
            "f16" => float(16, 5),
            "bf16" => float(16, 8),
            "f32" | "tf32" => Some(F32),
            "f64" => Some(F64),
            _ => Some(integer(
                word.chars().next().filter(|class| "bus".contains(*class))?,
                word[1..].parse().ok()?,
            )),
        }
    }

    pub fn is_float(self) -> bool {
        self.class == 'f'
    }

    pub fn half(self) -> Self {
        Self { bits: self.bits >> u32::from(self.is_packed), is_packed: false, ..self }
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The size of the register that holds it.
    pub fn size(self) -> u32 {
        if self.bits == 1 { 1 } else { self.bits.max(16) }
    }

    pub fn register(self, name: char) -> String {
        format!("{name}{}", self.size())
    }

    pub fn truncate(self, bits: u64) -> u64 {
        (u128::from(bits) % (1 << self.bits.min(64))) as u64
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn number(self, bits: u64) -> i128 {
        let unsigned = i128::from(self.truncate(bits));
        if self.class == 's' && bits & self.sign() != 0 { unsigned - (1 << self.bits) } else { unsigned }
    }

    pub fn clamp(self, number: i128) -> i128 {
        let least = if self.class == 's' { -(1 << (self.bits - 1)) } else { 0 };
        number.clamp(least, least + (1 << self.bits) - 1)
    }

    pub fn fraction_bits(self) -> u32 {
        self.bits - 1 - self.exponent_bits
    }

    /// The bits just above those of the largest number: infinity, or the NaN of `e4m3`, which has none.
    pub fn overflow(self) -> u64 {
        if self.exponent_bits == 4 { 0x7f } else { ((1 << self.exponent_bits) - 1) << self.fraction_bits() }
    }

    /// What the bits of a positive float would mean if the exponent had no special value.
    pub fn magnitude(self, bits: u64) -> f64 {
        let (exponent, fraction) = (bits >> self.fraction_bits(), bits % (1 << self.fraction_bits()));
        let scale =
            exponent.max(1) as i32 - ((1 << (self.exponent_bits - 1)) - 1) - self.fraction_bits() as i32;
        (fraction + (u64::from(exponent > 0) << self.fraction_bits())) as f64 * 2f64.powi(scale)
    }

    pub fn value(self, bits: u64) -> f64 {
        let magnitude = match bits % self.sign() {
            _ if self == F64 => return f64::from_bits(bits),
            rest if rest < self.overflow() => self.magnitude(rest),
            rest if rest == self.overflow() && self.exponent_bits != 4 => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & self.sign() != 0 { -magnitude } else { magnitude }
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..1 << self.fraction_bits()).contains(&(bits % self.sign()))
    }

    fn edges(self) -> Vec<u64> {
        let mut edges = if self.is_packed {
            let halves = self.half().edges();
            let other = |index: usize| halves[(7 * index + 3) % halves.len()];
            (0..halves.len()).map(|index| halves[index] | other(index) << self.half().bits).collect()
        } else if self.is_float() {
            self.float_edges()
        } else {
            let powers = [7, 8, 15, 16, 23, 24, 31, 32, 53, 63].into_iter().filter(|&bit| bit < self.bits);
            let small =
                [0, 1, 2, 5, 16, 31, 32, 33, 63, 64, 65, !0, !1, !4, self.sign() + 1, 0x100_0001, 0x100_0003];
            powers
                .flat_map(|bit| [1 << bit, (1 << bit) - 1])
                .chain(small)
                .map(|bits| self.truncate(bits))
                .collect::<Vec<_>>()
        };
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    fn float_edges(self) -> Vec<u64> {
        let (unit, one) =
            (1 << self.fraction_bits(), ((1 << (self.exponent_bits - 1)) - 1) << self.fraction_bits());
        let (top, half_ulp) = (self.overflow(), one - u64::from(self.fraction_bits() + 1) * unit);
        let mut positive =
            vec![0, 1, 3, unit - 1, unit, one - unit, one - 1, one, one + 1, one + unit / 2, half_ulp];
        positive.extend([
            one + unit + unit / 4,
            one + unit + unit / 2,
            top - unit,
            top - 1,
            top,
            top + 1,
            self.sign() - 1,
        ]);
        positive.iter().flat_map(|&bits| [bits, bits | self.sign()]).map(|bits| self.truncate(bits)).collect()
    }

    /// Floats are mostly near 1, so that they interact, and often end in zeros, so that rounding meets ties.
    fn random(self, random: &mut fastrand::Rng) -> u64 {
        if self.is_packed {
            return self.half().random(random) | self.half().random(random) << self.half().bits;
        }
        let bits = self.truncate(random.u64(..) << (random.u32(..self.bits.min(64)) * random.u32(..2)));
        if !self.is_float() || self.bits <= 16 || random.u8(..8) == 0 {
            return bits;
        }
        let reach = random.choice([4, 30, 70]).unwrap();
        let exponent = (1 << (self.exponent_bits - 1)) + random.u64(..2 * reach) - reach;
        (random.u64(..) & self.sign())
            | exponent << self.fraction_bits()
            | (bits % (1 << self.fraction_bits()))
    }
}

/// Every pair of edge values for the first two sources, and seeded random values for all.
pub fn combinations(sources: &[Ty]) -> Vec<[u64; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut edges: Vec<_> = sources.iter().map(|ty| ty.edges()).collect();
    edges.resize(4, vec![0]);
    let mut all = Vec::new();
    for _ in 0..sources.len().saturating_sub(1).max(1) {
        for &a in &edges[0] {
            for &b in &edges[1] {
                all.push([a, b, *random.choice(&edges[2]).unwrap(), *random.choice(&edges[3]).unwrap()]);
            }
        }
    }
    all.extend(
        (0..400)
            .map(|_| std::array::from_fn(|index| sources.get(index).map_or(0, |ty| ty.random(&mut random)))),
    );
    all
}
