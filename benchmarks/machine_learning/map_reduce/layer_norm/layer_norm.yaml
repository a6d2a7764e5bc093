version: 1
parameters:
  S: {TOKENS: 11, WIDTH: 43}
  M: {TOKENS: 8192, WIDTH: 1024}
  L: {TOKENS: 16384, WIDTH: 4096}
init:
  arrays:
    x: {shape: "(TOKENS, WIDTH)", dist: normal}
    gain: {shape: "(WIDTH,)", dist: normal}
    bias: {shape: "(WIDTH,)", dist: normal}
    out: (TOKENS, WIDTH)
  scalars: {eps: 1e-5}
output_args: [out]
taxonomy: {track: machine_learning, dwarf: map_reduce, domain: transformers}
