version: 1
parameters:
  S: {ROWS: 11, COLS: 29}
  M: {ROWS: 2000, COLS: 2100}
  L: {ROWS: 4000, COLS: 6000}
init:
  arrays:
    x: {shape: "(ROWS, COLS)", dist: normal}
    out: (ROWS, COLS)
  scalars: {sharpness: 1.5}
output_args: [out]
taxonomy: {track: machine_learning, dwarf: map_reduce, domain: activations}
