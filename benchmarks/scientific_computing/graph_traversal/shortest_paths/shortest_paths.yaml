version: 1
parameters:
  S: {N: 31}
  M: {N: 600}
  L: {N: 1400}
init:
  arrays:
    distance: {shape: "(N, N)", domain: [1.0, 100.0]}
output_args: [distance]
taxonomy: {track: scientific_computing, dwarf: graph_traversal, domain: networks}
