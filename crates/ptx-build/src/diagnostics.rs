//! Chooses which of the device compiler's [JSON diagnostics](https://doc.rust-lang.org/rustc/json.html) to show.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) struct Diagnostic {
    is_error: bool,
    is_note: bool,
    /// The name of a lint, or the number of an error.
    code: Option<String>,
    /// The file and the line, from 1.
    location: Option<(PathBuf, usize)>,
    message: String,
    rendered: String,
}

pub(crate) fn json_lines(output: &[u8]) -> Vec<Value> {
    output.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

impl Diagnostic {
    /// `None` for what is no diagnostic, and for the counts at the end.
    pub(crate) fn new(json: &Value) -> Option<Self> {
        let (level, message) = (json["level"].as_str()?, json["message"].as_str()?);
        if level == "failure-note" || message.starts_with("aborting due to") || message.ends_with(" emitted")
        {
            return None;
        }
        let primary = json["spans"].as_array()?.iter().find(|span| span["is_primary"] == true);
        Some(Self {
            is_error: level.starts_with("error"),
            is_note: level == "note",
            code: json["code"]["code"].as_str().map(String::from),
            location: primary.and_then(|span| {
                Some((span["file_name"].as_str()?.into(), span["line_start"].as_u64()? as usize))
            }),
            message: message.to_owned(),
            rendered: json["rendered"].as_str()?.to_owned(),
        })
    }

    pub(crate) fn as_error(&self) -> Option<&str> {
        self.is_error.then_some(&self.rendered)
    }
}

/// The errors, or the log if there are none. Where a library's constant fails, only a note gives the user's line.
pub(crate) fn failure(diagnostics: &[Diagnostic], log: &str, arch: &str) -> String {
    let groups = diagnostics.chunk_by(|_, next| next.is_note).filter(|group| group[0].is_error);
    let errors: String = groups.flatten().map(|diagnostic| diagnostic.rendered.as_str()).collect();
    let text = if errors.is_empty() { format!("{}\n", log.trim_end()) } else { errors };
    format!("{text}error: could not compile the kernels for {arch}")
}

/// The first error in one line, unless one of them is sure to be missed by the host's build.
pub(crate) fn first_error_if_host_repeats_all(diagnostics: &[Diagnostic], folder: &Path) -> Option<String> {
    let summary = |error: &Diagnostic| {
        let (file, line) = error.location.as_ref()?;
        let text = fs::read_to_string(folder.join(file)).unwrap_or_default();
        let message = error.message.lines().next().unwrap_or_default();
        (!is_device_only(&text, *line)).then(|| format!("{}:{line}: {message}", file.display()))
    };
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error);
    errors.map(summary).collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// The warnings that the host's build of the same crate will not print: the backend's own, and
/// lints in code that is only for the device.
pub(crate) fn device_only_warnings(
    diagnostics: &[Diagnostic],
    folder: &Path,
    sources: &[PathBuf],
) -> Vec<String> {
    let read = |file: &Path| fs::read_to_string(folder.join(file)).unwrap_or_default();
    let is_device_module = |file: &Path| {
        let stem = file.with_extension("");
        let names: Vec<_> = stem.iter().map(|name| format!("mod {};", name.display())).collect();
        sources.iter().map(|source| read(source)).any(|text| {
            let declares = |line: &str| names.iter().any(|name| line.trim_end().ends_with(name));
            text.lines().zip(1..).any(|(line, number)| declares(line) && is_device_only(&text, number))
        })
    };
    let is_device_warning = |diagnostic: &&Diagnostic| match (&diagnostic.code, &diagnostic.location) {
        (Some(_), Some((file, line))) => is_device_only(&read(file), *line) || is_device_module(file),
        (code, _) => code.is_none(),
    };
    let text =
        |diagnostic: &Diagnostic| diagnostic.rendered.trim_start_matches("warning: ").trim_end().to_owned();
    diagnostics.iter().filter(is_device_warning).map(text).collect()
}

/// Whether a `cfg` for the device is on this line's item or on one around it. It goes by indentation,
/// so in code that is laid out oddly a warning may be missed or repeated.
fn is_device_only(text: &str, line: usize) -> bool {
    let is_device_cfg = |code: &str| {
        let code = code.replace(' ', "");
        let names_device =
            ["\"cuda\"", "\"nvptx64\"", "target_feature=\"sm_"].iter().any(|word| code.contains(word));
        code.contains("[cfg(") && names_device && !code.contains("[cfg(not(")
    };
    let before: Vec<&str> = text.lines().take(line).collect();
    let (mut indentation, mut in_attributes) = (usize::MAX, false);
    for line in before.into_iter().rev().filter(|line| !line.trim().is_empty()) {
        let code = line.trim_start();
        let depth = line.len() - code.len();
        // The end of a signature that spans lines is as deep as its start.
        if depth < indentation && !code.starts_with([')', '{']) && !code.starts_with("where") {
            (indentation, in_attributes) = (depth, true);
        } else if depth == indentation && !code.starts_with(['#', '/']) {
            in_attributes = false;
        }
        if (in_attributes && depth == indentation || code.starts_with("#![")) && is_device_cfg(code) {
            return true;
        }
    }
    false
}
