// Growing a HICH-BA network. Each step depends on the last, so one thread takes them all.
#include "common/team.cuh"
#include "hich_ba/network.cuh"

// A suitable node is first sought by drawing at random. After this many failed draws, the suitable nodes are counted
// and one is picked from them.
constexpr int MAX_DRAWS = 40;

// Return one of the nodes that suit, or NONE. `each(visit)` calls `visit` on every candidate.
template <class Each, class Suits> DEVICE int pick_counted(Network& network, Each each, Suits suits, bool by_degree) {
    const auto weight = [&](int node) { return !suits(node) ? 0 : by_degree ? network.degree(node) + 1 : 1; };
    i64 total = 0;
    each([&](int node) { total += weight(node); });
    if (total == 0) return NONE;
    i64 ticket = network.below(total);
    int picked = NONE;
    each([&](int node) {
        if (ticket >= 0 && (ticket -= weight(node)) < 0) picked = node;
    });
    return picked;
}

// Return one of the nodes that suit, or NONE. `draw` returns a random candidate with the right odds.
template <class Draw, class Each, class Suits>
DEVICE int pick(Network& network, Draw draw, Each each, Suits suits, bool by_degree) {
    for (int attempt = 0; attempt < MAX_DRAWS; ++attempt) {
        if (const int node = draw(); suits(node)) return node;
    }
    return pick_counted(network, each, suits, by_degree);
}

DEVICE void close_triangle(Network& network) {
    bool by_degree = network.is_preferential();
    const auto everyone = [&](auto visit) {
        for (int node = 0; node < network.n_nodes; ++node) visit(node);
    };
    const auto draw = [&] { return network.draw_any(by_degree); };
    const int centre = pick(network, draw, everyone, [&](int node) { return network.degree(node) > 1; }, by_degree);
    if (centre == NONE) return;
    const List around = network.neighbours[centre];
    const int node = network.draw(around);
    by_degree = network.is_preferential();
    const auto suits = [&](int other) { return !network.are_linked(node, other); };
    // A hub has too many neighbours to weigh them all, so draw them evenly and accept each by its degree.
    for (i64 attempt = 0; attempt < around.size / 2; ++attempt) {
        const int other = network.draw(around);
        const double odds = by_degree ? (network.degree(other) + 1.0) / (network.max_degree + 1.0) : 1;
        if (network.random() < odds && suits(other)) return network.link(node, other);
    }
    const int other = pick_counted(network, [&](auto visit) { network.visit_all(around, visit); }, suits, by_degree);
    if (other != NONE) network.link(node, other);
}

DEVICE void add_edge(Network& network) {
    const int node = network.draw_any(network.is_preferential());
    const int own = network.community[node];
    const bool by_degree = network.is_preferential();
    const bool is_inside = network.random() < network.homophily;
    const List* urns = by_degree ? network.urns : network.members;
    const auto n_tickets = [&](int community) { return (community == own) == is_inside ? urns[community].size : 0; };
    const i64 total = is_inside ? urns[own].size : network.n_tickets(by_degree) - urns[own].size;
    const auto draw = [&] {
        int community = 0;
        for (i64 ticket = network.below(total); (ticket -= n_tickets(community)) >= 0;) ++community;
        return network.draw(urns[community]);
    };
    const auto sought = [&](auto visit) {
        for (int community = 0; community < network.n_communities; ++community) {
            if (n_tickets(community)) network.visit_all(network.members[community], visit);
        }
    };
    const int other = pick(network, draw, sought, [&](int one) { return !network.are_linked(node, one); }, by_degree);
    if (other == NONE) return;
    if (network.random() * network.shares[own] < network.shares[network.community[other]]) network.link(node, other);
    else network.counts->n_declined += 1;
}

KERNEL(grow_hich_ba, GrowthArgs) {
    if (blocks_team(n_blocks()).rank != 0) return;
    Network network = {args};
    while (network.n_nodes < args.n_communities) network.add_node();
    for (int index = 0; index < args.n_joining; ++index) {
        for (i64 step = 1; step < args.n_steps[index]; ++step) {
            allow_stop(1);
            if (network.random() < args.p_triad) close_triangle(network);
            else add_edge(network);
        }
        const List* urns = network.is_preferential() ? args.urns : args.members;
        const int member = network.draw(urns[args.community[network.n_nodes]]);
        network.link(network.add_node(), member);
    }
}
