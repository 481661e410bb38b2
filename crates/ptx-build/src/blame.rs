//! Explains a dependency that does not compile for the device: who pulled it in, and how to keep it on the host.

use std::fs;
use std::process::Command;

use crate::diagnostics::Diagnostic;
use crate::package::Package;

const HOST_ONLY: &str = r#"cfg(not(target_os = "cuda"))"#;

/// `None` unless the nested cargo's log names such a dependency. `tree` is its `cargo tree`.
pub(crate) fn dependency(
    mut tree: Command,
    package: &Package,
    found: &[Diagnostic],
    log: &str,
) -> Option<String> {
    let starts = ["error: could not compile `", "error: failed to run custom build command for `"];
    let name = log.lines().find_map(|line| starts.iter().find_map(|start| line.strip_prefix(start)))?;
    let name = name.split(['`', ' ']).next().filter(|&name| name != package.name)?;

    let output = tree.args(["--prefix=depth", "--edges=normal,dev", "--format= {p}"]).output().ok()?;
    let (listing, mut path) = (String::from_utf8_lossy(&output.stdout), Vec::new());
    listing.lines().find_map(|line| {
        let mut words = line.split(' ');
        path.truncate(words.next()?.parse().ok()?);
        path.push(words.next()?);
        (path.last() == Some(&name)).then_some(())
    })?;
    let direct = path.get(1)?;

    let manifest = fs::read_to_string(&package.manifest).unwrap_or_default();
    let declares =
        |line: &&str| line.strip_prefix(direct).is_some_and(|rest| rest.starts_with([' ', '=', '.']));
    let line = manifest.lines().find(declares).map_or_else(|| format!("{direct} = ..."), String::from);
    let table =
        manifest.lines().take_while(|line| !declares(line)).filter(|line| line.starts_with('[')).last();
    let table =
        if table.is_some_and(|it| it.contains("dev-dep")) { "dev-dependencies" } else { "dependencies" };
    // Dozens of errors may follow from the first.
    let cause = found.iter().find_map(Diagnostic::as_error).unwrap_or(log).trim_end();
    Some(format!(
        "{cause}\n\n\
         error: `{name}` does not compile for the GPU\n  \
         = note: it is pulled in by {}\n  \
         = help: if no kernel needs it, move this line in {}:\n\n    \
         [target.'{HOST_ONLY}'.{table}]\n    {line}\n\n  \
         = help: and put `#[{HOST_ONLY}]` on the code that uses `{direct}`",
        path.join(" -> "),
        package.manifest.display(),
    ))
}
