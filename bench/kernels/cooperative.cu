// CUDA C++ references for the kernels of cooperative/: shared memory, warps, math, tensor cores.
// Every kernel runs in blocks of 256 threads (16 x 16 for sgemm, 32 x 8 for transpose).
#include "support.h"

#define BOUNDED_KERNEL KERNEL __launch_bounds__(256)

constexpr unsigned FULL = 0xffffffff;

template <class Op> __device__ float block_reduce(float value, Op op) {
    __shared__ float partial[8];
    for (int step = 16; step > 0; step /= 2) value = op(value, __shfl_xor_sync(FULL, value, step));
    __syncthreads();
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = partial[0];
    for (int warp = 1; warp < 8; warp++) value = op(value, partial[warp]);
    return value;
}

BOUNDED_KERNEL dot(const float* IN x, const float* IN y, size_t n, float* total) {
    float sum = 0.0f;
    for (size_t i = size_t(blockIdx.x) * 256 + threadIdx.x; i < n; i += size_t(gridDim.x) * 256) sum += x[i] * y[i];
    sum = block_reduce(sum, [](float a, float b) { return a + b; });
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// One block for each row of 1,024 values.
BOUNDED_KERNEL softmax(const float4* IN in, float4* IN out) {
    size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
    float4 v = in[i];
    float top = block_reduce(fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)), [](float a, float b) { return fmaxf(a, b); });
    v = make_float4(expf(v.x - top), expf(v.y - top), expf(v.z - top), expf(v.w - top));
    float scale = 1.0f / block_reduce(v.x + v.y + v.z + v.w, [](float a, float b) { return a + b; });
    out[i] = make_float4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
}

// Inclusive prefix sum within each block.
BOUNDED_KERNEL scan(const uint32_t* IN in, size_t n, uint32_t* IN out) {
    __shared__ uint32_t totals[8];
    size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
    uint32_t lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = i < n ? in[i] : 0;
    for (int step = 1; step < 32; step *= 2) {
        uint32_t below = __shfl_up_sync(FULL, sum, step);
        if (lane >= step) sum += below;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    for (uint32_t w = 0; w < 7; w++) sum += w < warp ? totals[w] : 0;
    if (i < n) out[i] = sum;
}

BOUNDED_KERNEL transpose(const float* IN in, uint32_t rows, uint32_t columns, float* IN out) {
    __shared__ float tile[32][33];
    uint32_t x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    for (int k = 0; k < 32; k += 8)
        if (x < columns && y + k < rows) tile[threadIdx.y + k][threadIdx.x] = in[size_t(y + k) * columns + x];
    __syncthreads();
    x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
    for (int k = 0; k < 32; k += 8)
        if (x < rows && y + k < columns) out[size_t(y + k) * rows + x] = tile[threadIdx.x][threadIdx.y + k];
}

// C = A B for row-major n x n matrices, n a multiple of 64: a 64 x 64 tile a block, 4 x 4 a thread.
BOUNDED_KERNEL sgemm(const float* IN a, const float* IN b, uint32_t n, float* IN c) {
    __shared__ alignas(16) float a_tile[16][68], b_tile[16][64];
    uint32_t tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 64, column = blockIdx.x * 64;
    float sum[4][4] = {};
    for (uint32_t k0 = 0; k0 < n; k0 += 16) {
        for (int r = 0; r < 4; r++) {
            a_tile[tx][ty + 16 * r] = a[size_t(row + ty + 16 * r) * n + k0 + tx];
            b_tile[ty][tx + 16 * r] = b[size_t(k0 + ty) * n + column + tx + 16 * r];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int r = 0; r < 4; r++)
                for (int s = 0; s < 4; s++) sum[r][s] += a_tile[k][ty * 4 + r] * b_tile[k][tx * 4 + s];
        __syncthreads();
    }
    for (int r = 0; r < 4; r++)
        for (int s = 0; s < 4; s++) c[size_t(row + ty * 4 + r) * n + column + tx * 4 + s] = sum[r][s];
}

// n is a multiple of 256; w holds the mass.
BOUNDED_KERNEL nbody(const float4* IN bodies, uint32_t n, float softening, float4* IN acceleration) {
    __shared__ float4 tile[256];
    uint32_t i = blockIdx.x * 256 + threadIdx.x;
    float4 self = bodies[i], sum = {};
    for (uint32_t start = 0; start < n; start += 256) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < 256; k++) {
            float dx = tile[k].x - self.x, dy = tile[k].y - self.y, dz = tile[k].z - self.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = tile[k].w * inverse * inverse * inverse;
            sum.x += dx * pull, sum.y += dy * pull, sum.z += dz * pull;
        }
        __syncthreads();
    }
    acceleration[i] = sum;
}

BOUNDED_KERNEL black_scholes(const float* IN spot, const float* IN strike, const float* IN years, size_t n,
                     float rate, float volatility, float* IN call) {
    size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
    if (i >= n) return;
    float spread = volatility * sqrtf(years[i]);
    float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    auto normal = [](float d) { return 0.5f * erfcf(-0.70710678f * d); };
    call[i] = spot[i] * normal(d1) - strike[i] * expf(-rate * years[i]) * normal(d1 - spread);
}

// C = A Bt with f16 inputs stored as pairs, k a multiple of 16: one 16 x 8 tile for each warp.
BOUNDED_KERNEL hgemm(const uint32_t* IN a, const uint32_t* IN bt, uint32_t n, uint32_t k, float* IN c) {
    uint32_t lane = threadIdx.x % 32, group = lane / 4, pair = lane % 4;
    size_t row = blockIdx.y * 16 + group, column = (blockIdx.x * 8 + threadIdx.x / 32) * 8, pairs = k / 2;
    float d[4] = {};
    for (size_t at = pair; at < pairs; at += 8) {
        const uint32_t *x = a + row * pairs + at, *y = bt + (column + group) * pairs + at;
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(x[0]), "r"(x[8 * pairs]), "r"(x[4]), "r"(x[8 * pairs + 4]), "r"(y[0]), "r"(y[4]));
    }
    for (int v = 0; v < 4; v++) c[(row + v / 2 * 8) * n + column + pair * 2 + v % 2] = d[v];
}
