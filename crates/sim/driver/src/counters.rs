//! Writes a launch's counters as one line of JSON. Other programs read it, so keys may only be added.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ptx_sim_engine::{Launch, LineCounters, Outcome};
use serde_json::{Value, json};

use crate::status::log;

const FORMAT: u32 = 1;

/// Appends to `file`, or else prints to standard error.
pub(crate) fn record(launch: &Launch<'_>, outcome: &Outcome, file: Option<&Path>) {
    let counts = Value::from_iter(outcome.counters.entries());
    let (kernel, grid, block) = (&launch.kernel.name, launch.grid, launch.block);
    let mut record =
        json!({ "version": FORMAT, "kernel": kernel, "grid": grid, "block": block, "counts": counts });
    if launch.options.count_lines {
        record["lines"] = outcome.lines.iter().map(line).collect();
    }
    let Some(path) = file else { return log(record) };
    let file = File::options().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(format!("{record}\n").as_bytes())) {
        log(format!("cannot write the counters to {}: {error}", path.display()));
    }
}

/// Most of a line's counts are zero, and a program may launch millions of times, so those are left out.
fn line(LineCounters { source, counters }: &LineCounters) -> Value {
    let (file, line) = source.clone().unzip();
    let counts = Value::from_iter(counters.entries().filter(|&(_, count)| count != 0));
    json!({ "file": file, "line": line, "counts": counts })
}
