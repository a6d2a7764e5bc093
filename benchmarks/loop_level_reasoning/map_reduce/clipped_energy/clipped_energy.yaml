version: 1
parameters:
  S: {N: 211}
  M: {N: 2000000}
  L: {N: 12000000}
init:
  arrays:
    signal: {shape: "(N,)", dist: normal}
    energy: (1,)
    clipped: {shape: "(1,)", dtype: int64}
  scalars: {limit: 1.5}
output_args: [energy, clipped]
taxonomy: {track: loop_level_reasoning, dwarf: map_reduce, domain: signals}
