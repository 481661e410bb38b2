//! The options of a build, from the environment, the builder and `Cargo.toml`, in that order.

use std::env;
use std::path::PathBuf;

use ptx_system::driver;
use serde_json::{Value, json};

use crate::Result;
use crate::inputs::Inputs;
use crate::installation::{ARCH_VARIABLE, Dist, PRESENT_ARCH_VARIABLE};
use crate::package::Package;

/// Takes the [`Builder`](crate::Builder)'s options to `embed!`.
pub(crate) const OPTIONS_VARIABLE: &str = "PTX_BUILDER_OPTIONS";
const DEFAULT_ARCH: &str = "sm_75";
/// Stands for the architecture of this machine's first GPU.
const NATIVE: &str = "native";

/// How much a panic on the device tells the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Panics {
    /// Any message, formatted. The default with debug assertions.
    Full,
    /// Literal messages, and the operands of the built-in checks. The default otherwise.
    Brief,
    /// Nothing: the kernel traps.
    Trap,
}

impl Panics {
    fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Brief => "brief",
            Self::Trap => "trap",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Options {
    /// Once resolved: at least one, oldest first.
    pub(crate) architectures: Vec<String>,
    pub(crate) fmad: Option<bool>,
    pub(crate) panics: Option<Panics>,
    pub(crate) relocatable: Option<bool>,
    /// Once resolved: absolute.
    pub(crate) linked: Vec<PathBuf>,
}

impl Options {
    pub(crate) fn resolve(chosen: Self, dist: &Dist, package: &Package, inputs: &mut Inputs) -> Result<Self> {
        let listed = env::var(ARCH_VARIABLE).unwrap_or_default();
        let architectures = listed.split([',', ' ']).filter(|arch| !arch.is_empty()).map(String::from);
        let mut options = Self { architectures: architectures.collect(), ..Self::default() }
            .or(chosen)
            .or(Self::from_table("package", &package.metadata)?)
            .or(Self::from_table("workspace", &package.workspace_metadata)?);
        if options.architectures.is_empty() {
            inputs.add_variable(PRESENT_ARCH_VARIABLE);
            let present = env::var(PRESENT_ARCH_VARIABLE).ok().and_then(|arch| number(&arch));
            let present = present.and_then(|gpu| dist.architecture_for(gpu.into()));
            options.architectures.extend([DEFAULT_ARCH.to_owned()].into_iter().chain(present));
        }
        for arch in options.architectures.iter_mut().filter(|arch| *arch == NATIVE) {
            *arch = native(dist, inputs)?;
        }
        if let Some(invalid) = options.architectures.iter().find(|arch| number(arch).is_none()) {
            return Err(format!(
                "error: {invalid:?} is not a GPU architecture, such as \"sm_90\" or \"native\""
            ));
        }
        options.architectures.sort_by_key(|arch| (number(arch), arch.len()));
        options.architectures.dedup();
        options.linked.iter_mut().for_each(|file| *file = package.manifest.with_file_name("").join(&file));
        Ok(options)
    }

    /// In the form of `[package.metadata.ptx]`.
    pub(crate) fn to_table(&self) -> Value {
        let linked: Vec<_> = self.linked.iter().map(|file| file.to_string_lossy()).collect();
        let mut table = json!({
            "arch": self.architectures, "fmad": self.fmad, "panics": self.panics.map(Panics::name),
            "relocatable": self.relocatable, "link": linked,
        });
        table.as_object_mut().expect("it is one").retain(|_, value| !value.is_null());
        table
    }

    pub(crate) fn of_build_script() -> Result<Self> {
        let table = env::var(OPTIONS_VARIABLE).ok().and_then(|text| serde_json::from_str(&text).ok());
        Self::from_table("package", &table.unwrap_or_default())
    }

    fn or(self, other: Self) -> Self {
        Self {
            architectures: if self.architectures.is_empty() {
                other.architectures
            } else {
                self.architectures
            },
            fmad: self.fmad.or(other.fmad),
            panics: self.panics.or(other.panics),
            relocatable: self.relocatable.or(other.relocatable),
            linked: [self.linked, other.linked].concat(),
        }
    }

    fn from_table(owner: &str, table: &Value) -> Result<Self> {
        let place = format!("[{owner}.metadata.ptx] in Cargo.toml");
        let entries = match table {
            Value::Null => return Ok(Self::default()),
            Value::Object(entries) => entries,
            _ => return Err(format!("error: {place} must be a table")),
        };
        let mut options = Self::default();
        for (key, value) in entries {
            let expected = |what: &str| format!("error: `{key}` of {place} must be {what}, not {value}");
            match key.as_str() {
                "arch" => {
                    let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    let names: Option<_> = names.iter().map(|name| name.as_str().map(String::from)).collect();
                    options.architectures =
                        names.ok_or_else(|| expected("a name like \"sm_90\", or a list"))?;
                }
                "fmad" => options.fmad = Some(value.as_bool().ok_or_else(|| expected("true or false"))?),
                "panics" => {
                    let mut known = [Panics::Full, Panics::Brief, Panics::Trap].into_iter();
                    let found = known.find(|panics| value == panics.name());
                    options.panics = Some(found.ok_or_else(|| expected(r#""full", "brief" or "trap""#))?);
                }
                "relocatable" => {
                    options.relocatable = Some(value.as_bool().ok_or_else(|| expected("true or false"))?);
                }
                "link" => {
                    let files = value.as_array().and_then(|files| {
                        files.iter().map(|file| file.as_str().map(PathBuf::from)).collect()
                    });
                    options.linked = files.ok_or_else(|| expected("a list of files"))?;
                }
                _ => {
                    return Err(format!(
                        "error: {place} has `{key}`; its keys are `arch`, `fmad`, `link`, `panics` and `relocatable`"
                    ));
                }
            }
        }
        Ok(options)
    }

    /// The backend's flags for these options. They act in the link, so the dependencies need none.
    pub(crate) fn backend_flags(&self) -> impl Iterator<Item = String> {
        let fmad = (self.fmad == Some(true)).then(|| "-Cllvm-args=--fmad".to_owned());
        let relocatable = (self.relocatable == Some(true)).then(|| "-Cllvm-args=--relocatable".to_owned());
        let linked = self.linked.iter().map(|file| format!("-Clink-arg={}", file.display()));
        fmad.into_iter()
            .chain(relocatable)
            .chain(linked)
            .chain(self.panics.map(|panics| format!("-Cllvm-args=--panics={}", panics.name())))
    }
}

fn native(dist: &Dist, inputs: &mut Inputs) -> Result<String> {
    // cargo cannot watch the hardware, but it can watch the variables that choose the device.
    ["CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "PTX_SIM_ARCH"]
        .into_iter()
        .for_each(|name| inputs.add_variable(name));
    let gpu = driver::first_device().map_err(|missing| {
        format!(
            "error: the architecture \"{NATIVE}\" needs a GPU, but {missing}\n  \
             = help: name one, such as \"sm_90\", in Cargo.toml, with --arch or in {ARCH_VARIABLE}"
        )
    })?;
    dist.architecture_for(gpu.architecture).ok_or_else(|| {
        "error: the compiler does not list its architectures; see `cargo ptx doctor`".to_owned()
    })
}

/// The 90 of `sm_90` and `sm_90a`. The backend knows which of them exist.
fn number(arch: &str) -> Option<u16> {
    let digits = arch.strip_prefix("sm_")?;
    digits.strip_suffix('a').unwrap_or(digits).parse().ok()
}
