//! The rustc command for the package's own library, without its outputs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::installation::Dist;

/// Variables that are of use only while the nested cargo runs.
const TRANSIENT_VARIABLES: [&str; 5] =
    ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS", "OLDPWD", "PTX_BUILD_RECORD"];

pub(crate) struct Invocation {
    pub(crate) arch: String,
    pub(crate) folder: PathBuf,
    /// `argv`, with the program first.
    arguments: Vec<OsString>,
    /// The environment variables that cargo sets. The user's own, which may be secret, are not kept.
    variables: Vec<OsString>,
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
            } else if !["--emit=", "--error-format=", "--json="].into_iter().any(starts) {
                arguments.push(argument.to_owned());
            }
        }
        // The host's build enforces the lints. Here, code that only the host uses looks dead.
        arguments.push("--cap-lints=warn".into());

        let is_from_cargo = |assignment: &&OsStr| {
            let mut parts = assignment.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let (Some(name), Some(value)) = (parts.next(), parts.next()) else { return false };
            let is_set_for_rustc = ["CARGO_PKG_", "CARGO_MANIFEST_", "RUSTC_BOOTSTRAP"]
                .iter()
                .any(|prefix| name.as_bytes().starts_with(prefix.as_bytes()));
            let is_inherited = env::var_os(name).as_deref() == Some(value);
            (is_set_for_rustc || !is_inherited) && !TRANSIENT_VARIABLES.iter().any(|passing| name == *passing)
        };
        let variables = fields.filter(is_from_cargo).map(OsStr::to_owned).collect();
        Some(Self { arch: arch.to_owned(), folder, arguments, variables })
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
        for word in self.variables.iter().chain([&cuda]).chain(&shell).chain(&self.arguments) {
            script.extend(b" \\\n    ");
            script.extend(quote(word));
        }
        script.extend(b" \\\n    \"$@\"\n");
        script
    }

    pub(crate) fn crate_root(&self) -> Option<PathBuf> {
        let file = self.arguments.iter().find(|argument| argument.as_bytes().ends_with(b".rs"))?;
        Some(self.folder.join(file))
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
