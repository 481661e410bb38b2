// CUDA C++ as people write it. Each kernel takes a buffer and a number.
#include <cassert>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name) extern "C" __global__ void name(unsigned* data, unsigned n)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL(recursion) { data[ID] = fibonacci(ID % 13); }

struct Shape {
    __device__ virtual unsigned area() const = 0;
};
struct Square : Shape {
    unsigned side;
    __device__ Square(unsigned side) : side(side) {}
    __device__ unsigned area() const override { return side * side; }
};
struct Strip : Shape {
    unsigned length;
    __device__ Strip(unsigned length) : length(length) {}
    __device__ unsigned area() const override { return 3 * length; }
};
__device__ __noinline__ unsigned area_of(const Shape& shape) { return shape.area(); }

KERNEL(virtual_calls) {
    Square square(ID);
    Strip strip(ID);
    data[ID] = area_of(ID % 3 ? static_cast<const Shape&>(square) : strip);
}

__constant__ unsigned primes[] = {2, 3, 5, 7};
__device__ unsigned table[2][3] = {{10, 20}, {30, 40, 50}};
__device__ unsigned* pointer = &table[1][1];
__device__ const char* text = "abcd";

KERNEL(statics) { data[ID] = primes[ID % 4] + table[ID % 2][ID % 3] + *pointer + text[ID % 4]; }

struct Odd {
    unsigned char bytes[7];
    double real;
    short small;
};
__device__ __noinline__ Odd turn(Odd odd, unsigned index) {
    odd.bytes[index % 7] += 100;
    odd.real *= 2;
    odd.small = -odd.small;
    return odd;
}

KERNEL(aggregates) {
    Odd odd = turn({{1, 2, 3, 4, 5, 6, 7}, 1.5 + ID, 9}, ID);
    data[ID] = odd.bytes[ID % 7] + odd.bytes[(ID + 1) % 7] + unsigned(odd.real) + odd.small;
}

KERNEL(heap) {
    unsigned* numbers = static_cast<unsigned*>(malloc(n));
    if (!numbers) return;
    for (unsigned i = 0; i < 4; i++) numbers[i] = ID + i;
    __syncwarp(__activemask());
    data[ID] = static_cast<volatile unsigned*>(numbers)[3];
    free(numbers);
}

KERNEL(printing) {
    data[0] = printf("%d|%5u|%-4x|%#o|%+lld|%hd|%c|%6.2s|%.3f|%10.2e|%g|%*d|%%|%s\n", -1, 7u, 255, 8, 1ll << 40, -2, 'x',
                     "abc", 1.5f, 12345.678, 0.0001, 3, 9, text);
}

KERNEL(assertion) { assert(n == 0 || ID != 70); }

KERNEL(mathematics) {
    double x = 0.375 * ID + 0.125, *out = reinterpret_cast<double*>(data) + 8 * ID;
    out[0] = sin(x * 1e9), out[1] = pow(x, 2.5), out[2] = log(x), out[3] = fmod(1e15, x);
    out[4] = cosf(float(x)), out[5] = cbrtf(float(x));
    out[6] = __half2float(hsqrt(__float2half(ID * ID)));
    out[7] = __low2float(__hfma2(__floats2bfloat162_rn(ID % 8, 0), __float2bfloat162_rn(2), __float2bfloat162_rn(1)));
}

KERNEL(coordinates) {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    data[block * blockDim.x * blockDim.y * blockDim.z + thread] = gridDim.z * 1000000 + block * 1000 + thread;
}

KERNEL(dynamic_shared) {
    extern __shared__ unsigned words[];
    words[threadIdx.x] = ID;
    __syncthreads();
    data[ID] = words[blockDim.x - 1 - threadIdx.x];
}

KERNEL(spin_lock) {
    while (atomicCAS(data, 0, 1) != 0) {}
    __threadfence();
    data[1] += 1;
    __threadfence();
    atomicExch(data, 0);
}

// Each thread waits for the one after it, in its warp, its block or the next block.
KERNEL(relay) {
    volatile unsigned* turn = data;
    while (*turn != gridDim.x * blockDim.x - 1 - ID) __nanosleep(10);
    *turn = *turn + 1;
}
