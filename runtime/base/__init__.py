"""What every layer uses: results, files, child processes and executors."""
