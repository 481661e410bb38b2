//! Compiles the stubs into a static library.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use ptx_system::atomic_write;

use crate::Error;

const CXX: (&str, &str) = ("CXX", "c++");
/// Those that nvcc puts before every file, and those of the stubs.
const C_HEADERS: [&str; 10] =
    ["assert", "ctype", "limits", "math", "pthread", "stdint", "stdio", "stdlib", "string", "time"];

/// The macros without parameters that this machine's C library defines. Without a compiler, [`build`] fails anyway.
pub(crate) fn c_macros() -> HashSet<String> {
    let includes = C_HEADERS.map(|name| format!("--include={name}.h"));
    let mut arguments = vec!["-dM", "-E", "-xc++", "/dev/null"];
    arguments.extend(includes.iter().map(String::as_str));
    let listing = run(&std::env::temp_dir(), CXX, &arguments).unwrap_or_default();
    listing.lines().filter_map(|line| line.split(' ').nth(1)).map(String::from).collect()
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |error| Error::Write { path: path.to_owned(), error }
}

/// It works in a folder of its own, where fixed file names keep the result reproducible.
pub(crate) fn build(header: &str, source: &str, fatbin: &[u8]) -> Result<Vec<u8>, Error> {
    let scratch = tempfile::tempdir().map_err(cannot_write(&std::env::temp_dir()))?;
    let folder = scratch.path();
    for (name, bytes) in
        [("kernels.h", header.as_bytes()), ("stubs.cpp", source.as_bytes()), ("module.fatbin", fatbin)]
    {
        fs::write(folder.join(name), bytes).map_err(cannot_write(folder))?;
    }
    // Without exceptions it needs nothing of the C++ library, so it suits a program that uses either.
    run(folder, CXX, &["-std=c++14", "-O1", "-fPIC", "-fno-exceptions", "-w", "-c", "stubs.cpp"])?;
    run(folder, ("AR", "ar"), &["crsD", "library.a", "stubs.o"])?;
    fs::read(folder.join("library.a")).map_err(cannot_write(folder))
}

fn run(
    folder: &Path,
    (variable, default): (&'static str, &str),
    arguments: &[&str],
) -> Result<String, Error> {
    let tool =
        std::env::var(variable).ok().filter(|tool| !tool.trim().is_empty()).unwrap_or(default.to_owned());
    // As in `CXX="ccache g++"`, unless the spaces are in a path.
    let words = if Path::new(&tool).is_file() { vec![&*tool] } else { tool.split_whitespace().collect() };
    match Command::new(words[0]).args(&words[1..]).args(arguments).current_dir(folder).output() {
        Ok(done) if done.status.success() => Ok(String::from_utf8_lossy(&done.stdout).into_owned()),
        Ok(done) => {
            Err(Error::ToolFailed { tool, output: String::from_utf8_lossy(&done.stderr).into_owned() })
        }
        Err(error) => Err(Error::NoTool { tool, variable, error }),
    }
}

/// Writes a file by rename, unless it already holds these bytes.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| atomic_write::write(path, bytes))
        .map_err(cannot_write(path))
}
