# Written by `ndport tune`, and read with --tuned. Delete an entry to forget it.
version: 1
entries:
- kernel: scale
  target: c
  precision: fp64
  flags: [openmp, blas]
  machine: Some processor, 8 cores
  threads: 8
  sizes: {N: 20, M: 5}
  content: CONTENT
  settings: {L2.threaded: never}
  seconds: {default: 2.0e-06, tuned: 1.0e-06}
- kernel: scale
  target: c
  precision: fp64
  flags: [openmp, blas]
  machine: Some processor, 8 cores
  threads: 8
  sizes: {N: 900, M: 7}
  content: CONTENT
  settings: {L2.schedule: dynamic, L2.threads: 4}
  seconds: {default: 0.004, tuned: 0.003}
  unfinished:
  - settings: {}
    seconds: 0.004
  - settings: {L2.threaded: never}
    dropped: 'crashed: a call was ended by signal 11'
