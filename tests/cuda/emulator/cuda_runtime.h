// As much of the CUDA runtime as generated code uses, on one CPU thread. Blocks run one after the
// other, and a block's threads take turns between barriers, forwards and backwards by turns. So a
// missing barrier, or a loop that needs its order, gives a wrong answer.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __host__
#define __shared__ thread_local
#define __launch_bounds__(threads)
#define __align__(bytes)

namespace {
namespace ndport {
alignas(16) thread_local uint8_t shared_rows[49152];
}

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t {
    cudaSuccess, cudaErrorMemoryAllocation, cudaErrorNoDevice, cudaErrorInsufficientDriver,
    cudaErrorStubLibrary, cudaErrorInvalidConfiguration
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
};

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(int) { return cudaSuccess; }
inline const char *cudaGetErrorString(cudaError_t) { return "an emulated failure"; }
inline cudaError_t cudaMallocAsync(void **address, size_t bytes, int) {
    if (getenv("EMULATOR_FULL") || !(*address = malloc(bytes))) return cudaErrorMemoryAllocation;
    return memset(*address, 0xFF, bytes), cudaSuccess;
}
inline cudaError_t cudaFreeAsync(void *address, int) { return free(address), cudaSuccess; }
inline cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind, int = 0) {
    return memcpy(to, from, bytes), cudaSuccess;
}
#define cudaMemcpyAsync cudaMemcpy
inline cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
    return *address = const_cast<void *>(symbol), cudaSuccess;
}
template <class T> void atomicAdd(T *element, T value) { *element += value; }
template <class T> T atomicCAS(T *element, T expected, T value) {
    const T held = *element;
    if (held == expected) *element = value;
    return held;
}

namespace emulator {
constexpr size_t stack_bytes = 1 << 18;
ucontext_t scheduler, fibres[1024];
char *stacks;
bool finished[1024], backwards;
unsigned current;
void (*run)(void *);
void *closure;

inline dim3 place(unsigned number, dim3 shape) {
    return {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
}

inline void resume(unsigned thread, bool is_new) {
    if (is_new) {
        getcontext(&fibres[thread]);
        fibres[thread].uc_stack = {stacks + thread * stack_bytes, 0, stack_bytes};
        fibres[thread].uc_link = &scheduler;
        finished[thread] = false;
        makecontext(&fibres[thread], [] { run(closure), finished[current] = true; }, 0);
    }
    threadIdx = place(current = thread, blockDim);
    swapcontext(&scheduler, &fibres[thread]);
}

// If the first thread meets no barrier, no other may, and they need no fibres.
inline void run_block(unsigned threads) {
    for (bool is_new = true, waiting = true; waiting; is_new = false) {
        backwards = rand() % 2;
        for (unsigned turn = 0; turn < threads; ++turn) {
            const unsigned thread = backwards ? threads - 1 - turn : turn;
            if (turn > 0 && is_new && !waiting) {
                threadIdx = place(thread, blockDim), current = -1, run(closure);
                continue;
            }
            resume(thread, is_new);
            if (turn > 0 && waiting == finished[thread]) abort();  // not all reach the barrier
            waiting = !finished[thread];
        }
    }
}
}  // namespace emulator

inline void __syncthreads() {
    if (emulator::current == -1u) abort();
    swapcontext(&emulator::fibres[emulator::current], &emulator::scheduler);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               const Arguments &...arguments) {
    gridDim = config->gridDim, blockDim = config->blockDim;
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
    if (!blocks || !threads || threads > 1024 || blockDim.z > 64 || gridDim.y > 65535 ||
        gridDim.z > 65535 || config->dynamicSmemBytes > sizeof ndport::shared_rows)
        return cudaErrorInvalidConfiguration;
    if (!emulator::stacks) emulator::stacks = (char *)malloc(1024 * emulator::stack_bytes);
    auto body = [&] { kernel(arguments...); };
    emulator::closure = &body;
    emulator::run = [](void *closure) { (*(decltype(body) *)closure)(); };
    for (unsigned block = blocks; block-- > 0;) {
        blockIdx = emulator::place(block, gridDim);
        memset(ndport::shared_rows, 0xFF, config->dynamicSmemBytes);
        emulator::run_block(threads);
    }
    return cudaSuccess;
}
}  // namespace
