//! The file that pip installs.

use std::io::{Cursor, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ptx_abi::Manifest;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::Signature;
use crate::source::{self, Names};

pub struct Wheel {
    pub file_name: String,
    pub bytes: Vec<u8>,
    /// Why each kernel that it lacks is left out.
    pub warnings: Vec<String>,
}

/// `version` is cargo's, and `launcher` the library that `ptx-python-launcher` builds.
pub fn write(
    name: &str,
    version: &str,
    manifest: &Manifest,
    fatbin: &[u8],
    launcher: &[u8],
) -> Result<Wheel, String> {
    if manifest.interface.relocatable {
        return Err(format!(
            "`{name}` is relocatable, and Python cannot link it; build it without that option"
        ));
    }
    let (mut kernels, mut warnings) = (Vec::new(), Vec::new());
    for (number, kernel) in manifest.kernels.iter().enumerate() {
        match Signature::of(manifest, kernel) {
            Some(Ok(signature)) => kernels.push((number, kernel, signature)),
            Some(Err(why)) => {
                warnings.push(format!("Python cannot call the kernel `{}`: {why}", kernel.name))
            }
            None => {}
        }
    }
    if kernels.is_empty() {
        let advice = format!(
            "`{name}` has no `#[kernel]` that Python can call; a generic one must list its `instances`"
        );
        return Err([warnings, vec![advice]].concat().join("\n"));
    }

    // Python spells what follows the three numbers otherwise.
    let (name, version) =
        (Names::without("").take(name), version.split(['-', '+']).next().unwrap_or(version));
    let (tag, info) =
        (format!("cp310-abi3-linux_{}", std::env::consts::ARCH), format!("{name}-{version}.dist-info"));
    let ([code, stub], json) = (source::write(&kernels), manifest.to_json());
    let metadata =
        format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: >=3.10\n");
    let format = format!("Wheel-Version: 1.0\nGenerator: cargo-ptx\nRoot-Is-Purelib: false\nTag: {tag}\n");
    let files = [
        (format!("{name}/__init__.py"), code.as_bytes()),
        (format!("{name}/__init__.pyi"), stub.as_bytes()),
        (format!("{name}/py.typed"), &[]),
        (format!("{name}/_launcher.abi3.so"), launcher),
        (format!("{name}/module.fatbin"), fatbin),
        (format!("{name}/module.json"), json.as_bytes()),
        (format!("{info}/METADATA"), metadata.as_bytes()),
        (format!("{info}/WHEEL"), format.as_bytes()),
    ];
    let bytes = archive(&files, format!("{info}/RECORD"))
        .map_err(|error| format!("cannot make the wheel: {error}"))?;
    Ok(Wheel { file_name: format!("{name}-{version}-{tag}.whl"), bytes, warnings })
}

fn archive(files: &[(String, &[u8])], record_path: String) -> zip::result::ZipResult<Vec<u8>> {
    let line = |(path, bytes): &(String, &[u8])| {
        format!("{path},sha256={},{}\n", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)), bytes.len())
    };
    let record = files.iter().map(line).collect::<String>() + &record_path + ",,\n";
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files.iter().chain([&(record_path, record.as_bytes())]) {
        zip.start_file(path, SimpleFileOptions::default())?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}
