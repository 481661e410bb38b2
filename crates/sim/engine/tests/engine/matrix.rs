//! The matrix instructions, against plain loops over small integers, which every format holds exactly.

use std::sync::Arc;

use ptx_sim_engine::{AddressSpace, Arch, FaultKind, Module};

use crate::forms::host::round;
use crate::forms::values::Ty;
use crate::forms::{Form, expand, refused_by_ptxas};
use crate::support::{Device, HEADER, assert_report, kernel};

/// Each matrix has this much room in the buffer: A, B, C and then D.
const ROOM: usize = 4096;

fn module(body: &str) -> String {
    format!(
        "{HEADER}.entry k(.param .u64 buffer) {{ .reg .b32 t, a32_<8>, b32_<8>, c32_<8>, d32_<8>; .reg .b64 data, mine, a64_<8>, b64_<8>, c64_<8>, d64_<8>; \
         ld.param.u64 data, [buffer]; mov.u32 t, %tid.x; mad.wide.u32 mine, t, 64, data;\n{body}\nret; }}"
    )
}

/// One operand of a product.
struct Matrix {
    name: char,
    ty: Ty,
    rows: usize,
    columns: usize,
}

impl Matrix {
    fn offset(&self) -> usize {
        (self.name as usize - 'a' as usize) * ROOM
    }

    fn size(&self) -> u32 {
        self.ty.bits.max(32)
    }

    fn registers(&self) -> usize {
        (self.rows * self.columns * self.ty.bits as usize / 32 / self.size() as usize).clamp(1, 8)
    }

    fn vector(&self, registers: usize) -> String {
        format!(
            "{{{}}}",
            Vec::from_iter((0..registers).map(|index| format!("{}{}_{index}", self.name, self.size())))
                .join(", ")
        )
    }

    fn number(&self, row: usize, column: usize) -> i64 {
        let mixed = fastrand::Rng::with_seed((self.offset() + 256 * row + column) as u64).i64(-3..5);
        if self.ty.is_float() { mixed } else { self.ty.number(mixed as u64) as i64 }
    }

    fn put(&self, memory: &mut [u8], bit: usize, number: i64) {
        let bits =
            if self.ty.is_float() { round(self.ty, number as f64, b'n').unwrap() } else { number as u64 };
        for index in 0..self.ty.bits as usize {
            memory[self.offset() + (bit + index) / 8] |= ((bits >> index) as u8 & 1) << ((bit + index) % 8);
        }
    }
}

fn matrices(form: &Form, [d, a, b, c]: [Ty; 4]) -> [Matrix; 4] {
    let shape = form.name.split('.').find(|word| word.starts_with('m') && word.contains('k')).unwrap();
    let [m, n, k] =
        Vec::from_iter(shape[1..].split(['n', 'k']).map(|size| size.parse().unwrap())).try_into().unwrap();
    [('a', a, m, k), ('b', b, k, n), ('c', c, m, n), ('d', d, m, n)].map(|(name, ty, rows, columns)| Matrix {
        name,
        ty,
        rows,
        columns,
    })
}

/// Checks each form that ptxas has. `bit` says where an element of a matrix is within its room.
#[track_caller]
fn check_products(
    patterns: &[&str],
    count: usize,
    types: impl Fn(&Form) -> [Ty; 4],
    statements: impl Fn(&Form, &[Matrix; 4]) -> String,
    bit: impl Fn(&Form, &Matrix, usize, usize) -> usize,
) {
    let forms = Vec::from_iter(patterns.iter().flat_map(|pattern| expand(pattern)).map(Form::new));
    let lines = Vec::from_iter(forms.iter().map(|form| statements(form, &matrices(form, types(form)))));
    let refused = refused_by_ptxas(&Vec::from_iter(lines.iter().map(String::as_str)), 5, module);
    for (index, (form, line)) in forms.iter().zip(&lines).enumerate() {
        if refused.contains(&index) {
            assert!(
                Module::load(&[module(line)], None, &Arc::new(AddressSpace::new(false)), 1).is_err(),
                "{}",
                form.name
            );
            continue;
        }
        let (all @ [a, b, c, d], mut memory) = (&matrices(form, types(form)), vec![0; 4 * ROOM]);
        let elements = |matrix: &Matrix| {
            (0..matrix.rows).flat_map({
                let columns = matrix.columns;
                move |row| (0..columns).map(move |column| (row, column))
            })
        };
        for matrix in &all[..3] {
            elements(matrix).for_each(|(row, column)| {
                matrix.put(&mut memory, bit(form, matrix, row, column), matrix.number(row, column))
            });
        }
        let got = Device::load(&module(line)).with_all_checks().run("k", [1, 32], &memory, 0);
        for (row, column) in elements(d) {
            let term = |k| {
                if form.has("xor") {
                    a.number(row, k) ^ b.number(k, column)
                } else {
                    a.number(row, k) * b.number(k, column)
                }
            };
            d.put(
                &mut memory,
                bit(form, d, row, column),
                c.number(row, column) + (0..a.columns).map(term).sum::<i64>(),
            );
        }
        assert!(got == memory, "{}", form.name);
    }
    assert_eq!(forms.len() - refused.len(), count, "the number of forms that exist");
}

/// The row and column of element `i` of a lane's fragment, by the formulas of the PTX ISA's sections on `mma`.
fn position(matrix: &Matrix, lane: usize, i: usize) -> (usize, usize) {
    let (group, thread) = (lane >> 2, lane % 4);
    let per_register = (32 / matrix.ty.bits as usize).max(1);
    let (register, within) = (i / per_register, thread * per_register + i % per_register);
    match matrix.name {
        'a' if matrix.rows == 8 => (group, within),
        'a' => (group + 8 * (register & 1), within + 4 * per_register * (register >> 1)),
        'b' => (within + 4 * per_register * register, group),
        _ => (if i < 2 { group } else { group + 8 }, thread * 2 + (i & 1)),
    }
}

#[test]
fn mma() {
    let patterns = [
        "mma.sync.aligned.{m16n8k4,m16n8k8,m16n8k16,m16n8k32}.row.col.{f16,f32}.{f16.f16,bf16.bf16,tf32.tf32,f16.bf16,e4m3.e5m2,e5m2.e4m3,e4m3.e4m3,e5m2.e5m2}.{f16,f32}",
        "mma.sync.aligned.{m8n8k4,m16n8k4,m16n8k8,m16n8k16}.row.col{,.rn,.rz,.rp}.f64.f64.f64.f64",
        "mma.sync.aligned.{m8n8k16,m8n8k32,m16n8k16,m16n8k32,m16n8k64}.row.col{,.satfinite}.s32.{u8,s8,u4,s4}.{u8,s8,u4,s4}.s32",
        "mma.sync.aligned.{m8n8k128,m16n8k128,m16n8k256}.row.col.s32.b1.b1.s32.{xor,and}.popc",
    ];
    let statements = |form: &Form, matrices: &[Matrix; 4]| {
        let each_register = |matrix: &Matrix, statement: &dyn Fn(u32, String, usize) -> String| -> String {
            let (size, name) = (matrix.size(), matrix.name);
            (0..matrix.registers())
                .map(|i| {
                    statement(size, format!("{name}{size}_{i}"), matrix.offset() + i * size as usize / 8)
                })
                .collect()
        };
        let loads = matrices[..3].iter().map(|m| {
            each_register(m, &|size, register, at| format!("ld.b{size} {register}, [mine + {at}];"))
        });
        let stores = each_register(&matrices[3], &|size, register, at| {
            format!("st.b{size} [mine + {at}], {register};")
        });
        let [a, b, c, d] = matrices.each_ref().map(|matrix| matrix.vector(matrix.registers()));
        format!("{} {} {d}, {a}, {b}, {c}; {stores}", loads.collect::<String>(), form.name)
    };
    check_products(
        &patterns,
        94,
        |form| form.types[..].try_into().unwrap(),
        statements,
        |_, matrix, row, column| {
            let mut places =
                (0..32).flat_map(|lane| (0..matrix.rows * matrix.columns / 32).map(move |i| (lane, i)));
            let (lane, i) = places.find(|&(lane, i)| position(matrix, lane, i) == (row, column)).unwrap();
            lane * 512 + i * matrix.ty.bits as usize
        },
    );
}

#[test]
fn wmma() {
    let patterns = [
        "wmma.mma.sync.aligned.{row,col}.{row,col}.{m16n16k16,m8n32k16,m32n8k16}.{f16.f16,f16.f32,f32.f16,f32.f32,f32.bf16.bf16.f32,s32.s8.s8.s32,s32.u8.u8.s32.satfinite}",
        "wmma.mma.sync.aligned.{row,col}.{row,col}.{m16n16k8.f32.tf32.tf32.f32,m8n8k4.f64.f64.f64.f64,m8n8k4.rz.f64.f64.f64.f64,m8n8k32.s32.s4.s4.s32,m8n8k32.s32.u4.u4.s32}",
        "wmma.mma.{xor,and}.popc.sync.aligned.{row,col}.col.m8n8k128.s32.b1.b1.s32",
    ];
    let names = |form: &Form| -> [String; 4] {
        match Vec::from_iter(form.name.split('.').filter(|word| Ty::parse(word).is_some()))[..] {
            [d, c] => [d, "f16", "f16", c].map(String::from),
            ref four => std::array::from_fn(|index| four[index].into()),
        }
    };
    // C lies as A does, and D as B does. The stride leaves 16 bytes between rows.
    let by_column = |form: &Form, matrix: &Matrix| {
        form.name.split('.').filter(|word| ["row", "col"].contains(word)).nth(matrix.offset() / ROOM % 2)
            == Some("col")
    };
    let stride = |form: &Form, m: &Matrix| {
        (if by_column(form, m) { m.rows } else { m.columns } * m.ty.bits as usize + 128).next_multiple_of(128)
            / m.ty.bits as usize
    };
    let statements = |form: &Form, matrices: &[Matrix; 4]| {
        let shape = format!("m{}n{}k{}", matrices[3].rows, matrices[3].columns, matrices[0].columns);
        let vector = |m: &Matrix| {
            m.vector(if m.name < 'c' && Some(m.ty) == Ty::parse("f16") { 8 } else { m.registers() })
        };
        let [a, b, c, d] = matrices.each_ref().map(|m| {
            let (layout, ty) =
                (if by_column(form, m) { "col" } else { "row" }, &names(form)[(m.offset() / ROOM + 1) % 4]);
            let (qualifiers, address) = (
                format!("{}.sync.aligned.{layout}.{shape}.global.{ty}", m.name),
                format!("[data + {}]", m.offset()),
            );
            match m.name {
                'd' => format!("wmma.store.{qualifiers} {address}, {}, {};", vector(m), stride(form, m)),
                _ => format!("wmma.load.{qualifiers} {}, {address}, {};", vector(m), stride(form, m)),
            }
        });
        format!(
            "{a} {b} {c} {} {}; {d}",
            form.name,
            [3, 0, 1, 2].map(|index| vector(&matrices[index])).join(", ")
        )
    };
    check_products(
        &patterns,
        100,
        |form| names(form).map(|name| Ty::parse(&name).unwrap()),
        statements,
        |form, matrix, row, column| {
            let (line, within) = if by_column(form, matrix) { (column, row) } else { (row, column) };
            (line * stride(form, matrix) + within) * matrix.ty.bits as usize
        },
    );
}

#[test]
fn an_integer_product_wraps_or_saturates() {
    let product = |d: &str, option: &str| {
        format!("mma.sync.aligned.m8n8k16.row.col{option}.s32.s8.s8.s32 {{{d}}}, {{r9}}, {{r9}}, {{r8, r8}};")
    };
    let body = format!(
        "mov.u32 r9, 0x01010101; mov.u32 r8, 0x7ffffff8; {} {} st.v2.u32 [mine], {{r1, r3}};",
        product("r1, r2", ""),
        product("r3, r4", ".satfinite")
    );
    let device = Device::new(&kernel("", &body));
    assert_eq!(device.rows(32)[7][..2], [0x8000_0008, 0x7fff_ffff]);
    assert_report(
        &device.try_run("k", [1, 16], &[0u32; 256], 0).unwrap_err(),
        FaultKind::WarpMask,
        &["all 32 lanes"],
    );
}

#[test]
fn ldmatrix_stmatrix_and_movmatrix() {
    // Lane `t` gives the address of a row whose elements are 8t to 8t + 7.
    let fill = "mov.u32 r9, tile; xor.b32 r10, t, 21; mad.lo.u32 r9, r10, 32, r9; mad.lo.u32 r10, t, 0x80008, 0x10000;
                add.u32 r11, r10, 0x20002; add.u32 r12, r11, 0x20002; add.u32 r13, r12, 0x20002; st.shared.v4.u32 [r9], {r10, r11, r12, r13}; bar.warp.sync -1;";
    for (count, registers) in [(1, "r1"), (2, "r1, r2"), (4, "r1, r2, r3, r4")] {
        for transpose in ["", ".trans"] {
            let form = format!("sync.aligned.m8n8.x{count}{transpose}.shared.b16");
            let body = format!(
                "{fill} ldmatrix.{form} {{{registers}}}, [r9]; st.v4.u32 [mine], {{r1, r2, r3, r4}}; movmatrix.sync.aligned.m8n8.trans.b16 r5, r1; st.u32 [mine + 16], r5;
                 stmatrix.{form} [r9 + 16], {{{registers}}}; bar.warp.sync -1; setp.lt.u32 p0, t, {}; @p0 ld.shared.v4.u32 {{r5, r6, r7, r8}}, [r9 + 16]; @p0 st.v4.u32 [mine + 32], {{r5, r6, r7, r8}};",
                8 * count
            );
            let device = Device::new(&kernel(".shared .align 16 .b8 tile[1024];", &body)).with_all_checks();
            for (lane, row) in device.run("k", [1, 32], &[[0u16; 32]; 32], 0).iter().enumerate() {
                let element = |i: usize, is_transposed: bool| {
                    let (row, column) = (lane / 4, lane % 4 * 2 + i % 2);
                    (i / 2 * 64 + if is_transposed { column * 8 + row } else { row * 8 + column }) as u16
                };
                assert!((0..2 * count).all(|i| row[i] == element(i, !transpose.is_empty())), "{form}");
                assert!((0..2).all(|i| row[8 + i] == element(i, transpose.is_empty())), "{form}");
                assert!(
                    lane >= 8 * count || (0..8).all(|i| usize::from(row[16 + i]) == 8 * lane + i),
                    "{form}"
                );
            }
        }
    }
}

/// The first element of D, from that of C and from A's and B's registers, which only lane 0 has.
fn first_sum(arch: &str, form: &str, c: u32, [a, b]: [[u32; 2]; 2]) -> u32 {
    let sums = if form.ends_with("f16") { "r8, r9" } else { "r8, r9, r10, r11" };
    let lane_zero: String = (1..)
        .zip(a.iter().chain(&b))
        .map(|(index, bits)| format!("selp.b32 r{index}, {bits}, 0, p0;"))
        .collect();
    let body = format!(
        "setp.eq.u32 p0, t, 0; {lane_zero} mov.b32 r5, 0; mov.b32 r8, {c};
         mma.sync.aligned.{form} {{{sums}}}, {{r1, r5, r2, r5}}, {{r3, r4}}, {{{sums}}}; st.u32 [mine], r8;"
    );
    let mut device = Device::load(HEADER);
    let ptx = kernel("", &body).replace("sm_90", arch);
    crate::support::assemble(&ptx, arch);
    device.module = Module::load(&[ptx], Arch::parse(arch), &device.memory, 1).unwrap();
    device.rows(32)[0][0]
}

/// The features that Khattak and Mikaitis measured, each shown by a sum that is worked out by hand.
#[test]
fn tensor_cores_truncate() {
    const ONE: u32 = 0x3f80_0000;
    let half = "m16n8k16.row.col.f32.f16.f16.f32";
    let cases = [
        // 0.75 units in the last place are dropped, towards zero for either sign.
        (half, ONE, [[0x0e00, 0], [0x0c00, 0]], [ONE; 3]),
        (half, ONE | 1 << 31, [[0x8e00, 0], [0x0c00, 0]], [ONE | 1 << 31; 3]),
        // Two halves of a unit add up within a block, and before sm_90 the second register is another block.
        (half, ONE, [[0x0c00_0c00, 0], [0x0c00_0c00, 0]], [ONE + 1; 3]),
        (half, ONE, [[0x0c00, 0x0c00], [0x0c00, 0x0c00]], [ONE, ONE + 1, ONE + 1]),
        // Subtracting 2^-25 needs the 25th fraction bit.
        (half, ONE, [[0x8800, 0], [0x0c00, 0]], [ONE, ONE - 1, ONE - 1]),
        // A sum in `.f16` is rounded to nearest.
        ("m16n8k16.row.col.f16.f16.f16.f16", 0x3c00, [[0x1200, 0], [0x3c00, 0]], [0x3c01; 3]),
        // 2^-14 is below the 13 bits that sm_89 keeps of 8-bit products.
        ("m16n8k32.row.col.f32.e5m2.e5m2.f32", ONE, [[0x04, 0], [0x3c, 0]], [ONE, ONE + 512, ONE + 512]),
        // On sm_90 an ordinary `add` takes C, and rounds.
        ("m16n8k32.row.col.f32.e5m2.e5m2.f32", ONE, [[0x0e, 0], [0x0c, 0]], [ONE, ONE + 1, ONE]),
    ];
    for (form, c, factors, expected) in cases {
        let sums = ["sm_89", "sm_90", "sm_120"].map(|arch| first_sum(arch, form, c, factors));
        assert_eq!(sums, expected, "{form} {factors:x?}");
    }
}
