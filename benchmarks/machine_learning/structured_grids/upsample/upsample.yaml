version: 1
parameters:
  S: {BATCH: 2, CIN: 3, COUT: 5, H: 7, W: 9, K: 3, STRIDE: 2, PAD: 1}
  M: {BATCH: 4, CIN: 32, COUT: 64, H: 48, W: 52, K: 3, STRIDE: 2, PAD: 1}
  L: {BATCH: 8, CIN: 64, COUT: 128, H: 96, W: 100, K: 3, STRIDE: 2, PAD: 1}
init:
  arrays:
    images: {shape: "(BATCH, CIN, H, W)", dist: normal}
    filters: {shape: "(CIN, COUT, K, K)", dist: normal}
    out: (BATCH, COUT, (H - 1) * STRIDE + K - 2 * PAD, (W - 1) * STRIDE + K - 2 * PAD)
output_args: [out]
taxonomy: {track: machine_learning, dwarf: structured_grids, domain: vision}
