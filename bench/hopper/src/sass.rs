//! Static counts of our kernels and of CUTLASS's product.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;

const CUTLASS: &str = "tests/witnesses/cutlass.cu";
/// The start of the symbols of our products that have its tile.
const SAME_TILE: &str = "multiply_bf16_256_4";
const GOAL: f64 = 1.1;

struct Kernel {
    name: String,
    /// The address and the words of each instruction, without its guard.
    code: Vec<(u64, Vec<String>)>,
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    output.status.success().then_some(()).ok_or_else(|| format!("{command:?} failed"))?;
    Ok(String::from_utf8(output.stdout)?)
}

/// Those that are built on `wgmma`, or should be.
fn kernels(module: &Path) -> Result<Vec<Kernel>> {
    let instruction = |line: &str| {
        let (address, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
        let words = rest.split_once(';')?.0.split_whitespace().filter(|word| !word.starts_with('@'));
        Some((u64::from_str_radix(address, 16).ok()?, words.map(String::from).collect()))
    };
    let listing = output_of(Command::new("cuobjdump").arg("-sass").arg(module))?;
    let kernel = |text: &str| Kernel {
        name: text[..["_closure", "$", "\n"].iter().filter_map(|end| text.find(end)).min().unwrap_or(0)]
            .replace("ptx_device_half_", ""),
        code: text.lines().filter_map(instruction).collect(),
    };
    Ok(listing
        .split("Function : ")
        .skip(1)
        .map(kernel)
        .filter(|it| !it.name.starts_with("pad_rows"))
        .collect())
}

impl Kernel {
    fn addresses_of(&self, operation: &str) -> Vec<u64> {
        self.code
            .iter()
            .filter(|(_, words)| words[0].starts_with(operation))
            .map(|&(address, _)| address)
            .collect()
    }

    /// The instructions of the shortest loop with a product.
    fn main_loop(&self) -> Option<u64> {
        let products = self.addresses_of("HGMMA");
        let length = |(end, words): &(u64, Vec<String>)| {
            let target = words.last()?.strip_prefix("0x").filter(|_| words[0].starts_with("BRA"))?;
            let body = u64::from_str_radix(target, 16).ok()?..=*end;
            products.iter().any(|product| body.contains(product)).then(|| (end - body.start()) / 16 + 1)
        };
        self.code.iter().filter_map(length).min()
    }
}

pub(crate) fn count(headers: &Path, folder: &Path) -> Result {
    let (theirs, ours) = (folder.join("cutlass.cubin"), folder.join("ours.fatbin"));
    if fs::metadata(&theirs).and_then(|it| it.modified()).ok() < Some(fs::metadata(CUTLASS)?.modified()?) {
        let mut nvcc = Command::new("nvcc");
        nvcc.args([
            "-std=c++17",
            "-O3",
            "-DNDEBUG",
            "--expt-relaxed-constexpr",
            "-arch=sm_90a",
            "-cubin",
            CUTLASS,
        ]);
        output_of(nvcc.env("CPATH", headers).arg("-o").arg(&theirs))?;
    }
    fs::write(&ours, crate::PTX_MODULE.image())?;
    let cutlass = kernels(&theirs)?.pop().ok_or("CUTLASS's cubin has no kernel")?;
    let (limit, mut ours) =
        (cutlass.main_loop().ok_or("CUTLASS's kernel has no main loop")?, kernels(&ours)?);
    ours.sort_by(|a, b| a.name.cmp(&b.name));
    if !ours.iter().any(|kernel| kernel.name.starts_with(SAME_TILE)) {
        return Err("no kernel has CUTLASS's tile".into());
    }

    println!("Static counts of SASS for sm_90a.\n");
    println!("| Kernel | `HGMMA` | Waits for them | `UTMALDG` | Local accesses | Main loop | Ratio |");
    println!("|{}", " --- |".repeat(7));
    let mut missed = Vec::new();
    for kernel in [Kernel { name: "CUTLASS".to_owned(), ..cutlass }].into_iter().chain(ours) {
        let [products, waits, copies, loads, stores] = ["HGMMA", "WARPGROUP.DEPBAR", "UTMALDG", "LDL", "STL"]
            .map(|name| kernel.addresses_of(name).len());
        let (Kernel { name, .. }, length) = (&kernel, kernel.main_loop().unwrap_or(0));
        let ratio = name.starts_with(SAME_TILE).then_some(length as f64 / limit as f64);
        let shown = ratio.map_or(String::new(), |ratio| format!("{ratio:.2} "));
        println!("| {name} | {products} | {waits} | {copies} | {} | {length} | {shown}|", loads + stores);
        // `ptxas` serializes products by a wait after each.
        if length == 0 || copies == 0 || waits >= products || loads + stores > 0 || ratio > Some(GOAL) {
            missed.push(kernel.name);
        }
    }
    let why = format!(
        "{missed:?} lack an instruction, spill, are serialized, or have a loop above {GOAL} of CUTLASS's"
    );
    if missed.is_empty() { Ok(()) } else { Err(why.into()) }
}
