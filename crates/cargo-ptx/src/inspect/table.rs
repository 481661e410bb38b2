//! The report, for a person to read.

use super::report::{Kernel, Report};
use crate::source_files::Sources;

const HEADINGS: [&str; 7] = ["kernel", "registers", "stack", "shared", "block", "occupancy", "checks"];

/// Parts of the names of the functions by which `core` panics, and what each one means.
const REASONS: [(&str, &str); 9] = [
    ("panic_bounds_check", "index out of bounds"),
    ("slice_index_fail", "range out of bounds"),
    ("_by_zero", "division by zero"),
    ("_overflow", "overflow"),
    ("unwrap_failed", "unwrap"),
    ("expect_failed", "expect"),
    ("assert_failed", "assertion"),
    ("len_mismatch_fail", "lengths differ"),
    ("core::panicking::panic", "panic"),
];

pub(super) fn render(report: &Report) -> String {
    let (mut sections, mut sources) = (Vec::new(), Sources::default());
    for module in &report.modules {
        let entries = module.kernels.iter().flat_map(|kernel| {
            let second =
                kernel.specialized.as_deref().map(|entry| (format!("{} (specialized)", entry.name), entry));
            [(kernel.name.clone(), kernel)].into_iter().chain(second)
        });
        let entries: Vec<(String, &Kernel)> = entries.collect();
        let rows: Vec<_> = [HEADINGS.map(String::from)].into_iter().chain(entries.iter().map(row)).collect();
        let note = module.note.as_ref().map(|note| format!("note: {note}\n")).unwrap_or_default();
        sections.push(format!("{} for {}\n{}{note}", module.library, module.arch, align(&rows)));
        for (name, entry) in entries.iter().filter(|(_, entry)| !entry.facts.is_empty()) {
            sections.push(format!("a launch takes {name} if\n  {}\n", entry.facts.join("\n  ")));
        }
        for (name, kernel) in entries.iter().filter(|(_, kernel)| !kernel.panic_checks.is_empty()) {
            let mut text = format!("panic checks left in {name}\n");
            for check in &kernel.panic_checks {
                let known = REASONS
                    .iter()
                    .find(|(part, _)| check.calls.starts_with("core::") && check.calls.contains(part));
                let reason = known.map_or(check.calls.as_str(), |(_, reason)| reason);
                let (file, source) = (sources.short_name(&check.file), sources.line(&check.file, check.line));
                text += &format!("  {file}:{}:{}  {reason}  |  {source}\n", check.line, check.column);
            }
            sections.push(text);
        }
    }
    sections.join("\n")
}

fn row((name, kernel): &(String, &Kernel)) -> [String; 7] {
    [
        name.clone(),
        kernel.registers.to_string(),
        kernel.stack_bytes.map_or("unbounded".to_owned(), |bytes| bytes.to_string()),
        kernel.shared_bytes.to_string(),
        kernel.block_threads.to_string(),
        format!("{:.0}%", kernel.occupancy * 100.0),
        kernel.panic_checks.len().to_string(),
    ]
}

/// Names to the left, and figures to the right.
fn align(rows: &[[String; 7]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; 7] = std::array::from_fn(width);
    let line = |row: &[String; 7]| {
        let figures: String =
            row.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        format!("  {:<width$}{figures}\n", row[0], width = widths[0])
    };
    rows.iter().map(line).collect()
}
