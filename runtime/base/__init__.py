"""Results, files, child processes and executors. Nothing here knows about kernels' code."""
