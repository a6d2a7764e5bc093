// ndport-generated from column_diffusion_numpy.py; delete this line to keep your edits.
//
// One implicit step of vertical diffusion: a tridiagonal solve in every column.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c column_diffusion_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

__host__ __device__ inline int64_t floordiv_i64(int64_t a, int64_t b) {
    if (b == 0) return 0;
    if (b == -1) return (int64_t)(0 - (uint64_t)a);
    const int64_t below = -(a < 0);  // all ones or none: flipping the bits of a gives -a - 1
    if (b > 0) return (int64_t)(((a ^ below) / b) ^ below);
    return (int64_t)(a / b - ((a % b != 0) & (a > 0)));
}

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

// This thread's number in its block.
__device__ inline int64_t lane() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline int64_t lanes() { return blockDim.x * blockDim.y * blockDim.z; }

__device__ inline int64_t block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ inline int64_t grid_thread() { return block_id() * lanes() + lane(); }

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

inline int64_t padded(int64_t bytes) { return (bytes + 255) / 256 * 256; }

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

// column_diffusion_numpy.py:8: pivot = 1.0 + 2.0 * dt * kappa[:, :, 0]
// column_diffusion_numpy.py:9: upper[:, :, 0] = -dt * kappa[:, :, 0] / pivot
// column_diffusion_numpy.py:10: q[:, :, 0] /= pivot
// column_diffusion_numpy.py:12: for k in range(1, levels):
// ...
// column_diffusion_numpy.py:18: q[:, :, k] -= upper[:, :, k] * q[:, :, k + 1]
constexpr Limits column_diffusion_line_17_limits{128, 128, 1, 0, 0};
__global__ __launch_bounds__(column_diffusion_line_17_limits.block)
void column_diffusion_line_17(const double *__restrict__ kappa, double *__restrict__ q,
                              double *__restrict__ upper, const int64_t NX, const int64_t NY,
                              const int64_t NZ, const double dt, const int64_t threads) {
    #pragma unroll 1
    for (int64_t i = thread_y(); i < NX; i += threads_y()) {
        #pragma unroll 1
        for (int64_t j = thread_x(); j < NY; j += threads_x()) {
            const double pivot = 1.0 + 2.0 * dt * kappa[(i * NY + j) * NZ];
            upper[grid_thread()] = -dt * kappa[(i * NY + j) * NZ] / pivot;
            q[(i * NY + j) * NZ] /= pivot;
            // Eliminate downwards, then substitute upwards.
            for (int64_t k = 1; k < NZ; ++k) {
                const double coupling = -dt * kappa[(i * NY + j) * NZ + k];
                const double pivot_2 = 1.0 - 2.0 * coupling
                    - coupling * upper[(k - 1) * threads + grid_thread()];
                upper[k * threads + grid_thread()] = coupling / pivot_2;
                q[(i * NY + j) * NZ + k] = (q[(i * NY + j) * NZ + k]
                                            - coupling * q[(i * NY + j) * NZ + k - 1]) / pivot_2;
            }
            for (int64_t k = NZ - 2; k >= 0; --k) {
                q[(i * NY + j) * NZ + k] -= upper[k * threads + grid_thread()]
                    * q[(i * NY + j) * NZ + k + 1];
            }
        }
    }
}

static int32_t column_diffusion(const double *kappa, double *q, double *upper_memory,
                                const int64_t NX, const int64_t NY, const int64_t NZ,
                                const double dt) {
    if (NZ <= 0) return 1002;  // IndexError: index 0 is out of bounds for an axis of length NZ
    const int64_t threads = 32 * max_i64(
        min_i64(min_i64(8388608 / max_i64(8 * NZ, 1), (NX * max_i64(NY, 0) + 31) / 32), 8192), 1);
    double *const upper = upper_memory;
    launch(column_diffusion_line_17,
           thread_each(column_diffusion_line_17_limits, {NY, NX}, threads), kappa, q, upper, NX, NY,
           NZ, dt, threads);
    return 0;
}

int64_t temporary_bytes(const int64_t NX, const int64_t NY, const int64_t NZ, const double dt) {
    (void)dt;
    return padded(8 * max_i64(32 * NZ
                              * max_i64(
        min_i64(min_i64(floordiv_i64(8388608, max_i64(8 * NZ, 1)), (NX * max_i64(NY, 0) + 31) >> 5),
                8192), 1), 0));
}

// All pointers are the card's.
int32_t run_on_card(const double *kappa, double *q, const int64_t NX, const int64_t NY,
                    const int64_t NZ, const double dt, uint8_t *workspace) {
    double *const upper_memory = (double *)workspace;
    int32_t status = 0;
    status = column_diffusion(kappa, q, upper_memory, NX, NY, NZ, dt);
    return status;
}

Outcome run_checked(const double *kappa, double *q, const int64_t NX, const int64_t NY,
                    const int64_t NZ, const double dt, uint8_t *workspace,
                    const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_kappa(max_i64(NX, 0) * max_i64(NY, 0) * max_i64(NZ, 0), kappa);
    DeviceArray<double> device_q(max_i64(NX, 0) * max_i64(NY, 0) * max_i64(NZ, 0), q);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(NX, NY, NZ, dt));
    const int32_t error_status = run_on_card(device_kappa, device_q, NX, NY, NZ, dt, own_workspace);
    if (error_status) return {error_status};
    device_q.copy_to(q);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t column_diffusion_fp64_workspace_size(const int64_t NX, const int64_t NY,
    const int64_t NZ, const double dt) {
    (void)NX, (void)NY, (void)NZ, (void)dt;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void column_diffusion_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t column_diffusion_fp64_try(const double *kappa, double *q, const int64_t NX,
                                             const int64_t NY, const int64_t NZ, const double dt,
                                             uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(kappa, q, NX, NY, NZ, dt, workspace, workspace_size).code;
}

// kappa: NX x NY x NZ, row-major, read.
// q: NX x NY x NZ, row-major, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void column_diffusion_fp64(const double *kappa, double *q, const int64_t NX,
                                      const int64_t NY, const int64_t NZ, const double dt,
                                      uint8_t *workspace, const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(kappa, q, NX, NY, NZ, dt, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("column_diffusion_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("column_diffusion_numpy.py:4: RuntimeError: there is no CUDA device, or "
              "its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("column_diffusion_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("column_diffusion_numpy.py:8: IndexError: index 0 is out of bounds for an"
              " axis of length NZ\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
