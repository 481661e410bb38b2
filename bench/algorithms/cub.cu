// CUB's side of the benchmark: `cub ALGORITHM LENGTH RUNS` prints a hash of the result, and the median microseconds.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "error: %s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

struct IsOdd {
    __device__ bool operator()(uint32_t value) const { return value & 1; }
};

// The output function of SplitMix64.
static uint32_t input(uint64_t index) {
    uint64_t z = (index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return uint32_t(z ^ z >> 31);
}

int main(int, char **arguments) {
    const std::string algorithm = arguments[1];
    const int length = std::atoi(arguments[2]), runs = std::atoi(arguments[3]);
    std::vector<uint32_t> values(length);
    for (int i = 0; i < length; i++) values[i] = input(i);

    uint32_t *x, *y;
    int *count;
    const size_t size = length * sizeof(uint32_t);
    check(cudaMalloc(&x, size));
    check(cudaMalloc(&y, size));
    check(cudaMalloc(&count, sizeof(int)));
    check(cudaMemcpy(x, values.data(), size, cudaMemcpyHostToDevice));

    void *scratch = nullptr;
    size_t bytes = 0;
    auto run = [&] {
        if (algorithm == "reduce") return cub::DeviceReduce::Sum(scratch, bytes, x, y, length);
        if (algorithm == "scan") return cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, length);
        if (algorithm == "filter") return cub::DeviceSelect::If(scratch, bytes, x, y, count, length, IsOdd{});
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, x, y, length);
    };
    check(run());
    check(cudaMalloc(&scratch, bytes));

    std::vector<cudaEvent_t> events(2 * runs);
    for (auto &event : events) check(cudaEventCreate(&event));
    for (int i = 0; i < runs; i++) {
        check(cudaEventRecord(events[2 * i]));
        check(run());
        check(cudaEventRecord(events[2 * i + 1]));
    }
    check(cudaDeviceSynchronize());
    std::vector<float> times(runs);
    for (int i = 0; i < runs; i++) check(cudaEventElapsedTime(&times[i], events[2 * i], events[2 * i + 1]));
    std::sort(times.begin(), times.end());

    int results = algorithm == "reduce" ? 1 : length;
    if (algorithm == "filter") check(cudaMemcpy(&results, count, sizeof(int), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(values.data(), y, results * sizeof(uint32_t), cudaMemcpyDeviceToHost));
    uint64_t hash = 0;
    for (int i = 0; i < results; i++) hash = hash * 0x100000001b3 + values[i] + 1;
    std::printf("%llu %f\n", (unsigned long long)hash, 1e3 * times[runs / 2]);
}
