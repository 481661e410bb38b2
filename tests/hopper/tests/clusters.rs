//! The shape of clusters.

use ptx_device::prelude::*;
use ptx_device::{Transfer, cluster};
use ptx_host::Shape;

use crate::{assert_fails, on_each_gpu};

#[kernel(block = 32, cluster = [2, 3])]
fn describe(places: Elements<[usize; 2], 2>) {
    cluster::sync();
    for (_, place) in places {
        *place = [cluster::rank(), cluster::size()];
    }
}

#[test]
fn a_launch_has_whole_clusters() {
    on_each_gpu(|stream| {
        let (mut places, extent) = (stream.zeros::<[usize; 2]>(70 * 4).unwrap(), [70, 4]);
        let has_clusters = stream.context().compute_capability().unwrap().0 >= 9;
        let expected =
            (0..70 * 4).map(|at| if has_clusters { [at % 70 / 32 % 2 + at / 70 % 3 * 2, 6] } else { [0, 1] });
        for shape in [Shape::from(..), Shape::from(extent), Shape::grid([4, 6])] {
            describe((&mut places, extent)).run(stream, shape).unwrap();
            assert_eq!(stream.download(&places).unwrap(), Vec::from_iter(expected.clone()));
        }
        assert_fails(
            describe((&mut places, extent)).run(stream, Shape::grid([3, 6])),
            &["clusters of [2, 3, 1]"],
        );
    });
}
