// ndport-generated from dtw_banded_numpy.py; delete this line to keep your edits.
//
// Dynamic time warping of two multivariate series inside a slanted band.
//
// C[i, j] = |a_i - b_j| + min(C[i-1, j-1], C[i-1, j], C[i, j-1]). The optimal path is
// traced back; matched[i] is the mean index in b that is aligned with sample i of a.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c dtw_banded_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

__host__ __device__ inline int64_t add_i64(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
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

__device__ inline int64_t threads_y() { return gridDim.y * blockDim.y; }

__device__ inline int64_t thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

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

// Memory for a part that runs on the host.
template <class T> class HostArray {
public:
    explicit HostArray(int64_t count) { resize(count); }
    HostArray(const HostArray &) = delete;
    ~HostArray() { free(data); }
    operator T *() const { return data; }
    int64_t size() const { return length; }
    void resize(int64_t count) {
        if (count > PTRDIFF_MAX / (int64_t)sizeof(T)) throw Outcome{1};
        free(data);
        length = count > 0 ? count : 0;
        if (!(data = (T *)malloc(length * sizeof(T) + 1))) throw Outcome{1};
    }

private:
    T *data = nullptr;
    int64_t length = 0;
};

inline int64_t padded(int64_t bytes) { return (bytes + 255) / 256 * 256; }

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

// dtw_banded_numpy.py:11: hits = np.zeros((NA,), dtype=np.int64)
constexpr Limits dtw_banded_line_11_limits{128, 128, 4, 0, 0};
__global__ __launch_bounds__(dtw_banded_line_11_limits.block)
void dtw_banded_line_11(int64_t *__restrict__ hits, const int64_t NA) {
    for (int64_t i = thread_x(); i < NA; i += threads_x()) {
        hits[i] = 0;
    }
}

// dtw_banded_numpy.py:12: cost[:, :] = np.inf
constexpr Limits dtw_banded_line_12_limits{128, 128, 8, 0, 0};
__global__ __launch_bounds__(dtw_banded_line_12_limits.block)
void dtw_banded_line_12(double *__restrict__ cost, const int64_t NA, const int64_t NB) {
    #pragma unroll 1
    for (int64_t first = dtw_banded_line_12_limits.points * thread_y(); first <= NA;
         first += dtw_banded_line_12_limits.points * threads_y()) {
        #pragma unroll 1
        for (int64_t i = thread_x(); i <= NB; i += threads_x()) {
            for_tile<int64_t, dtw_banded_line_12_limits.points>(first, NA + 1,
                [&](const int64_t row) {
                cost[row * (NB + 1) + i] = HUGE_VAL;
            });
        }
    }
}

// dtw_banded_numpy.py:13: cost[0, 0] = 0.0
__global__ void dtw_banded_line_13(double *cost) {
    cost[0] = 0.0;
}

// dtw_banded_numpy.py:21: distance[0] = cost[NA, NB]
__global__ void dtw_banded_line_21(double *distance, const double *cost, const int64_t NA,
                                   const int64_t NB) {
    distance[0] = cost[NA * (NB + 1) + NB];
}

// dtw_banded_numpy.py:22: matched[:] = 0.0
constexpr Limits dtw_banded_line_22_limits{128, 128, 4, 0, 0};
__global__ __launch_bounds__(dtw_banded_line_22_limits.block)
void dtw_banded_line_22(double *__restrict__ matched, const int64_t NA) {
    for (int64_t i = thread_x(); i < NA; i += threads_x()) {
        matched[i] = 0.0;
    }
}

// dtw_banded_numpy.py:25: while p > 0 and q > 0:
// dtw_banded_numpy.py:26: matched[p - 1] += q - 1
// dtw_banded_numpy.py:27: hits[p - 1] += 1
// dtw_banded_numpy.py:28: if cost[p - 1, q - 1] <= cost[p - 1, q] and cost[p - 1, q - 1] <= c...
// dtw_banded_numpy.py:31: elif cost[p - 1, q] <= cost[p, q - 1]:
__global__ void dtw_banded_line_25(double *matched, const double *cost, int64_t *hits,
                                   int64_t *outcome_cell, const int64_t NA, const int64_t NB,
                                   int64_t p, int64_t q) {
    int64_t outcome = 0;
    while (p > 0 && q > 0) {
        if (p > NA) {
            outcome = max_i64(outcome, 1);
            break;
        }
        matched[p - 1] += double(q - 1);
        hits[p - 1] = add_i64(hits[p - 1], 1);
        if (q >= NB + 2) {
            outcome = max_i64(outcome, 2);
            break;
        }
        if (q > NB) {
            outcome = max_i64(outcome, 3);
            break;
        }
        if (cost[(p - 1) * (NB + 1) + q - 1] <= cost[(p - 1) * (NB + 1) + q]
            && cost[(p - 1) * (NB + 1) + q - 1] <= cost[p * (NB + 1) + q - 1]) {
            p -= 1;
            q -= 1;
        } else if (cost[(p - 1) * (NB + 1) + q] <= cost[p * (NB + 1) + q - 1]) {
            p -= 1;
        } else {
            q -= 1;
        }
    }
    outcome_cell[0] = outcome;
}

// dtw_banded_numpy.py:35: matched[:] = matched[:] / hits[:]
constexpr Limits dtw_banded_line_35_limits{128, 128, 4, 0, 0};
__global__ __launch_bounds__(dtw_banded_line_35_limits.block)
void dtw_banded_line_35(double *__restrict__ matched, const int64_t *__restrict__ hits,
                        const int64_t NA) {
    for (int64_t i = thread_x(); i < NA; i += threads_x()) {
        matched[i] /= double(hits[i]);
    }
}

static int32_t dtw_banded(const double *a, const double *b, double *distance, double *matched,
                          int64_t *hits, double *cost, const int64_t D, const int64_t NA,
                          const int64_t NB, const int64_t radius) {
    launch(dtw_banded_line_11, thread_each(dtw_banded_line_11_limits, {NA}), hits, NA);
    launch(dtw_banded_line_12, thread_each(dtw_banded_line_12_limits, {NB + 1, NA + 1}), cost, NA,
           NB);
    launch(dtw_banded_line_13, Shape(), cost);
    HostArray<double> host_a(NA * D);
    HostArray<double> host_b(NB * D);
    HostArray<double> host_cost((NA + 1) * (NB + 1));
    transfer<double>(host_a, a, host_a.size());
    transfer<double>(host_b, b, host_b.size());
    transfer<double>(host_cost, cost, host_cost.size());
    for (int64_t i = 1; i <= NA; ++i) {
        const int64_t centre = i * NB / NA;
        for (int64_t j = max_i64(centre - radius, 1); j <= min_i64(radius + centre, NB); ++j) {
            double s = 0.0;
            for (int64_t k = 0; k < D; ++k) {
                const double t = host_a[(i - 1) * D + k] - host_b[(j - 1) * D + k];
                s += t * t;
            }
            const double t = host_cost[(i - 1) * (NB + 1) + j - 1];
            const double t2 = host_cost[(i - 1) * (NB + 1) + j];
            const double t3 = host_cost[i * (NB + 1) + j - 1];
            const double t4 = t3 < t2 ? t3 : t2;
            host_cost[i * (NB + 1) + j] = sqrt(s) + (t4 < t ? t4 : t);
        }
    }
    transfer<double>(cost, host_cost, host_cost.size());
    launch(dtw_banded_line_21, Shape(), distance, cost, NA, NB);
    launch(dtw_banded_line_22, thread_each(dtw_banded_line_22_limits, {NA}), matched, NA);
    int64_t p = NA;
    int64_t q = NB;
    int64_t *const outcome_cell = (int64_t *)mailbox(16);
    launch(dtw_banded_line_25, Shape(), matched, cost, hits, outcome_cell, NA, NB, p, q);
    wait_for_card();
    int64_t outcome = outcome_cell[0];
    if (outcome == 1) return 1002;  // IndexError at line 26
    if (outcome == 2) return 1003;  // IndexError at line 28
    if (outcome == 3) return 1004;  // IndexError at line 28
    launch(dtw_banded_line_35, thread_each(dtw_banded_line_35_limits, {NA}), matched, hits, NA);
    return 0;
}

int64_t temporary_bytes(const int64_t D, const int64_t NA, const int64_t NB, const int64_t radius) {
    (void)D, (void)radius;
    return padded(8 * max_i64(NA, 0)) + padded(8 * max_i64(NA + 1, 0) * max_i64(NB + 1, 0));
}

// All pointers are the card's.
int32_t run_on_card(const double *a, const double *b, double *distance, double *matched,
                    const int64_t D, const int64_t NA, const int64_t NB, const int64_t radius,
                    uint8_t *workspace) {
    int64_t *const hits = (int64_t *)workspace;
    workspace += padded(8 * max_i64(NA, 0));
    double *const cost = (double *)workspace;
    int32_t status = 0;
    if (!(fabs(double(radius)) < 1e+18 && double(NA) * double(NB) < 1e+18)) return 1005;
    status = dtw_banded(a, b, distance, matched, hits, cost, D, NA, NB, radius);
    return status;
}

Outcome run_checked(const double *a, const double *b, double *distance, double *matched,
                    const int64_t D, const int64_t NA, const int64_t NB, const int64_t radius,
                    uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_a(max_i64(NA, 0) * max_i64(D, 0), a);
    DeviceArray<double> device_b(max_i64(NB, 0) * max_i64(D, 0), b);
    DeviceArray<double> device_distance(1, distance);
    DeviceArray<double> device_matched(max_i64(NA, 0), matched);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(D, NA, NB, radius));
    const int32_t error_status = run_on_card(device_a, device_b, device_distance, device_matched, D,
                                             NA, NB, radius, own_workspace);
    if (error_status) return {error_status};
    device_distance.copy_to(distance);
    device_matched.copy_to(matched);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t dtw_banded_fp64_workspace_size(const int64_t D, const int64_t NA,
    const int64_t NB, const int64_t radius) {
    (void)D, (void)NA, (void)NB, (void)radius;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void dtw_banded_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t dtw_banded_fp64_try(const double *a, const double *b, double *distance,
                                       double *matched, const int64_t D, const int64_t NA,
                                       const int64_t NB, const int64_t radius, uint8_t *workspace,
                                       const int64_t workspace_size) {
    return ndport::run_checked(a, b, distance, matched, D, NA, NB, radius, workspace,
                               workspace_size).code;
}

// a: NA x D, row-major, read.
// b: NB x D, row-major, read.
// distance: 1, read and written.
// matched: NA, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void dtw_banded_fp64(const double *a, const double *b, double *distance, double *matched,
                                const int64_t D, const int64_t NA, const int64_t NB,
                                const int64_t radius, uint8_t *workspace,
                                const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(a, b, distance, matched, D, NA, NB, radius, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("dtw_banded_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("dtw_banded_numpy.py:4: RuntimeError: there is no CUDA device, or its "
              "driver is too old\n", stderr);
        break;
    case 1001:
        fputs("dtw_banded_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("dtw_banded_numpy.py:26: IndexError: index p - 1 is out of bounds for an "
              "axis of length NA\n", stderr);
        break;
    case 1003:
        fputs("dtw_banded_numpy.py:28: IndexError: index q - 1 is out of bounds for an "
              "axis of length NB + 1\n", stderr);
        break;
    case 1004:
        fputs("dtw_banded_numpy.py:28: IndexError: index q is out of bounds for an axis"
              " of length NB + 1\n", stderr);
        break;
    case 1005:
        fputs("dtw_banded_numpy.py:4: OverflowError: the arguments are too large\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
