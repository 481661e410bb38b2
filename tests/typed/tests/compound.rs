//! Structs, tuples, arrays and `Option`s of parameters; zipped and pitched views; shapes from views.

use kernels::arguments::saxpy;
use kernels::compound::*;
use ptx_host::Shape;
use ptx_tests::{assert_mentions, download, stream, upload, with_race_checks};

use crate::failures::panic_of;

#[test]
fn a_struct_carries_buffers_views_and_values() {
    let (a, b, bias) = (upload(&[2, 3]), upload(&[5, 7]), upload(&[100, 200]));
    let (mut output, mut copy) = (upload(&[0; 2]), upload(&[0; 1]));
    let layer = LayerArgs { tiny: 1, weights: [&a, &b], bias: Some(&bias), scale: (Some(3), true) };
    run_job(JobArgs { layer, output: &mut output, copy: Some(&mut copy) }).run(stream(), ..).unwrap();
    assert_eq!((download(&output), download(&copy)), (vec![111 * 6, 222 * 6], vec![111 * 6]));

    let layer = LayerArgs { tiny: 1, weights: [&a, &a], bias: None, scale: (None, false) };
    run_job(JobArgs { layer, output: &mut output, copy: None }).run(stream(), ..).unwrap();
    assert_eq!(download(&output), [5, 10]);
}

#[test]
fn an_error_names_the_part_of_an_argument() {
    let other = ptx_host::cudarc::driver::CudaContext::new(0).unwrap().default_stream();
    let (ours, theirs, mut output) = (upload(&[2]), other.clone_htod(&[2]).unwrap(), upload(&[0]));
    let layer = LayerArgs { tiny: 1, weights: [&ours, &theirs], bias: None, scale: (None, false) };
    let error = run_job(JobArgs { layer, output: &mut output, copy: None }).run(stream(), 1).unwrap_err();
    assert_mentions(&error.to_string(), &["argument `job.layer.weights[1]`"]);
}

#[test]
fn a_single_result_has_one_element() {
    let mut result = upload(&[0.0f32]);
    products([2.0, 3.0], (4.0, 0), &mut result).run(stream(), 1000).unwrap();
    assert_eq!(download(&result), [24.0]);
    let error = products([2, 3], (4, 0), &mut upload(&[0u8; 2])).run(stream(), 1).unwrap_err();
    assert_mentions(&error.to_string(), &["`result`", "must have 1 element"]);
    assert_mentions(
        &products([2.0, 3.0], (4.0, 0), &mut result).run(stream(), ..).unwrap_err().to_string(),
        &["give a count"],
    );
}

#[test]
fn an_optional_buffer_is_checked_only_if_it_is_there() {
    let mut values = upload(&[1.0; 300]);
    add_bias(None, &mut values).run(stream(), ..).unwrap();
    add_bias(Some(&upload(&[5.0; 300])), &mut values).run(stream(), ..).unwrap();
    assert_eq!(download(&values), [7.0; 300]);
    assert_mentions(
        &panic_of(add_bias(Some(&upload(&[5.0; 299])), &mut values).run(stream(), ..)).message,
        &["the len is 299"],
    );
}

#[test]
fn zipped_views_share_an_index_and_must_agree() {
    for shape in [Shape::from(..), Shape::blocks([2, 3], 7)] {
        let (mut whole, mut bytes, mut rows) = (upload(&[0; 300]), upload(&[0; 600]), upload(&[0; 900]));
        split((&mut whole, &mut bytes, (&mut rows, [3, 300]))).run(stream(), shape).unwrap();
        assert_eq!(download(&whole), Vec::from_iter(0..300));
        assert_eq!(download(&bytes), Vec::from_iter((0..300).flat_map(u16::to_le_bytes)));
        assert_eq!(download(&rows), Vec::from_iter((0..900).map(|i| i / 3)));

        let error = split((&mut whole, &mut bytes, (&mut rows, [300, 3]))).run(stream(), shape).unwrap_err();
        assert_mentions(&error.to_string(), &["`views.2`", "[3]", "[300]"]);
    }
}

/// A matrix 9 wide and 5 high whose columns 2 to 6 have their marks. Its last row ends with those.
fn marked_columns() -> Vec<u32> {
    (0..43).map(|i| if (2..7).contains(&(i % 9)) { mark([i % 9 - 2, i / 9]) } else { 0 }).collect()
}

#[test]
fn a_view_can_be_walked_again() {
    for shape in [Shape::from(..), Shape::blocks(1, [2, 2])] {
        let (mut dense, mut pitched) = (upload(&[0; 25]), upload(&[0; 43]));
        walk_twice(((&mut dense, [5, 5]), (&mut pitched, [9, 5], 2..7))).run(stream(), shape).unwrap();
        assert_eq!(download(&pitched), marked_columns());
    }
}

#[test]
fn every_view_of_a_matrix_takes_a_range_of_columns_and_gives_the_launch_its_shape() {
    with_race_checks(|| {
        let input = upload(&Vec::from_iter((0..30).map(|i| mark([(i + 5) % 6, i / 6]))));
        let mut outputs = [(); 5].map(|()| upload(&[0; 43]));
        let [a, b, c, d, e] = outputs.each_mut().map(|buffer| (buffer as _, [9, 5], 2..7));
        add_columns((&input, [6, 5], 1..6), (a, b), (c, d), e).run(stream(), ..).unwrap();
        outputs.iter().for_each(|output| assert_eq!(download(output), marked_columns()));
    });
}

#[test]
fn columns_must_be_within_the_buffer() {
    let refusal = |length, columns| {
        let (mut dense, mut pitched) = (upload(&[0; 25]), upload(&vec![0; length]));
        walk_twice(((&mut dense, [5, 5]), (&mut pitched, [9, 5], columns)))
            .run(stream(), ..)
            .unwrap_err()
            .to_string()
    };
    assert_mentions(&refusal(45, 5..10), &["`planes.1`", "5..10", "a row of 9"]);
    assert_mentions(&refusal(42, 2..7), &["42 elements"]);
    assert_mentions(&refusal(46, 2..7), &["46 elements"]);
    assert_mentions(&refusal(45, 2..6), &["extent is [4, 5]"]);
}

#[test]
fn warps_and_groups_get_each_element_once() {
    for shape in [Shape::from(..), Shape::blocks(1, 32), Shape::blocks([2, 2], [8, 12])] {
        let (mut warps, mut groups) = (upload(&[0; 21]), upload(&[0; 333]));
        count_lanes(&mut warps, &mut groups).run(stream(), shape).unwrap();
        assert_eq!((download(&warps), download(&groups)), (Vec::from_iter(32..53), Vec::from_iter(2..335)));
    }
    let ragged = count_lanes(&mut upload(&[0]), &mut upload(&[0])).run(stream(), Shape::blocks(1, 48));
    assert_mentions(&panic_of(ragged).message, &["32 lanes"]);
}

#[test]
fn an_empty_output_launches_nothing() {
    saxpy(1.0, &upload(&[]), &mut upload(&[])).run(stream(), ..).unwrap();
}

#[test]
fn a_position_outside_a_matrix_is_shown() {
    let message =
        |at| panic_of(look_up((&upload(&[0; 6]), [3, 2]), at, &mut upload(&[0])).run(stream(), 1)).message;
    assert_eq!(message([7, 1]), "the position is outside the matrix: it is [7, 1], and the width is 3");
    assert_eq!(message([0, 2]), "the position is outside the matrix: it is [0, 2], and the height is 2");
}
