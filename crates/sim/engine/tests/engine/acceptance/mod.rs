//! The simulator loads what ptxas assembles and nothing else, at each PTX ISA version and target.

use std::collections::BTreeSet;
use std::sync::Arc;

use ptx_sim_engine::{AddressSpace, Module};

use crate::forms::{expand, is_assembled_by_mistake};
use crate::support::try_tool;

const VERSIONS: &str = "2.3 3.0 3.1 3.2 4.0 4.1 4.2 4.3 5.0 6.0 6.1 6.2 6.3 6.4 6.5 \
                        7.0 7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8 8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0";
/// Each with the oldest version that has it.
const TARGETS: [(u32, &str); 17] = [
    (20, "2.3"),
    (30, "3.0"),
    (35, "3.1"),
    (32, "4.0"),
    (50, "4.0"),
    (52, "4.1"),
    (53, "4.2"),
    (60, "5.0"),
    (61, "5.0"),
    (70, "6.0"),
    (72, "6.1"),
    (75, "6.3"),
    (80, "7.0"),
    (86, "7.1"),
    (89, "7.8"),
    (90, "7.8"),
    (100, "8.6"),
];
const NEWEST: (&str, u32) = ("9.0", 120);

/// Each version with its newest target, each target with the newest version, and two where they interact.
fn dialects() -> impl Iterator<Item = (&'static str, u32)> {
    let newest_target = |version| TARGETS.iter().filter(|target| target.1 <= version).max().unwrap().0;
    let versions = VERSIONS.split(' ').map(move |version| (version, newest_target(version)));
    versions.chain(TARGETS.map(|(target, _)| (NEWEST.0, target))).chain([("8.0", 89), ("8.1", 89)])
}

fn header((version, target): (&str, impl std::fmt::Display)) -> String {
    format!(".version {version}\n.target sm_{target}\n.address_size 64\n")
}

fn expand_file(patterns: &str) -> Vec<String> {
    let patterns = patterns.lines().filter(|line| !line.starts_with('#'));
    let texts = patterns.flat_map(|pattern| expand(&pattern.replace("\\,", "\0")));
    let braces = |text: String| text.replace('<', "{").replace('>', "}");
    texts.map(|text| braces(text).replace('\0', ",").replace('«', "<").replace('»', ">")).collect()
}

fn ptxas(text: &str) -> Result<(), String> {
    let (output, _) = try_tool("ptxas", &["-O0", "-arch=sm_120"], "m.ptx", text.as_bytes());
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn disagreement(text: &str, is_assembled: bool) -> Option<String> {
    match Module::load(&[text], None, &Arc::new(AddressSpace::new(false)), 1) {
        Ok(_) => (!is_assembled).then(|| "only ptxas refuses it".into()),
        Err(error) => is_assembled.then(|| format!("only the simulator refuses it: {error}")),
    }
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}

/// Each statement declares the 128-bit register that it may need, since old dialects have none.
fn kernel(dialect: (&str, u32), statements: &[&str]) -> String {
    let line = |statement: &&str| {
        let is_wide = statement.contains("b128");
        format!("{{ {} {statement}; }}\n", if is_wide { ".reg .b128 q;" } else { "" })
    };
    format!(
        "{}.global .b32 g; .shared .b32 s; .const .b32 c; .entry k(.param .u64 out) {{ .reg .pred p; \
         .reg .b16 h, h1; .reg .b32 r, r<8>; .reg .b64 d, d<4>; .reg .f32 f; .reg .u32 u; \
         .reg .v2 .b16 vh; .reg .v2 .b32 vr; .reg .v2 .b64 vd; .reg .v4 .b32 wr;\n{}}}",
        header(dialect),
        statements.iter().map(line).collect::<String>()
    )
}

/// The statements that ptxas has errors for. A last one that is wrong keeps it from generating code.
fn refused<'a>(dialect: (&str, u32), statements: &[&'a str]) -> BTreeSet<&'a str> {
    const FIRST_LINE: usize = 5;
    let log = ptxas(&kernel(dialect, &[statements, &["mov.u32 undeclared, 0"]].concat())).unwrap_err();
    let index = |line: &str| line.split_once(", line ")?.1.split_once(';')?.0.parse::<usize>().ok();
    let errors = log.lines().filter(|line| !line.contains("; warning"));
    let indices = BTreeSet::from_iter(errors.filter_map(index).map(|line| line - FIRST_LINE));
    // It stops at a fatal error.
    let rest = statements.get(indices.last().expect(&log) + 1..).map(|rest| refused(dialect, rest));
    indices
        .iter()
        .filter_map(|&index| statements.get(index).copied())
        .chain(rest.unwrap_or_default())
        .collect()
}

#[test]
fn statements() {
    let all = expand_file(include_str!("statements.txt"));
    let (mut statements, mut problems) = (Vec::from_iter(all.iter().map(String::as_str)), Vec::new());
    for dialect in [NEWEST].into_iter().chain(dialects()) {
        let refused = refused(dialect, &statements);
        assert!(refused.len() < statements.len());
        statements.retain(|statement| {
            let is_assembled = !refused.contains(statement) && !is_assembled_by_mistake(statement);
            let problem = disagreement(&kernel(dialect, &[statement]), is_assembled);
            problems.extend(problem.iter().map(|problem| format!("{dialect:?} {statement}: {problem}")));
            problem.is_none() && (is_assembled || dialect != NEWEST)
        });
    }
    assert_none(&problems);
}

#[test]
fn the_statements_of_sm_90a() {
    let sums =
        |count: usize| format!("{{{}}}", Vec::from_iter((0..count).map(|at| format!("a{at}"))).join(", "));
    let mut statements =
        expand("{wgmma.fence.sync.aligned,wgmma.wait_group.sync.aligned 2,wgmma.commit_group.sync}");
    statements.extend(expand("setmaxnreg.{inc,dec}.sync{,.aligned}.u32 {16,24,28,256,264}"));
    let types = "{k16.f32.f16.f16,k16.f16.f16.f16,k16.f16.bf16.bf16,k8.f32.tf32.tf32,k16.f32.tf32.tf32,k32.f32.e4m3.e5m2,\
                 k32.satfinite.s32.s8.u8,k256.s32.b1.b1.and.popc}";
    for (n, form) in
        [8, 24, 40, 256].into_iter().flat_map(|n| expand(types).into_iter().map(move |form| (n, form)))
    {
        let options = if form.contains("s32") {
            ""
        } else if form.starts_with("k16") {
            ", 1, -1, 1"
        } else {
            ", -1, 1"
        };
        let sums = sums(if form.contains("16.f16.") && !form.contains("f32") { n / 4 } else { n / 2 });
        let start = format!("wgmma.mma_async.sync.aligned.m64n{n}{form} {sums}");
        statements
            .extend(["d, d, 1", "{r, r, r, r}, d, p"].map(|factors| format!("{start}, {factors}{options}")));
        statements.push(format!("{start}, d, d, p{options}, 0"));
    }
    let text = |statement: &str| {
        format!(
            "{}.entry k() {{ .reg .pred p; .reg .b32 r, a<128>; .reg .b64 d; {statement}; }}",
            header(("9.0", "90a"))
        )
    };
    let is_assembled =
        |text: &str| try_tool("ptxas", &["-arch=compute_90a"], "m.ptx", text.as_bytes()).0.status.success();
    let problem = |it: &String| {
        disagreement(&text(it), is_assembled(&text(it))).map(|problem| format!("{it}: {problem}"))
    };
    assert!(statements.iter().filter(|it| is_assembled(&text(it))).count() > 30);
    assert_none(&Vec::from_iter(statements.iter().filter_map(problem)));
}

#[test]
fn declarations() {
    let (mut problems, mut features) = (Vec::new(), BTreeSet::new());
    for declarations in expand_file(include_str!("modules.txt")) {
        let mut compare = |dialect| {
            let text = header(dialect) + &declarations;
            let result = ptxas(&text);
            let problem = disagreement(&text, result.is_ok());
            problems.extend(problem.map(|problem| format!("{dialect:?} {declarations}: {problem}")));
            result
        };
        // Only what the oldest dialect lacks has a first version and target to find, once, by bisection.
        if compare(NEWEST).is_ok() && compare(("2.3", 20)).is_err_and(|log| features.insert(log)) {
            let (by_target, by_version): (Vec<_>, Vec<_>) =
                dialects().partition(|dialect| dialect.0 == NEWEST.0);
            for ladder in [by_target, by_version] {
                _ = ladder.partition_point(|&dialect| compare(dialect).is_err());
            }
        }
    }
    assert_none(&problems);
}

#[test]
fn headers() {
    let mut headers =
        Vec::from_iter(["2.2", "3.3", "5.2", "7.9", "8.9"].map(|version| (version, "20".into())));
    let versions = Vec::from_iter(VERSIONS.split(' '));
    for (target, oldest) in TARGETS.into_iter().chain([(87, "7.4"), (88, "9.0"), (120, "8.7")]) {
        let before = versions.iter().rfind(|&&version| version < oldest);
        headers.extend(before.into_iter().chain([&oldest]).map(|&version| (version, target.to_string())));
    }
    headers.extend(
        [("9.0", "80a"), ("9.0", "90f"), ("8.7", "120f"), ("8.8", "120f")].map(|(v, t)| (v, t.into())),
    );
    let problem = |(version, target): &(&str, String)| {
        let text = header((version, target)) + ".entry k() { ret; }";
        disagreement(&text, ptxas(&text).is_ok()).map(|problem| format!("{text}: {problem}"))
    };
    assert_none(&Vec::from_iter(headers.iter().filter_map(problem)));
}
