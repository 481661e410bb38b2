//! Which entry a launch takes, and that it makes no difference.

use kernels::specialized::*;
use ptx_host::{Graph, Shape};
use ptx_tests::{download, in_own_process_with, needs_simulator, stream, upload};

use crate::failures::panic_of;

/// More than the simulator holds at once, and no multiple of a vector.
const MANY: usize = 200_003;

/// Runs `body` as [`ptx_tests::in_own_process`] does. Each launch must have taken the specialized entry or not as
/// listed, and a debug build has none. Returns the counters of each.
fn assert_routes(expected: &[bool], body: impl FnOnce()) -> Vec<String> {
    let log = in_own_process_with(|process| _ = process.env("PTX_SIM_COUNTERS", "1"), body);
    needs_simulator("counters that name the entry");
    let launches =
        Vec::from_iter(log.lines().filter(|line| line.contains("\"warp_instructions\"")).map(String::from));
    let expected =
        Vec::from_iter(expected.iter().map(|&is_specialized| is_specialized && !cfg!(debug_assertions)));
    assert_eq!(
        Vec::from_iter(launches.iter().map(|launch| launch.contains("$specialized"))),
        expected,
        "{log}"
    );
    launches
}

fn numbers(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}

#[test]
fn a_launch_of_any_shape_gives_the_same() {
    assert_routes(&[true, true, true, false, false], || {
        let x = upload(&numbers(1000));
        let shapes = [
            Shape::from(900),
            Shape::from(5000),
            Shape::blocks(1, 900),
            Shape::from(300),
            Shape::from([30, 30]),
        ];
        for shape in shapes {
            let mut y = upload(&[7; 900]);
            blend(3, &x, &mut y).run(stream(), shape).unwrap();
            assert_eq!(download(&y), Vec::from_iter((0..900).map(|i| 7 + 3 * i)));
        }
    });
}

#[test]
fn a_fact_that_fails_leaves_the_panic_to_the_general_entry() {
    assert_routes(&[true, false, false, false], || {
        let (x, mut y) = (upload(&numbers(100)), upload(&[0; 100]));
        blend(1, &x, &mut y).run(stream(), 100).unwrap();
        let panic = panic_of(blend(1, &x.slice(..99), &mut y).run(stream(), 100));
        assert_eq!(panic.message, "index out of bounds: the len is 99 but the index is 99");
        assert_eq!(download(&y)[97..], [194, 196, 99]);

        let panic = panic_of(repeat_rows(&x, 0, &mut y).run(stream(), 100));
        assert_eq!(panic.message, "attempt to calculate the remainder with a divisor of zero");
        repeat_rows(&x, usize::MAX, &mut y).run(stream(), 100).unwrap();
        assert_eq!(download(&y), numbers(100));
    });
}

#[test]
fn a_long_map_takes_fewer_threads_if_its_buffers_are_aligned() {
    let launches = assert_routes(&[true; 3], || {
        let x = upload(&numbers(MANY + 4));
        for skew in [0, 4, 1] {
            let mut y = upload(&vec![1; MANY + 1]);
            blend(2, &x.slice(skew..), &mut y.slice_mut(..MANY)).run(stream(), MANY).unwrap();
            let expected = (0..MANY).map(|i| 1 + 2 * (i + skew) as u32).chain([1]);
            assert!(download(&y).into_iter().eq(expected), "with a skew of {skew}");
        }
    });
    let has_all_blocks = launches
        .iter()
        .map(|launch| launch.replace(' ', "").contains(&format!("[{},1,1]", MANY.div_ceil(256))));
    assert_eq!(Vec::from_iter(has_all_blocks), [cfg!(debug_assertions), cfg!(debug_assertions), true]);
}

#[test]
fn divisions_are_right_for_any_divisor() {
    let widths = [1, 2, 3, 7, 64, 641, 999, 1000];
    assert_routes(&[true; 8], || {
        let (table, mut out) = (upload(&Vec::from_iter((0..1000).map(|i| i << 16))), upload(&[0; 3000]));
        for width in widths {
            repeat_rows(&table, width, &mut out).run(stream(), 3000).unwrap();
            assert_eq!(
                download(&out),
                Vec::from_iter((0..3000).map(|i| (((i % width) << 16) + i / width) as u32))
            );
        }
    });
}

#[test]
fn an_input_that_is_less_aligned_takes_the_general_entry() {
    assert_routes(&[true, false], || {
        let (words, order, mut out) = (upload(&numbers(9)), upload(&[2, 0]), upload(&[0; 2]));
        for skew in [0, 1] {
            let words = words.slice(skew..);
            // SAFETY: any two words are a pair.
            let pairs = unsafe { words.transmute::<[u32; 2]>(4) }.unwrap();
            swap_halves(&pairs, &order, &mut out).run(stream(), 2).unwrap();
            assert_eq!(download(&out), [4, 0].map(|low| (low + skew as u64) << 32 | (low + skew as u64 + 1)));
        }
    });
}

#[test]
fn a_kernel_that_depends_on_its_block_is_specialized_for_the_default() {
    assert_routes(&[true, true, true, false], || {
        let (rows, mut sums) = (upload(&numbers(3 * 256)), upload(&[0; 3]));
        for (live, block) in [(256, 256), (250, 256), (33, 256), (128, 128)] {
            sum_rows(live, &rows, &mut sums).run(stream(), Shape::blocks(3, block)).unwrap();
            assert_eq!(
                download(&sums),
                Vec::from_iter(numbers(3 * live).chunks(live).map(|row| row.iter().sum::<u32>()))
            );
        }
    });
}

#[test]
fn a_graph_chooses_as_a_launch_does() {
    assert_routes(&[true, false, true, false], || {
        let buffers = (upload(&numbers(MANY)), upload(&vec![0; MANY]));
        let mut graph = Graph::capture(stream(), buffers, |graph, (x, y)| {
            graph.launch(blend(1, x, y), MANY)?;
            graph.launch(blend(2, x, y), 4096)
        })
        .unwrap();
        (0..2).for_each(|_| graph.run().unwrap());
        assert!(download(&graph.buffers().1).into_iter().eq((0..MANY as u32).map(|i| 6 * i)));
    });
}

#[test]
fn a_buffer_may_have_more_elements_than_32_bits_count() {
    let (width, height) = (1 << 26, 65);
    // SAFETY: only the bytes that the first kernel writes are read.
    let mut bytes = unsafe { stream().alloc::<u8>(width * height) }.unwrap();
    number_rows((&mut bytes, [width, height])).run(stream(), height).unwrap();
    let mut column = upload(&vec![0; height]);
    last_column(&bytes, width, &mut column).run(stream(), height).unwrap();
    assert_eq!(download(&column), Vec::from_iter(1..=height as u8));
    assert_eq!(stream().clone_dtoh(&bytes.slice(width * height - 1..)).unwrap(), [height as u8]);
}
