// The twins of src/lib.rs in everyday CUDA C++: int indices, __restrict__, no checks.
#define KERNEL extern "C" __global__ void
#define IN(T) const T *__restrict__
#define OUT(T) T *__restrict__

KERNEL matvec(IN(float) a, IN(float) x, OUT(float) y, int columns, int rows) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    float sum = 0;
    for (int k = lane; k < columns; k += 32) sum += a[row * columns + k] * x[k];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (lane == 0) y[row] = sum;
}

KERNEL redblack(int colour, IN(float) source, OUT(float) u, int w, int h) {
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int x = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + ((y + colour) & 1);
    if (x < 1 || x >= w - 1 || y < 1 || y >= h - 1) return;
    int i = y * w + x;
    u[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - w] + u[i + w] - source[i]);
}

KERNEL compact(IN(float) values, float least, OUT(float) kept, OUT(unsigned) count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && values[i] > least) kept[atomicAdd(count, 1)] = values[i];
}

// A block of 256 threads sorts 512 keys.
KERNEL bitonic(OUT(unsigned) rows) {
    __shared__ unsigned keys[512];
    unsigned t = threadIdx.x, *row = rows + blockIdx.x * 512;
    keys[t] = row[t];
    keys[t + 256] = row[t + 256];
    for (unsigned size = 2; size <= 512; size *= 2) {
        for (unsigned stride = size / 2; stride > 0; stride /= 2) {
            __syncthreads();
            unsigned i = 2 * t - (t & (stride - 1)), a = keys[i], b = keys[i + stride];
            if ((a > b) == ((i & size) == 0)) keys[i] = b, keys[i + stride] = a;
        }
    }
    __syncthreads();
    row[t] = keys[t];
    row[t + 256] = keys[t + 256];
}
