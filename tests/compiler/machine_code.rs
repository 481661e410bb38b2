//! The forms that the backend chooses for `ptxas`, seen in the SASS that it makes of them.

use ptx_tests::{compile, succeed};

fn sass(kernel: &str) -> String {
    let source = format!("#[unsafe(no_mangle)] pub unsafe extern \"ptx-kernel\" {kernel}");
    let compiled = compile(&source, &["-Copt-level=3", "-Ctarget-cpu=sm_90"]);
    succeed(compiled.folder.command("cuobjdump").args(["-sass", "kernels.fatbin"]))
}

#[test]
fn accesses_after_a_check_do_not_copy_their_descriptor() {
    let sass = sass(
        "fn k(table: &[u32], index: &[u32], out: *mut u32) {
            unsafe { *out.add(thread()) = table[index[thread()] as usize] }
        }",
    );
    assert!(sass.contains("STG") && !sass.contains("R2UR"), "{sass}");
}

#[test]
fn each_pointer_takes_a_wide_index_in_two_instructions() {
    let sass = sass(
        "fn k(index: *const usize, a: *const u32, b: *const u32, out: *mut u32) {
            unsafe { let i = *index; *out.add(i) = *a.add(i) ^ *b.add(i) }
        }",
    );
    assert!(sass.matches("LEA.HI.X").count() == 3 && !sass.contains("IADD3"), "{sass}");
}

// The simulator cannot show the faults of `ptxas`. Each of these has its twin in `tests/upstream`.

#[test]
fn a_negated_i16_is_wrapped() {
    for operation in ["wrapping_neg", "wrapping_abs"] {
        let sass = sass(&format!(
            "fn k(x: *mut i32) {{ unsafe {{ *x = (*x.cast::<i16>()).{operation}().into() }} }}"
        ));
        let before_store = sass.split("STG").next().unwrap().lines().rfind(|line| line.contains(" ;"));
        assert!(before_store.is_some_and(|last| last.contains("PRMT") && last.contains("0x9910")), "{sass}");
    }
}

#[test]
fn a_maximum_of_three_keeps_its_negation() {
    for extremum in
        ["a.wrapping_abs().max(b)", "a.min(b.wrapping_neg()).min(c)", "a.max(b.wrapping_mul(-4)).max(c)"]
    {
        let sass = sass(&format!("fn k(x: &mut [i32; 3]) {{ let [a, b, c] = *x; x[0] = {extremum} }}"));
        // The complement, and the 1 that is added to it.
        let adds_one = |line: &str| line.contains("ADD") && line.contains(", 0x1");
        assert!(sass.contains("RZ, 0x33, !PT") && sass.lines().any(adds_one), "{sass}");
    }
}

#[test]
fn a_narrow_minimum_is_compared_on_its_own() {
    let sass = sass(
        "fn k(x: &mut [u16; 3]) {
            x[0] = x[0].min(9);
            x[1] = match x[0] { 2 | 9 => x[1] * x[2], 5 => x[1] ^ x[2], _ => 0 };
        }",
    );
    assert!(sass.contains("VIMNMX") && !sass.contains("16x2"), "{sass}");
}

#[test]
fn a_borrow_from_a_negative_constant_is_a_comparison() {
    let sass = sass(
        "fn k(x: &mut [u32; 5]) {
            let mut borrow;
            (x[0], borrow) = 0xf000_0000u32.borrowing_sub(x[0].wrapping_mul(3), false);
            (x[1], borrow) = x[1].borrowing_sub(x[2], borrow);
            (x[3], _) = x[3].borrowing_sub(x[4], borrow);
        }",
    );
    assert!(sass.contains("ISETP") && sass.contains("IADD3.X"), "{sass}");
}
