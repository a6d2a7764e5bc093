version: 1
parameters:
  S: {N: 101}
  M: {N: 2000000}
  L: {N: 10000000}
init:
  arrays:
    latitude: {shape: "(N + 1,)", domain: [-1.5, 1.5]}
    longitude: {shape: "(N + 1,)", domain: [-3.1, 3.1]}
    legs: (N,)
  scalars: {radius: 6371.0}
output_args: [legs]
taxonomy: {track: scientific_computing, dwarf: map_reduce, domain: geodesy}
