// The twins of src/lib.rs in everyday CUDA C++: int indices, __restrict__, a thread for each element, no checks.
#include <cfloat>
#include <cstdint>

#define KERNEL extern "C" __global__ void
#define IN(T) const T *__restrict__
#define OUT(T) T *__restrict__

KERNEL bonds(IN(float) coupons, IN(float) spreads, IN(float) curve, int periods, OUT(float) value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float discount = 1, sum = 0;
    for (int t = 0; t < periods; t++) {
        discount /= 1.0f + curve[t] + spreads[i];
        sum += coupons[i] * discount;
    }
    value[i] = sum + 100.0f * discount;
}

KERNEL kmers(IN(uint8_t) bases, int k, OUT(unsigned) codes, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned forward = 0, reverse = 0;
    for (int j = 0; j < k; j++) {
        forward = forward << 2 | bases[i + j];
        reverse = reverse << 2 | (3 - bases[i + k - 1 - j]);
    }
    codes[i] = min(forward, reverse);
}

KERNEL resize(IN(float) image, int width, int height, float scale, OUT(float) out, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    float u = x * scale, v = y * scale;
    int left = min((int)u, width - 1), top = min((int)v, height - 1);
    int right = min(left + 1, width - 1), bottom = min(top + 1, height - 1);
    float s = u - left, t = v - top;
    auto row = [&](int y) { return image[y * width + left] * (1.0f - s) + image[y * width + right] * s; };
    out[y * w + x] = row(top) * (1.0f - t) + row(bottom) * t;
}

KERNEL probe(IN(unsigned) wanted, IN(unsigned) keys, IN(unsigned) values, unsigned slots, OUT(unsigned) found, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = wanted[i], slot = key * 0x9e3779b1u % slots;
    while (keys[slot] != key && keys[slot] != 0) slot = (slot + 1) % slots;
    found[i] = keys[slot] == key ? values[slot] : 0;
}

// A float4 holds the centre and the radius.
KERNEL depth(IN(float4) spheres, int count, float pitch, OUT(float) out, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    float nearest = FLT_MAX;
    for (int k = 0; k < count; k++) {
        float4 sphere = spheres[k];
        float dx = x * pitch - sphere.x, dy = y * pitch - sphere.y;
        float inside = sphere.w * sphere.w - dx * dx - dy * dy;
        if (inside > 0) nearest = fminf(nearest, sphere.z - sqrtf(inside));
    }
    out[y * w + x] = nearest;
}

KERNEL beams(IN(float2) samples, IN(float2) weights, int antennas, OUT(float) power, int times, int count) {
    int time = blockIdx.x * blockDim.x + threadIdx.x, beam = blockIdx.y * blockDim.y + threadIdx.y;
    if (time >= times || beam >= count) return;
    float re = 0, im = 0;
    for (int antenna = 0; antenna < antennas; antenna++) {
        float2 s = samples[antenna * times + time], w = weights[beam * antennas + antenna];
        re += s.x * w.x - s.y * w.y;
        im += s.x * w.y + s.y * w.x;
    }
    power[beam * times + time] = re * re + im * im;
}

KERNEL life(IN(uint8_t) cells, OUT(uint8_t) next, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h) return;
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) count += cells[(y + dy + h) % h * w + (x + dx + w) % w];
    next[y * w + x] = count == 3 || (count == 4 && cells[y * w + x] == 1);
}

__device__ float warp_max(float v) {
    for (int d = 16; d > 0; d /= 2) v = fmaxf(v, __shfl_xor_sync(0xffffffffu, v, d));
    return v;
}

KERNEL drops(IN(float) series, int length, OUT(float) largest) {
    __shared__ float totals[32];
    const float *values = series + (size_t)blockIdx.x * length;
    float own = 0;
    for (int t = threadIdx.x + 1; t < length; t += blockDim.x) own = fmaxf(own, values[t - 1] - values[t]);
    own = warp_max(own);
    if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    own = warp_max(threadIdx.x < blockDim.x / 32 ? totals[threadIdx.x] : 0);
    if (threadIdx.x == 0) largest[blockIdx.x] = own;
}
