version: 1
parameters:
  S: {NX: 7, NY: 9, NZ: 11}
  M: {NX: 250, NY: 260, NZ: 80}
  L: {NX: 400, NY: 420, NZ: 100}
init:
  arrays:
    q: {shape: "(NX + 4, NY + 4, NZ)", dist: normal}
    out: (NX, NY, NZ)
  scalars: {courant_x: 0.3, courant_y: 0.2}
output_args: [out]
taxonomy: {track: scientific_computing, dwarf: structured_grids, domain: weather}
