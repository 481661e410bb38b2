//! The buffers and arguments of one launch, for a kernel and for its twin.

use fastrand::Rng;

#[derive(Clone)]
pub enum Field {
    Bytes(Vec<u8>),
    /// The address of the buffer with this index.
    Address(usize),
}

pub type Parameter = Vec<Field>;

/// How closely the words of the output must agree with nvcc's.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Integers,
    /// Floats that are equal, except with FMA contraction.
    Floats,
    /// Floats from reassociated sums, or from another math library.
    Approximate,
    /// Integers that depend on the rounding of floats. With FMA contraction, one in a hundred may differ.
    Rounded,
}

pub struct Job {
    /// The initial contents of the buffers. The last buffer is the output.
    pub buffers: Vec<Vec<u32>>,
    pub output: Output,
    pub rust: Vec<Parameter>,
    pub cuda: Vec<Parameter>,
    pub grid: [u32; 2],
    pub block: [u32; 2],
    /// How many threads have work.
    threads: usize,
    is_typed: bool,
    rng: Rng,
}

/// Each method adds to the arguments, by default of both twins.
impl Job {
    pub fn new(threads: usize, is_typed: bool) -> Self {
        let (grid, block) = ([threads.div_ceil(256) as u32, 1], [256, 1]);
        let rng = Rng::with_seed(7);
        Self {
            buffers: vec![],
            output: Output::Integers,
            rust: vec![],
            cuda: vec![],
            grid,
            block,
            threads,
            is_typed,
            rng,
        }
    }

    /// The size of all its buffers. A kernel that reads or writes each element moves at least this much.
    pub fn bytes(&self) -> usize {
        self.buffers.iter().map(|words| size_of_val(&words[..])).sum()
    }

    pub fn shape(self, grid: [u32; 2], block: [u32; 2]) -> Self {
        Self { grid, block, ..self }
    }

    /// An aggregate, or a number of 32 bits.
    pub fn value(mut self, words: &[u32]) -> Self {
        self.rust.push(vec![bytes(words)]);
        self.cuda_only(words)
    }

    pub fn float(self, value: f32) -> Self {
        self.value(&[value.to_bits()])
    }

    pub fn size(self, value: usize) -> Self {
        self.value(&halves(value))
    }

    pub fn cuda_only(mut self, words: &[u32]) -> Self {
        self.cuda.push(vec![bytes(words)]);
        self
    }

    /// A length that only CUDA C++ takes, since Rust has it in a slice.
    pub fn length(self, value: usize) -> Self {
        self.cuda_only(&halves(value))
    }

    /// The number of outputs, which a typed kernel has in its view.
    pub fn count(self) -> Self {
        let threads = self.threads;
        if self.is_typed { self.length(threads) } else { self.size(threads) }
    }

    /// A pointer, which for Rust has these sizes after it.
    pub fn buffer(mut self, words: Vec<u32>, sizes: &[usize]) -> Self {
        let address = Field::Address(self.buffers.len());
        self.rust.push(
            [address.clone()].into_iter().chain(sizes.iter().map(|&size| bytes(&halves(size)))).collect(),
        );
        self.cuda.push(vec![address]);
        self.buffers.push(words);
        self
    }

    /// A slice of elements with `width` random words each.
    pub fn words(self, length: usize, width: usize) -> Self {
        self.random(length, width, |rng| rng.u32(..))
    }

    pub fn indices(self, length: usize, below: u32) -> Self {
        self.random(length, 1, |rng| rng.u32(..below))
    }

    pub fn floats(self, length: usize, width: usize) -> Self {
        self.random(length, width, |rng| (rng.f32() * 2.0 - 1.0).to_bits())
    }

    pub fn random(mut self, length: usize, width: usize, word: impl Fn(&mut Rng) -> u32) -> Self {
        let words = (0..length * width).map(|_| word(&mut self.rng)).collect();
        self.buffer(words, &[length])
    }

    /// Makes Rust's last slice a matrix.
    pub fn extent(mut self, extent: [usize; 2]) -> Self {
        self.rust.last_mut().expect("a slice comes first").extend(extent.map(|size| bytes(&halves(size))));
        self
    }

    /// Makes Rust's last arguments the fields of one.
    pub fn in_a_struct(mut self, count: usize) -> Self {
        let fields = self.rust.split_off(self.rust.len() - count).concat();
        self.rust.push(fields);
        self
    }

    /// An output of `width` words for each thread.
    pub fn out(self, output: Output, width: usize) -> Self {
        let (threads, sizes) = (self.threads, Vec::from_iter(self.is_typed.then_some(self.threads)));
        self.view(output, threads * width, &sizes)
    }

    /// An output of any size, filled with sentinel values so that a missing store shows.
    pub fn view(self, output: Output, words: usize, sizes: &[usize]) -> Self {
        Self {
            output,
            ..self.buffer((0..words).map(|at| (3.25 + (at % 7) as f32).to_bits()).collect(), sizes)
        }
    }
}

fn bytes(words: &[u32]) -> Field {
    Field::Bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

fn halves(value: usize) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

impl Output {
    pub fn agree(self, ours: &[u32], theirs: &[u32], is_fused: bool) -> bool {
        let pairs = || ours.iter().zip(theirs);
        let is_close = |(&a, &b): (&u32, &u32)| {
            let [a, b] = [a, b].map(f32::from_bits);
            (a - b).abs() <= 1e-4 * (1.0 + b.abs())
        };
        match (self, is_fused) {
            (Self::Approximate, _) | (Self::Floats, true) => pairs().all(is_close),
            // A sum of no terms is -0 in Rust.
            (Self::Floats, false) => pairs().all(|(&a, &b)| f32::from_bits(a) == f32::from_bits(b)),
            (Self::Rounded, true) => pairs().filter(|(a, b)| a != b).count() <= ours.len() / 100,
            (Self::Integers | Self::Rounded, _) => ours == theirs,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Output::*;

    #[test]
    fn a_last_bit_counts_only_without_fusing() {
        let (one, next, far) = ([1f32.to_bits()], [1f32.to_bits() + 1], [1.01f32.to_bits()]);
        assert!(Floats.agree(&one, &next, true) && !Floats.agree(&one, &next, false));
        assert!(
            !Approximate.agree(&one, &far, true) && !Approximate.agree(&[f32::NAN.to_bits()], &one, true)
        );
        assert!(!Integers.agree(&one, &next, true) && !Rounded.agree(&one, &next, true));
    }
}
