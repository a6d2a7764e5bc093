"""Sweeps on a Dask cluster whose machines share no folder."""
