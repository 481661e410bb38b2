//! The views for blocks and warps give out each element once, in any shape.

use ptx_host::Shape;
use ptx_tests::{assert_mentions, stream, with_race_checks};

use crate::kernels::views::*;
use crate::{each, output_of, upload};

#[test]
fn each_element_has_one_owner() {
    with_race_checks(|| {
        let grids = [[1, 1, 1], [3, 1, 1], [2, 2, 2], [1, 9, 1]];
        let blocks = [[1, 1, 1], [32, 1, 1], [5, 2, 1], [4, 8, 3]];
        for (grid, block) in grids.into_iter().flat_map(|grid| blocks.map(|block| (grid, block))) {
            for extent @ [width, height] in [[37, 18], [1, 1], [0, 5]] {
                let (shape, count) = (Shape::blocks(grid, block), width * height);
                let marks = each(count, |i| mark([i % width, i / width]));
                assert_eq!(
                    output_of(width, |output| block_elements(output).run(stream(), shape)),
                    marks[..width]
                );
                assert_eq!(
                    output_of(count, |output| block_rows((output, extent)).run(stream(), shape)),
                    marks
                );
                assert_eq!(
                    output_of(count, |output| block_tiles((output, extent)).run(stream(), shape)),
                    marks
                );
                if block.iter().product::<usize>() % 32 == 0 {
                    assert_eq!(
                        output_of(count, |output| warp_tiles((output, extent)).run(stream(), shape)),
                        marks
                    );
                }
            }
        }
    });
}

#[test]
fn a_matrix_must_have_the_size_that_it_states() {
    let (words, mut c) = (upload(&[Default::default(); 100]), upload(&[0; 128]));
    let call =
        crate::kernels::matrices::product::<i8>((&words, [8, 16]), (&words, [10, 10]), (&mut c, [8, 16]));
    assert_mentions(
        &call.run(stream(), 1).unwrap_err().to_string(),
        &["argument `a`", "100 elements", "[8, 16]"],
    );
}

#[test]
fn a_warp_that_is_not_whole_cannot_own_a_tile() {
    ptx_tests::in_own_process(|| {
        let result = warp_tiles((&mut upload(&[0; 256]), [16, 16])).run(stream(), Shape::blocks(1, 48));
        assert_mentions(&crate::panic_of(result).message, &["a multiple of 32 threads"]);
    });
}

/// Rounds of whole rows, of parts of rows, and of more threads than elements.
#[test]
fn a_block_of_a_stated_size_deals_out_each_element_once() {
    macro_rules! check {
        ($($x:literal $y:literal $z:literal),*) => {$(
            for extent @ [width, height] in [[16, 20], [19, 13]] {
                let (count, shape) = (width * height, Shape::grid([2, 1]));
                assert_eq!(
                    output_of(count, |output| staged_tiles::<$x, $y, $z>((output, extent)).run(stream(), shape)),
                    each(count, |i| mark([i % width, i / width])),
                    "{:?}", [$x, $y, $z]
                );
            }
        )*};
    }
    with_race_checks(|| {
        check!(8 4 1, 16 2 1, 4 3 2, 3 1 1, 20 1 1, 64 2 1);
    });
}

#[test]
fn own_gives_only_the_tiles_that_start_inside() {
    with_race_checks(|| {
        for extent @ [width, height] in
            [[0, 5], [5, 0], [1, 1], [7, 15], [8, 16], [9, 17], [35, 18], [40, 32]]
        {
            let (count, shape) = (width * height, Shape::blocks([7, 4, 3], [32, 2, 1]));
            let marks = each(count, |i| mark([i % width, i / width]));
            let found = [
                output_of(count, |output| own_block_tile((output, extent)).run(stream(), shape)),
                output_of(count, |output| own_warp_tile((output, extent)).run(stream(), shape)),
                output_of(count, |output| own_tile::<5>((output, extent)).run(stream(), shape)),
                output_of(count, |output| own_tile::<{ 1 << 62 }>((output, extent)).run(stream(), shape)),
            ];
            assert_eq!(found, [(); 4].map(|()| marks.clone()), "{extent:?}");
        }
    });
}

#[test]
fn a_window_is_wholly_inside_its_matrix() {
    let starts = [0, 1, 2, 3, 4, 1 << 32, usize::MAX - 2, usize::MAX - 1, usize::MAX];
    let origins = Vec::from_iter(starts.into_iter().flat_map(|x| starts.map(|y| [x, y])));
    for extent @ [width, height] in [[5, 4], [3, 2], [2, 9], [9, 1]] {
        let matrix = upload(&each(width * height, |i| mark([i % width, i / width])));
        let corners = |i: usize| {
            let [x, y] = origins[i];
            let is_inside = x as u128 + 3 <= width as u128 && y as u128 + 2 <= height as u128;
            if is_inside { [mark([x, y]), mark([x + 2, y + 1])] } else { [0; 2] }
        };
        let found = output_of(origins.len(), |output| {
            window_corners((&matrix, extent), &upload(&origins), output).run(stream(), origins.len())
        });
        assert_eq!(found, each(origins.len(), corners), "{extent:?}");
    }
}

#[test]
fn a_window_fills_a_tile_in_any_block() {
    let matrix = upload(&each(11 * 12, |i| mark([i % 11, i / 11])));
    macro_rules! check {
        ($($threads:literal)*) => {$(
            let found = output_of(80, |output| {
                copy_window::<$threads>((&matrix, [11, 12]), (output, [8, 10])).run(stream(), 1)
            });
            assert_eq!(found, each(80, |i| mark([1 + i % 8, 2 + i / 8])), "{}", $threads);
        )*};
    }
    check!(4 8 24 32 100);
}

#[test]
fn an_empty_window_may_touch_the_edge() {
    let matrix = ptx_device::views::Matrix::new(&[0; 6], [3, 2]);
    let found = [[3, 2], [4, 2], [3, 3]].map(|origin| matrix.window::<0, 0>(origin).is_some());
    assert_eq!(found, [true, false, false]);
}

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<ptx_device::views::Window<f32, 1, 1>>();
};
