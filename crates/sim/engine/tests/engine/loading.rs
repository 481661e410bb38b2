//! Reading modules: what is refused and how, the containers, linking, and the layout of parameters.

use std::sync::{Arc, LazyLock};

use ptx_sim_engine::{AddressSpace, Arch, LoadError, LoadErrorKind, Module, image};

use crate::support::{Device, HEADER, assemble, assert_report, kernel, nvcc, try_tool};

/// One fatbin for each way to store PTX: plain, LZ4 and Zstandard.
pub static FATBINS: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    let targets = [
        "-fatbin",
        "-gencode=arch=compute_75,code=compute_75",
        "-gencode=arch=compute_90,code=[sm_90,compute_90]",
    ];
    ["none", "speed", "size"]
        .map(|mode| nvcc("architecture.cu", &[&targets[..], &[&format!("--compress-mode={mode}")]].concat()))
});

fn load(texts: &[&str], arch: &str) -> Result<Module, LoadError> {
    Module::load(texts, Arch::parse(arch), &Arc::new(AddressSpace::new(false)), 1)
}

#[track_caller]
fn refusal(texts: &[&str], arch: &str) -> LoadError {
    load(texts, arch).err().expect("it was accepted")
}

#[test]
fn an_error_names_its_line_and_ptxas_agrees() {
    let statements = [
        ("frobnicate.u32 r0;", "`frobnicate` is not an instruction"),
        ("add.u32.fast r0, r0, r0;", "`.fast` does not fit"),
        ("add.u32 r0, r0;", "expected `,`"),
        ("add.u32 r0, r0, r99;", "`r99` is not declared"),
        ("add.u32 r0, r0, d0;", "`d0`, of type `.b64`"),
        ("add.f32 r0, r0, 1;", "constant is not of type `.f32`"),
        ("@r0 ret;", "`.pred`"),
        ("bra nowhere;", "no label `nowhere`"),
        ("x: x: ret;", "declared twice"),
        ("ld.shared.u32 r0, [g];", "another state space"),
        ("st.const.u32 [d0], r0;", "read-only"),
        ("call f, (r0);", "do not match"),
        ("call missing;", "never defined"),
        ("mov.u32 r0, 1 / 0;", "division by zero"),
        ("mov.u32 r0, é;", "`é`"),
    ];
    for (statement, words) in statements {
        let ptx = format!(
            "{HEADER}.global .u32 g; .func f() {{ ret; }} .extern .func missing();\n.entry k() {{ .reg .b32 r0; .reg .b64 d0;\n/* two\nlines */\n{statement}\nret; }}"
        );
        let error = refusal(&[&ptx], "");
        assert_eq!((error.kind, error.line), (LoadErrorKind::InvalidPtx, Some(8)), "{error}");
        assert!(error.message.contains(words), "{error}");
        assert!(
            !try_tool("ptxas", &["-arch=sm_90"], "m.ptx", ptx.as_bytes()).0.status.success(),
            "{statement}"
        );
    }
}

#[test]
fn limits_are_those_of_ptxas() {
    let modules: [fn(u32) -> String; 4] = [
        |extra| {
            format!(
                "{HEADER}.const .b8 c[{}]; .entry k() {{ .reg .b64 d; mov.u64 d, c; st.u64 [d], d; }}",
                65536 + extra
            )
        },
        |extra| format!("{HEADER}.entry k() {{ .shared .b8 s[{}]; st.shared.u8 [s], 1; }}", 49152 + extra),
        |extra| format!("{HEADER}.entry k(.param .b8 p[{}]) {{ ret; }}", 32764 + extra),
        |extra| {
            format!(
                ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .b8 p[{}]) {{ ret; }}",
                4352 + extra
            )
        },
    ];
    for (module, extra) in modules.iter().flat_map(|module| [(module, 0), (module, 1)]) {
        let is_assembled =
            try_tool("ptxas", &["-arch=sm_90"], "m.ptx", module(extra).as_bytes()).0.status.success();
        assert_eq!(
            (load(&[&module(extra)], "").is_ok(), is_assembled),
            (extra == 0, extra == 0),
            "{}",
            module(extra)
        );
    }
}

#[test]
fn versions_and_targets() {
    let error = refusal(&[".version 9.9\n.target sm_90\n.address_size 64"], "");
    assert!(
        error.kind == LoadErrorKind::UnsupportedVersion
            && error.message.contains("9.9")
            && error.message.contains("9.5")
    );
    let newest = kernel("", "st.volatile.local.u32 [d0], r0;").replace("9.0", "9.5");
    assert!(load(&[&newest], "").is_ok());
    assert!(refusal(&[&newest.replace("9.5", "9.0")], "").message.contains("`.version 9.1`"));
    assert!(refusal(&[HEADER], "sm_86").message.contains("sm_90, which is newer than the device's sm_86"));
    assert!(load(&[&HEADER.replace("sm_90", "sm_120a")], "").is_ok());
    assert!(
        refusal(&[&kernel("", "redux.sync.add.u32 r1, r1, -1;").replace("sm_90", "sm_75")], "")
            .message
            .contains("sm_80")
    );
    assert_eq!(refusal(&[""], "").line, Some(1));
}

#[test]
fn text_as_editors_and_compilers_save_it() {
    let declarations = r#".file 1 "/caf\303\251 x" "a \"b\".rs" .section .debug_str { text: .b8 123, 0 }"#;
    let ptx = kernel(declarations, "// a { brace\n.loc 1 7 9\ntrap;");
    for text in [ptx.clone(), format!("\u{feff}{}", ptx.replace('\n', "\r\n"))] {
        let report = Device::load(&text).try_run("k", [1, 1], &[0u8], 0).unwrap_err();
        assert_report(&report, ptx_sim_engine::FaultKind::Trap, &["/café x/a \"b\".rs:7:9 (PTX line 11)"]);
    }
    let latin1 = [b"// caf\xe9\n", ptx.as_bytes(), b"\0junk"].concat();
    assert!(load(&[&image::texts(&latin1, Arch::DEFAULT).unwrap()[0]], "").is_ok());
}

#[test]
fn a_fatbin_gives_the_newest_ptx_that_the_device_runs() {
    for fatbin in &*FATBINS {
        assert_eq!(image::container_length(fatbin).unwrap(), fatbin.len());
        for (device, expected) in [("sm_75", 750), ("sm_89", 750), ("sm_90", 900), ("sm_120", 900)] {
            let texts = image::texts(fatbin, Arch::parse(device).unwrap()).unwrap();
            assert_eq!(Device::load(&texts[0]).run("architecture", [1, 1], &[0u32], 0), [expected]);
        }
        assert_eq!(
            image::texts(&fatbin[..fatbin.len() - 1], Arch::DEFAULT).unwrap_err().kind,
            LoadErrorKind::InvalidImage
        );
    }
    let has_text =
        |fatbin: &Vec<u8>| fatbin.windows(30).any(|bytes| bytes == b".target sm_75\n.address_size 64");
    let has_zstd = |fatbin: &Vec<u8>| fatbin.windows(4).any(|bytes| bytes == b"\x28\xb5\x2f\xfd");
    assert!(
        has_text(&FATBINS[0])
            && FATBINS[1].len() < FATBINS[0].len()
            && !has_zstd(&FATBINS[1])
            && has_zstd(&FATBINS[2])
    );
}

#[test]
fn ptx_with_a_suffix_runs_only_on_its_architecture_or_family() {
    let targets = ["80", "90a", "100f"].map(|sm| format!("-gencode=arch=compute_{sm},code=compute_{sm}"));
    let fatbin = nvcc("architecture.cu", &["-fatbin", &targets[0], &targets[1], &targets[2]]);
    let text = |device| image::texts(&fatbin, Arch::parse(device).unwrap()).unwrap()[0].to_string();
    for (device, target) in [("sm_89", "80"), ("sm_90", "90a"), ("sm_103", "100f"), ("sm_120", "80")] {
        assert!(text(device).contains(&format!(".target sm_{target}\n")), "{device}");
    }
    let refusal = load(&[&text("sm_90")], "sm_100").err().unwrap();
    assert_eq!(
        (refusal.kind, &*refusal.message),
        (LoadErrorKind::NoPtx, "an sm_100 cannot run PTX for sm_90a")
    );
}

#[test]
fn machine_code_alone_is_refused_with_advice() {
    let error = image::texts(&assemble(&kernel("", ""), "sm_90"), Arch::DEFAULT).unwrap_err();
    assert!(error.kind == LoadErrorKind::NoPtx && error.message.contains("load the fatbin"));
    let fatbin = nvcc("architecture.cu", &["-fatbin", "-gencode=arch=compute_90,code=sm_90"]);
    assert_eq!(image::texts(&fatbin, Arch::DEFAULT).unwrap_err().kind, LoadErrorKind::NoPtx);
}

#[test]
fn linking_resolves_names_by_their_linkage() {
    let function = |linkage: &str, name: &str, value: &str| {
        format!("{linkage} .func (.reg .b32 y) {name}() {{ {value}; ret; }}")
    };
    let ours =
        [function("", "private", "mov.u32 y, 1"), function(".weak", "chosen", "mov.u32 y, 2")].concat();
    let main = kernel(
        &format!("{ours} .extern .func (.reg .b32 y) theirs(); .visible .global .u32 shared = 40;"),
        "call (r1), private; call (r2), chosen; call (r3), theirs; st.v4.u32 [data], {r1, r2, r3, 0};",
    );
    let theirs = [
        function("", "private", "ld.global.u32 y, [shared]"),
        function(".visible", "chosen", "mov.u32 y, 30"),
        function(".visible", "theirs", "call (y), private"),
    ];
    let library = format!("{HEADER}.extern .global .u32 shared; {}", theirs.concat());
    let packed = image::pack_linked(&[main.clone(), library.clone()]);
    let mut device = Device::load(HEADER);
    device.module =
        Module::load(&image::texts(&packed, Arch::DEFAULT).unwrap(), None, &device.memory, 1).unwrap();
    assert_eq!(device.run("k", [1, 1], &[0u32; 4], 0), [1, 30, 40, 0]);
    assert!(refusal(&[&main, &library, &library], "").message.contains("defined twice"));
}

#[test]
fn parameters_lie_where_ptxas_puts_them() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut signatures =
        Vec::from_iter((4300..4360).step_by(3).map(|size| vec![(1, 1), (32, 32), (size - 64, 1)]));
    signatures.extend(
        (0..40)
            .map(|_| (0..random.usize(1..6)).map(|_| (random.u32(1..200), 1 << random.u32(..11))).collect()),
    );
    let entry = |(index, signature): (usize, &Vec<(u32, u32)>)| {
        let parameters = signature
            .iter()
            .enumerate()
            .map(|(i, (size, align))| format!(".param .align {align} .b8 p{i}[{size}]"));
        format!(".entry k{index}({}) {{ ret; }}\n", Vec::from_iter(parameters).join(", "))
    };
    let ptx =
        HEADER.replace("sm_90", "sm_75") + &signatures.iter().enumerate().map(entry).collect::<String>();
    for arch in ["sm_75", "sm_86", "sm_90", "sm_100", "sm_120"] {
        let dump =
            String::from_utf8(try_tool("cuobjdump", &["-elf"], "m.cubin", &assemble(&ptx, arch)).0.stdout)
                .unwrap();
        for kernel in load(&[&ptx], arch).unwrap().kernels() {
            let section = dump
                .split_once(&format!("\n.nv.info.{}\n", kernel.name))
                .unwrap()
                .1
                .split("\n.")
                .next()
                .unwrap();
            let offset = |text: &str| {
                usize::from_str_radix(text.split_once("0x").unwrap().1.split_whitespace().next().unwrap(), 16)
                    .unwrap()
            };
            let mut expected = Vec::from_iter(section.split("Offset").skip(1).map(offset));
            expected.sort_unstable();
            assert_eq!(
                Vec::from_iter(kernel.parameters.iter().map(|p| p.offset)),
                expected,
                "{arch}: {:?}",
                signatures[kernel.name[1..].parse::<usize>().unwrap()]
            );
        }
    }
}
