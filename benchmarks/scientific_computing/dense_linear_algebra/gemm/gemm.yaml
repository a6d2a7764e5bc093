version: 1
parameters:
  S: {NI: 30, NJ: 41, NK: 53}
  M: {NI: 1000, NJ: 1100, NK: 1200}
  L: {NI: 2000, NJ: 2300, NK: 2600}
init:
  arrays:
    A: (NI, NK)
    B: (NK, NJ)
    C: (NI, NJ)
  scalars: {alpha: 1.25, beta: 0.75}
output_args: [C]
taxonomy: {track: scientific_computing, dwarf: dense_linear_algebra, domain: linear algebra}
