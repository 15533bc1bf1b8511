"""What runs on a Dask worker: the tasks, and the child processes that compute for them."""
