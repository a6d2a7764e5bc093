version: 1
parameters:
  S: {FRAMES: 2, H: 8, W: 9, BANDS: 4, COUNT: 5, SIDE: 3}
  M: {FRAMES: 8, H: 64, W: 66, BANDS: 16, COUNT: 32, SIDE: 3}
  L: {FRAMES: 8, H: 112, W: 120, BANDS: 32, COUNT: 64, SIDE: 3}
init:
  arrays:
    frames: {shape: "(FRAMES, H, W, BANDS)", dist: normal}
    templates: {shape: "(SIDE, SIDE, BANDS, COUNT)", dist: normal}
    out: (FRAMES, H - SIDE + 1, W - SIDE + 1, COUNT)
output_args: [out]
taxonomy: {track: machine_learning, dwarf: structured_grids, domain: vision}
