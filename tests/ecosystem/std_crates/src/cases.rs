//! One function for each crate, from a thread's index to a digest of its results.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Cursor, Read, Write};

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn word(seed: usize) -> String {
    (0..4 + seed % 7).map(|at| char::from(b'a' + ((seed * 7 + at * at) % 6) as u8)).collect()
}

pub fn base64(seed: usize) -> u64 {
    let engine = base64::engine::general_purpose::STANDARD;
    let mut writer = base64::write::EncoderWriter::new(Vec::new(), &engine);
    writer.write_all(word(seed).repeat(3).as_bytes()).unwrap();
    let (text, mut back) = (writer.finish().unwrap(), Vec::new());
    base64::read::DecoderReader::new(&text[..], &engine).read_to_end(&mut back).unwrap();
    digest((text, back))
}

pub fn byteorder(seed: usize) -> u64 {
    use byteorder::{BigEndian, LittleEndian, ReadBytesExt, WriteBytesExt};
    let mut file = Cursor::new(Vec::new());
    file.write_f64::<BigEndian>(seed as f64 / 3.0).unwrap();
    file.set_position(seed as u64 % 4);
    digest((file.read_i24::<LittleEndian>().ok(), file.read_u32::<BigEndian>().ok()))
}

pub fn csv(seed: usize) -> u64 {
    let text = format!("name,note\n{},\"a, \"\"{seed}\"\"\"\r\nlast,\n", word(seed));
    let reader = csv::ReaderBuilder::new().buffer_capacity(64).from_reader(text.as_bytes());
    digest(Vec::from_iter(
        reader.into_records().map(|row| Vec::from_iter(row.unwrap().iter().map(String::from))),
    ))
}

pub fn indexmap(seed: usize) -> u64 {
    let mut map = indexmap::IndexMap::<String, usize>::new();
    (0..12).for_each(|at| *map.entry(word(seed + at * 6)).or_default() += at);
    map.swap_remove_index(seed % 3);
    digest(Vec::from_iter(map))
}

pub fn ndarray(seed: usize) -> u64 {
    use ndarray::{Array1, Array2, Axis, s};
    let matrix = Array2::from_shape_fn((3, 2 + seed % 5), |(row, column)| (row * seed + column) as f64);
    let product = matrix.t().dot(&Array1::linspace(1.0, 4.0, 3));
    let squares = (&matrix * &matrix).sum_axis(Axis(1));
    digest([product.sum(), squares[2], matrix.slice(s![1.., ..;2]).sum()].map(f64::to_bits))
}

pub fn num_bigint(seed: usize) -> u64 {
    use num_bigint::BigUint;
    let factorial: BigUint = (1..=20 + seed as u32 % 30).map(BigUint::from).product();
    let power = BigUint::from(3u8).modpow(&BigUint::from(seed), &(&factorial + 1u8));
    digest((factorial.sqrt().to_string(), power.to_bytes_le()))
}

pub fn petgraph(seed: usize) -> u64 {
    let edges = (0..16u32).map(|at| (at % 7, (at * at + seed as u32) % 9, 1 + at * seed as u32 % 5));
    let graph = petgraph::graph::UnGraph::<(), u32>::from_edges(edges);
    let distances = petgraph::algo::dijkstra(&graph, 0.into(), None, |edge| *edge.weight());
    digest((
        Vec::from_iter(graph.node_indices().map(|node| distances.get(&node))),
        petgraph::algo::tarjan_scc(&graph),
    ))
}

pub fn regex_lite(seed: usize) -> u64 {
    let (pattern, text) = (regex_lite::Regex::new(r"([a-c]+)(d|e{1,2})\b?").unwrap(), word(seed));
    digest(pattern.replace_all(&text, "$2<$1>"))
}

/// libdevice's last bits may differ from the host's, so the results are rounded.
pub fn statrs(seed: usize) -> u64 {
    use statrs::distribution::{Continuous, ContinuousCDF, Gamma, Normal};
    let x = 0.5 + seed as f64 / 16.0;
    let (normal, gamma) = (Normal::new(1.0, 2.0).unwrap(), Gamma::new(2.5, 1.5).unwrap());
    digest([normal.cdf(x), gamma.pdf(x), gamma.cdf(x)].map(|it| (it * 1e8).round() as u64))
}

pub fn strsim(seed: usize) -> u64 {
    let (a, b) = (word(seed), word(seed * 3 + 1));
    digest((strsim::damerau_levenshtein(&a, &b), strsim::jaro_winkler(&a, &b).to_bits()))
}
