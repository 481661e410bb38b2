// Reads the failures that launches have left in the mailboxes of typed.cpp.
namespace rust_ptx {
namespace {

// Appends to a C string, and drops what does not fit.
struct Writer {
    char *text;
    size_t room;

    template <class... Values> void print(const char *format, Values... values) {
        size_t length = snprintf(text, room, format, values...);
        length = length < room ? length : room - 1;
        text += length, room -= length;
    }

    // Fills in the markers of `ptx_abi::launch`.
    template <class Text> void render(const Text &from, const decltype(Record::panic) *panic = nullptr) {
        bool is_cut = from.length > sizeof from.bytes;
        size_t length = is_cut ? sizeof from.bytes : from.length;
        // The last character may have been cut in two.
        while (is_cut && length && (from.bytes[--length] & 0xc0) == 0x80) {}
        for (size_t index = 0; index < length; index++) {
            uint8_t byte = from.bytes[index];
            if (byte < UNSIGNED) print("%c", byte);
            else if (!panic) continue;
            else if (byte < SIGNED) print("%llu", static_cast<unsigned long long>(panic->operands[byte - UNSIGNED]));
            else if (byte < DETAIL) print("%lld", static_cast<long long>(panic->operands[byte - SIGNED]));
            else if (byte == DETAIL) render(panic->detail);
            else print("%s", "{?}");
        }
        if (is_cut) print("%s", "\342\200\246");
    }
};

template <class Origin> void take_origin(Origin &origin, Error::Kind kind, Error &error) {
    error.kind = kind;
    error.kernel = origin.tag < sizeof KERNELS / sizeof *KERNELS - 1 ? KERNELS[origin.tag].name : "";
    memcpy(error.block, origin.block, sizeof error.block);
    memcpy(error.thread, origin.thread, sizeof error.thread);
    origin.done = 0;
}

bool take_error(Mailbox &box, bool is_healthy, Error &error) {
    error = {};
    Writer message = {error.message, sizeof error.message};
    auto release = [&](size_t offset, size_t size) {
        const Control zeros = {};
        if (is_healthy && is_ready(*box.batch))
            copy_to_device(*box.batch, reinterpret_cast<char *>(control_of(box)) + offset, &zeros, size);
    };
    auto &panic = box.record.panic;
    if (panic.origin.done) {
        message.render(panic.message, &panic);
        Writer{error.file, sizeof error.file}.render(panic.file);
        error.line = panic.line, error.column = panic.column, error.trapped = panic.trapped;
        take_origin(panic.origin, Error::Kind::Panic, error);
        panic = {};
        release(offsetof(Control, stopping), sizeof(Control::stopping) + sizeof(Control::grid_barrier));
        release(offsetof(Control, panic_claim), sizeof(Control::panic_claim));
    } else if (box.record.error.origin.done) {
        static_assert(sizeof error.value == sizeof box.record.error.value, "");
        memcpy(error.value, box.record.error.value, sizeof error.value);
        message.print("%s", "the kernel returned an error");
        take_origin(box.record.error.origin, Error::Kind::Returned, error);
        release(offsetof(Control, error_claim), sizeof(Control::error_claim));
    } else {
        Lock lock(list_mutex);
        const Kernel *kernel = box.refused;
        if (!kernel) return false;
        Dim3 grid = box.refused_shape.grid, block = box.refused_shape.block;
        message.print("the grid is %u x %u x %u and the block %u x %u x %u, but the kernel is %u-dimensional", grid.x,
                      grid.y, grid.z, block.x, block.y, block.z, kernel->dimensions);
        if (kernel->block.x)
            message.print(" with a block of %u x %u x %u", kernel->block.x, kernel->block.y, kernel->block.z);
        error.kind = Error::Kind::Refused, error.kernel = kernel->name;
        box.refused = nullptr;
    }
    return true;
}

Batch *newest_batch() {
    Lock lock(list_mutex);
    return batches;
}

}  // namespace
}  // namespace rust_ptx

extern "C" bool LIBRARY_last_error(rust_ptx::Error *error) {
    bool is_healthy = !rust_ptx::cudaDeviceSynchronize();
    rust_ptx::Lock lock(rust_ptx::device_mutex);
    rust_ptx::RelaxedCapture relaxed;
    rust_ptx::Error unwanted;
    // Should a trap make this fail, a report from any device is better than none.
    int device = -1;
    rust_ptx::cudaGetDevice(&device);
    for (rust_ptx::Batch *batch = rust_ptx::newest_batch(); batch; batch = batch->next)
        for (rust_ptx::Mailbox &box : batch->boxes)
            if ((device < 0 || batch->device == device) &&
                rust_ptx::take_error(box, is_healthy, error ? *error : unwanted))
                return true;
    return false;
}
