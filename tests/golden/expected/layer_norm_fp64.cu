// ndport-generated from layer_norm_numpy.py; delete this line to keep your edits.
//
// Scale each row to mean 0 and variance 1, then apply a gain and a bias.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c layer_norm_fp64.cu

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

// layer_norm_numpy.py:6: centred = x - np.mean(x, axis=1, keepdims=True)
// layer_norm_numpy.py:7: variance = np.mean(centred**2, axis=1, keepdims=True)
// layer_norm_numpy.py:8: out[:, :] = gain * centred / np.sqrt(variance + eps) + bias
constexpr Limits layer_norm_line_8_limits{256, 256, 16, 0, 32768};
template <class Index>
__global__ __launch_bounds__(layer_norm_line_8_limits.block)
void layer_norm_line_8(const double *__restrict__ bias, const double *__restrict__ gain,
                       double *out, const double *__restrict__ x, double *centred_rows,
                       const Index TOKENS, const Index WIDTH, const double eps) {
    double *const centred = own_row(centred_rows, WIDTH,
                                    8 * WIDTH <= layer_norm_line_8_limits.shared, 0);
    for (Index i = block_id(); i < TOKENS; i += Index(block_count())) {
        double t = 0.0;
        for (Index j = lane(); j < WIDTH; j += Index(lanes())) {
            t += x[i * WIDTH + j];
        }
        t = block_reduce(t, add_f64_op());
        const double t2 = t / double(WIDTH);
        double t3 = 0.0;
        __syncthreads();
        for (Index j = lane(); j < WIDTH; j += Index(lanes())) {
            centred[j] = x[i * WIDTH + j] - t2;
            t3 += centred[j] * centred[j];
        }
        t3 = block_reduce(t3, add_f64_op());
        const double variance = t3 / double(WIDTH);
        const double t4 = sqrt(variance + eps);
        __syncthreads();
        for (Index j = lane(); j < WIDTH; j += Index(lanes())) {
            out[i * WIDTH + j] = gain[j] * centred[j] / t4 + bias[j];
        }
    }
}

static void layer_norm(const double *bias, const double *gain, double *out, const double *x,
                       double *centred_memory, const int64_t TOKENS, const int64_t WIDTH,
                       const double eps) {
    const int64_t blocks = max_i64(min_i64(min_i64(268435456 / max_i64(8 * WIDTH, 1), TOKENS),
                                           1024), 1);
    double *const centred = centred_memory;
    launch_either(index_bound<9>(TOKENS, WIDTH), layer_norm_line_8<int32_t>,
                  layer_norm_line_8<int64_t>,
                  block_each(layer_norm_line_8_limits, TOKENS, WIDTH, blocks, 8 * WIDTH), bias,
                  gain, out, x, centred, TOKENS, WIDTH, eps);
}

int64_t temporary_bytes(const int64_t TOKENS, const int64_t WIDTH, const double eps) {
    (void)eps;
    return padded(8
                  * max_i64(WIDTH * max_i64(
        min_i64(min_i64(floordiv_i64(268435456, max_i64(8 * WIDTH, 1)), TOKENS), 1024), 1), 0));
}

// All pointers are the card's.
int32_t run_on_card(const double *bias, const double *gain, double *out, const double *x,
                    const int64_t TOKENS, const int64_t WIDTH, const double eps,
                    uint8_t *workspace) {
    double *const centred_memory = (double *)workspace;
    layer_norm(bias, gain, out, x, centred_memory, TOKENS, WIDTH, eps);
    return 0;
}

Outcome run_checked(const double *bias, const double *gain, double *out, const double *x,
                    const int64_t TOKENS, const int64_t WIDTH, const double eps, uint8_t *workspace,
                    const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_bias(max_i64(WIDTH, 0), bias);
    DeviceArray<double> device_gain(max_i64(WIDTH, 0), gain);
    DeviceArray<double> device_out(max_i64(TOKENS, 0) * max_i64(WIDTH, 0), out);
    DeviceArray<double> device_x(max_i64(TOKENS, 0) * max_i64(WIDTH, 0), x);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(TOKENS, WIDTH, eps));
    const int32_t error_status = run_on_card(device_bias, device_gain, device_out, device_x, TOKENS,
                                             WIDTH, eps, own_workspace);
    if (error_status) return {error_status};
    device_out.copy_to(out);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t layer_norm_fp64_workspace_size(const int64_t TOKENS, const int64_t WIDTH,
    const double eps) {
    (void)TOKENS, (void)WIDTH, (void)eps;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void layer_norm_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t layer_norm_fp64_try(const double *bias, const double *gain, double *out,
                                       const double *x, const int64_t TOKENS, const int64_t WIDTH,
                                       const double eps, uint8_t *workspace,
                                       const int64_t workspace_size) {
    return ndport::run_checked(bias, gain, out, x, TOKENS, WIDTH, eps, workspace,
                               workspace_size).code;
}

// bias: WIDTH, read.
// gain: WIDTH, read.
// out: TOKENS x WIDTH, row-major, read and written.
// x: TOKENS x WIDTH, row-major, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void layer_norm_fp64(const double *bias, const double *gain, double *out,
                                const double *x, const int64_t TOKENS, const int64_t WIDTH,
                                const double eps, uint8_t *workspace,
                                const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(bias, gain, out, x, TOKENS, WIDTH, eps, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("layer_norm_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("layer_norm_numpy.py:4: RuntimeError: there is no CUDA device, or its "
              "driver is too old\n", stderr);
        break;
    case 1001:
        fputs("layer_norm_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
