//! Finds and runs NVIDIA's tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rustc_data_structures::fx::FxHashMap;
use rustc_session::Session;
use rustc_session::config::OptLevel;

use super::cubin_cache::Entry;
use crate::config::Config;
use crate::errors;
use crate::passes::legalize::debug_registers::DEBUG_REGISTERS;

const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

pub(super) struct Toolkit<'a> {
    sess: &'a Session,
    /// The folders that may hold the tools, best first.
    folders: Vec<PathBuf>,
}

pub(super) struct Assembled {
    pub(super) cubin: Vec<u8>,
    /// The bytes of each function's own stack frame.
    pub(super) frames: FxHashMap<String, u32>,
    pub(super) log: String,
}

pub(super) struct Refusal {
    pub(super) tool: PathBuf,
    pub(super) output: String,
}

impl Refusal {
    /// The line of PTX in the first complaint, as in `ptxas module.ptx, line 31; error`.
    pub(super) fn line(&self) -> Option<usize> {
        self.output.split_once(" line ")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }
}

impl<'a> Toolkit<'a> {
    pub(super) fn new(sess: &'a Session, chosen: Option<&Path>) -> Self {
        if let Some(root) = chosen {
            return Self { sess, folders: vec![root.join("bin")] };
        }
        let named = ["CUDA_PATH", "CUDA_HOME"]
            .into_iter()
            .filter_map(env::var_os)
            .map(|root| Path::new(&root).join("bin"));
        let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        // `./y.sh build` leaves a link to its toolkit beside the backend.
        let backend =
            sess.opts.unstable_opts.codegen_backend.as_deref().and_then(|path| Path::new(path).parent());
        let fallbacks =
            backend.into_iter().chain([Path::new("/usr/local")]).map(|folder| folder.join("cuda/bin"));
        Self { sess, folders: named.chain(on_path).chain(fallbacks).collect() }
    }

    /// It sits beside the tools, which `PATH` may reach through a link.
    pub(super) fn libdevice(&self) -> Option<PathBuf> {
        let real_folder =
            |folder: &PathBuf| Some(fs::canonicalize(folder.join("ptxas")).ok()?.parent()?.to_owned());
        let folders =
            self.folders.iter().flat_map(|folder| [Some(folder.clone()), real_folder(folder)]).flatten();
        folders.filter_map(|folder| Some(folder.parent()?.join(LIBDEVICE))).find(|path| path.is_file())
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let found = self.folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        std::path::absolute(found?).ok()
    }

    /// Runs a tool in a folder of its own, where the fixed file names keep the result reproducible.
    fn run(
        &self,
        name: &str,
        inputs: &[(&str, &[u8])],
        arguments: &[String],
        output: &str,
    ) -> Result<(Vec<u8>, String), Refusal> {
        let dcx = self.sess.dcx();
        let tool = self.find(name).unwrap_or_else(|| errors::missing_tool(dcx, name, &self.folders));
        let folder =
            tempfile::tempdir().unwrap_or_else(|error| errors::cannot_write(dcx, &env::temp_dir(), &error));
        for (name, bytes) in inputs {
            let path = folder.path().join(name);
            fs::write(&path, bytes).unwrap_or_else(|error| errors::cannot_write(dcx, &path, &error));
        }
        tracing::info!("running {} {}", tool.display(), arguments.join(" "));
        let done = Command::new(&tool).args(arguments).current_dir(&folder).output();
        let done = done.unwrap_or_else(|error| errors::cannot_run(dcx, &tool, &error));
        let log = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        match fs::read(folder.path().join(output)) {
            Ok(bytes) if done.status.success() => Ok((bytes, log)),
            _ => {
                let complaints: Vec<&str> = log
                    .lines()
                    .filter(|line| !line.starts_with("ptxas info") && !line.starts_with(' '))
                    .collect();
                let output = if complaints.is_empty() {
                    format!("no output; {}", done.status)
                } else {
                    complaints.join("\n")
                };
                Err(Refusal { tool, output })
            }
        }
    }

    pub(super) fn ptxas(&self, config: &Config, ptx: &str, line_info: bool) -> Result<Assembled, Refusal> {
        let options = config.relocatable.then(|| "--compile-only".to_owned());
        let (cubin, log) = self.run_ptxas(config, ptx, line_info, options.as_slice())?;
        Ok(self.accept(cubin, &log))
    }

    /// What `ptxas` has against the text, if it is installed. It makes no machine code.
    pub(super) fn check(&self, config: &Config, ptx: &str) -> Option<Refusal> {
        let arguments =
            [format!("-arch={}", config.arch.name.replace("sm_", "compute_")), "module.ptx".to_owned()];
        self.find("ptxas")?;
        self.run("ptxas", &[("module.ptx", ptx.as_bytes())], &arguments, "module.ptx").err()
    }

    /// `ptxas` compiles each function anew for every kernel that may call it. With `core::fmt` in a dozen
    /// kernels that takes twenty times as long as this, which compiles each once and links the result. It is
    /// also five times as quick on one kernel with hundreds of checks.
    /// `None` if it does not work, for a reason that [`Self::ptxas`] will give or does not have.
    pub(super) fn ptxas_and_nvlink(&self, config: &Config, ptx: &str) -> Option<Assembled> {
        self.find("nvlink")?;
        // A function may not use more registers than the launch bounds of any of its kernels allow.
        for registers in [DEBUG_REGISTERS, 24] {
            let options = ["--compile-only".to_owned(), format!("--maxrregcount={registers}")];
            let (object, log) = self.run_ptxas(config, ptx, config.line_info, &options).ok()?;
            let arguments = [&format!("-arch={}", config.arch.name), "module.o", "-o", "module.cubin"];
            match self.run("nvlink", &[("module.o", &object)], &arguments.map(String::from), "module.cubin") {
                Ok((cubin, _)) => return Some(self.accept(cubin, &log)),
                Err(refusal) if refusal.output.contains("regcount") => {}
                Err(_) => break,
            }
        }
        None
    }

    fn run_ptxas(
        &self,
        config: &Config,
        ptx: &str,
        line_info: bool,
        options: &[String],
    ) -> Result<(Vec<u8>, String), Refusal> {
        let mut arguments = vec![format!("-arch={}", config.arch.name)];
        // It would otherwise inline all the small functions of a debug build, for minutes.
        arguments.extend((config.opt_level == OptLevel::No).then(|| "-O0".to_owned()));
        arguments.extend(["--verbose", "module.ptx", "-o", "module.cubin"].map(String::from));
        arguments.extend(line_info.then(|| "-lineinfo".to_owned()));
        arguments.extend_from_slice(options);
        let entry = self.find("ptxas").and_then(|tool| Entry::new(self.sess, &tool, &arguments, ptx));
        if let Some(known) = entry.as_ref().and_then(Entry::read) {
            return Ok(known);
        }
        let (cubin, log) =
            self.run("ptxas", &[("module.ptx", ptx.as_bytes())], &arguments, "module.cubin")?;
        entry.and_then(|entry| entry.write(&cubin, &log));
        Ok((cubin, log))
    }

    fn accept(&self, cubin: Vec<u8>, log: &str) -> Assembled {
        // The manifest says what the host must do about a stack that has no bound.
        for warning in
            log.lines().filter(|line| line.contains("warning") && !line.contains("statically determined"))
        {
            if !warning.starts_with("ptxas info") {
                errors::tool_warned(self.sess.dcx(), warning);
            }
        }
        Assembled { cubin, frames: frames(log), log: log.to_owned() }
    }

    /// What `cuobjdump` prints of the PTX in an object, an archive or a fatbin. Empty if it has no device code.
    pub(super) fn embedded_ptx(&self, file: &[u8]) -> String {
        let listing =
            self.run("cuobjdump", &[("input", file)], &["--dump-ptx", "input"].map(String::from), "input");
        listing.map_or_else(|_| String::new(), |(_, log)| log)
    }

    /// The cubin for this architecture, and the PTX for later ones.
    pub(super) fn fatbin(&self, config: &Config, ptx: &str, cubin: &[u8]) -> Vec<u8> {
        let number = config.arch.name.trim_start_matches("sm_");
        let image = |kind, file| format!("--image3=kind={kind},sm={number},file={file}");
        let mut arguments = vec![
            "--create=module.fatbin".to_owned(),
            "-64".to_owned(),
            // The default is zstd, which drivers before CUDA 12.4 cannot read.
            "--compress-mode=speed".to_owned(),
            image("elf", "module.cubin"),
            image("ptx", "module.ptx"),
        ];
        arguments.extend(config.relocatable.then(|| "--device-c".to_owned()));
        // The driver compiles the PTX with these options.
        let options = [(config.relocatable, "--compile-only"), (config.opt_level == OptLevel::No, "-O0")];
        let options: Vec<&str> =
            options.into_iter().filter_map(|(is_set, text)| is_set.then_some(text)).collect();
        arguments.extend((!options.is_empty()).then(|| format!("--cmdline={}", options.join(" "))));
        let inputs = [("module.ptx", ptx.as_bytes()), ("module.cubin", cubin)];
        match self.run("fatbinary", &inputs, &arguments, "module.fatbin") {
            Ok((fatbin, _)) => fatbin,
            Err(refusal) => errors::tool_failed(self.sess.dcx(), &refusal.tool, &refusal.output, None),
        }
    }
}

/// The cubin records no frame for a recursive function, so these come from the log. `ptxas`
/// compiles a function once for each kernel that calls it, and the largest frame counts.
fn frames(log: &str) -> FxHashMap<String, u32> {
    let mut frames: FxHashMap<String, u32> = FxHashMap::default();
    for report in log.split("Function properties for ").skip(1) {
        let mut words = report.split_whitespace();
        if let (Some(name), Some(Ok(bytes))) = (words.next(), words.next().map(str::parse::<u32>)) {
            let largest = frames.entry(name.to_owned()).or_default();
            *largest = bytes.max(*largest);
        }
    }
    frames
}
