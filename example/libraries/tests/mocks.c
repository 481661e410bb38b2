// Stands in for cuBLAS and NCCL on the simulator, with what their manuals say of the calls that the examples make.
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

int cuStreamSynchronize(void *), cuCtxSetCurrent(void *), cuDevicePrimaryCtxRetain(void **, int);
int cuMemcpyDtoH_v2(void *, uint64_t, size_t), cuMemcpyHtoD_v2(uint64_t, const void *, size_t);
int cuModuleLoadData(void **, const char *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);

// A thread for each element of a column-major product.
static const char PRODUCT[] =
    ".version 7.8\n.target sm_75\n.address_size 64\n"
    ".entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u32 lda, .param .u32 ldb, .param .u32 ldc, .param .u32 n) {"
    " .reg .u64 p<3>; .reg .u32 r<6>; .reg .f32 f<3>; .reg .pred more; mov.u32 r4, %tid.x; mov.u32 r5, %ctaid.x;"
    " ld.param.u64 p0, [a]; ld.param.u64 p1, [b]; ld.param.u64 p2, [c]; ld.param.u32 r0, [lda]; ld.param.u32 r1, [ldb];"
    " ld.param.u32 r2, [ldc]; ld.param.u32 r3, [n]; mad.wide.u32 p0, r4, 4, p0; mul.lo.u32 r1, r1, r5;"
    " mad.wide.u32 p1, r1, 4, p1; mad.lo.u32 r2, r2, r5, r4; mad.wide.u32 p2, r2, 4, p2; mov.f32 f2, 0.0;"
    " next: ld.f32 f0, [p0]; ld.f32 f1, [p1]; fma.rn.f32 f2, f0, f1, f2; mad.wide.u32 p0, r0, 4, p0; add.u64 p1, p1, 4;"
    " sub.u32 r3, r3, 1; setp.ne.u32 more, r3, 0; @more bra next; st.f32 [p2], f2; ret; }";
static void *product, *blas_stream;

int cublasCreate_v2(void **handle) {
    return cuModuleLoadData(handle, PRODUCT) || cuModuleGetFunction(&product, *handle, "k");
}
int cublasDestroy_v2(void *handle) { return 0; }
int cublasSetStream_v2(void *handle, void *stream) { return blas_stream = stream, 0; }
int cublasSgemm_v2(void *handle, int transa, int transb, int m, int n, int k, const float *alpha, uint64_t a, int lda,
                   uint64_t b, int ldb, const float *beta, uint64_t c, int ldc) {
    assert(!transa && !transb && *alpha == 1 && *beta == 0);
    return cuLaunchKernel(product, n, 1, 1, m, 1, 1, 0, blas_stream, (void *[]){&a, &b, &c, &lda, &ldb, &ldc, &k}, 0);
}

static struct { void *context, *stream; uint64_t from, to; } calls[16];
static size_t ranks, called, length, depth;

int ncclCommInitAll(void **communicators, int count, const int *devices) {
    for (ranks = 0; ranks < count; ranks++) cuDevicePrimaryCtxRetain(&communicators[ranks], devices[ranks]);
    return 0;
}
int ncclCommAbort(void *communicator) { return 0; }
int ncclGroupStart(void) { return depth++, 0; }
int ncclAllReduce(uint64_t from, uint64_t to, size_t count, int type, int op, void *communicator, void *stream) {
    enum { UINT64 = 5, SUM = 0 };
    assert(depth && type == UINT64 && op == SUM);
    calls[called++] = (typeof(*calls)){communicator, stream, from, to};
    return length = count, 0;
}
int ncclGroupEnd(void) {
    uint64_t *sum = calloc(length, 8), *part = calloc(length, 8);
    assert(called == ranks);
    for (size_t rank = 0; rank < ranks; rank++) {
        assert(!cuCtxSetCurrent(calls[rank].context) && !cuStreamSynchronize(calls[rank].stream));
        assert(!cuMemcpyDtoH_v2(part, calls[rank].from, 8 * length));
        for (size_t i = 0; i < length; i++) sum[i] += part[i];
    }
    for (size_t rank = 0; rank < ranks; rank++)
        assert(!cuCtxSetCurrent(calls[rank].context) && !cuMemcpyHtoD_v2(calls[rank].to, sum, 8 * length));
    return 0;
}
