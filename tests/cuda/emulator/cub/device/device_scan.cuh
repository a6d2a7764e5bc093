#pragma once
#include <cuda_runtime.h>

namespace cub::DeviceScan {
template <class T, class Combine>
cudaError_t InclusiveScan(void *scratch, size_t &bytes, T *in, T *out, Combine combine, int64_t n) {
    bytes = 1;
    for (int64_t i = 0; scratch && i < n; ++i) out[i] = i ? combine(out[i - 1], in[i]) : in[0];
    return cudaSuccess;
}
}  // namespace cub::DeviceScan
