#include "daemon/health/likeness.h"

/* Fewer cannot have a dissenter and a clear majority. */
#define FEWEST_VOTERS 4

bool is_same_model(const struct device_facts *a, const struct device_facts *b)
{
    if (a->is_virtual || b->is_virtual || a->role != b->role)
        return false;
    return a->board_id || b->board_id ? same_text(a->board_id, b->board_id) : a->pci_id == b->pci_id;
}

/* The two ports of a card are mostly two functions, of which many sites cable one. */
static int function_of(const struct device_facts *device)
{
    return device->pci_address ? device->pci_address[strlen(device->pci_address) - 1] : '0';
}

static bool has_say(struct opinion opinion)
{
    return opinion.text || is_known(opinion.number);
}

static bool agree(struct opinion a, struct opinion b)
{
    return a.text || b.text ? same_text(a.text, b.text) : a.number == b.number;
}

static void add_vote(struct buffer *votes, struct opinion opinion)
{
    if (has_say(opinion))
        buffer_add(votes, &opinion, sizeof(opinion));
}

static void ask_like_adapters(const struct subject *s, voter *ask, const void *data, struct buffer *votes)
{
    FOREACH_N (device, s->facts->devices, s->facts->device_count) {
        const struct port_facts *port = s->port ? facts_port(device, s->number) : NULL;

        if (is_same_model(device, s->device) && function_of(device) == function_of(s->device) &&
            (!s->port || (port && port->layer == s->port->layer)))
            add_vote(votes, ask(device, port, data));
    }
}

/* Cancelling each vote against one that differs leaves the only opinion that can have a majority. */
static struct majority count(const struct opinion *votes, size_t voters)
{
    struct majority majority = {.opinion = NO_OPINION, .voters = voters};
    size_t lead = 0;

    FOREACH_N (vote, votes, voters) {
        if (lead == 0)
            majority.opinion = *vote;
        lead = agree(*vote, majority.opinion) ? lead + 1 : lead - 1;
    }
    FOREACH_N (vote, votes, voters)
        majority.agreeing += agree(*vote, majority.opinion);
    majority.is_clear = 3 * majority.agreeing > 2 * voters;
    return majority;
}

struct majority find_majority(const struct subject *s, voter *ask, const void *data)
{
    CLEANUP(buffer_done) struct buffer votes = {0};
    const struct opinion own = ask(s->device, s->port, data);

    ask_like_adapters(s, ask, data, &votes);
    if (s->port && s->device->planes > 1 && BUFFER_COUNT(&votes, struct opinion) < FEWEST_VOTERS) {
        votes.size = 0;
        FOREACH_N (plane, s->device->ports, s->device->port_count)
            add_vote(&votes, ask(s->device, plane, data));
    }

    struct majority majority = count(BUFFER_ITEMS(&votes, struct opinion), BUFFER_COUNT(&votes, struct opinion));
    majority.is_dissenting = majority.is_clear && has_say(own) && !agree(own, majority.opinion);
    return majority;
}
