//! The guide shows only code that this package runs, and only output that it prints.

use std::process::Command;

const GUIDE: &str = include_str!("../../../docs/guide.md");

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = GUIDE.split("```").skip(1).step_by(2);
    let blocks: Vec<&str> =
        fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect();
    assert!(!blocks.is_empty());
    blocks
}

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn its_code_is_in_this_package() {
    let sources = unindented(concat!(include_str!("../src/lib.rs"), include_str!("../src/main.rs")));
    for block in blocks("rust") {
        assert!(sources.contains(&unindented(block)), "the package lacks:\n{block}");
    }
}

#[test]
fn the_program_prints_its_output() {
    // The guide's package is not inside a workspace.
    let output =
        ptx_tests::succeed(&mut Command::new(env!("CARGO_BIN_EXE_ptx-guide"))).replace("example/guide/", "");
    for block in blocks("text") {
        assert!(output.contains(block), "{output}\nlacks:\n{block}");
    }
}

#[test]
fn the_readme_shows_the_same_code() {
    let blocks = include_str!("../../../README.md").split("```rust\n").skip(1);
    let blocks: Vec<&str> = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let tested =
        [GUIDE, include_str!("../../one_file.rs"), include_str!("../../../docs/algorithms.md")].concat();
    assert!(!blocks.is_empty() && blocks.iter().all(|block| tested.contains(block)));
}
