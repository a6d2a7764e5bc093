version: 1
parameters:
  S: {M: 53, N: 47, NNZ: 400}
  M: {M: 200000, N: 200000, NNZ: 8000000}
  L: {M: 1000000, N: 1000000, NNZ: 30000000}
init:
  arrays:
    starts: {shape: "(M + 1,)", dtype: int64}
    columns: {shape: "(NNZ,)", dtype: int32}
    entries: {shape: "(NNZ,)", dist: normal}
    x: {shape: "(N,)", dist: normal}
    y: (M,)
  func_name: initialize
  input_args: [M, N, NNZ]
  output_args: [starts, columns]
output_args: [y]
taxonomy: {track: scientific_computing, dwarf: sparse_linear_algebra, domain: linear algebra}
