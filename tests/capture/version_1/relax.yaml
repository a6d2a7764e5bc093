# Inferred from call 1 of app:relax.
version: 1
func_name: call_relax
input_args: [u_2, alpha]
parameters:
  S: {N: 4, M: 5}
init:
  arrays:
    u_2: (N, M)
  scalars: {alpha: 0.25}
