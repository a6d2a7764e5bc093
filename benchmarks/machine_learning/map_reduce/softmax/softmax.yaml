version: 1
parameters:
  S: {ROWS: 13, COLS: 37}
  M: {ROWS: 32768, COLS: 256}
  L: {ROWS: 65536, COLS: 1024}
init:
  arrays:
    logits: {shape: "(ROWS, COLS)", dist: normal}
    out: (ROWS, COLS)
output_args: [out]
taxonomy: {track: machine_learning, dwarf: map_reduce, domain: classification}
