// The cheapest way to give each row of a sparse matrix a column of its own, by shortest augmenting paths.
// A search touches only the entries that it reaches, so time grows with their number and not with rows × columns. One
// thread runs all the searches.
#include "common/team.cuh"

struct Column {
    i64 price;
    i64 distance;  // as found by the search numbered `search`
    int from;      // the row from which that search reached the column
    int search;
    int owner;
};

// A column that is waiting to be visited.
struct Lead {
    i64 distance;
    int column;
};

struct AssignArgs {
    int n_rows;
    int n_columns;
    const i64* first;   // [n_rows + 1]
    const int* column;  // [n_entries]. Each row has one column that no other row has.
    const i64* cost;    // [n_entries]
    int* chosen;        // [n_rows], written: each row's column
    i64* paid;          // [n_rows], scratch: the cost of that entry, plus the column's price
    Column* columns;    // [n_columns], scratch
    Lead* leads;        // [n_entries], scratch
    int* visited;       // [n_rows], scratch
};

struct Heap {
    Lead* leads;
    i64 size;

    DEVICE void push(Lead lead) {
        i64 place = size++;
        for (; place > 0 && lead.distance < leads[(place - 1) / 2].distance; place = (place - 1) / 2) {
            leads[place] = leads[(place - 1) / 2];
        }
        leads[place] = lead;
    }

    DEVICE Lead pop() {
        const Lead first = leads[0];
        const Lead last = leads[--size];
        i64 place = 0;
        for (i64 child = 1; child < size; place = child, child = 2 * child + 1) {
            child += child + 1 < size && leads[child + 1].distance < leads[child].distance;
            if (last.distance <= leads[child].distance) break;
            leads[place] = leads[child];
        }
        leads[place] = last;
        return first;
    }
};

// Follow a row's entries. Free columns do not wait in the heap: only the nearest matters.
DEVICE void reach_from(const AssignArgs& args, int row, i64 offset, int search, Heap& heap, Lead& nearest_free) {
    for (i64 entry = args.first[row]; entry < args.first[row + 1]; ++entry) {
        Column& column = args.columns[args.column[entry]];
        const Lead lead = {offset + args.cost[entry] + column.price, args.column[entry]};
        if (lead.distance >= nearest_free.distance || (column.search == search && column.distance <= lead.distance)) continue;
        column.distance = lead.distance;
        column.from = row;
        column.search = search;
        if (column.owner == NONE) nearest_free = lead;
        else heap.push(lead);
    }
}

DEVICE void take(const AssignArgs& args, int row, int column) {
    i64 entry = args.first[row];
    while (args.column[entry] != column) ++entry;
    args.chosen[row] = column;
    args.columns[column].owner = row;
    args.paid[row] = args.cost[entry] + args.columns[column].price;
}

DEVICE void add_row(const AssignArgs& args, int start) {
    Heap heap = {args.leads, 0};
    Lead nearest_free = {(i64)1 << 62, NONE};
    int n_visited = 0;
    reach_from(args, start, 0, start, heap, nearest_free);
    while (heap.size > 0 && heap.leads[0].distance < nearest_free.distance) {
        const Lead lead = heap.pop();
        if (lead.distance > args.columns[lead.column].distance) continue;
        const int owner = args.columns[lead.column].owner;
        args.visited[n_visited++] = lead.column;
        reach_from(args, owner, lead.distance - args.paid[owner], start, heap, nearest_free);
    }
    allow_stop(1 + n_visited);
    // Raise the prices so that every row's column is still its cheapest once the matches along the path are swapped.
    for (int index = 0; index < n_visited; ++index) {
        Column& column = args.columns[args.visited[index]];
        column.price += nearest_free.distance - column.distance;
        args.paid[column.owner] += nearest_free.distance - column.distance;
    }
    for (int column = nearest_free.column; column != NONE;) {
        const int row = args.columns[column].from;
        const int left = row == start ? NONE : args.chosen[row];
        take(args, row, column);
        column = left;
    }
}

KERNEL(assign_columns, AssignArgs) {
    if (blocks_team(n_blocks()).rank != 0) return;
    for (int column = 0; column < args.n_columns; ++column) args.columns[column] = {0, 0, NONE, NONE, NONE};
    for (int row = 0; row < args.n_rows; ++row) add_row(args, row);
}
