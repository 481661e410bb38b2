//! Decodes two sequences at once, each by its own graph on its own stream. They share the weights.

use std::sync::Arc;

use ptx_device::half::f16;
use ptx_device::{Buffers, Cast, Transfer};
use ptx_host::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
use ptx_host::{Capture, Device, Error, Graph, Shape};

use super::reference::Reference;
use super::weights::{self, HIDDEN, LAYERS, Model, TOKENS, Tensor};
use super::{CacheArgs, HEAD, HEADS, WIDTH, attend, choose, embed, gate, project, rotate};
use crate::check::{Outcome, compare};

const POSITIONS: usize = 6;

#[derive(Buffers)]
struct Sequence {
    blob: Arc<CudaSlice<u8>>,
    token: CudaSlice<u32>,
    /// Each layer's keys and values.
    caches: Vec<[CudaSlice<f16>; 2]>,
    state: CudaSlice<f32>,
    /// Each has room for the widest vector.
    scratch: [CudaSlice<f32>; 3],
    logits: CudaSlice<f32>,
}

impl Sequence {
    fn new(stream: &Arc<CudaStream>, blob: Arc<CudaSlice<u8>>, token: u32) -> Result<Self, Error> {
        let (cache, scratch) =
            (|| stream.zeros(POSITIONS * WIDTH), || stream.zeros((3 * WIDTH).max(2 * HIDDEN)));
        Ok(Self {
            blob,
            token: stream.upload(&[token])?,
            caches: (0..LAYERS).map(|_| Ok([cache()?, cache()?])).collect::<Result<_, Error>>()?,
            state: stream.zeros(WIDTH)?,
            scratch: [scratch()?, scratch()?, scratch()?],
            logits: stream.zeros(TOKENS)?,
        })
    }

    /// Replaces the token at this position by the next.
    fn record(&mut self, graph: &mut Capture<'_>, model: &Model, position: usize) -> Result<(), Error> {
        let Self { blob, token, caches, state, scratch: [wide, query, narrow], logits } = self;
        let apply = |graph: &mut Capture<'_>,
                     tensor: &Tensor,
                     input: &dyn DevicePtr<f32>,
                     output: &mut dyn DevicePtrMut<f32>| {
            let (blocks, gains) = (
                blob.cast(tensor.blocks.clone())?,
                tensor.gains.clone().map(|gains| blob.cast::<f32>(gains)).transpose()?,
            );
            graph.launch(
                project((&blocks, tensor.extent), gains.as_ref().map(|gains| gains as _), input, output),
                ..,
            )
        };
        graph.launch(
            embed((&blob.cast(model.embedding.blocks.clone())?, model.embedding.extent), token, state),
            ..,
        )?;
        let (start, end, seen) = (position * WIDTH, (position + 1) * WIDTH, [WIDTH, position + 1]);
        for (layer, [keys, values]) in model.layers.iter().zip(caches) {
            let (mut mixed, mut query) = (wide.slice_mut(..3 * WIDTH), query.slice_mut(..WIDTH));
            apply(graph, &layer.query_key_value, state, &mut mixed)?;
            let (key, value) = (&mut keys.slice_mut(start..end), &mut values.slice_mut(start..end));
            graph.launch(rotate(position, (&mixed, [WIDTH, 3]), (&mut query, key, value)), ..)?;

            let cache = CacheArgs { keys: (&keys.slice(..end), seen), values: (&values.slice(..end), seen) };
            graph.launch(attend(&query, cache, (&mut narrow.slice_mut(..WIDTH), [HEAD, HEADS])), ..)?;
            apply(graph, &layer.merge, &narrow.slice(..WIDTH), state)?;

            apply(graph, &layer.up, state, &mut wide.slice_mut(..2 * HIDDEN))?;
            graph.launch(
                gate((&wide.slice(..2 * HIDDEN), [HIDDEN, 2]), &mut narrow.slice_mut(..HIDDEN)),
                ..,
            )?;
            apply(graph, &layer.down, &narrow.slice(..HIDDEN), state)?;
        }
        apply(graph, &model.logits, state, logits)?;
        graph.launch(choose(logits, token), Shape::grid(1))
    }
}

pub fn run(device: &Device) -> Outcome {
    let (model, streams) =
        (weights::make_up(), [device.context().new_stream()?, device.context().new_stream()?]);
    let (blob, mut texts, mut graphs) =
        (Arc::new(streams[0].upload(&model.blob)?), [vec![1], vec![50]], Vec::new());
    for (stream, text) in streams.iter().zip(&texts) {
        let sequence = Sequence::new(stream, Arc::clone(&blob), text[0])?;
        graphs.push(Graph::capture(stream, sequence, |graph, sequence| sequence.record(graph, &model, 0))?);
    }
    let mut references = [Reference::default(), Reference::default()];
    for position in 0..POSITIONS {
        for graph in &mut graphs {
            graph.update(|graph, sequence| sequence.record(graph, &model, position))?;
            graph.launch()?;
        }
        for (((stream, graph), text), reference) in
            streams.iter().zip(&graphs).zip(&mut texts).zip(&mut references)
        {
            ptx_host::synchronize(stream)?;
            let expected = reference.step(&model, text[position]);
            compare(&stream.download(&graph.buffers().logits)?, &expected, 2e-3)?;
            text.extend(stream.download(&graph.buffers().token)?);
            if expected.iter().any(|&logit| logit > expected[text[position + 1] as usize]) {
                return Err(format!("the last token of {text:?} is not the CPU's").into());
            }
        }
    }
    Ok(format!("the CPU too decodes {:?} and {:?}", texts[0], texts[1]))
}
