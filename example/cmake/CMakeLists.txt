cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_ARCHITECTURES 75 90 CACHE STRING "The GPUs to compile for")
project(particles LANGUAGES CUDA)

set(RUST_TARGET_DIR "${CMAKE_BINARY_DIR}/rust" CACHE PATH "Where cargo builds")
set(rust_out "${RUST_TARGET_DIR}/release")
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+a?).*" "--arch=sm_\\1" OUTPUT_VARIABLE rust_arch)

# It always runs, since cargo knows what is out of date. Files that would not change are left alone.
add_custom_target(rust_kernels
    COMMAND cargo ptx build --lib-c --release ${rust_arch} --target-dir "${RUST_TARGET_DIR}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/kernels"
    BYPRODUCTS "${rust_out}/particles.h" "${rust_out}/libparticles.a"
    VERBATIM USES_TERMINAL)

add_executable(particles main.cu)
add_dependencies(particles rust_kernels)
# In quotes, since nvcc would split the path at a comma.
target_compile_options(particles PRIVATE "-I\"${rust_out}\"")
target_link_libraries(particles PRIVATE "${rust_out}/libparticles.a")
# With the shared runtime, the same program also runs on the simulator.
set_target_properties(particles PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
