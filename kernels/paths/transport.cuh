// The cheapest way to move mass from many sources to fewer sinks, by the network simplex method in whole numbers.
//
// The arcs in use form a tree whose root is a sink. Most sources are leaves, and a source's potential follows from its
// parent's, so only the sinks' potentials are stored. The lanes of a warp share each search of a row of costs, and the
// first lane updates the tree.
#pragma once
#include "../common/team.cuh"

// Masses are multiples of 2^SPARE_BITS. Each source gets 1 more, so that no flow is ever 0 and pivots cannot cycle.
constexpr int SPARE_BITS = 20;
// Rows of costs are padded to a multiple of this.
constexpr int ROW_STEP = 16;
// Comparing more sources before a pivot takes longer than the pivots that it saves.
constexpr int N_COMPARED = 16;
// Costs are at most a quarter of this, so a sink at the lowest price is never the cheapest.
constexpr int PRICE_LIMIT = 1 << 30;

// A source or a sink. Sinks are numbered first.
struct Place {
    i64 flow;  // On the arc to its parent. Before the tree is built, its mass.
    int parent;
    int child;  // Its first child. Sources that have no children of their own are not listed.
    int next;
    int previous;
    int mark;
    int node;   // the graph's node that it stands for
    int entry;  // that node's position in its neighbourhood
};

struct Problem {
    const Problem* all;
    i64 row;
    SIZE(cost_room);
    SIZE(place_room);
    ARRAY(int, cost, cost_room);        // [source, sink]
    ARRAY(Place, places, place_room);
    ARRAY(i64, potential, place_room);  // [sink]
    ARRAY(int, price, place_room);      // [sink]: its potential, within PRICE_LIMIT
    ARRAY(int, listed, place_room);
};

struct Transport : Problem {
    int n_sinks;
    int n_places;
    int width;
    int n_pivots;

    DEVICE bool is_source(int place) const { return place >= n_sinks; }
    DEVICE int* costs_from(int source) const { return cost + (i64)(source - n_sinks) * width; }
    DEVICE i64 source_potential(int source) const {
        return costs_from(source)[places[source].parent] - potential[places[source].parent];
    }
    DEVICE void set_potential(int sink, i64 value) const {
        potential[sink] = value;
        price[sink] = (int)greater<i64>(lesser<i64>(value, PRICE_LIMIT), -PRICE_LIMIT);
    }
};

// The least cost less price in a source's row.
DEVICE int best_offer(const Transport& plan, int source) {
    const int* costs = plan.costs_from(source);
    int best = INT_LIMIT;
    for (int sink = lane_index(); sink < (plan.width & -ROW_STEP); sink += WARP) {
        best = lesser(best, costs[sink] - plan.price[sink]);
    }
    return -warp_max(-best);
}

DEVICE int sink_offering(const Transport& plan, int source, int offer) {
    const int* costs = plan.costs_from(source);
    int first = INT_LIMIT;
    for (int sink = lane_index(); sink < (plan.width & -ROW_STEP); sink += WARP) {
        first = lesser(first, sink | (costs[sink] - plan.price[sink] == offer ? 0 : INT_LIMIT));
    }
    return -warp_max(-first);
}

DEVICE void add_to_list(Place* places, int place) {
    const int next = places[places[place].parent].child;
    places[place].next = next;
    places[place].previous = NONE;
    places[places[place].parent].child = place;
    if (next != NONE) places[next].previous = place;
}

DEVICE void drop_from_list(Place* places, int place) {
    const int next = places[place].next, previous = places[place].previous;
    (previous == NONE ? places[places[place].parent].child : places[previous].next) = next;
    if (next != NONE) places[next].previous = previous;
}

DEVICE void attach(const Transport& plan, int place, int parent) {
    Place* places = plan.places;
    places[place].parent = parent;
    if (plan.is_source(parent) && places[parent].child == NONE) add_to_list(places, parent);
    if (!plan.is_source(place) || places[place].child != NONE) add_to_list(places, place);
}

DEVICE void detach(const Transport& plan, int place) {
    Place* places = plan.places;
    const int parent = places[place].parent;
    if (!plan.is_source(place) || places[place].child != NONE) drop_from_list(places, place);
    if (plan.is_source(parent) && places[parent].child == NONE) drop_from_list(places, parent);
}

// Let each source in turn fill the open sinks that are cheapest at the present prices. Each shipment empties a source
// or fills a sink. Whichever of the two it finishes becomes a child of the other.
DEVICE void ship_greedily(const Transport& plan) {
    Place* places = plan.places;
    for (int source = plan.n_sinks, n_closed = 0; source < plan.n_places; ++n_closed) {
        const int sink = sink_offering(plan, source, best_offer(plan, source));
        const bool is_emptied = places[source].flow <= places[sink].flow;
        sync_warp();
        if (lane_index() == 0) {
            const int closed = is_emptied ? source : sink, open = is_emptied ? sink : source;
            places[open].flow -= places[closed].flow;
            places[closed].parent = open;
            plan.listed[n_closed] = closed;
            if (!is_emptied) plan.price[sink] = -PRICE_LIMIT;
        }
        source += is_emptied;
        sync_warp();
    }
}

DEVICE void build_tree(const Transport& plan) {
    plan.set_potential(plan.places[plan.n_places - 1].parent, 0);
    for (int index = plan.n_places - 2; index >= 0; --index) {
        const int place = plan.listed[index];
        const int parent = plan.places[place].parent;
        attach(plan, place, parent);
        if (plan.is_source(place)) continue;
        plan.set_potential(place, plan.costs_from(parent)[place] - plan.source_potential(parent));
    }
}

DEVICE void shift_potentials(const Transport& plan, int top, i64 shift) {
    plan.listed[0] = top;
    for (int head = 0, tail = 1; head < tail; ++head) {
        const int place = plan.listed[head];
        if (!plan.is_source(place)) plan.set_potential(place, plan.potential[place] + shift);
        for (int child = plan.places[place].child; child != NONE; child = plan.places[child].next) {
            plan.listed[tail++] = child;
        }
    }
}

DEVICE void send_up(Place* places, int place, int top, i64 flow) {
    for (; place != top; place = places[place].parent, flow = -flow) places[place].flow -= flow;
}

// Send as much as can go around the cycle that a new arc closes, and drop the arc that this empties.
DEVICE void pivot(const Transport& plan, int source, int sink) {
    Place* places = plan.places;
    const i64 saving = plan.source_potential(source) + plan.potential[sink] - plan.costs_from(source)[sink];
    for (int place = sink; place != NONE; place = places[place].parent) places[place].mark = plan.n_pivots;
    // Going up from either end of the new arc, flows fall and rise in turn.
    int top = source, emptied = source;
    for (bool falls = true; places[top].mark != plan.n_pivots; top = places[top].parent, falls = !falls) {
        if (falls && places[top].flow < places[emptied].flow) emptied = top;
    }
    if (top == source) emptied = sink;
    for (int place = sink; place != top; place = places[place].parent) {
        if (!plan.is_source(place) && places[place].flow < places[emptied].flow) emptied = place;
    }
    i64 flow = places[emptied].flow;
    send_up(places, source, top, flow);
    send_up(places, sink, top, flow);

    // The subtree below the emptied arc now hangs from the new arc, so the path between the two arcs is reversed.
    const int moved = plan.is_source(emptied) ? source : sink;
    for (int place = moved, parent = source + sink - moved; parent != emptied;) {
        const Place old = places[place];
        detach(plan, place);
        attach(plan, place, parent);
        places[place].flow = flow;
        parent = place;
        place = old.parent;
        flow = old.flow;
    }
    shift_potentials(plan, moved, moved == sink ? -saving : saving);
}

// On entry the places hold their masses, and the prices are a first guess.
// On return each place holds its flow in the cheapest plan.
DEVICE void solve(Transport& plan) {
    ship_greedily(plan);
    if (lane_index() == 0) build_tree(plan);
    sync_warp();
    const int n_sources = plan.n_places - plan.n_sinks;
    for (int source = plan.n_sinks;;) {
        // Of the next few sources, the one that can save the most gets a new arc.
        int chosen = NONE;
        i64 most = 0;
        for (int n_seen = 0; n_seen < n_sources && (n_seen < N_COMPARED || chosen == NONE); ++n_seen) {
            const i64 saving = plan.source_potential(source) - best_offer(plan, source);
            chosen = saving > most ? source : chosen;
            most = greater(most, saving);
            source = source + 1 == plan.n_places ? plan.n_sinks : source + 1;
        }
        if (chosen == NONE) return;
        const int sink = sink_offering(plan, chosen, (int)(plan.source_potential(chosen) - most));
        allow_stop(N_COMPARED);
        plan.n_pivots += 1;
        sync_warp();
        if (lane_index() == 0) pivot(plan, chosen, sink);
        sync_warp();
    }
}
