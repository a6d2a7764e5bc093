"""Runs a command's kernels on a Dask cluster whose machines share no folder."""
