// What the stubs use of the CUDA runtime, so that building them needs none of its headers.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace rust_ptx {

struct Dim3 {
    unsigned x, y, z;
};

extern "C" {
int __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, size_t *shared, void **stream);
typedef int Launcher(const void *kernel, Dim3 grid, Dim3 block, void **arguments, size_t shared, void *stream);
Launcher cudaLaunchKernel, cudaLaunchKernel_ptsz, cudaLaunchCooperativeKernel, cudaLaunchCooperativeKernel_ptsz;
void **__cudaRegisterFatBinary(const void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const void *stub, const char *, const char *name, int thread_limit,
                            void *, void *, void *, void *, void *);
void __cudaRegisterVar(void **handle, void *shadow, const char *, const char *name, int is_extern, size_t size,
                       int is_constant, int);
}

// `__fatBinC_Wrapper_t`.
struct Wrapper {
    int magic, version;
    const void *fatbin, *unused;
};

namespace {

// The execution configuration between `<<<` and `>>>`.
struct Shape {
    Dim3 grid, block;
    size_t shared;
    void *stream;

    bool pop() { return __cudaPopCallConfiguration(&grid, &block, &shared, &stream) == 0; }
};

struct Facts;

struct Kernel {
    // For the legacy default stream, and for the per-thread one.
    const void *stubs[2];
    const char *name;
    // What a `#[kernel]` demands. A block of zeros is any block.
    unsigned dimensions;
    Dim3 block;
    bool is_cooperative;
    size_t stack_bytes;
    // The name of its specialized entry, if any. The address of this field stands for that entry.
    const char *specialized;
    void (*test)(Facts &facts);
};

}  // namespace
}  // namespace rust_ptx
