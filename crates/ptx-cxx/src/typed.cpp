// The host's half of a `#[kernel]`: its hidden argument, the shapes that it allows, and its mailbox.
namespace rust_ptx {

// `cudaPointerAttributes`.
struct PointerAttributes {
    int type, device;
    void *device_pointer, *host_pointer;
    long reserved[8];
};

// `cudaFuncAttributes`, with room to grow.
struct FunctionAttributes {
    size_t shared, constant, local;
    int max_threads, unused[4], max_dynamic_shared;
    size_t others[58];
};

extern "C" {
int cudaGetDevice(int *device);
int cudaDeviceSynchronize();
int cudaDeviceGetLimit(size_t *value, int limit);
int cudaDeviceSetLimit(int limit, size_t value);
int cudaDeviceGetAttribute(int *value, int attribute, int device);
int cudaFuncGetAttributes(FunctionAttributes *attributes, const void *stub);
int cudaFuncSetAttribute(const void *stub, int attribute, int value);
int cudaMemGetInfo(size_t *free, size_t *total);
int cudaMalloc(void **address, size_t size);
int cudaHostRegister(void *address, size_t size, unsigned flags);
int cudaHostUnregister(void *address);
int cudaPointerGetAttributes(PointerAttributes *attributes, const void *address);
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream);
int cudaStreamCreateWithFlags(void **stream, unsigned flags);
int cudaStreamSynchronize(void *stream);
int cudaThreadExchangeStreamCaptureMode(int *mode);
}

namespace {

enum { NON_BLOCKING = 1, HOST_TO_DEVICE = 1, MAPPED = 2, RELAXED_CAPTURE = 2, STACK_SIZE = 0, PER_THREAD = 2 };
enum { MULTIPROCESSORS = 16, THREADS_PER_MULTIPROCESSOR = 39 };
enum { MAX_DYNAMIC_SHARED = 8 };
enum { PAGE = 4096, MAILBOXES = 32 };

struct Batch;

// Mapped memory in which launches report failures. Those of a device share one, except that a grid-wide barrier counts in the
// control block, so cooperative launches have one for each stream.
struct Mailbox {
    Record record;
    // The first launch that was refused, if any.
    const Kernel *refused;
    Shape refused_shape;
    uintptr_t queue;
    Batch *batch;
};

// Mailboxes of one device, which are set up together so that a new stream's first launch need not wait.
// It is in memory of our own, so that it outlives `cudaDeviceReset` and shows that there was one.
struct Batch {
    Mailbox boxes[MAILBOXES];
    Control *controls;
    void *stream;
    int device, used;
    bool is_ready;
    Batch *next;
};

// Every launch takes `list_mutex`, so no CUDA call is made under it. `device_mutex` is for the calls
// that may synchronize the device, and a launch takes it only if its batch has yet to be set up.
pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER, device_mutex = PTHREAD_MUTEX_INITIALIZER;
Batch *batches;
uint64_t launches;

struct Lock {
    pthread_mutex_t &mutex;
    Lock(pthread_mutex_t &mutex) : mutex(mutex) { pthread_mutex_lock(&mutex); }
    ~Lock() { pthread_mutex_unlock(&mutex); }
};

// Lets the thread allocate and wait even if one of its streams is being captured.
struct RelaxedCapture {
    int mode = RELAXED_CAPTURE;
    RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode); }
    ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode); }
};

Mailbox *mailbox_for(const Kernel &kernel, bool is_per_thread, void *stream) {
    uintptr_t queue = reinterpret_cast<uintptr_t>(stream);
    if (queue == PER_THREAD || (is_per_thread && !queue)) queue = pthread_self();
    if (!kernel.is_cooperative) queue = 0;
    int device;
    if (cudaGetDevice(&device)) return nullptr;
    Lock lock(list_mutex);
    Batch *spare = nullptr;
    for (Batch *batch = batches; batch; batch = batch->next) {
        if (batch->device != device) continue;
        for (int index = 0; index < batch->used; index++)
            if (batch->boxes[index].queue == queue) return &batch->boxes[index];
        if (batch->used < MAILBOXES) spare = batch;
    }
    if (!spare) {
        void *memory;
        if (posix_memalign(&memory, PAGE, (sizeof(Batch) + PAGE - 1) / PAGE * PAGE)) return nullptr;
        spare = static_cast<Batch *>(memset(memory, 0, sizeof(Batch)));
        spare->device = device, spare->next = batches, batches = spare;
    }
    Mailbox *box = &spare->boxes[spare->used++];
    box->queue = queue, box->batch = spare;
    return box;
}

Control *control_of(Mailbox &box) { return box.batch->controls + (&box - box.batch->boxes); }

// Null unless the batch is mapped.
Mailbox *boxes_on_device(Batch &batch) {
    PointerAttributes attributes = {};
    cudaPointerGetAttributes(&attributes, batch.boxes);
    return attributes.type ? static_cast<Mailbox *>(attributes.device_pointer) : nullptr;
}

// In this order, since `set_up` lowers the flag before it maps the batch again.
bool is_ready(Batch &batch) { return boxes_on_device(batch) && __atomic_load_n(&batch.is_ready, __ATOMIC_SEQ_CST); }

bool copy_to_device(Batch &batch, void *to, const void *from, size_t size) {
    return !cudaMemcpyAsync(to, from, size, HOST_TO_DEVICE, batch.stream) && !cudaStreamSynchronize(batch.stream);
}

// Raises the stack limit. It may synchronize the device only if the limit is too low.
bool reserve_stack(size_t needed) {
    size_t limit;
    if (!needed) return true;
    if (cudaDeviceGetLimit(&limit, STACK_SIZE)) return false;
    if (limit >= needed) return true;
    Lock lock(device_mutex);
    RelaxedCapture relaxed;
    return !cudaDeviceGetLimit(&limit, STACK_SIZE) && (limit >= needed || !cudaDeviceSetLimit(STACK_SIZE, needed));
}

// Lazy loading would leave each kernel's code to its first launch, and the runtime its stack. A stack that
// would take more than a quarter of the free memory is still left to that, since the kernel may never run.
bool load_kernels(int device) {
    RelaxedCapture relaxed;
    int multiprocessors, threads;
    size_t free, total, stack = 0;
    if (cudaDeviceGetAttribute(&multiprocessors, MULTIPROCESSORS, device) ||
        cudaDeviceGetAttribute(&threads, THREADS_PER_MULTIPROCESSOR, device) || cudaMemGetInfo(&free, &total))
        return false;
    for (const Kernel *kernel = KERNELS; kernel->name; kernel++) {
        FunctionAttributes attributes;
        for (const void *stub : kernel->stubs)
            if (cudaFuncGetAttributes(&attributes, stub)) return false;
        size_t needed = attributes.local > kernel->stack_bytes ? attributes.local : kernel->stack_bytes;
        if (kernel->specialized && cudaFuncGetAttributes(&attributes, &kernel->specialized)) return false;
        if (attributes.local > needed) needed = attributes.local;
        if (needed > stack && needed <= MAX_STACK_BYTES / 2 && needed * multiprocessors * threads <= free / 4)
            stack = needed;
    }
    return reserve_stack(stack);
}

bool set_up(Batch &batch) {
    if (is_ready(batch)) return true;
    if (!load_kernels(batch.device)) return false;
    Lock lock(device_mutex);
    RelaxedCapture relaxed;
    if (is_ready(batch)) return true;
    __atomic_store_n(&batch.is_ready, false, __ATOMIC_SEQ_CST);
    if (cudaHostRegister(batch.boxes, sizeof batch.boxes, MAPPED)) return false;
    Mailbox *mapped = boxes_on_device(batch);
    Control controls[MAILBOXES] = {};
    for (int index = 0; mapped && index < MAILBOXES; index++)
        controls[index].record = reinterpret_cast<uint64_t>(&mapped[index].record);
    if (mapped && !cudaMalloc(reinterpret_cast<void **>(&batch.controls), sizeof controls) &&
        !cudaStreamCreateWithFlags(&batch.stream, NON_BLOCKING) &&
        copy_to_device(batch, batch.controls, controls, sizeof controls))
        return __atomic_store_n(&batch.is_ready, true, __ATOMIC_SEQ_CST), true;
    cudaHostUnregister(batch.boxes);
    return false;
}

// False if a call of the runtime has failed, which `cudaGetLastError` then tells.
bool fill(Mailbox *box, const Kernel &kernel, Hidden &hidden) {
    if (!box || !set_up(*box->batch) || !reserve_stack(kernel.stack_bytes)) return false;
    hidden.control = reinterpret_cast<uint64_t>(control_of(*box));
    hidden.tag = &kernel - KERNELS;
    if (!hidden.stream) hidden.stream = __atomic_fetch_add(&launches, 1, __ATOMIC_RELAXED);
    return true;
}

bool allows(const Kernel &kernel, const Shape &shape) {
    return (!kernel.block.x || !memcmp(&kernel.block, &shape.block, sizeof(Dim3))) &&
           (kernel.dimensions >= 2 || (shape.grid.y == 1 && shape.block.y == 1)) &&
           (kernel.dimensions >= 3 || (shape.grid.z == 1 && shape.block.z == 1));
}

// For a kernel whose large shared buffers are in dynamic memory, for which it has no other use.
inline bool make_room(const void *entry, int bytes, Shape &shape) {
    shape.shared = bytes;
    return !cudaFuncSetAttribute(entry, MAX_DYNAMIC_SHARED, bytes);
}

// Whether to go on with the launch.
bool prepare(const Kernel &kernel, bool is_per_thread, Shape &shape, Hidden &hidden) {
    Mailbox *box = mailbox_for(kernel, is_per_thread, shape.stream);
    if (allows(kernel, shape)) return fill(box, kernel, hidden);
    Lock lock(list_mutex);
    if (box && !box->refused) box->refused = &kernel, box->refused_shape = shape;
    // The runtime refuses an empty grid, which is the one way to set `cudaGetLastError`.
    shape.grid = {};
    return true;
}

}  // namespace
}  // namespace rust_ptx

extern "C" rust_ptx::Hidden LIBRARY_hidden(const void *stub, void *stream) {
    const rust_ptx::Kernel *kernel = rust_ptx::KERNELS;
    while (kernel->name && kernel->stubs[0] != stub && kernel->stubs[1] != stub) kernel++;
    rust_ptx::Hidden hidden = {};
    rust_ptx::fill(rust_ptx::mailbox_for(*kernel, kernel->stubs[1] == stub, stream), *kernel, hidden);
    return hidden;
}
