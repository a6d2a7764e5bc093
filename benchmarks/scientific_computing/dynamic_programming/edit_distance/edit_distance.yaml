version: 1
parameters:
  S: {M: 37, N: 29}
  M: {M: 1000, N: 1200}
  L: {M: 3000, N: 3500}
init:
  arrays:
    a: {shape: "(M,)", dtype: uint8, domain: [0, 3]}
    b: {shape: "(N,)", dtype: uint8, domain: [0, 3]}
    cost: {shape: "(M + 1, N + 1)", dtype: int32}
output_args: [cost]
taxonomy: {track: scientific_computing, dwarf: dynamic_programming, domain: genomics}
