version: 1
parameters:
  S: {NY: 17, NX: 23, steps: 4}
  M: {NY: 1500, NX: 1600, steps: 20}
  L: {NY: 3000, NX: 3200, steps: 40}
init:
  arrays:
    level: {shape: "(NY, NX)", dist: normal}
    east: {shape: "(NY, NX + 1)", dist: normal}
    north: {shape: "(NY + 1, NX)", dist: normal}
  scalars: {gravity: 9.81, depth: 2.0, dt: 0.05}
output_args: [level, east, north]
taxonomy: {track: scientific_computing, dwarf: structured_grids, domain: oceanography}
