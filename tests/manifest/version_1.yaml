# Format version 1, with every key that shapes a signature. It must always read the same.
version: 1
module_name: solver
func_name: solve
parameters:
  S: {N: 8, nnz: 20, dt: 0.5, verbose: false, unused: 3, label: [1, 2]}
  M: {N: 80, nnz: 400, dt: 1, verbose: true, unused: 3, label: [1, 2]}
  fuzzed: {N: [4, 9]}
config:
  order: {domain: [2, 4], selects: branch}
  halo: {value: 1}
init:
  arrays:
    x: (N + 2 * halo,)
    weights: {shape: "(N * (N + 1) / 2, SPECIES)", dtype: float32, dist: normal, domain: positive}
    spectrum: {shape: "()", dtype: complex128}
    flags: (N,)
    history: (steps,)
  scalars: {steps: 0, tol: 1.0e-6}
  dtypes: {flags: uint8, steps: int64}
  constants: {SPECIES: 5}
  func_name: initialize
  input_args: [N, nnz]
  output_args: [A, steps, gain]
input_args: [A, x, weights, spectrum, flags, dt, verbose, order, tol, gain]
array_args: [A, x, weights, spectrum, flags, history]
output_args: [x, history]
sparse_layouts:
  A:
    logical_shape: [N, N]
    default_dtype: float64
    variants:
      csr:
        buffers:
          - {role: indptr, name: A_indptr, shape: [N + 1], dtype: int64}
          - {role: indices, name: A_indices, shape: [nnz], dtype: int64}
          - {role: data, name: A_data, shape: [nnz], dtype: float64}
      dia:
        buffers:
          - {role: data, name: A_data, shape: [ND, N], dtype: float64}
          - {role: offsets, name: A_offsets, shape: [ND], dtype: int64}
configurations:
  rows: {A: csr}
  loose: {A: csr, tol: 0.25}
  diagonals: {A: dia}
precisions: [fp64]
taxonomy: {track: scientific_computing}
