"""What runs in the driver: it cuts jobs into batches, and keeps Dask supplied with them."""
