// A heap, and lists that share one array. Each is for one thread.
#pragma once
#include "../common/platform.cuh"

struct Ranked {
    double key;
    int item;

    DEVICE bool operator<(const Ranked& other) const { return (key < other.key) | ((key == other.key) & (item < other.item)); }
};

// The least entry is first.
struct Heap {
    Ranked* entries;
    int& size;

    DEVICE const Ranked& top() const { return entries[0]; }

    // Put an entry at a place or below it. The two subtrees of that place must already be heaps.
    DEVICE void sink(i64 place, Ranked entry) const {
        for (i64 child; (child = 2 * place + 1) < size; place = child) {
            child += child + 1 < size && entries[child + 1] < entries[child];
            if (!(entries[child] < entry)) break;
            entries[place] = entries[child];
        }
        entries[place] = entry;
    }

    DEVICE void put_in_order() const {
        for (int place = size / 2 - 1; place >= 0; --place) sink(place, entries[place]);
    }

    DEVICE void change_top(double key) const { sink(0, {key, top().item}); }

    // The top entry stays in the array, just past the heap.
    DEVICE void pop() const {
        const Ranked first = top();
        --size;
        sink(0, entries[size]);
        entries[size] = first;
    }

    DEVICE void push(Ranked entry) const {
        int place = size++;
        for (; place > 0 && entry < entries[(place - 1) / 2]; place = (place - 1) / 2) entries[place] = entries[(place - 1) / 2];
        entries[place] = entry;
    }
};

// Lists that are numbered as they are made, and lie in that order. The gaps that dropped lists leave are closed when
// the room runs out.
template <class T> struct Lists {
    T* items;
    i64 room;
    i64* first;   // by list
    int* length;  // by list
    int count = 0;
    i64 n_used = 0;

    DEVICE T* operator[](int list) const { return items + first[list]; }
    DEVICE void drop(int list) const { length[list] = 0; }

    // Return where to write the next list, which has up to `most` items. This can move the other lists.
    DEVICE T* open(i64 most) {
        if (n_used + most <= room) return items + n_used;
        n_used = 0;
        for (int list = 0; list < count; ++list) {
            const T* const old = (*this)[list];
            for (int index = 0; index < length[list]; ++index) items[n_used + index] = old[index];
            first[list] = n_used;
            n_used += length[list];
        }
        return items + n_used;
    }

    DEVICE void close(int n_items) {
        first[count] = n_used;
        length[count] = n_items;
        n_used += n_items;
        ++count;
    }
};
