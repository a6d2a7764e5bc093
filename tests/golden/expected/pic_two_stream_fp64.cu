// ndport-generated from pic_two_stream_numpy.py; delete this line to keep your edits.
//
// Electrostatic 1-D particle-in-cell steps: electrons on a fixed ion background.
//
// Charge is deposited with linear weights, dE/dx = rho is integrated by a running sum
// with zero mean field, and particles move by leapfrog in a periodic domain.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c pic_two_stream_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cooperative_groups.h>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda_runtime.h>
#include <type_traits>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
__host__ __device__ inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

__host__ __device__ inline int64_t mod_i64(int64_t a, int64_t b) {
    if (b > 0 && (b & (b - 1)) == 0) return a & (b - 1);  // a power of two
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return (int64_t)(rest + (b & -((rest != 0) & ((rest ^ b) < 0))));
}

__host__ __device__ inline int64_t add_i64(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

__host__ __device__ inline int64_t trunc_i64(double x) {
    // Out of range gives the lowest value. As a constant, that would draw warnings in a subscript.
    return (int64_t)(fabs(x) < 0x1p63 ? x : copysign(0.0, 1 - x) - 0x1p63);
}

__host__ __device__ inline int64_t wrap_i64(int64_t i, int64_t extent) {
    return i < 0 ? i + extent : i;
}

// The C library's is exact too, but takes a step for each bit of the quotient.
__host__ __device__ inline double fmod_f64(double a, double b) {
#ifdef __FP_FAST_FMA
    const double x = fabs(a), y = fabs(b), quotient = trunc(x / y);
    if (quotient < 4503599627370496.0 && y < (double)INFINITY) {
        const double rest = __builtin_fma(-quotient, y, x);
        return copysign(rest < 0 ? rest + y : rest, a);  // x / y may have been rounded up
    }
#endif
    return fmod(a, b);
}

__host__ __device__ inline double mod_f64(double a, double b) {
    const double rest = fmod_f64(a, b);
    if (rest == 0) return copysign(0.0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

struct and_b8_op {
    __host__ __device__ bool operator()(bool a, bool b) const {
        return a && b;
    }
};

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

constexpr int tally_words = 4096;

// Outside the template, or each type would have its own, and two would not fit.
__device__ inline uint64_t *tally_memory() {
    __shared__ uint64_t words[tally_words];
    return words;
}

// Many threads that add to few elements would queue at each. So a block adds to copies in shared
// memory, if there is room for one. A kernel's `tallies` arrays divide that room.
template <class T> struct Tally {
    T *copies;
    int count, repeats;

    __device__ Tally(int64_t elements, int which, int tallies) {
        const int words = tally_words / tallies, room = words * sizeof(uint64_t) / sizeof(T);
        copies = (T *)(tally_memory() + which * words);
        count = elements > 0 && elements <= room ? int(elements) : 0;
        repeats = count == 0 ? 0 : room / count < 32 ? room / count : 32;
    }
};

// Where this thread is to add.
template <class T> __device__ T *open_tally(T *array, int64_t elements, int which, int tallies) {
    const Tally<T> tally(elements, which, tallies);
    __syncthreads();  // until all have closed the last one
    for (int i = lane(); i < tally.count * tally.repeats; i += lanes()) tally.copies[i] = -T(0);
    __syncthreads();
    return tally.count ? tally.copies + int(lane()) % tally.repeats * tally.count : array;
}

__device__ inline void atomic_add_f64(double *element, double value) {
    atomicAdd(element, value);
}

__device__ inline void close_tally_f64(double *array, int64_t elements, int which, int tallies) {
    const Tally<double> tally(elements, which, tallies);
    const double nothing = -0.0;
    __syncthreads();
    for (int i = lane(); i < tally.count; i += lanes()) {
        double sum = nothing;
        for (
            int copy = 0; copy < tally.repeats; ++copy) sum += tally.copies[copy * tally.count + i];
        if (sum != 0 || !signbit(sum)) atomic_add_f64(&array[i], sum);
    }
}

// Waits for all threads of the kernel, and for their stores.
__device__ inline void grid_barrier() {
    if (gridDim.x == 1) __syncthreads();
    else cooperative_groups::this_grid().sync();
}

// Gives every thread of the kernel the combination of what each block has left.
template <class T, class Combine>
__device__ T grid_reduce(T start, const T *by_block, T nothing, Combine combine) {
    if (gridDim.x == 1) return combine(start, by_block[0]);
    T own = nothing;
    for (int64_t i = lane(); i < gridDim.x; i += lanes()) own = combine(own, by_block[i]);
    return combine(start, block_reduce(own, combine));
}

// Replaces each of `count` terms by the total before it, from `start` on. Gives the whole total.
template <class T, class Combine>
__device__ T block_totals_before(T *totals, int64_t count, T start, T nothing, Combine combine) {
    __shared__ typename cub::WarpScan<T>::TempStorage storage[32];
    __shared__ cub::Uninitialized<T> by_warp[32];
    constexpr int run = 4;  // terms for each thread
    const int warp = lane() / 32, warps = lanes() / 32;
    for (int64_t tile = 0; tile < count; tile += run * lanes()) {
        const int64_t first = tile + run * lane();
        T terms[run], own = nothing, before, of_warp;
        for (int k = 0; k < run; ++k) {
            own = combine(own, terms[k] = first + k < count ? totals[first + k] : nothing);
        }
        cub::WarpScan<T>(storage[warp]).ExclusiveScan(own, before, nothing, combine, of_warp);
        __syncthreads();  // until all have read the last tile's
        if (lane() % 32 == 0) by_warp[warp].Alias() = of_warp;
        __syncthreads();
        for (int other = 0; other < warps; ++other) {
            if (other == warp) before = combine(start, before);
            start = combine(start, by_warp[other].Alias());
        }
        for (int k = 0; k < run && first + k < count; ++k) {
            totals[first + k] = before;
            before = combine(before, terms[k]);
        }
    }
    return start;
}

// As `running_totals`, by the threads of one block.
template <class T, class Combine>
__device__ void block_running_totals(T *totals, int64_t count, T start, T nothing,
                                     Combine combine) {
    const T total = block_totals_before(totals, count, start, nothing, combine);
    if (lane() == 0) totals[count] = total;
}

// As `running_totals`, by all blocks of a kernel. Each takes a part, and leaves its total.
template <class T, class Combine>
__device__ void grid_running_totals(T *totals, int64_t count, T start, T nothing, T *by_block,
                                    Combine combine) {
    if (count <= 8 * lanes()) {
        if (blockIdx.x == 0) block_running_totals(totals, count, start, nothing, combine);
        return;
    }
    const int64_t part = (count + gridDim.x - 1) / gridDim.x, first = blockIdx.x * part;
    const int64_t length = first + part <= count ? part : count - first;
    const T total = block_totals_before(totals + (length > 0 ? first : 0), length, nothing, nothing,
                                        combine);
    if (lane() == 0) by_block[blockIdx.x] = total;
    grid_barrier();
    T before = nothing;
    for (int64_t i = lane(); i < blockIdx.x; i += lanes()) before = combine(before, by_block[i]);
    before = combine(start, block_reduce(before, combine));
    for (int64_t i = lane(); i < length; i += lanes()) totals[first + i] = combine(before,
        totals[first + i]);
    if (blockIdx.x == gridDim.x - 1 && lane() == 0) totals[count] = combine(before, total);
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

// pic_two_stream_numpy.py:5: s = x / dx
// pic_two_stream_numpy.py:6: left = np.floor(s).astype(np.int64)
// pic_two_stream_numpy.py:7: return left % ng, (left + 1) % ng, s - left
// pic_two_stream_numpy.py:22: np.add.at(rho, left, -weight * (1.0 - frac))
template <class Index>
__device__ void pic_two_stream_line_22(const double *x, int64_t *__restrict__ left,
                                       int64_t *__restrict__ right, double *__restrict__ frac,
                                       bool *__restrict__ by_block, const Index NG, const Index NP,
                                       const double dx) {
    bool t = true;
    for (Index i = thread_x(); i < NP; i += Index(threads_x())) {
        const double s = x[i] / dx;
        const int64_t left_2 = trunc_i64(floor(s));
        left[i] = mod_i64(left_2, NG);
        right[i] = mod_i64(add_i64(left_2, 1), NG);
        frac[i] = s - double(left_2);
        t = t && left[i] < NG && left[i] >= -NG;
    }
    t = block_reduce(t, and_b8_op());
    if (lane() == 0) {
        by_block[block_id()] = t;
    }
}

// pic_two_stream_numpy.py:21: rho[:] = 1.0
template <class Index>
__device__ void pic_two_stream_line_21(double *__restrict__ rho, const Index NG) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        rho[i] = 1.0;
    }
}

// pic_two_stream_numpy.py:22: np.add.at(rho, left, -weight * (1.0 - frac))
template <class Index>
__device__ void pic_two_stream_line_22_2(double *__restrict__ rho, const int64_t *left,
                                         const double *frac, const Index NG, const Index NP,
                                         const double weight) {
    double *const own_rho = open_tally(rho, NG, 0, 1);
    #pragma unroll 1
    for (Index i = thread_x(); i < NP; i += Index(threads_x())) {
        const int64_t t = wrap_i64(left[i], NG);
        atomic_add_f64(&own_rho[t], -weight * (1.0 - frac[i]));
    }
    close_tally_f64(rho, NG, 0, 1);
}

// pic_two_stream_numpy.py:23: np.add.at(rho, right, -weight * frac)
template <class Index>
__device__ void pic_two_stream_line_23(const int64_t *right, bool *__restrict__ by_block,
                                       const Index NG, const Index NP) {
    bool t = true;
    for (Index i = thread_x(); i < NP; i += Index(threads_x())) {
        t = t && right[i] < NG && right[i] >= -NG;
    }
    t = block_reduce(t, and_b8_op());
    if (lane() == 0) {
        by_block[block_id()] = t;
    }
}

// pic_two_stream_numpy.py:23: np.add.at(rho, right, -weight * frac)
template <class Index>
__device__ void pic_two_stream_line_23_2(double *__restrict__ rho, const int64_t *right,
                                         const double *frac, const Index NG, const Index NP,
                                         const double weight) {
    double *const own_rho = open_tally(rho, NG, 0, 1);
    #pragma unroll 1
    for (Index i = thread_x(); i < NP; i += Index(threads_x())) {
        const int64_t t = wrap_i64(right[i], NG);
        atomic_add_f64(&own_rho[t], -weight * frac[i]);
    }
    close_tally_f64(rho, NG, 0, 1);
}

// pic_two_stream_numpy.py:24: face = np.cumsum(rho) * dx
template <class Index>
__device__ void pic_two_stream_line_24(const double *rho, double *__restrict__ running_total,
                                       const Index NG) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        double total = -0.0;
        total += rho[i];
        running_total[i] = total;
    }
}

// pic_two_stream_numpy.py:24: face = np.cumsum(rho) * dx
template <class Index>
__device__ void pic_two_stream_line_24_2(const double *rho, double *__restrict__ tmp,
                                         const double *running_total, const Index NG) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        double total = running_total[i];
        total += rho[i];
        tmp[i] = total;
    }
}

// pic_two_stream_numpy.py:24: face = np.cumsum(rho) * dx
// pic_two_stream_numpy.py:25: face -= face.mean()
template <class Index>
__device__ void pic_two_stream_line_25(const double *tmp, double *__restrict__ face,
                                       double *__restrict__ by_block, const Index NG,
                                       const double dx) {
    double t = -0.0;
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        face[i] = tmp[i] * dx;
        t += face[i];
    }
    t = block_reduce(t, add_f64_op());
    if (lane() == 0) {
        by_block[block_id()] = t;
    }
}

// pic_two_stream_numpy.py:25: face -= face.mean()
template <class Index>
__device__ void pic_two_stream_line_25_2(double *__restrict__ face, const Index NG,
                                         const double t) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        face[i] -= t / double(NG);
    }
}

// pic_two_stream_numpy.py:26: efield[:] = 0.5 * (face + np.roll(face, 1))
template <class Index>
__device__ void pic_two_stream_line_26(double *__restrict__ efield, const double *face,
                                       const Index NG, const Index shift) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NG; i += Index(threads_x())) {
        efield[i] = 0.5 * (face[i] + face[wrap_i64(i - shift, NG)]);
    }
}

// pic_two_stream_numpy.py:27: v -= dt * ((1.0 - frac) * efield[left] + frac * efield[right])
// pic_two_stream_numpy.py:28: x[:] = (x + dt * v) % length
template <class Index>
__device__ void pic_two_stream_line_28(const double *efield, double *__restrict__ v,
                                       double *__restrict__ x, const int64_t *left,
                                       const int64_t *right, const double *frac, const Index NG,
                                       const Index NP, const double dt, const double length) {
    #pragma unroll 1
    for (Index i = thread_x(); i < NP; i += Index(threads_x())) {
        v[i] -= dt * ((1.0 - frac[i]) * efield[wrap_i64(left[i], NG)]
                      + frac[i] * efield[wrap_i64(right[i], NG)]);
        x[i] = mod_f64(x[i] + dt * v[i], length);
    }
}

// pic_two_stream_numpy.py:5: s = x / dx
// pic_two_stream_numpy.py:6: left = np.floor(s).astype(np.int64)
// pic_two_stream_numpy.py:7: return left % ng, (left + 1) % ng, s - left
// pic_two_stream_numpy.py:19: for _ in range(steps):
// ...
// pic_two_stream_numpy.py:28: x[:] = (x + dt * v) % length
constexpr Limits pic_two_stream_from_line_19_limits{512, 512, 4, 1024, 0};
template <class Index>
__global__ __launch_bounds__(pic_two_stream_from_line_19_limits.block)
void pic_two_stream_from_line_19(double *efield, double *rho, double *v, double *x, int64_t *left,
                                 int64_t *right, double *frac, double *tmp,
                                 double *running_total_or_face, bool *by_block, bool *by_block_2,
                                 double *by_block_3, double *by_block_4, int64_t *outcome_cell,
                                 const Index NG, const Index NP, const double dt,
                                 const double length, const Index steps, const double dx,
                                 const double weight, const Index first_step) {
    int64_t outcome = 0;
    for (Index i = first_step; i < min_i64(first_step + 256, steps); ++i) {
        bool t = true;
        pic_two_stream_line_22<Index>(x, left, right, frac, by_block, NG, NP, dx);
        grid_barrier();
        t = grid_reduce<bool>(t, by_block, true, and_b8_op());
        pic_two_stream_line_21<Index>(rho, NG);
        if (!t) {
            outcome = max_i64(outcome, 1);
            break;
        }
        grid_barrier();
        pic_two_stream_line_22_2<Index>(rho, left, frac, NG, NP, weight);
        bool t2 = true;
        pic_two_stream_line_23<Index>(right, by_block_2, NG, NP);
        grid_barrier();
        t2 = grid_reduce<bool>(t2, by_block_2, true, and_b8_op());
        if (!t2) {
            outcome = max_i64(outcome, 2);
            break;
        }
        pic_two_stream_line_23_2<Index>(rho, right, frac, NG, NP, weight);
        const double total = -0.0;
        double *const running_total = running_total_or_face;
        grid_barrier();
        pic_two_stream_line_24<Index>(rho, running_total, NG);
        grid_barrier();
        grid_running_totals<double>(running_total, max_i64(NG, 0), total, -0.0, by_block_3,
                                    add_f64_op());
        grid_barrier();
        pic_two_stream_line_24_2<Index>(rho, tmp, running_total, NG);
        double *const face = running_total_or_face;
        double t3 = 0.0;
        grid_barrier();
        pic_two_stream_line_25<Index>(tmp, face, by_block_4, NG, dx);
        grid_barrier();
        t3 = grid_reduce<double>(t3, by_block_4, -0.0, add_f64_op());
        pic_two_stream_line_25_2<Index>(face, NG, t3);
        const Index shift = 1 % NG;
        grid_barrier();
        pic_two_stream_line_26<Index>(efield, face, NG, shift);
        if (!t) {
            outcome = max_i64(outcome, 3);
            break;
        }
        if (!t2) {
            outcome = max_i64(outcome, 4);
            break;
        }
        grid_barrier();
        pic_two_stream_line_28<Index>(efield, v, x, left, right, frac, NG, NP, dt, length);
        grid_barrier();
    }
    if (thread_x() == 0) {
        outcome_cell[0] = outcome;
    }
}

static int32_t pic_two_stream(double *efield, double *rho, double *v, double *x, int64_t *left,
                              int64_t *right, double *frac, double *running_total_or_face,
                              double *tmp, uint8_t *cells, const int64_t NG, const int64_t NP,
                              const double dt, const double length, const int64_t steps) {
    if (NG == 0) return 1002;  // ZeroDivisionError: division of Python floats by zero
    if (NP == 0) return 1003;  // ZeroDivisionError: division of an integer by zero
    const double dx = length / double(NG);
    const double weight = double(NG) / double(NP);
    for (int64_t first_step = 0; first_step < steps; first_step += 256) {
        bool *const by_block = (bool *)(cells);
        bool *const by_block_2 = (bool *)(cells + 1024);
        double *const by_block_3 = (double *)(cells + 2048);
        double *const by_block_4 = (double *)(cells + 10240);
        int64_t *const outcome_cell = (int64_t *)mailbox(16);
        launch_either(2 * index_bound<129>(NG) + index_bound<129>(NP) + index_bound<129>(steps)
                      + index_bound<129>(first_step), pic_two_stream_from_line_19<int32_t>,
                      pic_two_stream_from_line_19<int64_t>,
                      grid_for(pic_two_stream_from_line_19_limits, max_i64(NP, NG)), efield, rho, v,
                      x, left, right, frac, tmp, running_total_or_face, by_block, by_block_2,
                      by_block_3, by_block_4, outcome_cell, NG, NP, dt, length, steps, dx, weight,
                      first_step);
        wait_for_card();
        int64_t outcome = outcome_cell[0];
        if (outcome == 1) return 1004;  // IndexError at line 22
        if (outcome == 2) return 1005;  // IndexError at line 23
        if (outcome == 3) return 1006;  // IndexError at line 27
        if (outcome == 4) return 1006;  // IndexError at line 27
    }
    return 0;
}

int64_t temporary_bytes(const int64_t NG, const int64_t NP, const double dt, const double length,
                        const int64_t steps) {
    (void)dt, (void)length, (void)steps;
    return padded(8 * max_i64(NP, 0)) + padded(8 * max_i64(NP, 0)) + padded(8 * max_i64(NP, 0))
        + padded(8 * max_i64(NG + 1, 1)) + padded(8 * max_i64(NG, 0)) + padded(18432);
}

// All pointers are the card's.
int32_t run_on_card(double *efield, double *rho, double *v, double *x, const int64_t NG,
                    const int64_t NP, const double dt, const double length, const int64_t steps,
                    uint8_t *workspace) {
    int64_t *const left = (int64_t *)workspace;
    workspace += padded(8 * max_i64(NP, 0));
    int64_t *const right = (int64_t *)workspace;
    workspace += padded(8 * max_i64(NP, 0));
    double *const frac = (double *)workspace;
    workspace += padded(8 * max_i64(NP, 0));
    double *const running_total_or_face = (double *)workspace;
    workspace += padded(8 * max_i64(NG + 1, 1));
    double *const tmp = (double *)workspace;
    workspace += padded(8 * max_i64(NG, 0));
    uint8_t *const cells = (uint8_t *)workspace;
    int32_t status = 0;
    status = pic_two_stream(efield, rho, v, x, left, right, frac, running_total_or_face, tmp, cells,
                            NG, NP, dt, length, steps);
    return status;
}

Outcome run_checked(double *efield, double *rho, double *v, double *x, const int64_t NG,
                    const int64_t NP, const double dt, const double length, const int64_t steps,
                    uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<double> device_efield(max_i64(NG, 0), efield);
    DeviceArray<double> device_rho(max_i64(NG, 0), rho);
    DeviceArray<double> device_v(max_i64(NP, 0), v);
    DeviceArray<double> device_x(max_i64(NP, 0), x);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(NG, NP, dt, length, steps));
    const int32_t error_status = run_on_card(device_efield, device_rho, device_v, device_x, NG, NP,
                                             dt, length, steps, own_workspace);
    if (error_status) return {error_status};
    device_efield.copy_to(efield);
    device_rho.copy_to(rho);
    device_v.copy_to(v);
    device_x.copy_to(x);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t pic_two_stream_fp64_workspace_size(const int64_t NG, const int64_t NP,
    const double dt, const double length, const int64_t steps) {
    (void)NG, (void)NP, (void)dt, (void)length, (void)steps;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void pic_two_stream_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t pic_two_stream_fp64_try(double *efield, double *rho, double *v, double *x,
                                           const int64_t NG, const int64_t NP, const double dt,
                                           const double length, const int64_t steps,
                                           uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(efield, rho, v, x, NG, NP, dt, length, steps, workspace,
                               workspace_size).code;
}

// efield: NG, read and written.
// rho: NG, read and written.
// v: NP, read and written.
// x: NP, read and written.
// Arrays must not overlap. workspace may be NULL.
extern "C" void pic_two_stream_fp64(double *efield, double *rho, double *v, double *x,
                                    const int64_t NG, const int64_t NP, const double dt,
                                    const double length, const int64_t steps, uint8_t *workspace,
                                    const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(efield, rho, v, x, NG, NP, dt, length, steps, workspace,
                            workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("pic_two_stream_numpy.py:10: out of memory\n", stderr);
        break;
    case 1000:
        fputs("pic_two_stream_numpy.py:10: RuntimeError: there is no CUDA device, or "
              "its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("pic_two_stream_numpy.py:10: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("pic_two_stream_numpy.py:17: ZeroDivisionError: division of Python floats"
              " by zero\n", stderr);
        break;
    case 1003:
        fputs("pic_two_stream_numpy.py:18: ZeroDivisionError: division of an integer by"
              " zero\n", stderr);
        break;
    case 1004:
        fputs("pic_two_stream_numpy.py:22: IndexError: an index is out of bounds for an"
              " axis of length NG\n", stderr);
        break;
    case 1005:
        fputs("pic_two_stream_numpy.py:23: IndexError: an index is out of bounds for an"
              " axis of length NG\n", stderr);
        break;
    case 1006:
        fputs("pic_two_stream_numpy.py:27: IndexError: an index is out of bounds for an"
              " axis of length NG\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
