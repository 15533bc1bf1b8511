// A growing graph, and drawing nodes from it.
#pragma once
#include "../common/hashing.cuh"

constexpr int N_WORDS = 624;

// A list of nodes, stored in the shared `arena`. A full list moves to the arena's end, with twice the room.
struct List {
    i64 first;
    i64 size;
};

struct Counts {
    i64 n_edges;
    i64 n_declined;  // Links to a smaller community that were not kept.
};

struct GrowthArgs {
    int n_communities;
    int n_joining;
    double homophily;
    double p_triad;
    double p_preferential;
    i64 n_slots;
    const double* shares;  // [n_communities]
    const int* community;  // [n_communities + n_joining]: each node's, starting with one founder of each
    const i64* n_steps;    // [n_joining]: the steps up to and including the one that adds the node
    u32* words;            // [N_WORDS]: the state of a freshly seeded Mersenne Twister
    int* ends;             // [2 × all steps], written: both ends of each edge, so each node appears degree times
    int* arena;            // four times as long as all lists will be
    // The remaining arrays are zeroed by the caller.
    u64* slots;            // [n_slots]: a hash table of the edges
    List* neighbours;      // [n_communities + n_joining]
    List* members;         // [n_communities]
    List* urns;            // [n_communities]: each member degree + 1 times
    Counts* counts;
};

struct Network : GrowthArgs {
    int n_nodes = 0;
    int word = 0;
    i64 max_degree = 0;
    i64 n_taken = 0;

    // MT19937 (Matsumoto and Nishimura, 1998).
    DEVICE u32 next_word() {
        const int next = word + 1 == N_WORDS ? 0 : word + 1;
        const int far = word + 397 - (word + 397 < N_WORDS ? 0 : N_WORDS);
        const u32 joined = (words[word] & 0x80000000u) | (words[next] & 0x7fffffffu);
        u32 bits = words[word] = words[far] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DFu;
        word = next;
        bits ^= bits >> 11;
        bits ^= bits << 7 & 0x9D2C5680u;
        bits ^= bits << 15 & 0xEFC60000u;
        return bits ^ bits >> 18;
    }
    // The same numbers as Python's `random()` gives.
    DEVICE double random() {
        const double high = next_word() >> 5;
        return (high * 0x1p26 + (next_word() >> 6)) * 0x1p-53;
    }
    DEVICE i64 below(i64 count) { return (i64)(random() * count); }
    DEVICE bool is_preferential() { return random() < p_preferential; }

    DEVICE i64 degree(int node) const { return neighbours[node].size; }
    DEVICE i64 n_tickets(bool by_degree) const { return n_nodes + by_degree * 2 * counts->n_edges; }
    DEVICE int draw(const List& list) { return arena[list.first + below(list.size)]; }
    DEVICE int draw_any(bool by_degree) {
        const i64 ticket = below(n_tickets(by_degree));
        return ticket < n_nodes ? ticket : ends[ticket - n_nodes];
    }
    template <class Visit> DEVICE void visit_all(const List& list, Visit visit) const {
        for (i64 index = 0; index < list.size; ++index) visit(arena[list.first + index]);
    }

    DEVICE static u64 key_of(int first, int second) { return (u64)lesser(first, second) << 32 | greater(first, second); }
    // Return the slot that holds an edge, or the empty one where it would go.
    DEVICE u64& slot_of(u64 key) const {
        i64 slot = hash_of(scramble(key >> 32), key) * (u64)n_slots >> 32;
        while (slots[slot] != 0 && slots[slot] != key) slot = slot + 1 == n_slots ? 0 : slot + 1;
        return slots[slot];
    }
    DEVICE bool are_linked(int first, int second) const { return first == second || slot_of(key_of(first, second)); }

    DEVICE void append(List& list, int node) {
        if ((list.size & (list.size - 1)) == 0) {
            for (i64 index = 0; index < list.size; ++index) arena[n_taken + index] = arena[list.first + index];
            list.first = n_taken;
            n_taken += greater<i64>(2 * list.size, 1);
        }
        arena[list.first + list.size++] = node;
    }
    DEVICE int add_node() {
        append(members[community[n_nodes]], n_nodes);
        append(urns[community[n_nodes]], n_nodes);
        return n_nodes++;
    }
    DEVICE void link(int first, int second) {
        slot_of(key_of(first, second)) = key_of(first, second);
        for (int side = 0; side < 2; ++side) {
            const int node = side == 0 ? first : second;
            append(neighbours[node], side == 0 ? second : first);
            append(urns[community[node]], node);
            ends[2 * counts->n_edges + side] = node;
            max_degree = greater(max_degree, degree(node));
        }
        counts->n_edges += 1;
    }
};
