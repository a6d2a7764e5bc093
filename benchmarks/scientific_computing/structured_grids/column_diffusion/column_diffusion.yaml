version: 1
parameters:
  S: {NX: 7, NY: 5, NZ: 11}
  M: {NX: 180, NY: 190, NZ: 60}
  L: {NX: 400, NY: 420, NZ: 80}
init:
  arrays:
    q: {shape: "(NX, NY, NZ)", dist: normal}
    kappa: {shape: "(NX, NY, NZ)", domain: [0.1, 2.0]}
  scalars: {dt: 0.5}
output_args: [q]
taxonomy: {track: scientific_computing, dwarf: structured_grids, domain: weather}
