// ndport-generated from attention_numpy.py; delete this line to keep your edits.
//
// In each head, every token takes a mean of the values, weighted by how well keys match.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c attention_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cub/warp/warp_reduce.cuh>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <map>
#include <type_traits>
#include <utility>

namespace {
namespace ndport {

__host__ __device__ inline double max_f64(double a, double b) { return a > b || a != a ? a : b; }
__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

__host__ __device__ inline int64_t floordiv_i64(int64_t a, int64_t b) {
    if (b == 0) return 0;
    if (b == -1) return (int64_t)(0 - (uint64_t)a);
    const int64_t below = -(a < 0);  // all ones or none: flipping the bits of a gives -a - 1
    if (b > 0) return (int64_t)(((a ^ below) / b) ^ below);
    return (int64_t)(a / b - ((a % b != 0) & (a > 0)));
}

struct add_f64_op {
    __host__ __device__ double operator()(double a, double b) const {
        return a + b;
    }
};

struct max_f64_op {
    __host__ __device__ double operator()(double a, double b) const {
        return max_f64(a, b);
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

__device__ inline int64_t lanes() { return blockDim.x * blockDim.y * blockDim.z; }

// This thread's number in its block.
__device__ inline int64_t lane() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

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

__device__ inline int64_t block_count() { return gridDim.x; }

__device__ inline int64_t block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// This block's temporary: `start` bytes into shared memory, or else its own among the rows.
template <class T> __device__ T *own_row(T *rows, int64_t count, bool in_shared, int64_t start) {
    extern __shared__ __align__(16) uint8_t shared_rows[];
    return in_shared ? (T *)(shared_rows + start) : rows + blockIdx.x * count;
}

// The parameters of a nest. Within them, the shape of a launch follows the sizes of the call.
struct Limits {
    int block;  // threads in a block, a power of two from 32 on
    int block_x;  // of those, along the innermost loop
    int points;  // trips that each thread should take
    int grid;  // blocks; 0 for as many as cover the nest
    int shared;  // bytes of shared memory for a block's temporaries
};

// Making a handle takes longer than most calls, so each thread keeps one for each card.
template <class Handle, class Status> Handle library_handle(Status (*create)(Handle *),
    void (*check_status)(Status)) {
    thread_local std::map<int, Handle> handles;
    int device;
    check(cudaGetDevice(&device));
    if (!handles.count(device)) {
        Handle made;
        check_status(create(&made));
        handles[device] = made;
    }
    return handles[device];
}

inline void check_blas(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw Outcome{status == CUBLAS_STATUS_ALLOC_FAILED ? 1 : 1001, cublasGetStatusString(status)};
}

inline cublasHandle_t blas_handle() {
    const cublasHandle_t handle = library_handle(cublasCreate, check_blas);
    check_blas(cublasSetStream(handle, card_stream));
    return handle;
}

inline cublasOperation_t blas_operation(char flag) {
    return flag == 'N' ? CUBLAS_OP_N : flag == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

void gemm_batched_f64(char transa, char transb, int m, int64_t n, int k, double alpha,
                      const double *a, int lda, const double *b, int64_t ldb, double beta,
                      double *c, int64_t ldc, int64_t stride_a, int64_t stride_b, int64_t stride_c,
                      int64_t count) {
    // Where all products share `a`, columns and products can change places. Wide ones are faster.
    if (
        stride_a == 0 && transb == 'N' && count > n && stride_b >= k && stride_c >= m && k > 0 && m
        > 0) {
        std::swap(n, count), std::swap(ldb, stride_b), std::swap(ldc, stride_c);
    }
    check_blas(cublasDgemmStridedBatched_64(blas_handle(), blas_operation(transa),
                                            blas_operation(transb), m, n, k, (double *)&alpha,
                                            (const double *)a, lda, stride_a, (const double *)b,
                                            ldb, stride_b, (double *)&beta, (double *)c, ldc,
                                            stride_c, count));
}

// The product of some sizes, each with a margin for the neighbours that an index names.
template <int margin, class... Sizes> double index_bound(Sizes... sizes) {
    return ((fabs(double(sizes)) + margin) * ... * 1.0);
}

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

// Indices of 32 bits are quicker. Twice their bound must fit, as a last stride may double one.
template <class Narrow, class Wide, class... Arguments>
int64_t launch_either(double bound, Narrow narrow, Wide wide, Shape shape,
                      const Arguments &...arguments) {
    return bound < 1e9 ? launch(narrow, shape, arguments...) : launch(wide, shape, arguments...);
}

inline int64_t at_most(int64_t value, int64_t most) { return value < most ? value : most; }
inline int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

// The least power of two that covers the count, within bounds.
inline int covering(int64_t count, int least, int64_t most) {
    while (least < count && 2 * least <= most) least *= 2;
    return least;
}

// Blocks for a nest, with threads for inner loops of about `trips`. A block's temporaries take
// `bytes`, in shared memory if they fit, and else where there is room for `workers` blocks.
inline Shape block_each(Limits limits, int64_t points, int64_t trips, int64_t workers = INT32_MAX,
                        int64_t bytes = 0) {
    if (points <= 0) return {dim3(0), dim3(0)};
    const bool in_shared = bytes <= limits.shared;
    const int64_t blocks = at_most(limits.grid ? limits.grid : INT32_MAX,
                                   in_shared ? INT32_MAX : workers);
    const int threads = covering(points < 1024 ? trips : parts_of(trips, limits.points), 32,
                                 limits.block);
    return {dim3(at_most(points, blocks)), dim3(threads), in_shared ? size_t(bytes) : 0};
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

// attention_numpy.py:6: match = queries @ np.swapaxes(keys, 2, 3) / np.sqrt(queries.shape[3])
// attention_numpy.py:7: weights = np.exp(match - match.max(axis=3, keepdims=True))
// attention_numpy.py:8: out[:] = (weights / weights.sum(axis=3, keepdims=True)) @ values
constexpr Limits attention_line_8_limits{256, 256, 16, 0, 32768};
template <class Index>
__global__ __launch_bounds__(attention_line_8_limits.block)
void attention_line_8(double *match, double *tmp, double *weights_rows, const Index BATCH,
                      const Index HEADS, const Index TOKENS, const int64_t WIDTH) {
    double *const weights = own_row(weights_rows, TOKENS,
                                    8 * TOKENS <= attention_line_8_limits.shared, 0);
    for (Index point = block_id(); point < BATCH * max_i64(HEADS, 0) * max_i64(TOKENS, 0);
         point += Index(block_count())) {
        const Index i = point / TOKENS / HEADS;
        const Index j = point / TOKENS % HEADS;
        const Index k = point % TOKENS;
        double t = -HUGE_VAL;
        for (Index l = lane(); l < TOKENS; l += Index(lanes())) {
            match[((i * HEADS + j) * TOKENS + k) * TOKENS + l] /= sqrt(double(WIDTH));
            t = max_f64(t, match[((i * HEADS + j) * TOKENS + k) * TOKENS + l]);
        }
        t = block_reduce(t, max_f64_op());
        double t2 = 0.0;
        __syncthreads();
        for (Index l = lane(); l < TOKENS; l += Index(lanes())) {
            weights[l] = exp(match[((i * HEADS + j) * TOKENS + k) * TOKENS + l] - t);
            t2 += weights[l];
        }
        t2 = block_reduce(t2, add_f64_op());
        __syncthreads();
        for (Index l = lane(); l < TOKENS; l += Index(lanes())) {
            tmp[((i * HEADS + j) * TOKENS + k) * TOKENS + l] = weights[l] / t2;
        }
    }
}

static int32_t attention(const double *keys, double *out, const double *queries,
                         const double *values, double *match, double *tmp, double *weights_memory,
                         const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                         const int64_t WIDTH) {
    if (TOKENS > 2147483647 || WIDTH > 2147483647) return 1002;  // OverflowError at line 6
    if (TOKENS < 1) return 1003;  // ValueError: the maximum of an empty axis has no value
    gemm_batched_f64('T', 'N', TOKENS, TOKENS, WIDTH, 1.0, keys, max_i64(WIDTH, 1), queries,
                     max_i64(WIDTH, 1), 0.0, match, TOKENS, TOKENS * WIDTH, TOKENS * WIDTH,
                     TOKENS * TOKENS, BATCH * HEADS);
    const int64_t blocks =
        max_i64(min_i64(min_i64(BATCH * max_i64(HEADS, 0) * max_i64(TOKENS, 0),
                                268435456 / max_i64(8 * TOKENS, 1)), 1024), 1);
    double *const weights = weights_memory;
    launch_either(index_bound<3>(BATCH, HEADS, TOKENS, TOKENS), attention_line_8<int32_t>,
                  attention_line_8<int64_t>,
                  block_each(attention_line_8_limits,
                             BATCH * max_i64(HEADS, 0) * max_i64(TOKENS, 0), TOKENS, blocks,
                             8 * TOKENS), match, tmp, weights, BATCH, HEADS, TOKENS, WIDTH);
    gemm_batched_f64('N', 'N', WIDTH, TOKENS, TOKENS, 1.0, values, max_i64(WIDTH, 1), tmp, TOKENS,
                     0.0, out, max_i64(WIDTH, 1), TOKENS * WIDTH, TOKENS * TOKENS, TOKENS * WIDTH,
                     BATCH * HEADS);
    return 0;
}

int64_t temporary_bytes(const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                        const int64_t WIDTH) {
    (void)WIDTH;
    return padded(8 * max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                  * max_i64(TOKENS, 0))
        + padded(8 * max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                 * max_i64(TOKENS, 0))
        + padded(8
                 * max_i64(TOKENS * max_i64(
        min_i64(min_i64(BATCH * max_i64(HEADS, 0) * max_i64(TOKENS, 0),
                        floordiv_i64(268435456, max_i64(8 * TOKENS, 1))), 1024), 1), 0));
}

// All pointers are the card's.
int32_t run_on_card(const double *keys, double *out, const double *queries, const double *values,
                    const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                    const int64_t WIDTH, uint8_t *workspace) {
    double *const match = (double *)workspace;
    workspace += padded(8 * max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                        * max_i64(TOKENS, 0));
    double *const tmp = (double *)workspace;
    workspace += padded(8 * max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                        * max_i64(TOKENS, 0));
    double *const weights_memory = (double *)workspace;
    int32_t status = 0;
    status = attention(keys, out, queries, values, match, tmp, weights_memory, BATCH, HEADS, TOKENS,
                       WIDTH);
    return status;
}

Outcome run_checked(const double *keys, double *out, const double *queries, const double *values,
                    const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                    const int64_t WIDTH, uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_keys(max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                                    * max_i64(WIDTH, 0), keys);
    DeviceArray<double> device_out(max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                                   * max_i64(WIDTH, 0), out);
    DeviceArray<double> device_queries(max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                                       * max_i64(WIDTH, 0), queries);
    DeviceArray<double> device_values(max_i64(BATCH, 0) * max_i64(HEADS, 0) * max_i64(TOKENS, 0)
                                      * max_i64(WIDTH, 0), values);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(BATCH, HEADS, TOKENS, WIDTH));
    const int32_t error_status = run_on_card(device_keys, device_out, device_queries, device_values,
                                             BATCH, HEADS, TOKENS, WIDTH, own_workspace);
    if (error_status) return {error_status};
    device_out.copy_to(out);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t attention_fp64_workspace_size(const int64_t BATCH, const int64_t HEADS,
    const int64_t TOKENS, const int64_t WIDTH) {
    (void)BATCH, (void)HEADS, (void)TOKENS, (void)WIDTH;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void attention_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t attention_fp64_try(const double *keys, double *out, const double *queries,
                                      const double *values, const int64_t BATCH,
                                      const int64_t HEADS, const int64_t TOKENS,
                                      const int64_t WIDTH, uint8_t *workspace,
                                      const int64_t workspace_size) {
    return ndport::run_checked(keys, out, queries, values, BATCH, HEADS, TOKENS, WIDTH, workspace,
                               workspace_size).code;
}

// keys: BATCH x HEADS x TOKENS x WIDTH, row-major, read.
// out: BATCH x HEADS x TOKENS x WIDTH, row-major, read and written.
// queries: BATCH x HEADS x TOKENS x WIDTH, row-major, read.
// values: BATCH x HEADS x TOKENS x WIDTH, row-major, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void attention_fp64(const double *keys, double *out, const double *queries,
                               const double *values, const int64_t BATCH, const int64_t HEADS,
                               const int64_t TOKENS, const int64_t WIDTH, uint8_t *workspace,
                               const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(keys, out, queries, values, BATCH, HEADS, TOKENS, WIDTH, workspace,
                            workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("attention_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("attention_numpy.py:4: RuntimeError: there is no CUDA device, or its "
              "driver is too old\n", stderr);
        break;
    case 1001:
        fputs("attention_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("attention_numpy.py:6: OverflowError: a dimension of this product is too "
              "large for BLAS's 32-bit integers; turn BLAS off\n", stderr);
        break;
    case 1003:
        fputs("attention_numpy.py:7: ValueError: the maximum of an empty axis has no "
              "value\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
