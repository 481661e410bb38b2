//! Streams, events, and the graphs that streams capture.

use crate::context::current;
use crate::ffi::Opaque;

api! {
    fn cudaStreamCreate(stream: Opaque) {
        current().and_then(|_| driver!(cuStreamCreate(stream, 0u32)))
    }

    fn cudaEventCreate(event: Opaque) {
        current().and_then(|_| driver!(cuEventCreate(event, 0u32)))
    }
}

forward! {
    cudaStreamCreateWithFlags => cuStreamCreate(stream: Opaque, flags: u32);
    cudaStreamCreateWithPriority => cuStreamCreateWithPriority(stream: Opaque, flags: u32, priority: i32);
    cudaStreamDestroy => cuStreamDestroy_v2(stream: Opaque);
    cudaStreamSynchronize | cudaStreamSynchronize_ptsz => cuStreamSynchronize(stream: Opaque);
    cudaStreamQuery | cudaStreamQuery_ptsz => cuStreamQuery(stream: Opaque);
    cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz => cuStreamWaitEvent(stream: Opaque, event: Opaque, flags: u32);
    cudaStreamGetFlags | cudaStreamGetFlags_ptsz => cuStreamGetFlags(stream: Opaque, flags: Opaque);
    cudaStreamGetPriority | cudaStreamGetPriority_ptsz => cuStreamGetPriority(stream: Opaque, priority: Opaque);
    cudaStreamGetId | cudaStreamGetId_ptsz => cuStreamGetId(stream: Opaque, id: Opaque);
    cudaStreamGetDevice | cudaStreamGetDevice_ptsz => cuStreamGetDevice(stream: Opaque, device: Opaque);
    cudaStreamAddCallback | cudaStreamAddCallback_ptsz =>
        cuStreamAddCallback(stream: Opaque, function: Opaque, data: Opaque, flags: u32);
    cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz => cuLaunchHostFunc(stream: Opaque, function: Opaque, data: Opaque);

    cudaEventCreateWithFlags => cuEventCreate(event: Opaque, flags: u32);
    cudaEventDestroy => cuEventDestroy_v2(event: Opaque);
    cudaEventRecord | cudaEventRecord_ptsz => cuEventRecord(event: Opaque, stream: Opaque);
    cudaEventRecordWithFlags | cudaEventRecordWithFlags_ptsz =>
        cuEventRecordWithFlags(event: Opaque, stream: Opaque, flags: u32);
    cudaEventQuery => cuEventQuery(event: Opaque);
    cudaEventSynchronize => cuEventSynchronize(event: Opaque);
    cudaEventElapsedTime => cuEventElapsedTime(milliseconds: Opaque, start: Opaque, end: Opaque);

    cudaStreamBeginCapture | cudaStreamBeginCapture_ptsz => cuStreamBeginCapture_v2(stream: Opaque, mode: u32);
    cudaStreamEndCapture | cudaStreamEndCapture_ptsz => cuStreamEndCapture(stream: Opaque, graph: Opaque);
    cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz => cuStreamIsCapturing(stream: Opaque, status: Opaque);
    cudaThreadExchangeStreamCaptureMode => cuThreadExchangeStreamCaptureMode(mode: Opaque);
    cudaGraphInstantiate | cudaGraphInstantiateWithFlags =>
        cuGraphInstantiateWithFlags(executable: Opaque, graph: Opaque, flags: u64);
    cudaGraphUpload | cudaGraphUpload_ptsz => cuGraphUpload(executable: Opaque, stream: Opaque);
    cudaGraphLaunch | cudaGraphLaunch_ptsz => cuGraphLaunch(executable: Opaque, stream: Opaque);
    cudaGraphDestroy => cuGraphDestroy(graph: Opaque);
    cudaGraphExecDestroy => cuGraphExecDestroy(executable: Opaque);
}
