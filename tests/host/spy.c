// A libcuda.so interposed before the real libcuda.so.1, which logs calls to standard error. It also mocks:
//   -DVERSION=N  an older driver, which loads no cubin
//   -DNAME=TEXT  a GPU, when the simulator is behind it
//   -DINIT=N     a driver whose cuInit fails
//   -DROOM=N     a device with room for the contexts of so many processes, counted by locks in the folder SEATS
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

// Every argument here is an integer or a pointer, so a longer list passes any of them on.
typedef uintptr_t Word;
#define WORDS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k
#define REAL(name) ((int (*)(WORDS))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))(a, b, c, d, e, f, g, h, i, j, k)
#define TELL(...) fprintf(stderr, "spy: " __VA_ARGS__)

// The calls that may wait for the device, or begin a capture.
#define MAY_WAIT(name) \
    int name(WORDS) { return TELL("may wait: " #name "\n"), REAL(name); }
MAY_WAIT(cuCtxSynchronize) MAY_WAIT(cuStreamSynchronize) MAY_WAIT(cuEventSynchronize) MAY_WAIT(cuCtxSetLimit)
MAY_WAIT(cuModuleGetFunction) MAY_WAIT(cuFuncLoad) MAY_WAIT(cuFuncSetAttribute) MAY_WAIT(cuModuleUnload)
MAY_WAIT(cuMemAlloc_v2) MAY_WAIT(cuMemHostAlloc) MAY_WAIT(cuMemcpyHtoD_v2) MAY_WAIT(cuMemcpyDtoH_v2)
MAY_WAIT(cuStreamBeginCapture_v2)

int cuLaunchKernel(WORDS) {
    if (j) TELL("a pointer to each argument\n");
    for (Word *entry = (Word *)k; entry && *entry; entry += 2)
        if (*entry == 2) TELL("a buffer of %zu bytes\n", *(size_t *)entry[1]);
    return REAL(cuLaunchKernel);
}

int cuFuncGetParamInfo(WORDS) {
#if defined(VERSION) && VERSION < 12040
    abort();
#endif
    int status = REAL(cuFuncGetParamInfo);
    TELL("cuFuncGetParamInfo %s\n", status ? "fails" : "succeeds");
    return status;
}

int cuModuleLoadDataEx(WORDS) {
    enum { OPTIMIZATION_LEVEL = 7, INVALID_IMAGE = 200 };
    TELL("may wait: cuModuleLoadDataEx\n");
    for (unsigned index = 0; index < (unsigned)c; index++)
        if (((int *)d)[index] == OPTIMIZATION_LEVEL) TELL("optimization level %d\n", (int)((Word *)e)[index]);
#ifdef VERSION
    const char *image = (const char *)b;
    size_t size = strncmp(image, "\x50\xed\x55\xba", 4) ? 4 : 16 + *(uint64_t *)(image + 8);
    for (size_t at = 0; at + 4 <= size; at += 8)
        if (!memcmp(image + at, "\177ELF", 4)) return INVALID_IMAGE;
#endif
    return REAL(cuModuleLoadDataEx);
}

#ifdef VERSION
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
#endif

#ifdef NAME
int cuDeviceGetName(char *name, int capacity, int device) { return snprintf(name, capacity, NAME), 0; }
#endif

#ifdef INIT
int cuInit(unsigned flags) { return INIT; }
#endif

#ifdef ROOM
int cuDevicePrimaryCtxRetain(WORDS) {
    enum { OUT_OF_MEMORY = 2 };
    static int is_seated;
    char path[4096];
    for (int seat = 0; seat < ROOM && !is_seated; seat++) {
        snprintf(path, sizeof path, "%s/seat%d", getenv("SEATS"), seat);
        is_seated = !flock(open(path, O_CREAT | O_RDWR, 0600), LOCK_EX | LOCK_NB);
    }
    if (is_seated) return REAL(cuDevicePrimaryCtxRetain);
    snprintf(path, sizeof path, "%s/refused", getenv("SEATS"));
    open(path, O_CREAT | O_RDWR, 0600);
    return OUT_OF_MEMORY;
}
#endif
