// The twins of src/lib.rs in everyday CUDA C++: int indices, __restrict__, a thread for each element, no checks.

#define KERNEL extern "C" __global__ void
#define IN(T) const T *__restrict__
#define OUT(T) T *__restrict__

KERNEL saxpy(float a, IN(float) x, OUT(float) y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

KERNEL copy(IN(double) a, OUT(double) c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i];
}

KERNEL mul(IN(double) c, double scalar, OUT(double) b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) b[i] = scalar * c[i];
}

KERNEL add(IN(double) a, IN(double) b, OUT(double) c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
