// ndport-generated from gemm_numpy.py; delete this line to keep your edits.
//
// General matrix product: C becomes alpha A B + beta C.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c gemm_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

// Where this thread's calls queue their work.
thread_local cudaStream_t card_stream = nullptr;

// How a call ended. A CUDA call that fails throws one, which frees all memory on its way out.
struct Outcome {
    int32_t code = 0;
    const char *detail = nullptr;
};

inline void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();  // or the caller's next launch would report it again
    const bool no_device = error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver
        || error == cudaErrorStubLibrary;
    const int32_t code = error == cudaErrorMemoryAllocation ? 1 : no_device ? 1000 : 1001;
    throw Outcome{code, cudaGetErrorString(error)};
}

__device__ inline int64_t threads_x() { return int64_t(gridDim.x) * blockDim.x; }

__device__ inline int64_t thread_x() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ inline int64_t threads_y() { return gridDim.y * blockDim.y; }

__device__ inline int64_t thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// The parameters of a nest. Within them, the shape of a launch follows the sizes of the call.
struct Limits {
    int block;  // threads in a block, a power of two from 32 on
    int block_x;  // of those, along the innermost loop
    int points;  // trips that each thread should take
    int grid;  // blocks; 0 for as many as cover the nest
    int shared;  // bytes of shared memory for a block's temporaries
};

struct Shape {
    dim3 grid, block;
    size_t shared = 0;
    int processors = 0;  // of the card, if the blocks wait for each other and so must all fit on it
};

// Queues a kernel, and gives its number of blocks.
template <class... Parameters, class... Arguments>
int64_t launch(void (*kernel)(Parameters...), Shape shape, const Arguments &...arguments) {
    if (shape.grid.x == 0) return 0;
    if (int each = 1; shape.processors && int(shape.grid.x) > shape.processors) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, shape.block.x, 0));
        if (int(shape.grid.x) > each * shape.processors) shape.grid.x = each * shape.processors;
    }
    cudaLaunchConfig_t config{};
    config.gridDim = shape.grid;
    config.blockDim = shape.block;
    config.dynamicSmemBytes = shape.shared;
    config.stream = card_stream;
    cudaLaunchAttribute together{};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    config.attrs = &together;
    config.numAttrs = shape.processors > 0;
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
    return int64_t(shape.grid.x) * shape.grid.y * shape.grid.z;
}

inline int64_t at_most(int64_t value, int64_t most) { return value < most ? value : most; }
inline int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

// The least power of two that covers the count, within bounds.
inline int covering(int64_t count, int least, int64_t most) {
    while (least < count && 2 * least <= most) least *= 2;
    return least;
}

struct Points {
    int64_t x, y = 1, z = 1;
};

// Threads for a nest. Blocks are whole warps, and temporaries have room for `workers` threads.
inline Shape thread_each(Limits limits, Points points, int64_t workers = INT64_MAX) {
    if (points.x <= 0 || points.y <= 0 || points.z <= 0) return {dim3(0), dim3(0)};
    int64_t &coarse = points.y > 1 ? points.y : points.x;
    coarse = parts_of(coarse, limits.points);
    if (limits.block_x < 32 && points.x % 8) limits.block_x = 32;  // as such rows split sectors
    const int threads = covering(limits.block, 32, workers);
    int x = covering(points.x, 1, at_most(limits.block_x, threads));
    const int y = covering(points.y, 1, threads / x);
    const int z = covering(points.z, 1, at_most(64, threads / (x * y)));
    x = covering(points.x, x * y * z < 32 ? 32 / (y * z) : x, threads / (y * z));
    const int64_t blocks = at_most(limits.grid ? limits.grid : INT32_MAX, workers / (x * y * z));
    Shape shape{dim3(), dim3(x, y, z)};
    shape.grid.x = at_most(parts_of(points.x, x), blocks);
    shape.grid.y = at_most(parts_of(points.y, y), at_most(65535, blocks / shape.grid.x));
    shape.grid.z = at_most(parts_of(points.z, z),
                           at_most(65535, blocks / shape.grid.x / shape.grid.y));
    return shape;
}

// Copies between the host and the card, once the work that is queued is done.
template <class T> void transfer(T *to, const T *from, int64_t count) {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault,
                                         card_stream));
    check(cudaStreamSynchronize(card_stream));
}

// By default the card's pool gives back all freed memory at each wait, and must map it anew.
inline void keep_freed_memory() {
    thread_local int prepared = -1;
    int card;
    check(cudaGetDevice(&card));
    if (card == prepared) return;
    cudaMemPool_t pool;
    uint64_t kept, wanted = uint64_t(1) << 30;
    check(cudaDeviceGetMemPool(&pool, card));
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    if (kept < wanted) check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
        &wanted));
    prepared = card;
}

// Memory on the card, which lasts as long as this object and the work that was queued meanwhile.
template <class T> class DeviceArray {
public:
    explicit DeviceArray(int64_t count) { resize(count); }
    DeviceArray(int64_t count, const T *host) : DeviceArray(count) { transfer(data, host, length); }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() {
        if (data) cudaFreeAsync(data, card_stream);  // fails only after a fault, which is reported
    }
    operator T *() const { return data; }
    int64_t size() const { return length; }
    void copy_to(T *host) const { transfer(host, data, length); }
    void resize(int64_t count) {
        if (count > PTRDIFF_MAX / (int64_t)sizeof(T)) throw Outcome{1};
        T *const old = data;
        data = nullptr;
        length = count > 0 ? count : 0;
        if (old) check(cudaFreeAsync(old, card_stream));
        if (length == 0) return;
        keep_freed_memory();
        check(cudaMallocAsync((void **)&data, length * sizeof(T), card_stream));
    }

private:
    T *data = nullptr;
    int64_t length = 0;
};

// gemm_numpy.py:3: C[:, :] = alpha * (A @ B) + beta * C
constexpr Limits gemm_line_3_limits{128, 128, 1, 0, 0};
__global__ __launch_bounds__(gemm_line_3_limits.block)
void gemm_line_3(const double *__restrict__ A, const double *__restrict__ B, double *__restrict__ C,
                 const int64_t NI, const int64_t NJ, const int64_t NK, const double alpha,
                 const double beta) {
    #pragma unroll 1
    for (int64_t i = thread_y(); i < NI; i += threads_y()) {
        #pragma unroll 1
        for (int64_t j = thread_x(); j < NJ; j += threads_x()) {
            double t = 0.0;
            for (int64_t k = 0; k < NK; ++k) {
                t += A[i * NK + k] * B[k * NJ + j];
            }
            C[i * NJ + j] = alpha * t + beta * C[i * NJ + j];
        }
    }
}

static void gemm_kernel(const double *A, const double *B, double *C, const int64_t NI,
                        const int64_t NJ, const int64_t NK, const double alpha, const double beta) {
    launch(gemm_line_3, thread_each(gemm_line_3_limits, {NJ, NI}), A, B, C, NI, NJ, NK, alpha,
           beta);
}

// All pointers are the card's.
int32_t run_on_card(const double *A, const double *B, double *C, const int64_t NI, const int64_t NJ,
                    const int64_t NK, const double alpha, const double beta, uint8_t *workspace) {
    (void)workspace;
    gemm_kernel(A, B, C, NI, NJ, NK, alpha, beta);
    return 0;
}

Outcome run_checked(const double *A, const double *B, double *C, const int64_t NI, const int64_t NJ,
                    const int64_t NK, const double alpha, const double beta, uint8_t *workspace,
                    const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_A(max_i64(NI, 0) * max_i64(NK, 0), A);
    DeviceArray<double> device_B(max_i64(NK, 0) * max_i64(NJ, 0), B);
    DeviceArray<double> device_C(max_i64(NI, 0) * max_i64(NJ, 0), C);
    const int32_t error_status = run_on_card(device_A, device_B, device_C, NI, NJ, NK, alpha, beta,
                                             nullptr);
    if (error_status) return {error_status};
    device_C.copy_to(C);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t gemm_fp64_workspace_size(const int64_t NI, const int64_t NJ, const int64_t NK,
                                            const double alpha, const double beta) {
    (void)NI, (void)NJ, (void)NK, (void)alpha, (void)beta;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void gemm_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t gemm_fp64_try(const double *A, const double *B, double *C, const int64_t NI,
                                 const int64_t NJ, const int64_t NK, const double alpha,
                                 const double beta, uint8_t *workspace,
                                 const int64_t workspace_size) {
    return ndport::run_checked(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size).code;
}

// A: NI x NK, row-major, read.
// B: NK x NJ, row-major, read.
// C: NI x NJ, row-major, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void gemm_fp64(const double *A, const double *B, double *C, const int64_t NI,
                          const int64_t NJ, const int64_t NK, const double alpha, const double beta,
                          uint8_t *workspace, const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("gemm_numpy.py:1: out of memory\n", stderr);
        break;
    case 1000:
        fputs("gemm_numpy.py:1: RuntimeError: there is no CUDA device, or its driver is"
              " too old\n", stderr);
        break;
    case 1001:
        fputs("gemm_numpy.py:1: RuntimeError: a CUDA call failed\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
