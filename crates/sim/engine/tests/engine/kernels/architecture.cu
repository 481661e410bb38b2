extern "C" __global__ void architecture(unsigned* data) {
#ifdef __CUDA_ARCH__
    *data = __CUDA_ARCH__;
#endif
}
