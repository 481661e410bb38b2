//! `cargo ptx profile`. Each launch has two full warps, and the expected counts follow from the CUDA
//! programming guide: sectors of 32 bytes, and 32 banks of 4 bytes.

use ptx_tests::assert_mentions;

use crate::project::Project;

const LIBRARY: &str = include_str!("packages/profiled.rs");
const PROGRAM: &str = include_str!("packages/profiled_main.rs");
/// The line tables name this file, so the simulator and the report must both keep its spelling.
const FILE: &str = "src/les noyaux/accéléré.rs";

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

#[derive(Debug, PartialEq)]
struct Row<'a> {
    instructions: u64,
    lanes: &'a str,
    sectors_and_ideal: [&'a str; 2],
    conflicts: &'a str,
    divergent: &'a str,
    label: &'a str,
}

impl Run {
    fn of(project: &Project, words: &str) -> Self {
        let output = project.cargo(&format!("ptx profile --release {words}")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// The kernel's heading, and its rows with the total first.
    #[track_caller]
    fn table(&self, kernel: &str) -> (&str, Vec<Row<'_>>) {
        let section = self.stdout.split("\n\n").find(|section| section.starts_with(kernel));
        let mut lines = section.unwrap_or_else(|| panic!("{}{}", self.stdout, self.stderr)).lines();
        let (heading, label_column) = (lines.next().unwrap(), lines.next().unwrap().rfind("line").unwrap());
        let rows = lines.filter(|line| !line.starts_with("note:")).map(|line| {
            let (figures, label) = line.split_at(label_column);
            let cells: Vec<&str> = figures.split_whitespace().collect();
            let [instructions, _, lanes, sectors, ideal, conflicts, divergent] = cells[..] else {
                panic!("{line}")
            };
            let instructions = instructions.parse().unwrap();
            Row { instructions, lanes, sectors_and_ideal: [sectors, ideal], conflicts, divergent, label }
        });
        (heading, rows.collect())
    }

    /// The row that has this text under its own file and line.
    #[track_caller]
    fn row(&self, kernel: &str, text: &str) -> Row<'_> {
        let number = 1 + LIBRARY.lines().position(|line| line.trim() == text).unwrap();
        let label = format!("{FILE}:{number}  |  {text}");
        let row = self.table(kernel).1.into_iter().find(|row| row.label == label);
        row.unwrap_or_else(|| panic!("no `{label}` in:\n{}", self.stdout))
    }
}

fn assert_counts(run: &Run) {
    // Three launches. A warp needs 128 bytes, or 4 sectors; 8 bytes apart they span 8, and 128 apart 32.
    let near = "let près = x.iter().copied().nth(i % 32 * 2).unwrap_or(0);";
    assert!(run.table("strided").0.ends_with(": 3 launches"), "{}", run.stdout);
    assert_eq!(run.row("strided", near).sectors_and_ideal, ["48", "24"]);
    assert_eq!(run.row("strided", "let far = x[i % 32 * 32];").sectors_and_ideal, ["192", "24"]);
    assert_eq!(run.row("strided", "*out = près ^ far;").sectors_and_ideal, ["24", "24"]);

    // 32 words of one bank take 31 further passes in each warp.
    assert_eq!(run.row("banked", "let column = words[i % 32 * 32 + i / 32 % 32];").conflicts, "62");
    assert_eq!(run.row("banked", "let row = words[i % 1024];").conflicts, "0");

    // Each warp splits once. Its 16 even lanes load and store 64 bytes that span 128.
    let [test, taken] =
        ["if core::hint::black_box(i % 2 == 0) {", "*out = x[i];"].map(|text| run.row("forked", text));
    assert_eq!((test.divergent, test.lanes, test.sectors_and_ideal), ("2", "32.0", ["-", "-"]));
    // The launcher has made the bounds check, so this line has no branch.
    assert_eq!((taken.divergent, taken.lanes, taken.sectors_and_ideal), ("-", "16.0", ["16", "8"]));
}

#[test]
fn profile_counts_a_release_build_by_line() {
    let project = Project::with_kernels("profiled", "");
    project.write(FILE, LIBRARY.replace('\n', "\r\n"));
    project.write("src/main.rs", PROGRAM);
    // The package's own option must reach the backend beside the profiler's.
    let tables = format!("[lib]\npath = \"{FILE}\"\n[package.metadata.ptx]\nfmad = true\n");
    project.write("Cargo.toml", project.text("Cargo.toml") + &tables);

    let all = "--bin profiled -- strided banked strided forked strided";
    let run = Run::of(&project, all);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_mentions(&run.stdout, &[r#"arguments: ["strided", "banked","#, "counts of PTX", "not times"]);
    for unwanted in ["\r", "core/src/iter", "core/src/slice", "no line tables"] {
        assert!(!run.stdout.contains(unwanted), "{}", run.stdout);
    }
    assert_counts(&run);
    let kernels = ["strided", "banked", "forked"];
    for kernel in kernels {
        let instructions: Vec<u64> = run.table(kernel).1.iter().map(|row| row.instructions).collect();
        assert!(instructions.is_sorted_by(|a, b| a >= b), "{}", run.stdout);
        assert_eq!(instructions[0], instructions[1..].iter().sum::<u64>());
    }

    for (words, status, message, has_table) in [
        ("", 0, "warning: the program finished no launch", false),
        ("-- 7", 7, "error: `cargo run` failed (exit status: 7) before any launch", false),
        ("--bin other", 101, "error: `cargo run` failed (exit status: 101) before any launch", false),
        ("-- forked 7", 7, "error: the program failed (exit status: 7)", true),
        ("-- forked abort", 128 + 6, "error: the program failed (signal: 6", true),
        ("-- panic", 1, "error: the program failed (exit status: 1)", true),
    ] {
        let run = Run::of(&project, words);
        assert_mentions(&run.stderr, &[message]);
        assert_eq!((run.status, run.stdout.contains(": 1 launch\n")), (Some(status), has_table), "{words}");
    }

    // The same instructions run without line tables.
    project.write(
        "Cargo.toml",
        project.text("Cargo.toml") + "[profile.release.package.profiled]\ndebug = false",
    );
    let bare = Run::of(&project, all);
    assert_mentions(&bare.stdout, &["this kernel has no line tables"]);
    for kernel in kernels {
        assert_eq!(bare.table(kernel).1[0], run.table(kernel).1[0], "{kernel}");
    }
}
