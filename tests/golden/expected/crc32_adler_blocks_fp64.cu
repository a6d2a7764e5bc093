// ndport-generated; delete this line to keep your edits.
//
// CRC-32 and Adler-32 checksums of each block of a byte stream.
//
// The CRC is the remainder over GF(2) by the reflected polynomial 0xEDB88320, taken a
// byte at a time through a 256-entry table. Adler-32 is two running sums mod 65521.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c crc32_adler_blocks_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cooperative_groups.h>
#include <cub/warp/warp_reduce.cuh>
#include <cuda_runtime.h>
#include <type_traits>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

__host__ __device__ inline int64_t mod_i64(int64_t a, int64_t b) {
    if (b > 0 && (b & (b - 1)) == 0) return a & (b - 1);  // a power of two
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return (int64_t)(rest + (b & -((rest != 0) & ((rest ^ b) < 0))));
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

__device__ inline int64_t threads_x() { return int64_t(gridDim.x) * blockDim.x; }

__device__ inline int64_t thread_x() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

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

// Gives every thread of the kernel the combination of what each block has left.
template <class T, class Combine>
__device__ T grid_reduce(T start, const T *by_block, T nothing, Combine combine) {
    if (gridDim.x == 1) return combine(start, by_block[0]);
    T own = nothing;
    for (int64_t i = lane(); i < gridDim.x; i += lanes()) own = combine(own, by_block[i]);
    return combine(start, block_reduce(own, combine));
}

// Waits for all threads of the kernel, and for their stores.
__device__ inline void grid_barrier() {
    if (gridDim.x == 1) __syncthreads();
    else cooperative_groups::this_grid().sync();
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

// crc32_adler_blocks_numpy.py:10: table = np.zeros((256,), dtype=np.uint32)
__device__ void crc32_adler_blocks_line_10(uint32_t *__restrict__ table) {
    #pragma unroll 1
    for (int64_t i = thread_x(); i < 256; i += threads_x()) {
        table[i] = 0u;
    }
}

// crc32_adler_blocks_numpy.py:11: for n in range(256):
// crc32_adler_blocks_numpy.py:13: for bit in range(8):
// crc32_adler_blocks_numpy.py:14: if c & 1:
// crc32_adler_blocks_numpy.py:18: table[n] = c
__device__ void crc32_adler_blocks_line_11(uint32_t *__restrict__ table,
                                           int64_t *__restrict__ outcome_by_block) {
    int64_t outcome = INT64_MIN;
    for (int64_t n = thread_x(); n < 256; n += threads_x()) {
        int64_t c = n;
        for (int64_t bit = 0; bit < 8; ++bit) {
            c = (c & 1) != 0 ? 0xEDB88320 ^ (c >> 1) : c >> 1;
        }
        if (c > 4294967295) {
            outcome = max_i64(outcome, 1);
            continue;
        }
        table[n] = uint32_t(c);
    }
    outcome = block_reduce(outcome, max_i64_op());
    if (lane() == 0) {
        outcome_by_block[block_id()] = outcome;
    }
}

// crc32_adler_blocks_numpy.py:19: for blk in range(NBLK):
// crc32_adler_blocks_numpy.py:23: for i in range(LEN):
// crc32_adler_blocks_numpy.py:24: byte = int(data[blk, i])
// crc32_adler_blocks_numpy.py:26: lo = (lo + byte) % 65521
// crc32_adler_blocks_numpy.py:28: crc[blk] = reg ^ 0xFFFFFFFF
// crc32_adler_blocks_numpy.py:29: adler[blk] = (hi << 16) | lo
__device__ void crc32_adler_blocks_line_19(uint32_t *__restrict__ adler, uint32_t *__restrict__ crc,
                                           const uint8_t *data, const uint32_t *table,
                                           int64_t *__restrict__ outcome_by_block,
                                           const int64_t LEN, const int64_t NBLK) {
    int64_t outcome = INT64_MIN;
    for (int64_t blk = thread_x(); blk < NBLK; blk += threads_x()) {
        int64_t reg = 4294967295;
        int64_t lo = 1;
        int64_t hi = 0;
        for (int64_t i = 0; i < LEN; ++i) {
            const uint8_t t = data[blk * LEN + i];
            lo = mod_i64(lo + int64_t(t), 65521);
            reg = int64_t(table[(reg ^ int64_t(t)) & 0xFF]) ^ (reg >> 8);
            hi = mod_i64(lo + hi, 65521);
        }
        if ((reg ^ 0xFFFFFFFF) > 4294967295) {
            outcome = max_i64(outcome, 1);
            continue;
        }
        crc[blk] = uint32_t(reg ^ 0xFFFFFFFF);
        if (((65536 * hi) | lo) > 4294967295) {
            outcome = max_i64(outcome, 2);
            continue;
        }
        adler[blk] = uint32_t((65536 * hi) | lo);
    }
    outcome = block_reduce(outcome, max_i64_op());
    if (lane() == 0) {
        outcome_by_block[block_id()] = outcome;
    }
}

// crc32_adler_blocks_numpy.py:10: table = np.zeros((256,), dtype=np.uint32)
// crc32_adler_blocks_numpy.py:11: for n in range(256):
// crc32_adler_blocks_numpy.py:18: table[n] = c
// crc32_adler_blocks_numpy.py:19: for blk in range(NBLK):
constexpr Limits crc32_adler_blocks_from_line_10_limits{512, 512, 4, 1024, 0};
__global__ __launch_bounds__(crc32_adler_blocks_from_line_10_limits.block)
void crc32_adler_blocks_from_line_10(uint32_t *adler, uint32_t *crc,
                                     const uint8_t *__restrict__ data, uint32_t *table,
                                     int64_t *outcome_by_block, int64_t *outcome_by_block_2,
                                     int64_t *outcome_cell, int64_t *outcome_cell_2,
                                     const int64_t LEN, const int64_t NBLK) {
    int64_t outcome = 0;
    {
        crc32_adler_blocks_line_10(table);
        int64_t outcome_2 = 0;
        grid_barrier();
        crc32_adler_blocks_line_11(table, outcome_by_block);
        grid_barrier();
        outcome_2 = grid_reduce<int64_t>(outcome_2, outcome_by_block, INT64_MIN, max_i64_op());
        if (outcome_2 == 1) {
            outcome = max_i64(outcome, 1);
            goto done;
        }
        int64_t outcome_3 = 0;
        crc32_adler_blocks_line_19(adler, crc, data, table, outcome_by_block_2, LEN, NBLK);
        grid_barrier();
        outcome_3 = grid_reduce<int64_t>(outcome_3, outcome_by_block_2, INT64_MIN, max_i64_op());
        if (thread_x() == 0) {
            outcome_cell[0] = outcome_3;
        }
    }
    done:;
    if (thread_x() == 0) {
        outcome_cell_2[0] = outcome;
    }
}

static int32_t crc32_adler_blocks(uint32_t *adler, uint32_t *crc, const uint8_t *data,
                                  uint8_t *cells, const int64_t LEN, const int64_t NBLK) {
    uint32_t *const table = (uint32_t *)(cells);
    int64_t *const outcome_by_block = (int64_t *)(cells + 1024);
    int64_t *const outcome_by_block_2 = (int64_t *)(cells + 9216);
    int64_t *const outcome_cell = (int64_t *)mailbox(32);
    int64_t *const outcome_cell_2 = (int64_t *)(mailbox(32) + 16);
    launch(crc32_adler_blocks_from_line_10,
           grid_for(crc32_adler_blocks_from_line_10_limits, max_i64(NBLK, 256)), adler, crc, data,
           table, outcome_by_block, outcome_by_block_2, outcome_cell, outcome_cell_2, LEN, NBLK);
    wait_for_card();
    int64_t outcome = outcome_cell_2[0];
    if (outcome == 1) return 1002;  // OverflowError: a Python integer is out of bounds for uint32
    int64_t outcome_2 = outcome_cell[0];
    if (outcome_2 == 1) return 1003;  // OverflowError: a Python integer is out of bounds for uint32
    if (outcome_2 == 2) return 1004;  // OverflowError: a Python integer is out of bounds for uint32
    return 0;
}

int64_t temporary_bytes(const int64_t LEN, const int64_t NBLK) {
    (void)LEN, (void)NBLK;
    return padded(17408);
}

// All pointers are the card's.
int32_t run_on_card(uint32_t *adler, uint32_t *crc, const uint8_t *data, const int64_t LEN,
                    const int64_t NBLK, uint8_t *workspace) {
    uint8_t *const cells = (uint8_t *)workspace;
    int32_t status = 0;
    status = crc32_adler_blocks(adler, crc, data, cells, LEN, NBLK);
    return status;
}

Outcome run_checked(uint32_t *adler, uint32_t *crc, const uint8_t *data, const int64_t LEN,
                    const int64_t NBLK, uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<uint32_t> device_adler(max_i64(NBLK, 0), adler);
    DeviceArray<uint32_t> device_crc(max_i64(NBLK, 0), crc);
    DeviceArray<uint8_t> device_data(max_i64(NBLK, 0) * max_i64(LEN, 0), data);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(LEN, NBLK));
    const int32_t error_status = run_on_card(device_adler, device_crc, device_data, LEN, NBLK,
                                             own_workspace);
    if (error_status) return {error_status};
    device_adler.copy_to(adler);
    device_crc.copy_to(crc);
    check(cudaStreamSynchronize(card_stream));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t crc32_adler_blocks_fp64_workspace_size(const int64_t LEN, const int64_t NBLK) {
    (void)LEN, (void)NBLK;
    return 0;
}

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void crc32_adler_blocks_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t crc32_adler_blocks_fp64_try(uint32_t *adler, uint32_t *crc, const uint8_t *data,
    const int64_t LEN, const int64_t NBLK, uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(adler, crc, data, LEN, NBLK, workspace, workspace_size).code;
}

// adler: NBLK, read and written.
// crc: NBLK, read and written.
// data: NBLK x LEN, row-major, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void crc32_adler_blocks_fp64(uint32_t *adler, uint32_t *crc, const uint8_t *data,
                                        const int64_t LEN, const int64_t NBLK, uint8_t *workspace,
                                        const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(adler, crc, data, LEN, NBLK, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("crc32_adler_blocks_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("crc32_adler_blocks_numpy.py:4: RuntimeError: there is no CUDA device, or"
              " its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("crc32_adler_blocks_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("crc32_adler_blocks_numpy.py:18: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    case 1003:
        fputs("crc32_adler_blocks_numpy.py:28: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    case 1004:
        fputs("crc32_adler_blocks_numpy.py:29: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
