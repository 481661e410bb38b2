//! The rustc command for one of the package's own crates, without its outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

use ptx_system::files;

use crate::arguments::Arguments;
use crate::dependencies::RECORD_VARIABLE;
use crate::installation::Dist;
use crate::outer;

/// Variables that are of use only while the nested cargo runs.
const TRANSIENT_VARIABLES: [&str; 5] = ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS", "OLDPWD", RECORD_VARIABLE];

pub(crate) struct Invocation {
    pub(crate) arch: String,
    pub(crate) folder: PathBuf,
    /// `argv`, with the program first.
    arguments: Vec<OsString>,
    /// The environment variables that cargo sets. The user's own, which may be secret, are not kept.
    variables: BTreeMap<OsString, OsString>,
}

impl Invocation {
    /// Reads what `wrapper.sh` wrote.
    pub(crate) fn from_record(arch: &str, record: &[u8]) -> Option<Self> {
        let mut fields = record.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let folder = fields.next()?.into();
        let count = fields.next()?.to_str()?.parse().ok()?;

        let (mut given, mut arguments) = (fields.by_ref().take(count), Vec::new());
        while let Some(argument) = given.next() {
            let starts = |prefix: &str| argument.as_bytes().starts_with(prefix.as_bytes());
            if argument == "--out-dir" || argument == "--cap-lints" {
                given.next();
            } else if starts("extra-filename=") {
                arguments.pop();
            } else if !["--emit=", "--error-format=", "--json=", "--force-warn="].into_iter().any(starts) {
                arguments.push(argument.to_owned());
            }
        }
        // The host's build enforces the lints. Here, code that only the host uses looks dead.
        arguments.push("--cap-lints=warn".into());

        let is_from_cargo = |&(name, value): &(&OsStr, &OsStr)| {
            let is_inherited = env::var_os(name).as_deref() == Some(value) && !outer::is_of_outer_build(name);
            (!is_inherited || name == "RUSTC_BOOTSTRAP") && !TRANSIENT_VARIABLES.iter().any(|it| name == *it)
        };
        let variables = fields.filter_map(outer::split_assignment).filter(is_from_cargo);
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Some(Self { arch: arch.to_owned(), folder, arguments, variables })
    }

    pub(crate) fn compiles(&self, source: &Path) -> bool {
        let own = Arguments(&self.arguments).source().map(|own| self.folder.join(own));
        own.is_some_and(|own| own.canonicalize().ok() == source.canonicalize().ok())
    }

    pub(crate) fn profile(&self) -> Vec<String> {
        Arguments(&self.arguments).profile()
    }

    /// Gives `OUT_DIR` and the like the values that the host's rustc has, which is this process.
    pub(crate) fn take_hosts_variables(&mut self) {
        let is_for_compiler = |name: &OsStr| name == "LD_LIBRARY_PATH" || name == "RUSTC_BOOTSTRAP";
        for (name, value) in env::vars_os().filter(|(name, _)| !is_for_compiler(name)) {
            self.variables.entry(name).and_modify(|own| *own = value);
        }
    }

    /// Makes a later run see a variable that the crate has read. dep-info escapes a value, so it is looked up if it can be.
    pub(crate) fn pin_variable(&mut self, name: String, seen: Option<String>) {
        if let Some(seen) = seen {
            let value = env::var_os(&name).filter(|_| seen.contains('\\')).unwrap_or(seen.into());
            self.variables.entry(name.into()).or_insert(value);
        }
    }

    /// Makes the command read hard links to its libraries. rustc replaces a file by rename, so they outlast a rebuild.
    pub(crate) fn keep_libraries(&mut self, out: &Path) -> ptx_system::Result {
        let kept = self.out(out).join("libraries");
        files::remove(&kept).and_then(|()| files::create_folder(&kept))?;
        let (mut folders, mut arguments) = (BTreeSet::new(), Vec::new());
        let mut given = mem::take(&mut self.arguments).into_iter().peekable();
        while let Some(option) = given.next() {
            let value = given.peek().cloned().unwrap_or_default();
            match (option.to_str(), outer::split_assignment(&value)) {
                (Some("-L"), Some((kind, folder))) if kind == "dependency" => {
                    _ = folders.insert(PathBuf::from(folder))
                }
                (Some("--extern"), Some((name, file))) => {
                    folders.extend(Path::new(file).parent().map(Path::to_owned));
                    let link = kept.join(Path::new(file).file_name().unwrap_or_default());
                    arguments.extend([option, [name, link.as_os_str()].join(OsStr::new("="))]);
                }
                _ => {
                    arguments.push(option);
                    continue;
                }
            }
            given.next();
        }
        let is_library =
            |file: &PathBuf| file.extension().is_some_and(|it| it == "rlib" || it == "rmeta" || it == "so");
        for file in folders.iter().flat_map(|folder| files::list(folder)).flatten().filter(is_library) {
            fs::hard_link(&file, kept.join(file.file_name().unwrap_or_default()))
                .map_err(|error| format!("cannot link {}: {error}", file.display()))?;
        }
        arguments.push([OsStr::new("-Ldependency="), kept.as_os_str()].into_iter().collect());
        self.arguments = arguments;
        Ok(())
    }

    pub(crate) fn add(&mut self, arguments: impl IntoIterator<Item = String>) {
        self.arguments.extend(arguments.into_iter().map(OsString::from));
    }

    /// A shell script that runs the command with more arguments. Device tests and `cargo ptx inspect`
    /// make their own modules with it.
    pub(crate) fn to_script(&self, dist: &Dist) -> Vec<u8> {
        let mut cuda = OsString::from("CUDA_PATH=");
        cuda.push(dist.cuda());
        let mut script =
            [b"#!/bin/sh\ncd ", &quote(self.folder.as_os_str())[..], b" || exit\nexec env"].concat();
        // `env` would take a program with `=` in its path for one more variable.
        let shell = ["/bin/sh", "-c", r#"exec "$0" "$@""#].map(OsString::from);
        let assign = |(name, value): (&OsString, &OsString)| [name.as_os_str(), value].join(OsStr::new("="));
        let variables: Vec<OsString> = self.variables.iter().map(assign).collect();
        for word in variables.iter().chain([&cuda]).chain(&shell).chain(&self.arguments) {
            script.extend(b" \\\n    ");
            script.extend(quote(word));
        }
        script.extend(b" \\\n    \"$@\"\n");
        script
    }

    /// Where the files for this architecture go.
    pub(crate) fn out(&self, out: &Path) -> PathBuf {
        out.join(&self.arch)
    }
}

fn quote(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<&[u8]> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}
