//! The work of `ptx_device::embed!`. This is no part of the public interface.
//!
//! It runs within the host's rustc, whose arguments and environment say exactly how the crate is being built. A build
//! script knows less, and cannot tell `cargo check` from `cargo build`, nor which of the package's crates are wanted.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::dependencies::{RECORD_VARIABLE, Unit};
use crate::inputs::{DepInfo, Inputs};
use crate::installation::Dist;
use crate::module::{self, Failure, Module, SETTINGS_FILE};
use crate::options::Options;
use crate::package::{Package, Target};
use crate::{Result, cannot, write_atomically};

/// Set while a module is compiled for embedding, which `#[ptx_device::test]` adds no kernel to.
pub const WITHOUT_DEVICE_TESTS: &str = "PTX_WITHOUT_DEVICE_TESTS";
/// The file beside an embedded module that holds the path of its crate's root.
pub const SOURCE_FILE: &str = "source";

#[derive(Default)]
pub struct Embedding {
    pub outcome: Outcome,
    /// What the device's build has read.
    pub files: Vec<String>,
    pub variables: Vec<String>,
    /// The name by which the crate knows `ptx_device`, if it has given it another.
    pub renamed: Option<String>,
    /// False for a library.
    pub is_program: bool,
}

#[derive(Default)]
pub enum Outcome {
    /// The crate is only checked or documented, or this is its build for the device.
    #[default]
    NotNeeded,
    Module(Compiled),
    Failed(String),
}

pub struct Compiled {
    pub image: String,
    pub manifest: String,
    /// The script that compiles it again.
    pub rustc: String,
    /// The fingerprint of each kernel's source, if the module is this very crate's.
    pub sources: Option<Vec<u64>>,
    pub has_instances: bool,
    /// Why it may lack one.
    pub note: String,
}

pub fn of_this_crate() -> Embedding {
    let words = own_arguments();
    let rustc = Arguments(&words);
    let is_for_device = rustc.values("--target").iter().any(|target| target.contains("nvptx64"));
    let emits = rustc.values("--emit");
    let links = is_rustc(&words) && (emits.is_empty() || emits.concat().contains("link"));

    let mut embedding = Embedding { renamed: other_name(&rustc), ..Embedding::default() };
    // The nested cargo builds for the host only what build scripts and macros need.
    if links && !is_for_device && env::var_os(RECORD_VARIABLE).is_none() {
        embedding.outcome = embedding.compile(&rustc).map_or_else(Outcome::Failed, Outcome::Module);
    }
    embedding
}

/// cargo puts a long command line in a file.
fn own_arguments() -> Vec<OsString> {
    let expand = |word: OsString| match word
        .to_str()
        .and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok())
    {
        Some(lines) => lines.lines().map(OsString::from).collect(),
        None => vec![word],
    };
    env::args_os().flat_map(expand).collect()
}

/// rustdoc and an editor's server run macros too. A doctest has no root that could be compiled again, and must build
/// even so.
fn is_rustc(words: &[OsString]) -> bool {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let is_doctest = words.iter().any(|word| word.contains("/rustdoctest"));
    let is_compiler = words.iter().any(|word| word.ends_with(".rs") || word == "--crate-name");
    if is_doctest {
        env::var_os("PTX_IMAGE").is_some()
    } else {
        is_compiler && !words[0].ends_with("rustdoc")
    }
}

fn other_name(rustc: &Arguments<'_>) -> Option<String> {
    let libraries = rustc.values("--extern").into_iter().filter_map(|library| library.split_once('='));
    let (name, _) = libraries.into_iter().find(|(_, path)| path.contains("/libptx_device-"))?;
    name.rsplit(':').next().filter(|&name| name != "ptx_device").map(String::from)
}

impl Embedding {
    fn compile(&mut self, rustc: &Arguments<'_>) -> Result<Compiled> {
        let [name, folder] = ["--crate-name", "--out-dir"].map(|option| rustc.values(option).pop());
        let is_cargos = name.is_some() && env::var("CARGO_CRATE_NAME").ok().as_deref() == name;
        let (true, Some(name), Some(folder), Some(source)) = (is_cargos, name, folder, rustc.source()) else {
            let unknown =
                "cargo is not building this crate, so PTX_IMAGE and PTX_MANIFEST must name its module";
            return Ok(Compiled { sources: None, ..Compiled::new(&given_module().ok_or(unknown)?)? });
        };
        let cfgs = rustc.values("--cfg");
        let features = cfgs.iter().filter_map(|cfg| cfg.strip_prefix("feature=\"")?.strip_suffix('"'));
        let hash = rustc.codegen("extra-filename").unwrap_or_default();
        let package = Package::new(
            std::path::absolute(Path::new(folder).join(format!("{name}{hash}.ptx")))
                .map_err(|it| it.to_string())?,
            features.collect::<Vec<_>>().join(","),
            if rustc.codegen("opt-level").is_some() { "release" } else { "dev" },
            rustc.profile(),
        )?;
        let is_this = |target: &&Target| {
            target.name.replace('-', "_") == name
                && target.source.canonicalize().ok() == source.canonicalize().ok()
        };
        let target = package.targets.iter().find(is_this).ok_or("cargo does not list this crate")?;
        let tests = rustc.is_test();
        self.is_program = tests || !target.is_library();

        if let Some(module) = given_module().filter(|it| target.is_library() && suits(it, &package, tests)) {
            return Compiled::new(&module);
        }
        let dist = Dist::find().map_err(report)?;
        let mut inputs = Inputs::new(&dist, &package);
        let compiled = build(&dist, &package, target, tests, &mut inputs);
        let files = inputs.files().filter(|file| file.is_file());
        self.files = files.filter_map(|file| file.to_str()).map(String::from).collect();
        self.variables = inputs.variables().map(String::from).collect();
        compiled
    }
}

/// The one that a build script has compiled, or another build system.
fn given_module() -> Option<Module> {
    let [image, manifest, rustc] = ["PTX_IMAGE", "PTX_MANIFEST", "PTX_RUSTC"].map(env::var_os);
    let rustc = rustc.unwrap_or_default().into();
    Some(Module { image: image?.into(), manifest: manifest?.into(), rustc, warnings: Vec::new() })
}

/// Whether the build script's module has seen the settings and the variables that the host's build sees.
fn suits(module: &Module, package: &Package, tests: bool) -> bool {
    let read = DepInfo::read(&module.rustc.with_file_name("module.d"), &package.workspace_root);
    let has_tests = |file: &PathBuf| {
        fs::read_to_string(file)
            .is_ok_and(|text| ["test]", "(test", "::test("].iter().any(|it| text.contains(it)))
    };
    let settings = fs::read_to_string(module.image.with_file_name(SETTINGS_FILE));
    settings.is_ok_and(|settings| settings == package.settings(&package.profile.flags))
        && read.variables.iter().all(|(name, value)| env::var(name).ok() == *value)
        && !(tests && read.files.iter().any(has_tests))
}

fn build(
    dist: &Dist,
    package: &Package,
    target: &Target,
    tests: bool,
    inputs: &mut Inputs,
) -> Result<Compiled> {
    let options = Options::resolve(Options::of_build_script()?, dist, package, inputs).map_err(report)?;
    let mut attempt =
        |tests, with_host| module::build(dist, package, Unit { target, tests, with_host }, &options, inputs);

    // Unit tests may need what no GPU has, and can still launch the kernels outside them.
    let are_unit_tests = tests && ["lib", "bin", "example"].contains(&target.kind.as_str());
    let (mut module, mut note) = (None, String::new());
    match are_unit_tests.then(|| attempt(true, true)) {
        Some(Ok(built)) => module = Some(built),
        Some(Err(Failure { text, .. })) => {
            let log = package.out.join("tests.txt");
            write_atomically(&log, text.as_bytes())?;
            note = format!("; the crate's tests do not compile for the device, as {} shows", log.display());
        }
        None => {}
    }
    // A library without `std` is quicker to build without the host's code, and then can launch nothing.
    if module.is_none() && target.is_library() && target.mentions("no_std") {
        module = attempt(false, false).ok();
    }
    let module = match module.map_or_else(|| attempt(tests && !are_unit_tests, true), Ok) {
        Ok(module) => module,
        Err(failure) => return Err(explain(failure, package)),
    };
    module.warnings.iter().for_each(|warning| emit("warning", &format!("warning: {warning}")));

    write_atomically(&package.out.join(SOURCE_FILE), target.source.as_os_str().as_encoded_bytes())?;
    // cargo would take a file that is newer than rustc's start for a change, and build again for ever.
    let old =
        fs::metadata(&target.source).and_then(|it| it.modified()).map_err(cannot("read", &target.source))?;
    for path in [&module.image, &module.manifest] {
        File::open(path).and_then(|file| file.set_modified(old)).map_err(cannot("touch", path))?;
    }
    Ok(Compiled { note, ..Compiled::new(&module)? })
}

impl Compiled {
    fn new(module: &Module) -> Result<Self> {
        let text = fs::read(&module.manifest).map_err(cannot("read", &module.manifest))?;
        let manifest: Value = serde_json::from_slice(&text).unwrap_or_default();
        let typed = || manifest["kernels"].as_array().into_iter().flatten().map(|kernel| &kernel["typed"]);
        let source = |typed: &Value| {
            u64::from_str_radix(typed["layouts"].as_array()?.iter().nth_back(1)?.as_str()?, 16).ok()
        };
        let [image, manifest_path, rustc] =
            [&module.image, &module.manifest, &module.rustc].map(|path| path.to_string_lossy().into_owned());
        Ok(Self {
            image,
            manifest: manifest_path,
            rustc,
            sources: Some(typed().filter_map(source).collect()),
            has_instances: typed().any(|typed| typed["instance"].is_string()),
            note: String::new(),
        })
    }
}

/// Shows the errors, unless the host's compiler is about to. Returns one line for the place of `embed!`.
fn explain(Failure { text, invocation }: Failure, package: &Package) -> String {
    let Some((invocation, first)) =
        invocation.and_then(|it| module::first_shared_error(&it, &package.out).map(|first| (it, first)))
    else {
        return report(text);
    };
    let log = package.out.join("errors.txt");
    _ = write_atomically(&log, format!("{text}\n").as_bytes());
    format!("the kernels do not compile for {}: {first} (in full in {})", invocation.arch, log.display())
}

fn report(errors: String) -> String {
    emit("error", &errors);
    "the kernels are not compiled".to_owned()
}

/// Stable Rust lets a macro give no warning, and no error with lines of source. cargo reads these as rustc's own.
fn emit(level: &str, text: &str) {
    let message =
        text.lines().next().unwrap_or_default().trim_start_matches(level).trim_start_matches([':', ' ']);
    let diagnostic = json!({
        "$message_type": "diagnostic", "message": message, "code": null, "level": level,
        "spans": [], "children": [], "rendered": format!("{}\n\n", text.trim_end()),
    });
    eprintln!("{diagnostic}");
}
