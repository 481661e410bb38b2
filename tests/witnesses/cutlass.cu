// CUTLASS's warp-specialized product for sm_90a, with a cluster of two, against the CPU.
#include <cstdio>
#include <vector>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

using Number = cutlass::bfloat16_t;
using Tile = cute::Shape<cute::_128, cute::_256, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90, cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, RowMajor, 8,
    Number, RowMajor, 8, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using MainLoop = cutlass::gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Number, RowMajor, 8, Number, ColumnMajor, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Product = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, MainLoop, Epilogue>>;

// Small integers, whose sums are exact.
static Number *upload(std::vector<Number> &values, int period) {
    for (size_t i = 0; i < values.size(); i++) values[i] = Number(int(i * i % period % 3) - 1);
    Number *buffer;
    cudaMalloc(&buffer, 2 * values.size());
    cudaMemcpy(buffer, values.data(), 2 * values.size(), cudaMemcpyHostToDevice);
    return buffer;
}

int main() {
    const int m = 200, n = 264, k = 392;
    std::vector<Number> a(m * k), b(n * k), d(m * n);
    const auto rows = [](int64_t pitch) { return cute::make_stride(pitch, cute::_1{}, int64_t(0)); };
    Number *result = upload(d, 7);
    Product::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                 {m, n, k},
                                 {upload(a, 1009), rows(k), upload(b, 997), rows(k)},
                                 {{1.0f, 0.0f}, nullptr, rows(n), result, rows(n)}};
    if (Product{}.run(arguments) != cutlass::Status::kSuccess) return std::puts("it was not launched"), 1;
    if (cudaMemcpy(d.data(), result, 2 * d.size(), cudaMemcpyDeviceToHost)) return std::puts("it has failed"), 1;
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int j = 0; j < k; j++) sum += float(a[i / n * k + j]) * float(b[i % n * k + j]);
        if (d[i] != Number(sum)) return std::printf("element %d is %g, not %g\n", i, float(d[i]), sum), 1;
    }
    std::puts("passed");
}
