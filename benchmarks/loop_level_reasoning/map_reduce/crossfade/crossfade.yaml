version: 1
parameters:
  S: {N: 203}
  M: {N: 2000000}
  L: {N: 10000000}
init:
  arrays:
    track: {shape: "(N,)", dist: normal}
    other: {shape: "(N,)", dist: normal}
    share: {shape: "(N,)", dist: normal}
output_args: [track]
taxonomy: {track: loop_level_reasoning, dwarf: map_reduce, domain: signals}
