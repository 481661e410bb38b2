#include <cstdio>

#define KERNEL extern "C" __global__ void

__device__ unsigned offset = 100;
__device__ __managed__ unsigned total;

KERNEL add(unsigned* data, short amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

KERNEL add_offset(unsigned* data) { total = *data += offset; }

KERNEL __launch_bounds__(64) tile(unsigned* data) {
    __shared__ unsigned fixed[256];
    extern __shared__ unsigned sized[];
    fixed[*data % 256] = sized[*data] = 1;
    __syncthreads();
    *data = fixed[threadIdx.x] + sized[threadIdx.x];
}

KERNEL wait_for(volatile unsigned* flag) {
    while (*flag != 1) {}
    *flag = 2;
}

KERNEL count_blocks(unsigned* arrived) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) != gridDim.x) {}
}

KERNEL racy(unsigned* data) { *data = threadIdx.x; }

KERNEL greet(unsigned* data) { printf("hello from block %d\n", blockIdx.x); }

KERNEL write_and_trap(unsigned* data) {
    *data = 7;
    __threadfence_system();
    __trap();
}

KERNEL allocate(unsigned* data) {
    void* memory = malloc(16);
    *data = (unsigned)(size_t)memory;
    free(memory);
}

KERNEL large_frame(unsigned* data) {
    volatile unsigned frame[2048];
    frame[*data] = 1;
    *data = frame[*data];
}

// It keeps 80 values in registers across the last of the 16 barriers.
KERNEL crowded(volatile unsigned* data) {
    unsigned values[80];
#pragma unroll
    for (int i = 0; i < 80; i++) values[i] = *data;
    asm volatile("bar.sync 15;" ::: "memory");
#pragma unroll
    for (int i = 0; i < 80; i++) *data = values[i];
}

KERNEL scratch(unsigned* data) {
    void* volatile bytes = malloc(*data);
    free(bytes);
}
