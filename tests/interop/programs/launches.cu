// Launches the kernels of ../kernels.
#include <cstring>

#include "check.h"
#include "mixed_bag.h"

__global__ void fill(uint32_t *data) { data[threadIdx.x] = threadIdx.x; }

void wait() {
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

void plain_kernels() {
    float *input = managed<float>(3);
    double *out = managed<double>(4);
    input[0] = 1, input[1] = 2, input[2] = 4, out[3] = 9;
    affine<<<1, 4>>>(-1, Control{true, {{7, 7}, {0.5, -3}}}, {input, 3}, out);
    wait();
    CHECK(out[0] == 2.5 && out[1] == 2 && out[2] == 1 && out[3] == 9);

    int32_t *sum = managed<int32_t>(1), bias[2] = {5, 60};
    int16_t last = -300;
    rust_mixed_bag_kernels::puts<<<1, 1>>>(sum, last);
    wait();
    CHECK(*sum == 1700);
    OK(cudaMemcpyToSymbol(BIAS, bias, sizeof bias));
    void *arguments[] = {&sum, &last};
    OK(cudaLaunchKernel((const void *)rust_mixed_bag_kernels::puts, 1, 1, arguments, 0, nullptr));
    OK(cudaMemcpyFromSymbol(bias, BIAS, sizeof bias));
    wait();
    CHECK(*sum == -240 && bias[0] == 6);

    // More shared memory than a kernel gets without opting in.
    cudaStream_t stream;
    uint32_t *data = managed<uint32_t>(64);
    OK(cudaStreamCreate(&stream));
    OK(cudaFuncSetAttribute(delete_, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 * 240 * 4));
    fill<<<1, 64, 0, stream>>>(data);
    delete_<<<1, 64, 64 * 240 * 4, stream>>>(data, 240);
    wait();
    for (uint32_t i = 0; i < 64; i++) CHECK(data[i] == 63 - i);
}

// The library's first `#[kernel]` may be launched during a capture.
void graphs() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    uint32_t *threads = managed<uint32_t>(1);
    *threads = 0;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    count<<<3, 64, 0, stream>>>(threads);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&replay, graph));
    for (int i = 0; i < 2; i++) OK(cudaGraphLaunch(replay, stream));
    wait();
    CHECK(*threads == 384);
}

void typed_kernels() {
    Shape first, *rest = managed<Shape>(2);
    double *out = managed<double>(4);
    first.Rectangle = {Shape::Tag::Rectangle, 1.5, 4};
    rest[0].tag = Shape::Tag::Point;
    rest[1].Square = {Shape::Tag::Square, 300};
    areas<<<1, 2>>>(first, {rest, 2}, {out, {3}});
    uint32_t *grid = managed<uint32_t>(6);
    coordinates<<<dim3(1, 2), dim3(2, 1)>>>({grid, {3, 2}});
    wait();
    CHECK(out[0] == 6 && out[1] == 0 && out[2] == 90000 && grid[2] == 2 && grid[4] == 11);
    rust_ptx::Error error;
    CHECK(!mixed_bag_last_error(&error));

    // A panic is reported once, and leaves the device usable.
    for (int round = 0; round < 2; round++) {
        areas<<<2, 2>>>(first, {rest, 2}, {out, {4}});
        CHECK(mixed_bag_last_error(&error) && error.kind == rust_ptx::Error::Kind::Panic && !error.trapped);
        CHECK(!std::strcmp(error.message, "index out of bounds: the len is 2 but the index is 2"));
        CHECK(!std::strcmp(error.kernel, "areas") && !std::strcmp(error.file, "src/lib.rs") && error.line == 33);
        CHECK(error.block[0] == 1 && error.thread[0] == 1 && !mixed_bag_last_error(&error));
    }

    int16_t most = 7, *values = managed<int16_t>(3);
    values[0] = 7, values[1] = 0, values[2] = 12;
    Elements_i16 view = {values, {3}};
    auto hidden = mixed_bag_hidden((const void *)limit);
    void *arguments[] = {&most, &view, &hidden};
    for (int round = 0; round < 2; round++) {
        if (round) limit<<<1, 32>>>(most, view);
        else OK(cudaLaunchKernel((const void *)limit, 1, 32, arguments, 0, nullptr));
        CHECK(mixed_bag_last_error(&error) && error.kind == rust_ptx::Error::Kind::Returned);
        CHECK(!std::strcmp(error.kernel, "limit") && error.returned<TooLarge>().index == 2);
        CHECK(error.returned<TooLarge>().by == 5);
    }

    *grid = 0;
    for (int round = 0; round < 2; round++) {
        count<<<dim3(1, round + 1), round ? 64 : 32>>>(grid);
        CHECK(cudaGetLastError() != cudaSuccess);
        CHECK(mixed_bag_last_error(&error) && error.kind == rust_ptx::Error::Kind::Refused && *grid == 0);
        CHECK(std::strstr(error.message, "1-dimensional with a block of 64 x 1 x 1"));
    }
}

void grid_barriers() {
    cudaStream_t streams[2];
    uint32_t *counts = managed<uint32_t>(4);
    OK(cudaMemset(counts, 0, 16));
    for (int i = 0; i < 2; i++) {
        OK(cudaStreamCreate(&streams[i]));
        census<<<3 + i, 32, 0, streams[i]>>>(counts + i, {counts + 2 + i, {1}});
    }
    wait();
    CHECK(counts[2] == 96 && counts[3] == 128);

    // Only a cooperative launch has this limit.
    census<<<1 << 20, 32>>>(counts, {counts + 2, {1}});
    CHECK(cudaGetLastError() == cudaErrorCooperativeLaunchTooLarge);
}

void trap() {
    rust_ptx::Error error;
    uint32_t *turns = managed<uint32_t>(1);
    *turns = 0;
    take_turn<<<1, 65>>>(turns);
    CHECK(mixed_bag_last_error(&error) && error.trapped && !std::strcmp(error.message, "no turns left"));
    CHECK(cudaDeviceSynchronize() != cudaSuccess);
}

int main() {
    plain_kernels(), graphs(), typed_kernels(), grid_barriers();
    OK(cudaDeviceReset());
    typed_kernels(), trap();
    std::puts("passed");
}
