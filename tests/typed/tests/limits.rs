//! The heap, the stack, and the blocks that a device holds at once.

use kernels::PTX_MODULE;
use kernels::limits::{allocate, census, recurse};
use ptx_host::cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use ptx_host::{Error, Graph, Shape};
use ptx_tests::{assert_mentions, device, download, in_own_process, stream, upload};

use crate::failures::panic_of;
use crate::own_stream;

fn one_thread() -> Shape {
    Shape::blocks(1, 1)
}

#[test]
fn the_heap_can_be_set_until_a_kernel_allocates() {
    in_own_process(|| {
        let refusal = |bytes| device().set_heap_size(bytes).unwrap_err().to_string();
        assert_mentions(&refusal(1 << 50), &["cannot set the heap", "has room for"]);
        device().set_heap_size(64 << 20).unwrap();
        let results = [16 << 20, 128 << 20].map(|bytes| allocate(bytes).run(stream(), one_thread()).unwrap());
        assert_eq!(results, [Ok(()), Err(())]);
        assert_mentions(&refusal(256 << 20), &["a kernel that allocates has been launched"]);
    });
}

#[test]
fn the_stack_can_be_raised_but_not_lowered_under_a_kernel() {
    in_own_process(|| {
        let stack = || device().context().get_limit(CU_LIMIT_STACK_SIZE).unwrap();
        let manifest = PTX_MODULE.load(device().context()).unwrap().manifest().clone();
        let needed =
            manifest.kernels.iter().filter_map(|kernel| manifest.stack_to_reserve(&kernel.name)).max();
        assert!(stack() as u64 >= needed.unwrap());

        let reserved = stack();
        device().set_stack_size(16).unwrap();
        assert_eq!(stack(), reserved);
        assert_mentions(
            &device().set_stack_size(1 << 20).unwrap_err().to_string(),
            &["cannot set the stack"],
        );

        let build = manifest.cubins[0].kernels.iter().find(|kernel| kernel.name == "recurse").unwrap();
        let recursion = build.recursion.unwrap();
        let bytes = reserved + (8 << 10);
        device().set_stack_size(bytes).unwrap();
        assert!(stack() >= bytes);
        let depth = (bytes as u32 - recursion.base) / recursion.per_call;
        let mut output = upload(&[0]);
        recurse(depth, &mut output).run(stream(), one_thread()).unwrap();
        assert_eq!(download(&output), [(1..=depth).sum::<u32>()]);
    });
}

#[test]
fn recursion_that_outgrows_the_stack_is_a_panic() {
    in_own_process(|| {
        let mut output = upload(&[0]);
        let panic = panic_of(recurse(1_000_000, &mut output).run(stream(), one_thread()));
        assert_mentions(&panic.to_string(), &["used up the stack", "set_stack_size"]);
        assert!(panic.file.ends_with("limits.rs") || panic.file.ends_with("sum_to"), "{panic}");

        let mut graph = Graph::capture(&own_stream(), output, |graph, output| {
            graph.launch(recurse(1000, output), one_thread())
        })
        .unwrap();
        assert_mentions(&panic_of(graph.run()).message, &["stack"]);
        device().set_stack_size(128 << 10).unwrap();
        graph.run().unwrap();
        assert_eq!(download(graph.buffers()), [500_500]);
    });
}

#[test]
fn the_resident_blocks_are_the_most_that_a_cooperative_launch_can_have() {
    // Alone, since other work would keep a GPU from starting so many.
    in_own_process(|| {
        let (mut threads, mut seen) = (upload(&[0]), upload(&[0]));
        let resident =
            |shape| device().resident_blocks(&census((), &mut upload(&[0]), &mut upload(&[0])), shape);
        let shape = |blocks: usize| Shape::grid(blocks).shared_bytes(40 << 10);
        let blocks = resident(shape(1)).unwrap();
        let untyped = PTX_MODULE.load(device().context()).unwrap().kernel("census").unwrap();
        assert_eq!(device().resident_blocks(&untyped, shape(1)).unwrap(), blocks);
        assert!(matches!(resident(Shape::blocks(1, 32)), Err(Error::Shape { .. })));

        let too_many = census((), &mut threads, &mut seen).run(stream(), shape(blocks + 1));
        assert_mentions(&too_many.unwrap_err().to_string(), &["at once"]);
        census((), &mut threads, &mut seen).run(stream(), shape(blocks)).unwrap();
        assert_eq!(download(&seen), [512 * blocks as u32]);

        let graph = |blocks| {
            Graph::capture(&own_stream(), (upload(&[0]), upload(&[0])), |graph, (threads, seen)| {
                graph.launch(census((), threads, seen), shape(blocks))
            })
        };
        assert_mentions(&graph(blocks + 1).unwrap_err().to_string(), &["at once"]);
        let mut graph = graph(3).unwrap();
        graph.run().unwrap();
        assert_eq!(download(&graph.buffers().1), [512 * 3]);
    });
}
