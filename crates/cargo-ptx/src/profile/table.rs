//! The profile, for a person to read.

use super::counts::{Counts, Kernel};
use crate::source_files::Sources;

const HEADINGS: [&str; 7] = ["instructions", "share", "lanes", "sectors", "ideal", "conflicts", "divergent"];

const NOT_TIMES: &str =
    "note: these are the simulator's counts of PTX, before ptxas optimizes it; they are not times\n";
const NO_LINE_TABLES: &str =
    "note: this kernel has no line tables; let its profile have `debug`, or give nvcc `-lineinfo`\n";

pub(super) fn render(kernels: &[(&String, &Kernel)]) -> String {
    let mut sources = Sources::default();
    let sections = kernels.iter().map(|(symbol, kernel)| section(symbol, kernel, &mut sources));
    format!("{}\n{NOT_TIMES}", sections.collect::<String>())
}

fn section(symbol: &str, kernel: &Kernel, sources: &mut Sources) -> String {
    let mut rows = vec![
        (HEADINGS.map(String::from), "line".to_owned()),
        (figures(&kernel.total, &kernel.total), "(total)".to_owned()),
    ];
    for (place, counts) in kernel.hottest_first() {
        let label = match place {
            Some((file, line)) => {
                format!("{}:{line}  |  {}", sources.short_name(file), sources.line(file, *line))
            }
            None => "(no line)".to_owned(),
        };
        rows.push((figures(counts, &kernel.total), label));
    }
    let launches = if kernel.launches == 1 { "launch" } else { "launches" };
    let note = if kernel.has_lines() { "" } else { NO_LINE_TABLES };
    format!("\n{}: {} {launches}\n{}{note}", title(symbol), kernel.launches, align(&rows))
}

/// A dash tells a line that has no such access or branch from one whose count is 0.
fn figures(counts: &Counts, total: &Counts) -> [String; 7] {
    let of = |events: u64, count: u64| if events == 0 { "-".to_owned() } else { count.to_string() };
    let ratio = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
    [
        counts.warp_instructions.to_string(),
        format!("{:.1}%", 100.0 * ratio(counts.warp_instructions, total.warp_instructions)),
        format!("{:.1}", ratio(counts.thread_instructions, counts.warp_instructions)),
        of(counts.global_sectors, counts.global_sectors),
        of(counts.global_sectors, counts.global_sectors_ideal),
        of(counts.shared_requests, counts.shared_bank_conflicts),
        of(counts.branches, counts.divergent_branches),
    ]
}

/// The labels come last, so that a long path moves no figure.
fn align(rows: &[([String; 7], String)]) -> String {
    let widths: [usize; 7] =
        std::array::from_fn(|column| rows.iter().map(|(cells, _)| cells[column].len()).max().unwrap_or(0));
    let line = |(cells, label): &([String; 7], String)| {
        let cells: String =
            cells.iter().zip(widths).map(|(cell, width)| format!("  {cell:>width$}")).collect();
        format!("{cells}  {}\n", label.trim_end())
    };
    rows.iter().map(line).collect()
}

fn title(symbol: &str) -> String {
    match symbol.strip_suffix("$specialized") {
        Some(general) => format!("{} (specialized entry)", source_name(general)),
        None => source_name(symbol),
    }
}

/// Undoes the backend's spelling of a name for PTX: `_$` before a reserved word, and `$e9$` for `é`.
fn source_name(symbol: &str) -> String {
    // An instance of a generic kernel ends in a hash.
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let symbol = symbol.rsplit_once('$').filter(|(_, end)| is_hash(end)).map_or(symbol, |(name, _)| name);
    let unescape = |name: &str| -> Option<String> {
        let parts = name.split('$').enumerate().map(|(index, part)| match index % 2 {
            0 => Some(part.to_owned()),
            _ => char::from_u32(u32::from_str_radix(part, 16).ok()?).map(String::from),
        });
        if name.matches('$').count().is_multiple_of(2) { parts.collect() } else { None }
    };
    unescape(symbol).or_else(|| unescape(symbol.strip_prefix("_$")?)).unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::title;

    #[test]
    fn a_kernel_has_the_name_of_its_source() {
        for (symbol, shown) in [
            ("saxpy", "saxpy"),
            ("saxpy$specialized", "saxpy (specialized entry)"),
            ("caf$e9$$specialized", "café (specialized entry)"),
            ("_$e9$t$e9$", "_été"),
            ("_$WARP_SZ", "WARP_SZ"),
            ("fill_u8$0123456789abcdef$specialized", "fill_u8 (specialized entry)"),
            ("a$b", "a$b"),
        ] {
            assert_eq!(title(symbol), shown);
        }
    }
}
