/// Runs each of `PROGRAMS` on its rows of `inputs.bin`, and writes what they saw to `seen.bin`.
fn main() {
    let bytes = std::fs::read("inputs.bin").unwrap();
    let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let mut output = Vec::new();
    for (row, input) in words.as_chunks().0.iter().enumerate() {
        let seen = [const { Cell::new(0) }; SITES];
        PROGRAMS[row / THREADS](Probe { input, seen: &seen });
        seen.iter().for_each(|word| output.extend_from_slice(&word.get().to_le_bytes()));
    }
    std::fs::write("seen.bin", output).unwrap();
}
