version: 1
parameters:
  S: {M: 47, N: 31}
  M: {M: 4000, N: 5000}
  L: {M: 8000, N: 9000}
init:
  arrays:
    A: {shape: "(M, N)", dist: normal}
    b: {shape: "(M,)", dist: normal}
    x: {shape: "(N,)", dist: normal}
    gradient: (N,)
  scalars: {penalty: 0.1}
output_args: [gradient]
taxonomy: {track: scientific_computing, dwarf: dense_linear_algebra, domain: regression}
