// ndport-generated; delete this line to keep your edits.
//
// American puts on a Cox-Ross-Rubinstein tree with NT time levels.
//
// Going backwards, V = max(K - S, e^(-r dt) (p V_up + (1 - p) V_down)) with
// up = e^(vol sqrt(dt)). Delta is the difference quotient over the first level.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c binomial_american_put_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cooperative_groups.h>
#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline double max_f64(double a, double b) { return a > b || a != a ? a : b; }
__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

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

// This thread's number in its block.
__device__ inline int64_t lane() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline int64_t lanes() { return blockDim.x * blockDim.y * blockDim.z; }

// This block's temporary: `start` bytes into shared memory, or else its own among the rows.
template <class T> __device__ T *own_row(T *rows, int64_t count, bool in_shared, int64_t start) {
    extern __shared__ __align__(16) uint8_t shared_rows[];
    return in_shared ? (T *)(shared_rows + start) : rows + blockIdx.x * count;
}

// Waits for all threads of the kernel, and for their stores.
__device__ inline void grid_barrier() {
    if (gridDim.x == 1) __syncthreads();
    else cooperative_groups::this_grid().sync();
}

__device__ inline int64_t block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// The parameters of a nest. Within them, the shape of a launch follows the sizes of the call.
struct Limits {
    int block;  // threads in a block, a power of two from 32 on
    int block_x;  // of those, along the innermost loop
    int points;  // trips that each thread should take
    int grid;  // blocks; 0 for as many as cover the nest
    int shared;  // bytes of shared memory for a block's temporaries
};

inline void wait_for_card() { check(cudaStreamSynchronize(card_stream)); }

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

// Blocks for a kernel whose phases have at most so many points.
// A barrier costs more with each block, and least by far with only one.
inline Shape grid_for(Limits limits, int64_t points) {
    int card, processors, threads;
    check(cudaGetDevice(&card));
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card));
    check(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerBlock, card));
    threads = covering(points, 32, at_most(limits.block, threads));
    if (points <= 2 * threads) return {dim3(1), dim3(threads)};
    const int64_t covered = parts_of(points, threads);
    const int64_t rounds = parts_of(covered, limits.points * processors);
    return {dim3(at_most(at_most(covered, rounds * processors), limits.grid)), dim3(threads), 0,
        processors};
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

// binomial_american_put_numpy.py:17: for j in range(NT + 1):
// binomial_american_put_numpy.py:18: s[j] = spot[o] * up ** (NT - 2 * j)
__device__ void binomial_american_put_line_17(const double *spot, double *__restrict__ s,
    const int64_t NT, const int64_t o, const double up) {
    #pragma unroll 1
    for (int64_t j = thread_x(); j <= NT; j += threads_x()) {
        s[j] = spot[o] * pow(up, double(NT - 2 * j));
    }
}

// binomial_american_put_numpy.py:19: value[:] = np.maximum(strike[o] - s[:], 0.0)
__device__ void binomial_american_put_line_19(const double *s, double *__restrict__ tmp,
    const int64_t NT, const double t) {
    #pragma unroll 1
    for (int64_t i = thread_x(); i <= NT; i += threads_x()) {
        tmp[i] = t - s[i];
    }
}

// binomial_american_put_numpy.py:19: value[:] = np.maximum(strike[o] - s[:], 0.0)
__device__ void binomial_american_put_line_19_2(const double *tmp, double *__restrict__ tmp2,
    const int64_t NT) {
    #pragma unroll 1
    for (int64_t i = thread_x(); i <= NT; i += threads_x()) {
        tmp2[i] = max_f64(tmp[i], 0.0);
    }
}

// binomial_american_put_numpy.py:19: value[:] = np.maximum(strike[o] - s[:], 0.0)
__device__ void binomial_american_put_line_19_3(double *__restrict__ value, const double *tmp,
    const int64_t NT) {
    #pragma unroll 1
    for (int64_t i = thread_x(); i <= NT; i += threads_x()) {
        value[i] = tmp[i];
    }
}

// binomial_american_put_numpy.py:20: for n in range(NT, 0, -1):
// binomial_american_put_numpy.py:21: if n == 1:
// binomial_american_put_numpy.py:22: delta[o] = (value[0] - value[1]) / (s[0] - s[1])
// binomial_american_put_numpy.py:23: s[:n] = s[:n] / up
// binomial_american_put_numpy.py:24: value[:n] = disc * (p * value[:n] + (1.0 - p) * value[1:...
// binomial_american_put_numpy.py:25: value[:n] = np.maximum(value[:n], strike[o] - s[:n])
__device__ void binomial_american_put_line_20(double *delta, const double *strike, double *s,
    double *value, double *tmp_rows, double *tmp_rows_2, double *tmp_rows_3, double *tmp_rows_4,
    double *tmp_rows_5, double *tmp_rows_6, double *tmp_rows_7, int64_t *outcome_cell,
    const int64_t NT, const int64_t o, const double up, const double disc, const double p) {
    double *const tmp = own_row(tmp_rows, max_i64(NT, 0), false, 0);
    double *const tmp2 = own_row(tmp_rows_2, max_i64(NT, 0), false, 8 * max_i64(NT, 0));
    double *const tmp3 = own_row(tmp_rows_3, max_i64(NT, 0), false, 16 * max_i64(NT, 0));
    double *const tmp4 = own_row(tmp_rows_4, max_i64(NT, 0), false, 24 * max_i64(NT, 0));
    double *const tmp5 = own_row(tmp_rows_5, max_i64(NT, 0), false, 32 * max_i64(NT, 0));
    double *const tmp6 = own_row(tmp_rows_6, max_i64(NT, 0), false, 40 * max_i64(NT, 0));
    double *const tmp7 = own_row(tmp_rows_7, max_i64(NT, 0), false, 48 * max_i64(NT, 0));
    int64_t outcome = 0;
    for (int64_t n = NT; n > 0; --n) {
        __syncthreads();
        if (n == 1) {
            if (lane() == 0) {
                delta[o] = (value[0] - value[1]) / (s[0] - s[1]);
            }
        }
        if (!(double(n) < 1e+17)) {
            outcome = max_i64(outcome, 1);
            break;
        }
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp[i] = s[i] / up;
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            s[i] = tmp[i];
        }
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp2[i] = p * value[i];
        }
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp3[i] = (1.0 - p) * value[i + 1];
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp4[i] = tmp2[i] + tmp3[i];
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp5[i] = disc * tmp4[i];
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            value[i] = tmp5[i];
        }
        const double t = strike[o];
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp6[i] = t - s[i];
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            tmp7[i] = max_f64(value[i], tmp6[i]);
        }
        __syncthreads();
        for (int64_t i = lane(); i < n; i += lanes()) {
            value[i] = tmp7[i];
        }
    }
    if (lane() == 0) {
        outcome_cell[0] = outcome;
    }
}

// binomial_american_put_numpy.py:26: price[o] = value[0]
__device__ void binomial_american_put_line_26(double *price, const double *value, const int64_t o) {
    price[o] = value[0];
}

// binomial_american_put_numpy.py:12: for o in range(NOPT):
// binomial_american_put_numpy.py:13: dt = expiry[o] / NT
// binomial_american_put_numpy.py:14: up = np.exp(vol[o] * np.sqrt(dt))
// binomial_american_put_numpy.py:15: disc = np.exp(-rate * dt)
// ...
// binomial_american_put_numpy.py:26: price[o] = value[0]
constexpr Limits binomial_american_put_from_line_12_limits{512, 512, 4, 1024, 0};
__global__ __launch_bounds__(binomial_american_put_from_line_12_limits.block)
void binomial_american_put_from_line_12(double *delta, const double *expiry, double *price,
    const double *spot, const double *strike, const double *vol, double *s, double *value,
    double *tmp, double *tmp2, double *tmp3, double *tmp4, double *tmp5, double *scratch,
    double *scratch_2, int64_t *outcome_cell, int64_t *outcome_cell_2, const int64_t NOPT,
    const int64_t NT, const double rate, const int64_t first_step) {
    int64_t outcome = 0;
    for (int64_t o = first_step; o < min_i64(first_step + 256, NOPT); ++o) {
        const double dt = expiry[o] / double(NT);
        const double up = exp(vol[o] * sqrt(dt));
        const double disc = exp(-rate * dt);
        const double p = (1.0 / disc - 1.0 / up) / (up - 1.0 / up);
        binomial_american_put_line_17(spot, s, NT, o, up);
        const double t = strike[o];
        double *const tmp6 = scratch;
        grid_barrier();
        binomial_american_put_line_19(s, tmp6, NT, t);
        double *const tmp7 = scratch_2;
        grid_barrier();
        binomial_american_put_line_19_2(tmp6, tmp7, NT);
        grid_barrier();
        binomial_american_put_line_19_3(value, tmp7, NT);
        double *const tmp8 = scratch;
        double *const tmp9 = scratch_2;
        grid_barrier();
        if (block_id() == 0) {
            binomial_american_put_line_20(delta, strike, s, value, tmp8, tmp9, tmp, tmp2, tmp3,
                                          tmp4, tmp5, outcome_cell, NT, o, up, disc, p);
        }
        grid_barrier();
        int64_t outcome_2 = outcome_cell[0];
        if (outcome_2 == 1) {
            outcome = max_i64(outcome, 1);
            break;
        }
        if (NT <= -1) {
            outcome = max_i64(outcome, 2);
            break;
        }
        if (thread_x() == 0) {
            binomial_american_put_line_26(price, value, o);
        }
    }
    if (thread_x() == 0) {
        outcome_cell_2[0] = outcome;
    }
}

static int32_t binomial_american_put(double *delta, const double *expiry, double *price,
                                     const double *spot, const double *strike, const double *vol,
                                     double *s, double *value, double *scratch, double *scratch_2,
                                     double *tmp, double *tmp2, double *tmp3, double *tmp4,
                                     double *tmp5, uint8_t *cells, const int64_t NOPT,
                                     const int64_t NT, const double rate) {
    if (NT < -1) return 1002;  // ValueError: the extent NT + 1 is negative
    if (!(double(NT + 1) < 1e+17)) return 1003;  // MemoryError: the array is too big
    for (int64_t first_step = 0; first_step < NOPT; first_step += 256) {
        int64_t *const outcome_cell = (int64_t *)(cells);
        int64_t *const outcome_cell_2 = (int64_t *)mailbox(16);
        launch(binomial_american_put_from_line_12,
               grid_for(binomial_american_put_from_line_12_limits, max_i64(NT + 1, 512)), delta,
               expiry, price, spot, strike, vol, s, value, tmp, tmp2, tmp3, tmp4, tmp5, scratch,
               scratch_2, outcome_cell, outcome_cell_2, NOPT, NT, rate, first_step);
        wait_for_card();
        int64_t outcome = outcome_cell_2[0];
        if (outcome == 1) return 1004;  // MemoryError: the array is too big
        if (outcome == 2) return 1005;  // IndexError at line 26
    }
    return 0;
}

int64_t temporary_bytes(const int64_t NOPT, const int64_t NT, const double rate) {
    (void)NOPT, (void)rate;
    return padded(8 * max_i64(NT + 1, 0)) + padded(8 * max_i64(NT + 1, 0))
        + padded(8 * max_i64(NT + 1, 0)) + padded(8 * max_i64(NT + 1, 0))
        + padded(8 * max_i64(NT, 0)) + padded(8 * max_i64(NT, 0)) + padded(8 * max_i64(NT, 0))
        + padded(8 * max_i64(NT, 0)) + padded(8 * max_i64(NT, 0)) + padded(16);
}

// All pointers are the card's.
int32_t run_on_card(double *delta, const double *expiry, double *price, const double *spot,
                    const double *strike, const double *vol, const int64_t NOPT, const int64_t NT,
                    const double rate, uint8_t *workspace) {
    double *const s = (double *)workspace;
    workspace += padded(8 * max_i64(NT + 1, 0));
    double *const value = (double *)workspace;
    workspace += padded(8 * max_i64(NT + 1, 0));
    double *const scratch = (double *)workspace;
    workspace += padded(8 * max_i64(NT + 1, 0));
    double *const scratch_2 = (double *)workspace;
    workspace += padded(8 * max_i64(NT + 1, 0));
    double *const tmp = (double *)workspace;
    workspace += padded(8 * max_i64(NT, 0));
    double *const tmp2 = (double *)workspace;
    workspace += padded(8 * max_i64(NT, 0));
    double *const tmp3 = (double *)workspace;
    workspace += padded(8 * max_i64(NT, 0));
    double *const tmp4 = (double *)workspace;
    workspace += padded(8 * max_i64(NT, 0));
    double *const tmp5 = (double *)workspace;
    workspace += padded(8 * max_i64(NT, 0));
    uint8_t *const cells = (uint8_t *)workspace;
    int32_t status = 0;
    if (!(fabs(double(NT)) < 3e+18)) return 1006;  // OverflowError: the arguments are too large
    status = binomial_american_put(delta, expiry, price, spot, strike, vol, s, value, scratch,
                                   scratch_2, tmp, tmp2, tmp3, tmp4, tmp5, cells, NOPT, NT, rate);
    return status;
}

Outcome run_checked(double *delta, const double *expiry, double *price, const double *spot,
                    const double *strike, const double *vol, const int64_t NOPT, const int64_t NT,
                    const double rate, uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_delta(max_i64(NOPT, 0), delta);
    DeviceArray<double> device_expiry(max_i64(NOPT, 0), expiry);
    DeviceArray<double> device_price(max_i64(NOPT, 0), price);
    DeviceArray<double> device_spot(max_i64(NOPT, 0), spot);
    DeviceArray<double> device_strike(max_i64(NOPT, 0), strike);
    DeviceArray<double> device_vol(max_i64(NOPT, 0), vol);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(NOPT, NT, rate));
    const int32_t error_status = run_on_card(device_delta, device_expiry, device_price, device_spot,
                                             device_strike, device_vol, NOPT, NT, rate,
                                             own_workspace);
    if (error_status) return {error_status};
    device_delta.copy_to(delta);
    device_price.copy_to(price);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t binomial_american_put_fp64_workspace_size(const int64_t NOPT, const int64_t NT,
    const double rate) {
    (void)NOPT, (void)NT, (void)rate;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void binomial_american_put_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t binomial_american_put_fp64_try(double *delta, const double *expiry,
    double *price, const double *spot, const double *strike, const double *vol, const int64_t NOPT,
    const int64_t NT, const double rate, uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(delta, expiry, price, spot, strike, vol, NOPT, NT, rate, workspace,
                               workspace_size).code;
}

// delta: NOPT, read and written.
// expiry: NOPT, read.
// price: NOPT, read and written.
// spot: NOPT, read.
// strike: NOPT, read.
// vol: NOPT, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void binomial_american_put_fp64(double *delta, const double *expiry, double *price,
                                           const double *spot, const double *strike,
                                           const double *vol, const int64_t NOPT, const int64_t NT,
                                           const double rate, uint8_t *workspace,
                                           const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(delta, expiry, price, spot, strike, vol, NOPT, NT, rate, workspace,
                            workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("binomial_american_put_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("binomial_american_put_numpy.py:4: RuntimeError: there is no CUDA device,"
              " or its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("binomial_american_put_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("binomial_american_put_numpy.py:10: ValueError: the extent NT + 1 is "
              "negative\n", stderr);
        break;
    case 1003:
        fputs("binomial_american_put_numpy.py:10: the array is too big\n", stderr);
        break;
    case 1004:
        fputs("binomial_american_put_numpy.py:23: the array is too big\n", stderr);
        break;
    case 1005:
        fputs("binomial_american_put_numpy.py:26: IndexError: index 0 is out of bounds "
              "for an axis of length NT + 1\n", stderr);
        break;
    case 1006:
        fputs("binomial_american_put_numpy.py:4: OverflowError: the arguments are too "
              "large\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
