#pragma once
#include <cuda_runtime.h>

#include <algorithm>

namespace cub::DeviceMergeSort {
template <class T, class Order>
cudaError_t StableSortKeys(void *scratch, size_t &bytes, T *keys, int64_t count, Order order) {
    bytes = 1;
    if (scratch) std::stable_sort(keys, keys + count, order);
    return cudaSuccess;
}
}  // namespace cub::DeviceMergeSort
