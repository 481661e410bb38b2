// Launches a kernel of ../kernels on each side of the facts of its specialized entry.
#include "check.h"
#include "mixed_bag.h"

const size_t MANY = 200003;

int main() {
    uint32_t *x = managed<uint32_t>(MANY + 1), *y = managed<uint32_t>(MANY + 1);
    auto launch = [&](size_t skew, size_t length, unsigned blocks, unsigned threads, cudaStream_t stream = nullptr) {
        for (size_t i = 0; i <= MANY; i++) x[i] = 3 * i, y[i] = 1;
        add_rows<<<blocks, threads, 0, stream>>>(7, {x + skew, length}, {y, {MANY}});
        OK(cudaGetLastError());
    };
    auto check = [&](size_t skew) {
        CHECK(!mixed_bag_last_error(nullptr) && y[MANY] == 1);
        for (size_t i = 0; i < MANY; i++) CHECK(y[i] == 1 + 3 * (i + skew) + i / 7);
    };
    launch(0, MANY, 782, 256), check(0);
    launch(1, MANY, 196, 1024), check(1);
    launch(0, MANY, 781, 256), check(0);
    launch(0, MANY - 1, 782, 256);
    CHECK(mixed_bag_last_error(nullptr) && y[MANY - 1] == 1 && y[1] == 4);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(0, MANY, 782, 256, stream);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, stream));
    check(0);
    std::puts("passed");
}
