version: 1
parameters:
  S: {N: 23, steps: 3}
  M: {N: 500, steps: 20}
  L: {N: 2000, steps: 20}
init:
  arrays:
    position: {shape: "(N, 3)", dist: normal}
    velocity: {shape: "(N, 3)", dist: normal}
    mass: {shape: "(N,)", dist: lognormal}
  scalars: {dt: 1e-3, softening: 0.2}
output_args: [position, velocity]
taxonomy: {track: scientific_computing, dwarf: n_body_methods, domain: astrophysics}
