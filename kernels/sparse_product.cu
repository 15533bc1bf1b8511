// The product of a sparse matrix and a dense one, for the host. Each entry is added up in the order of the sparse row.
#include "common/wide.cuh"

struct ProductArgs {
    int n_rows;
    int n_columns;
    const i64* first_entry;  // [n_rows + 1]
    const int* column;       // [n_entries]
    const double* value;     // [n_entries]
    const double* dense;     // [any, n_columns], with 32 columns or more
    double* product;         // [n_rows, n_columns], written
};

// A strip of 32 columns stays in the cache where the whole dense matrix would not.
KERNEL(sparse_product, ProductArgs) {
    for (int strip = 0; strip < args.n_columns; strip += N_PLACES) {
        // The last strip overlaps the one before it.
        const int first = lesser(strip, args.n_columns - N_PLACES);
        for (i64 row : block_team().share_by_warp(args.n_rows)) {
            Wide<double> sum = everywhere(0.0);
            for (i64 entry = args.first_entry[row]; entry < args.first_entry[row + 1]; ++entry) {
                sum += load_wide(args.dense + (i64)args.column[entry] * args.n_columns + first) * args.value[entry];
            }
            store_wide(args.product + row * args.n_columns + first, sum);
        }
        allow_stop(args.n_rows);
    }
}
