//! `#[ptx_device::test]`.

use std::fs;

use ptx_tests::{assert_mentions, succeed};

use crate::project::{Project, failure_of, json, run, target_dir};

#[test]
fn device_tests_are_reported_like_any_others() {
    let project = Project::with_kernels("tested", include_str!("packages/tests.rs"));
    let outcome = run(&mut project.cargo("ptx test --sim --lib -- --show-output"));
    assert!(!outcome.succeeded);

    // Each test's name says how it must end.
    let results =
        outcome.stdout.lines().filter_map(|line| line.strip_prefix("test tests::")?.split_once(" ... "));
    let mut count = 0;
    for (name, result) in results {
        let expected = name.split('_').next().unwrap().replace("fails", "FAILED");
        assert!(result.starts_with(&expected), "{name} was {result}:\n{}", outcome.stdout);
        count += 1;
    }
    assert_eq!(count, 14, "{}{}", outcome.stdout, outcome.stderr);

    let line = project.text("src/lib.rs").lines().position(|line| line.contains("!= 70")).unwrap() + 1;
    let messages = [
        &format!("src/lib.rs:{line}:9 in block [1, 0, 0], thread [6, 0, 0]:\nthread 70 of 128"),
        "Error: Odd(3)",
        "panic did not contain expected string",
        "past the end of the 8-byte",
        "---- tests::ok_prints stdout ----\n1.5 from the device\n",
    ];
    assert_mentions(&outcome.stdout, &messages);

    let ignored = run(&mut project.cargo("ptx test --sim --lib -- --ignored --test-threads=1"));
    assert_mentions(&ignored.stdout, &["it ran after all", "0 passed; 1 failed"]);

    succeed(&mut project.cargo("ptx build"));
    let shipped = fs::read_to_string(target_dir().join("debug/tested.ptx")).unwrap();
    assert_eq!(shipped.matches(".entry").count(), 2);
    let manifest = json(&fs::read_to_string(target_dir().join("debug/tested.json")).unwrap());
    let frugal = &manifest["cubins"][0]["kernels"][0];
    assert!(frugal["name"] == "frugal" && frugal["registers"].as_u64().unwrap() <= 32, "{frugal}");
}

#[test]
fn tests_in_a_file_of_their_own_are_compiled_again_and_their_errors_explained() {
    let project =
        Project::with_kernels("apart", "#![no_std]\nptx_device::embed!();\n#[cfg(test)] mod tests;");
    project.write("src/tests.rs", "#[ptx_device::test] #[should_panic] fn t() { panic!() }");
    let test = || run(&mut project.cargo("ptx test --sim --lib"));
    assert!(test().succeeded);

    project.edit("src/tests.rs", "panic!()", "");
    assert_mentions(&test().stdout, &["did not panic"]);

    project.edit(
        "src/tests.rs",
        "{  }",
        "{ panic!() } extern crate std; #[allow(unused)] use std::os::unix;",
    );
    let outcome = test();
    assert!(!outcome.succeeded);
    assert_mentions(&outcome.stdout, &["unresolved import `std::os::unix`", "cfg(not(target_os"]);

    let misuses = "#[ptx_device::test] fn a(_: u32) {}
        #[ptx_device::test] #[should_panic] fn b() -> Result<(), ()> { Ok(()) }
        #[ptx_device::test(threads = 1)] fn c() {}
        #[ptx_device::test(block = 2000)] fn d() {}
        #[ptx_device::test] fn e() -> u32 { 1 }";
    project.write("src/tests.rs", misuses);
    let messages = [
        "cannot have parameters",
        "must return `()`",
        "takes `block` and `grid`",
        "1 to 1024 threads",
        "not `u32`",
    ];
    assert_mentions(&failure_of(&mut project.cargo("ptx test --lib")), &messages);
}
