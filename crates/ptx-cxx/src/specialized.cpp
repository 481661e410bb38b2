// Chooses between the two entries of a `#[kernel]`, as `ptx_abi::specialized` does.
namespace rust_ptx {

extern "C" int cudaStreamIsCapturing(void *stream, int *status), cudaStreamIsCapturing_ptsz(void *stream, int *status);

namespace {

struct Trailer {
    Hidden hidden;
    uint32_t groups, passed[MAX_PASSED];
};

// A kernel's `test` calls one of these for each of its steps.
struct Facts {
    typedef int64_t Value;

    Shape shape;
    void **arguments;
    Trailer &trailer;
    int passed;
    bool hold;

    Value fact(bool holds) { return hold &= holds, 0; }
    Value grid(int axis) { return axis == 0 ? shape.grid.x : axis == 1 ? shape.grid.y : shape.grid.z; }
    Value block(int axis) { return axis == 0 ? shape.block.x : axis == 1 ? shape.block.y : shape.block.z; }
    Value threads(int axis) { return multiply(grid(axis), block(axis)); }

    void has_shape(int dimensions, Dim3 known) {
        for (int axis = 0; axis < 3; axis++) fact(threads(axis) >= 1 && threads(axis) <= (axis < dimensions ? MAX_SIZE : 1));
        fact(!known.x || !memcmp(&known, &shape.block, sizeof known));
    }

    template <class T> Value read(int index, int offset) {
        T value;
        memcpy(&value, static_cast<char *>(arguments[index]) + offset, sizeof value);
        return value;
    }

    Value size(int index, int offset) {
        Value size = read<int64_t>(index, offset);
        return fact(size >= 0 && size <= MAX_SIZE), size;
    }

    Value add(Value a, Value b) { return fact(!__builtin_add_overflow(a, b, &a)), a; }
    Value multiply(Value a, Value b) { return fact(!__builtin_mul_overflow(a, b, &a)), a; }
    Value min(Value a, Value b) { return a < b ? a : b; }
    Value max(Value a, Value b) { return a < b ? b : a; }
    Value quotient(Value a, Value b) { return max(a, 0) / max(b, 1); }
    Value divisor(Value a) { return min(max(a, 1), UINT32_MAX); }
    Value shift(Value a) { return divisor(a) == 1 ? 0 : 64 - __builtin_clzll(divisor(a) - 1); }
    Value multiplier(Value a) { return (((Value(1) << shift(a)) - divisor(a)) << 32) / divisor(a) + 1; }
    bool is_aligned(int index, int offset, int bytes) { return !(read<int64_t>(index, offset) & (bytes - 1)); }
    Value pass(Value a) { return trailer.passed[passed++] = uint32_t(a), 0; }

    void coarsen(Value lanes, Value items, bool are_aligned) {
        int device, multiprocessors, each;
        if (!hold || !are_aligned || cudaGetDevice(&device) ||
            cudaDeviceGetAttribute(&multiprocessors, MULTIPROCESSORS, device) ||
            cudaDeviceGetAttribute(&each, THREADS_PER_MULTIPROCESSOR, device) || items <= multiprocessors * each)
            return;
        Value groups = min(items / lanes, (items - multiprocessors * each) / (lanes - 1));
        trailer.groups = uint32_t(groups);
        shape.grid.x = unsigned((items - groups * (lanes - 1) + block(0) - 1) / block(0));
    }
};

// Returns the entry to launch. For the specialized one, it changes the shape and the last of the arguments.
const void *choose(const Kernel &kernel, bool is_per_thread, Shape &shape, void **arguments, int last, Trailer &trailer) {
    const void *general = kernel.stubs[is_per_thread], *specialized = &kernel.specialized;
    Facts facts = {shape, arguments, trailer, 0, true};
    kernel.test(facts);
    // The arguments of a captured launch can be changed later, when nothing tests the facts.
    int is_captured = 0;
    if (!facts.hold || (is_per_thread ? cudaStreamIsCapturing_ptsz : cudaStreamIsCapturing)(shape.stream, &is_captured) || is_captured)
        return general;
    // Any kernel can have 256 threads.
    Facts::Value threads = facts.block(0) * facts.block(1) * facts.block(2);
    FunctionAttributes limits;
    if ((threads > 256 || shape.shared) &&
        (cudaFuncGetAttributes(&limits, specialized) || threads > limits.max_threads || shape.shared > size_t(limits.max_dynamic_shared)))
        return general;
    memcpy(&trailer.hidden, arguments[last], sizeof(Hidden));
    arguments[last] = &trailer, shape = facts.shape;
    return specialized;
}

}  // namespace
}  // namespace rust_ptx
