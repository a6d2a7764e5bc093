version: 1
parameters:
  S: {TOKENS: 9, WIDTH: 14, HIDDEN: 37}
  M: {TOKENS: 1024, WIDTH: 512, HIDDEN: 2048}
  L: {TOKENS: 4096, WIDTH: 1024, HIDDEN: 4096}
init:
  arrays:
    x: {shape: "(TOKENS, WIDTH)", dist: normal}
    up: {shape: "(HIDDEN, WIDTH)", domain: [-0.1, 0.1]}
    bias: {shape: "(HIDDEN,)", dist: normal}
    down: {shape: "(WIDTH, HIDDEN)", domain: [-0.1, 0.1]}
output_args: [x]
taxonomy: {track: machine_learning, dwarf: dense_linear_algebra, domain: transformers}
