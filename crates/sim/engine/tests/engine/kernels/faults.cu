// Each kernel is right when `bad` is 0 and faulty when it is 1. All run as 2 blocks of 64 threads on 128 words.
#define KERNEL(name) extern "C" __global__ void name(unsigned* data, unsigned bad)
#define ID (blockIdx.x * 64 + threadIdx.x)

__device__ unsigned counters[4];
__constant__ unsigned constants[4];
template <class T> __device__ __noinline__ T* hide(T* pointer) { return pointer; }

KERNEL(past_the_end) { data[ID + bad] = 1; }

KERNEL(before_the_start) { if (ID == 0) data[1] = data[-int(bad)]; }

KERNEL(null) { if (ID == 5) *hide(bad ? nullptr : data) = 1; }

KERNEL(past_a_variable) { if (ID == 0) counters[3 + bad] = 1; }

KERNEL(misaligned_vector) { if (ID == 0) *reinterpret_cast<uint4*>(data + bad) = make_uint4(1, 2, 3, 4); }

KERNEL(between_shared_variables) {
    __shared__ unsigned first[64], second[64];
    first[threadIdx.x + bad] = second[threadIdx.x] = 1;
    __syncthreads();
    data[ID] = first[63 - threadIdx.x] + second[63 - threadIdx.x];
}

KERNEL(past_the_stack) {
    unsigned local[4] = {};
    data[ID] = hide(local)[3 + 64 * bad];
}

KERNEL(foreign_stack) {
    __shared__ unsigned* pointers[64];
    unsigned local = ID;
    pointers[threadIdx.x] = hide(&local);
    __syncthreads();
    data[ID] = *pointers[threadIdx.x ^ bad];
}

KERNEL(atomic_on_the_stack) {
    unsigned local = 0;
    atomicAdd(hide(bad ? &local : data), 1);
}

KERNEL(write_to_a_constant) { if (ID == 0) *hide(bad ? constants : data) = 1; }

KERNEL(use_after_free) {
    unsigned* word = static_cast<unsigned*>(malloc(4));
    *hide(word) = 1;
    if (bad) free(word);
    data[ID] = *hide(word);
}

KERNEL(double_free) {
    void* word = hide(malloc(4));
    free(word);
    if (bad) free(word);
}

__device__ __noinline__ unsigned one() { return 1; }
__device__ __noinline__ unsigned sum(unsigned a, unsigned b) { return a + b; }
__device__ void* functions[] = {(void*)one, (void*)sum};

KERNEL(call_to_data) { data[ID] = reinterpret_cast<unsigned (*)()>(bad ? data : functions[0])(); }

KERNEL(call_of_another_type) { data[ID] = reinterpret_cast<unsigned (*)()>(functions[bad])(); }

KERNEL(two_barriers) {
    if (bad && threadIdx.x % 2) asm volatile("bar.sync 0; // odd" ::: "memory");
    else __syncthreads();
}

KERNEL(barrier_by_warp) {
    if (bad && threadIdx.x < 32) asm volatile("bar.sync 0; // first" ::: "memory");
    else __syncthreads();
}

KERNEL(barrier_skipped) {
    if (!bad || threadIdx.x < 40) __syncthreads();
    data[ID] = 1;
}

KERNEL(barrier_in_an_uneven_loop) {
    for (unsigned round = 0; round < 2 + bad * (threadIdx.x % 2); round++) asm volatile("bar.sync 0;" ::: "memory");
    data[ID] = 1;
}

// This is right either way.
KERNEL(early_return) {
    for (unsigned round = 0;; round++) {
        data[ID] = round;
        if (threadIdx.x / 8 <= round * bad + 8 * !bad) return;
        __syncthreads();
    }
}

KERNEL(too_few_arrive) { asm volatile("bar.sync 1, %0;" ::"r"(64 + 32 * bad) : "memory"); }

KERNEL(barrier_number) { asm volatile("bar.sync %0;" ::"r"(15 + bad) : "memory"); }

KERNEL(outside_its_mask) { data[ID] = __ballot_sync(~bad, true); }

KERNEL(masks_disagree) { __syncwarp(bad && threadIdx.x == 0 ? 3 : ~0u); }

KERNEL(member_never_comes) {
    if (threadIdx.x % 32 < 16) data[ID] = __any_sync(bad ? ~0u : 0xffff, true);
    __syncthreads();
}

KERNEL(lock_never_released) {
    while (atomicCAS(data, 0, 1) != 0) {}
    if (!bad) atomicExch(data, 0);
}

KERNEL(endless_count) {
    for (volatile unsigned long long i = 0; i != 10; i += 1 + 2 * bad) {}
}

__device__ __noinline__ unsigned descend(volatile unsigned* above, unsigned depth) {
    volatile unsigned frame[8] = {above[0], depth};
    return depth ? descend(frame, depth - 1) + frame[1] : 0;
}

KERNEL(deep_recursion) { data[ID] = descend(data + ID, bad ? 100 : 3); }

KERNEL(trap) { if (bad && ID == 77) __trap(); }

KERNEL(stale_read) {
    if (ID == 0) data[bad] = 5;
    __syncthreads();
    if (ID == 1) data[2] = __ldg(data + 1);
}

KERNEL(unwritten_shared) {
    __shared__ unsigned tile[64];
    if (!bad || threadIdx.x != 9) tile[threadIdx.x] = 1;
    __syncthreads();
    data[ID] = tile[63 - threadIdx.x];
}

KERNEL(unwritten_heap) {
    unsigned* words = static_cast<unsigned*>(malloc(8));
    hide(words)[0] = 1;
    data[ID] = hide(words)[bad];
}

KERNEL(missing_barrier) {
    __shared__ unsigned tile[64];
    tile[threadIdx.x] = ID; // the write
    if (!bad) __syncthreads();
    data[ID] = tile[63 - threadIdx.x]; // the read
}

KERNEL(missing_barrier_before_reuse) {
    __shared__ volatile unsigned ready;
    __shared__ unsigned word;
    if (threadIdx.x == 0) word = ready = 1;
    __syncthreads();
    data[ID] = word;
    if (!bad) __syncthreads();
    if (threadIdx.x == 63) *hide(&word) = 2;
}

KERNEL(shuffle_is_no_barrier) {
    data[ID] = 1;
    if (bad) asm volatile("{ .reg .b32 x; shfl.sync.idx.b32 x, 0, 0, 31, -1; }" ::: "memory");
    else __syncwarp();
    if (data[ID ^ 1] != 1) __trap();
}

KERNEL(half_warp_barrier) {
    data[ID] = 1;
    __syncwarp(threadIdx.x % 32 < 16 ? 0xffff : 0xffff0000);
    if (data[ID ^ (bad ? 16 : 8)] != 1) __trap();
}

KERNEL(plain_and_atomic) {
    if (bad && ID == 100) data[0] = 7;
    else atomicAdd(data, 1);
}

KERNEL(block_scope_between_blocks) { bad ? atomicAdd_block(data, 1) : atomicAdd(data, 1); }

// Thread 0 of block 0 passes a word to all of block 1.
template <class Send, class Receive> __device__ void pass(unsigned* data, Send send, Receive receive) {
    if (ID == 0) data[1] = 42, send(data);
    if (ID == 64) receive(data);
    __syncthreads();
    if (blockIdx.x == 1 && data[1] != 42) __trap();
}

__device__ void release(unsigned* flag) { asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(flag) : "memory"); }
__device__ void acquire(unsigned* flag) {
    for (unsigned seen = 0; !seen;) asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
}

KERNEL(missing_release) {
    pass(data, [=](unsigned* flag) { if (!bad) __threadfence(); atomicExch(flag, 1); }, acquire);
}

KERNEL(missing_acquire) {
    pass(data, release, [=](volatile unsigned* flag) { while (!*flag) {} if (!bad) __threadfence(); });
}

KERNEL(fence_too_narrow) {
    pass(data, [=](unsigned* flag) { bad ? __threadfence_block() : __threadfence(); atomicExch(flag, 1); }, acquire);
}

KERNEL(write_after_release) {
    pass(data, [=](unsigned* flag) { release(flag); if (bad) hide(flag)[1] = 42; }, acquire);
}

KERNEL(arrive_does_not_wait) {
    if (threadIdx.x >= 32) data[ID] = 1;
    if ((threadIdx.x >= 32) != bad) asm volatile("bar.arrive 3, 64;" ::: "memory");
    else asm volatile("bar.sync 3, 64;" ::: "memory");
    if (threadIdx.x < 32) data[ID] = data[ID + 32];
}

KERNEL(neighbouring_bytes) { reinterpret_cast<unsigned char*>(data)[ID >> bad] = 1; }

// The value that it leaves depends on the order of the threads.
KERNEL(last_writer) { atomicExch(data, ID); }
