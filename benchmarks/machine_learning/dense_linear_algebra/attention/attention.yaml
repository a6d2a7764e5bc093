version: 1
parameters:
  S: {BATCH: 2, HEADS: 3, TOKENS: 13, WIDTH: 7}
  M: {BATCH: 4, HEADS: 8, TOKENS: 384, WIDTH: 64}
  L: {BATCH: 4, HEADS: 16, TOKENS: 1024, WIDTH: 64}
init:
  arrays:
    queries: {shape: "(BATCH, HEADS, TOKENS, WIDTH)", dist: normal}
    keys: {shape: "(BATCH, HEADS, TOKENS, WIDTH)", dist: normal}
    values: {shape: "(BATCH, HEADS, TOKENS, WIDTH)", dist: normal}
    out: (BATCH, HEADS, TOKENS, WIDTH)
output_args: [out]
taxonomy: {track: machine_learning, dwarf: dense_linear_algebra, domain: transformers}
