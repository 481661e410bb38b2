// Kernels on NVIDIA's own device libraries. Each takes a buffer and a number.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <mma.h>

#pragma nv_diag_suppress static_var_with_dynamic_init
#define KERNEL(name) extern "C" __global__ void name(unsigned* data, unsigned n)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
namespace cg = cooperative_groups;

KERNEL(grid_barrier) {
    cg::grid_group grid = cg::this_grid();
    for (unsigned round = 0; round < 3; round++) {
        unsigned next = data[(ID + blockDim.x) % grid.size()];
        grid.sync();
        data[ID] = next + 1;
        grid.sync();
    }
}

KERNEL(tiles) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    data[ID] = 1000 * cg::reduce(tile, ID, cg::plus<unsigned>()) + cg::inclusive_scan(tile, 1u);
}

// Reverses a block's 64 words through shared memory, in two copies of the given alignment.
template <int Alignment> __device__ void reverse(unsigned* data) {
    __shared__ alignas(16) unsigned tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, block.size());
    block.sync();
    for (int half = 0; half < 64; half += 32) {
        cuda::memcpy_async(block, tile + half, data + 64 * blockIdx.x + half, cuda::aligned_size_t<Alignment>(128), barrier);
        barrier.arrive_and_wait();
    }
    data[ID] = tile[63 - threadIdx.x];
}

KERNEL(barrier_and_copies) { reverse<4>(data); }

KERNEL(barrier_and_bulk_copies) { reverse<16>(data); }

KERNEL(pipeline) {
    __shared__ unsigned tile[64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    pipeline.producer_acquire();
    cuda::memcpy_async(block, tile, data + 64 * blockIdx.x, sizeof tile, pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    data[ID] = tile[63 - threadIdx.x];
    pipeline.consumer_release();
}

// Twice the square of the 16 x 16 matrix whose elements are in the buffer.
KERNEL(tensor_cores) {
    using namespace nvcuda::wmma;
    __shared__ alignas(32) half matrix[256];
    for (unsigned i = threadIdx.x; i < 256; i += 32) matrix[i] = float(data[i]);
    __syncthreads();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, matrix, 16);
    load_matrix_sync(b, matrix, 16);
    mma_sync(c, a, b, c);
    for (float& x : c.x) x *= 2;
    store_matrix_sync(reinterpret_cast<float*>(data), c, 16, mem_row_major);
}
