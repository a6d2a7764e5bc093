version: 1
parameters:
  S: {NX: 11, NY: 13, NZ: 17, steps: 4}
  M: {NX: 150, NY: 160, NZ: 170, steps: 10}
  L: {NX: 280, NY: 300, NZ: 320, steps: 20}
init:
  arrays:
    pressure: {shape: "(NX, NY, NZ)", dist: normal}
    rate: {shape: "(NX, NY, NZ)", dist: normal}
    speed: {shape: "(NX, NY, NZ)", domain: [1.0, 2.0]}
  scalars: {dt: 0.2}
output_args: [pressure, rate]
taxonomy: {track: scientific_computing, dwarf: structured_grids, domain: acoustics}
