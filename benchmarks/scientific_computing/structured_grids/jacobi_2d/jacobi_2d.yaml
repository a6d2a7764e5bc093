version: 1
parameters:
  S: {N: 37, steps: 5}
  M: {N: 2000, steps: 20}
  L: {N: 4000, steps: 40}
init:
  arrays:
    u: (N, N)
    v: (N, N)
output_args: [u, v]
taxonomy: {track: scientific_computing, dwarf: structured_grids, domain: diffusion}
