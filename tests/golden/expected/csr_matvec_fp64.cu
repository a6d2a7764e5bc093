// ndport-generated from csr_matvec_numpy.py; delete this line to keep your edits.
//
// y = A x, for a matrix in compressed sparse rows.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c csr_matvec_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cub/warp/warp_reduce.cuh>
#include <cuda_runtime.h>
#include <type_traits>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

__host__ __device__ inline int64_t wrap_i64(int64_t i, int64_t extent) {
    return i < 0 ? i + extent : i;
}

struct max_i64_op {
    __host__ __device__ int64_t operator()(int64_t a, int64_t b) const {
        return max_i64(a, b);
    }
};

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

__device__ inline int64_t block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ inline int64_t lanes() { return blockDim.x * blockDim.y * blockDim.z; }

// Gives every thread of the block the combination of all their values.
template <class T, class Combine> __device__ T block_reduce(T value, Combine combine) {
    if constexpr (std::is_same_v<T, bool>) {
        if (combine(true, true)) return combine(true,
                                                false) ? __syncthreads_or(
            value) : __syncthreads_and(value);
    }
    __shared__ typename cub::WarpReduce<T>::TempStorage storage[32];
    __shared__ cub::Uninitialized<T> by_warp[32];
    const int warp = lane() / 32, warps = lanes() / 32;
    value = cub::WarpReduce<T>(storage[warp]).Reduce(value, combine);
    __syncthreads();  // until all have read the last call's result
    if (lane() % 32 == 0) by_warp[warp].Alias() = value;
    __syncthreads();
    value = by_warp[0].Alias();
    for (int other = 1; other < warps; ++other) value = combine(value, by_warp[other].Alias());
    return value;
}

__device__ inline int64_t threads_x() { return int64_t(gridDim.x) * blockDim.x; }

__device__ inline int64_t thread_x() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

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

inline void wait_for_card() { check(cudaStreamSynchronize(card_stream)); }

// Combines pairwise what each block of a kernel has left in the mailbox.
template <class T, class Combine>
T combine_blocks(T start, T *values, int64_t count, Combine combine) {
    if (count == 0) return start;
    for (int64_t gap = 1; gap < count; gap *= 2) {
        for (int64_t i = 0; i + gap < count; i += 2 * gap) {
            values[i] = combine(values[i], values[i + gap]);
        }
    }
    return combine(start, values[0]);
}

// Memory of the host's in which a kernel can store. Reading it needs a wait, but no copy.
// One launch uses the first `bytes` of it, and the host reads them before the next.
inline uint8_t *mailbox(size_t bytes) {
    thread_local struct Pinned {
        void *data = nullptr;
        size_t bytes = 0;
        ~Pinned() { cudaFreeHost(data); }
    } box;
    if (bytes > box.bytes) {
        void *const old = box.data;
        box.data = nullptr, box.bytes = 0;
        check(cudaFreeHost(old));
        check(cudaHostAlloc(&box.data, bytes + 65536, cudaHostAllocPortable | cudaHostAllocMapped));
        box.bytes = bytes + 65536;
    }
    return (uint8_t *)box.data;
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

// csr_matvec_numpy.py:6: for row in range(y.shape[0]):
// csr_matvec_numpy.py:7: first, last = starts[row], starts[row + 1]
// csr_matvec_numpy.py:8: y[row] = np.sum(entries[first:last] * x[columns[first:last]])
constexpr Limits csr_matvec_line_6_limits{256, 256, 1, 1024, 0};
__global__ __launch_bounds__(csr_matvec_line_6_limits.block)
void csr_matvec_line_6(const int32_t *__restrict__ columns, const double *__restrict__ entries,
                       const int64_t *__restrict__ starts, const double *__restrict__ x,
                       double *__restrict__ y, int64_t *__restrict__ outcome_by_block,
                       const int64_t M, const int64_t N, const int64_t NNZ) {
    int64_t outcome = INT64_MIN;
    for (int64_t row = thread_x(); row < M; row += threads_x()) {
        const int64_t first = starts[row];
        const int64_t last = starts[row + 1];
        bool t = true;
        for (int64_t i = 0; i < min_i64(max_i64(wrap_i64(last, NNZ), 0), NNZ)
             - max_i64(wrap_i64(first, NNZ), 0); ++i) {
            const int64_t t2 = int64_t(columns[i + max_i64(wrap_i64(first, NNZ), 0)]);
            t = t && t2 < N && t2 >= -N;
        }
        if (!t) {
            outcome = max_i64(outcome, 1);
            continue;
        }
        double t2 = 0.0;
        for (int64_t i = 0; i < min_i64(max_i64(wrap_i64(last, NNZ), 0), NNZ)
             - max_i64(wrap_i64(first, NNZ), 0); ++i) {
            t2 += entries[i + max_i64(wrap_i64(first, NNZ), 0)]
                * x[wrap_i64(int64_t(columns[i + max_i64(wrap_i64(first, NNZ), 0)]), N)];
        }
        y[row] = t2;
    }
    outcome = block_reduce(outcome, max_i64_op());
    if (lane() == 0) {
        outcome_by_block[block_id()] = outcome;
    }
}

static int32_t csr_matvec(const int32_t *columns, const double *entries, const int64_t *starts,
                          const double *x, double *y, const int64_t M, const int64_t N,
                          const int64_t NNZ) {
    int64_t outcome = 0;
    int64_t *const outcome_by_block = (int64_t *)mailbox(8192);
    const int64_t launched = launch(csr_matvec_line_6, thread_each(csr_matvec_line_6_limits, {M}),
                                    columns, entries, starts, x, y, outcome_by_block, M, N, NNZ);
    wait_for_card();
    outcome = combine_blocks(outcome, outcome_by_block, launched, max_i64_op());
    if (outcome == 1) return 1002;  // IndexError: an index is out of bounds for an axis of length N
    return 0;
}

// All pointers are the card's.
int32_t run_on_card(const int32_t *columns, const double *entries, const int64_t *starts,
                    const double *x, double *y, const int64_t M, const int64_t N, const int64_t NNZ,
                    uint8_t *workspace) {
    (void)workspace;
    int32_t status = 0;
    status = csr_matvec(columns, entries, starts, x, y, M, N, NNZ);
    return status;
}

Outcome run_checked(const int32_t *columns, const double *entries, const int64_t *starts,
                    const double *x, double *y, const int64_t M, const int64_t N, const int64_t NNZ,
                    uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<int32_t> device_columns(max_i64(NNZ, 0), columns);
    DeviceArray<double> device_entries(max_i64(NNZ, 0), entries);
    DeviceArray<int64_t> device_starts(max_i64(M + 1, 0), starts);
    DeviceArray<double> device_x(max_i64(N, 0), x);
    DeviceArray<double> device_y(max_i64(M, 0), y);
    const int32_t error_status = run_on_card(device_columns, device_entries, device_starts,
                                             device_x, device_y, M, N, NNZ, nullptr);
    if (error_status) return {error_status};
    device_y.copy_to(y);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t csr_matvec_fp64_workspace_size(const int64_t M, const int64_t N,
    const int64_t NNZ) {
    (void)M, (void)N, (void)NNZ;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void csr_matvec_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t csr_matvec_fp64_try(const int32_t *columns, const double *entries,
                                       const int64_t *starts, const double *x, double *y,
                                       const int64_t M, const int64_t N, const int64_t NNZ,
                                       uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(columns, entries, starts, x, y, M, N, NNZ, workspace,
                               workspace_size).code;
}

// columns: NNZ, read.
// entries: NNZ, read.
// starts: M + 1, read.
// x: N, read.
// y: M, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void csr_matvec_fp64(const int32_t *columns, const double *entries,
                                const int64_t *starts, const double *x, double *y, const int64_t M,
                                const int64_t N, const int64_t NNZ, uint8_t *workspace,
                                const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(columns, entries, starts, x, y, M, N, NNZ, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("csr_matvec_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("csr_matvec_numpy.py:4: RuntimeError: there is no CUDA device, or its "
              "driver is too old\n", stderr);
        break;
    case 1001:
        fputs("csr_matvec_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("csr_matvec_numpy.py:8: IndexError: an index is out of bounds for an axis"
              " of length N\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
