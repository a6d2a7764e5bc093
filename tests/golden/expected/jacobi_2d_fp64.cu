// ndport-generated from jacobi_2d_numpy.py; delete this line to keep your edits.
//
// Five-point averaging, from u into v and back. The edges stay fixed.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c jacobi_2d_fp64.cu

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

// Runs `count` trips, or those before the end. A whole tile has all its loads under way at once.
template <class Index, int count, class Trip>
__device__ void for_tile(Index first, Index end, Trip trip) {
    if (first + count <= end) {
        #pragma unroll
        for (int k = 0; k < count; ++k) trip(first + k);
    } else {
        #pragma unroll 1
        for (; first < end; ++first) trip(first);
    }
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

// jacobi_2d_numpy.py:4: v[1:-1, 1:-1] = 0.2 * (
// jacobi_2d_numpy.py:5: u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
constexpr Limits jacobi_2d_line_4_limits{128, 128, 8, 0, 0};
__global__ __launch_bounds__(jacobi_2d_line_4_limits.block)
void jacobi_2d_line_4(const double *__restrict__ u, double *__restrict__ v, const int64_t N) {
    #pragma unroll 1
    for (int64_t first = jacobi_2d_line_4_limits.points * thread_y() + 1; first < N - 1;
         first += jacobi_2d_line_4_limits.points * threads_y()) {
        #pragma unroll 1
        for (int64_t i = thread_x(); i < N - 1; i += threads_x()) {
            if (i >= 1) {
                for_tile<int64_t, jacobi_2d_line_4_limits.points>(first, N - 1,
                    [&](const int64_t row) {
                    v[row * N + i] = 0.2 * (u[row * N + i] + u[(row - 1) * N + i]
                                            + u[(row + 1) * N + i] + u[row * N + i - 1]
                                            + u[row * N + i + 1]);
                });
            }
        }
    }
}

// jacobi_2d_numpy.py:7: u[1:-1, 1:-1] = 0.2 * (
// jacobi_2d_numpy.py:8: v[1:-1, 1:-1] + v[:-2, 1:-1] + v[2:, 1:-1] + v[1:-1, :-2] + v[1:-1, 2:]
constexpr Limits jacobi_2d_line_7_limits{128, 128, 8, 0, 0};
__global__ __launch_bounds__(jacobi_2d_line_7_limits.block)
void jacobi_2d_line_7(double *__restrict__ u, const double *__restrict__ v, const int64_t N) {
    #pragma unroll 1
    for (int64_t first = jacobi_2d_line_7_limits.points * thread_y() + 1; first < N - 1;
         first += jacobi_2d_line_7_limits.points * threads_y()) {
        #pragma unroll 1
        for (int64_t i = thread_x(); i < N - 1; i += threads_x()) {
            if (i >= 1) {
                for_tile<int64_t, jacobi_2d_line_7_limits.points>(first, N - 1,
                    [&](const int64_t row) {
                    u[row * N + i] = 0.2 * (v[row * N + i] + v[(row - 1) * N + i]
                                            + v[(row + 1) * N + i] + v[row * N + i - 1]
                                            + v[row * N + i + 1]);
                });
            }
        }
    }
}

static void jacobi_2d(double *u, double *v, const int64_t N, const int64_t steps) {
    for (int64_t step = 0; step < steps; ++step) {
        launch(jacobi_2d_line_4, thread_each(jacobi_2d_line_4_limits, {N - 1, N - 2}), u, v, N);
        launch(jacobi_2d_line_7, thread_each(jacobi_2d_line_7_limits, {N - 1, N - 2}), u, v, N);
    }
}

// All pointers are the card's.
int32_t run_on_card(double *u, double *v, const int64_t N, const int64_t steps,
                    uint8_t *workspace) {
    (void)workspace;
    jacobi_2d(u, v, N, steps);
    return 0;
}

Outcome run_checked(double *u, double *v, const int64_t N, const int64_t steps, uint8_t *workspace,
                    const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_u(max_i64(N, 0) * max_i64(N, 0), u);
    DeviceArray<double> device_v(max_i64(N, 0) * max_i64(N, 0), v);
    const int32_t error_status = run_on_card(device_u, device_v, N, steps, nullptr);
    if (error_status) return {error_status};
    device_u.copy_to(u);
    device_v.copy_to(v);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t jacobi_2d_fp64_workspace_size(const int64_t N, const int64_t steps) {
    (void)N, (void)steps;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void jacobi_2d_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t jacobi_2d_fp64_try(double *u, double *v, const int64_t N, const int64_t steps,
                                      uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(u, v, N, steps, workspace, workspace_size).code;
}

// u: N x N, row-major, read and written.
// v: N x N, row-major, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void jacobi_2d_fp64(double *u, double *v, const int64_t N, const int64_t steps,
                               uint8_t *workspace, const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(u, v, N, steps, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("jacobi_2d_numpy.py:1: out of memory\n", stderr);
        break;
    case 1000:
        fputs("jacobi_2d_numpy.py:1: RuntimeError: there is no CUDA device, or its "
              "driver is too old\n", stderr);
        break;
    case 1001:
        fputs("jacobi_2d_numpy.py:1: RuntimeError: a CUDA call failed\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
