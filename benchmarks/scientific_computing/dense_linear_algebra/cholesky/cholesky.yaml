version: 1
parameters:
  S: {N: 29}
  M: {N: 800}
  L: {N: 1500}
init:
  arrays:
    A: (N, N)
    L: (N, N)
  func_name: initialize
  input_args: [N]
  output_args: [A]
output_args: [L]
taxonomy: {track: scientific_computing, dwarf: dense_linear_algebra, domain: linear algebra}
