"""What every section uses: folders and a cache, timed processes, and tables."""
