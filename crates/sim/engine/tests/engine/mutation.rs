//! Mutation fuzzing: a damaged module is refused, or else loads and runs, and nothing panics.

use std::sync::Arc;

use fastrand::Rng;
use ptx_sim_engine::{AddressSpace, Arch, FaultKind, Module, image};

use crate::support::Device;

/// Small modules, each with the declarations and device functions of a large one, and one of its kernels.
fn seeds() -> Vec<String> {
    let split = |ptx: &str| {
        let items = Vec::from_iter(ptx.split_inclusive("\n\n}\n"));
        let is_kernel = |item: &str| item.contains(".entry ");
        let without_kernel = |item: &str| item.split(".visible .entry ").next().unwrap().to_owned();
        let one = |kept: usize| -> String {
            items
                .iter()
                .enumerate()
                .map(|(i, &item)| if i == kept { item.into() } else { without_kernel(item) })
                .collect()
        };
        Vec::from_iter((0..items.len()).filter(|&index| is_kernel(items[index])).map(one))
    };
    [&crate::cuda::LANGUAGE[0], &*crate::cuda::LIBRARY, &*crate::faults::FAULTS]
        .into_iter()
        .flat_map(|ptx| split(ptx))
        .collect()
}

fn damage_bytes(bytes: &mut Vec<u8>, random: &mut Rng) {
    // The headers of a container are in its first bytes.
    let reach = if random.bool() { bytes.len() } else { bytes.len().min(128) };
    let at = random.usize(..reach.max(1)).min(bytes.len());
    let end = (at + random.usize(1..9)).min(bytes.len());
    match random.u8(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => bytes[at..end].fill(random.choice([0, 0xff]).unwrap()),
        _ => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte = random.u8(..)),
    }
}

/// Swaps tokens for others of their kind, which passes the parser more often than damage to bytes does.
fn damage_words(text: &str, random: &mut Rng) -> String {
    const EXTREMES: [&str; 10] = [
        "0",
        "1",
        "3",
        "64",
        "-1",
        "4096",
        "2147483648",
        "4294967295",
        "9223372036854775807",
        "0x8000000000000000",
    ];
    let is_separator = |character: char| !(character.is_alphanumeric() || "_$%".contains(character));
    let mut words = Vec::from_iter(
        text.split_inclusive(is_separator)
            .flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(is_separator).len()))),
    );
    words.retain(|word| !word.is_empty());
    let kind = |word: &str| word.chars().next().map(|first| if first.is_alphabetic() { 'a' } else { first });
    for _ in 0..random.usize(1..4) {
        let Some(at) = (0..100).map(|_| random.usize(..words.len())).find(|&at| !words[at].trim().is_empty())
        else {
            break;
        };
        let alike =
            (0..200).map(|_| words[random.usize(..words.len())]).find(|other| kind(other) == kind(words[at]));
        words[at] = match random.u8(..10) {
            0 => "",
            1 => words[random.usize(..words.len())],
            _ if words[at].starts_with(char::is_numeric) => random.choice(EXTREMES).unwrap(),
            _ => alike.unwrap_or("{"),
        };
    }
    words.concat()
}

/// Returns whether it loaded.
fn load_and_run(bytes: &[u8], random: &mut Rng) -> bool {
    let memory = Arc::new(AddressSpace::new(true));
    let Ok(module) =
        image::texts(bytes, Arch::DEFAULT).and_then(|texts| Module::load(&texts, None, &memory, 1))
    else {
        return false;
    };
    let mut device = Device { memory, module, ..Device::load(crate::support::HEADER) };
    if random.bool() {
        device = device.with_all_checks();
        (device.options.count, device.options.seed) = (true, random.bool().then(|| random.u64(..)));
    }
    (device.options.step_limit, device.options.threads, device.cooperative) = (Some(1000), Some(1), true);
    for kernel in device.module.kernels() {
        let result = device.try_run(
            &kernel.name,
            [2, random.choice([1, 32, 33]).unwrap()],
            &[0u32; 256],
            random.u32(..2),
        );
        assert!(result.err().is_none_or(|report| report.kind != FaultKind::SimulatorBug));
    }
    true
}

#[test]
fn ten_thousand_mutated_modules() {
    let (seeds, fatbins, mut loaded) = (seeds(), &*crate::loading::FATBINS, 0);
    assert!(
        seeds.len() > 40 && seeds.iter().all(|seed| load_and_run(seed.as_bytes(), &mut Rng::with_seed(0)))
    );
    for seed in 0..10_000 {
        let mut random = Rng::with_seed(seed);
        let text = random.choice(&seeds).unwrap();
        let mut bytes = match seed % 4 {
            0 => random.choice(fatbins).unwrap().clone(),
            1 => text.clone().into_bytes(),
            _ => damage_words(text, &mut random).into_bytes(),
        };
        (0..random.usize(1..4)).filter(|_| seed % 4 < 2).for_each(|_| damage_bytes(&mut bytes, &mut random));
        let result = std::panic::catch_unwind(move || load_and_run(&bytes, &mut random));
        loaded += u32::from(result.unwrap_or_else(|_| panic!("seed {seed}")));
    }
    // Both outcomes must be common, or the damage says little.
    assert!((1000..9000).contains(&loaded), "{loaded}");
}

#[test]
fn text_made_to_exhaust_the_reader_is_refused() {
    let kernel = |body: String| crate::support::kernel("", &body);
    let texts = [
        kernel(format!("mov.u32 r0, {}1;", "(".repeat(100_000))),
        kernel(format!("mov.u32 r0, {}1;", "-".repeat(100_000))),
        kernel(format!("{} bra x; {} x:", "{".repeat(100_000), "}".repeat(100_000))),
        kernel(".reg .b32 many<4000000000>;".into()),
        kernel(".param .b8 huge[1000000000000];".into()),
        kernel(format!(".global .b8 deep{};", "[1]".repeat(100_000))),
        kernel(".global .b8 sparse[2][100000000000] = {{1}, {1}};".into()),
        kernel(".global .b8 vast[1000000000000];".into()),
        kernel("/* unclosed".into()),
    ];
    for text in texts {
        assert!(!load_and_run(text.as_bytes(), &mut Rng::with_seed(0)));
    }
}
