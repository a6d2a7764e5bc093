version: 1
parameters:
  S: {BATCH: 2, H: 9, W: 11, CIN: 4, COUT: 5, K: 3}
  M: {BATCH: 8, H: 64, W: 64, CIN: 16, COUT: 32, K: 3}
  L: {BATCH: 16, H: 112, W: 112, CIN: 32, COUT: 64, K: 3}
init:
  arrays:
    images: {shape: "(BATCH, H, W, CIN)", dist: normal}
    filters: {shape: "(K, K, CIN, COUT)", dist: normal}
    bias: {shape: "(COUT,)", dist: normal}
    out: (BATCH, H - K + 1, W - K + 1, COUT)
output_args: [out]
taxonomy: {track: machine_learning, dwarf: structured_grids, domain: vision}
