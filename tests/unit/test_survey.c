/* When the link collector asks, and how long its answer is awaited, against a made-up hca_exporter_umad. */
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/mad/relay.h"
#include "lib/mad/session.h"
#include "tests/unit/made_up_tree.h"
#include "tests/unit/polling.h"

USES_FAMILIES(fact_port_survey_awaited, hca_port_best_lanes);

#define PORT "class/infiniband/hca/ports/1/"
#define ALWAYS UINT_MAX
#define POLLS_PER_HOUR 720

static struct {
    /* How many of the next Gets meet that fate. */
    atomic_uint busy, refused_locally, ignored_locally, lost_on_wire;
    atomic_uint protection, unanswered, on_wire;
} fabric;

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int listener = -1;
static pthread_t program;
static struct host host;
static struct device *device;
static struct polling polling;

static bool befalls(atomic_uint *left)
{
    return *left == ALWAYS || (*left > 0 && (*left)--);
}

/* A link that came up at 1X SDR, and could be 4X QDR. */
static struct relay_reply answer(enum mad_query query)
{
    bool is_peer = mad_agent_of(query) == AGENT_PEER;

    if (befalls(&fabric.busy))
        return (struct relay_reply){-EBUSY};
    fabric.on_wire += is_peer;
    if (!is_peer && befalls(&fabric.refused_locally)) {
        fabric.unanswered++;
        return (struct relay_reply){-EOPNOTSUPP};
    }
    if (befalls(is_peer ? &fabric.lost_on_wire : &fabric.ignored_locally)) {
        fabric.unanswered++;
        return (struct relay_reply){-ETIMEDOUT};
    }
    if (query == LOCAL_PORT_INFO || query == PEER_PORT_INFO)
        return (struct relay_reply){0, {{[29] = 3, 3, 1, 0x74, 0, (uint8_t)(fabric.protection << 6), 0x17}}};
    return (struct relay_reply){0, {{[2] = 1, [36] = 2}}};
}

static void *serve(UNUSED void *data)
{
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(connection))
        for (struct mad_request request; recv(connection, &request, sizeof(request), 0) == sizeof(request);) {
            struct relay_reply reply = answer(request.query);

            send(connection, &reply, sizeof(reply), MSG_NOSIGNAL);
        }
    return NULL;
}

static void start_program(void)
{
    listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    ck_assert(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(listener, 4) == 0);
    ck_assert_int_eq(pthread_create(&program, NULL, serve, NULL), 0);
}

static void set_up_without_program(void)
{
    memset(&fabric, 0, sizeof(fabric));
    host = (struct host){.sys.root = tree_make(), .live = true};
    tree_put(UMAD_CLASS "/abi_version", "5");
    tree_put(PORT "link_layer", "InfiniBand");
    tree_put(PORT "state", "4: ACTIVE");
    tree_put(PORT "rate", "2.5 Gb/sec (1X SDR)");
    snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", tree_root);
    for (const struct flag *flag = mad_flags; flag->name; flag++)
        flag->parse(equal(flag->name, "umad.socket") ? address.sun_path : flag->preset, flag->target);
    device = device_new(&host, "hca");
    polling_init(&polling, collectors[collector_index("link")], &host, device);
}

static void set_up(void)
{
    set_up_without_program();
    start_program();
}

static void tear_down(void)
{
    if (listener >= 0) {
        shutdown(listener, SHUT_RDWR);
        pthread_join(program, NULL);
        close_descriptor(&listener);
    }
    polling_done(&polling);
    device_free(device);
    tree_remove();
}

static bool shows(const struct family *family)
{
    FOREACH_N (sample, polling.block->samples, polling.block->count)
        if (sample->family == family)
            return true;
    return false;
}

/* Polls until the survey is no longer awaited, and returns in how many polls it was. */
static unsigned polls_awaited(void)
{
    unsigned polls = 0;

    for (poll_collector(&polling); shows(fact_port_survey_awaited); poll_collector(&polling))
        ck_assert(!shows(hca_port_best_lanes) && ++polls * polling.interval < MINUTE);
    return polls;
}

static void run_polls_unawaited(unsigned count)
{
    while (count-- > 0) {
        poll_collector(&polling);
        ck_assert(!shows(fact_port_survey_awaited));
    }
}

static void flap(void)
{
    tree_put(PORT "state", "1: DOWN");
    ck_assert_uint_eq(poll_collector(&polling)->count, 0);
    tree_put(PORT "state", "4: ACTIVE");
}

START_TEST(an_answer_that_is_lost_or_late_is_awaited_until_it_comes)
{
    atomic_uint *const mishaps[] = {&fabric.lost_on_wire, &fabric.ignored_locally, &fabric.busy};

    set_up();
    FOREACH (mishap, mishaps)
        for (unsigned count = 1; count <= 3; count++) {
            **mishap = count;
            ck_assert_uint_ge(polls_awaited(), count);
            ck_assert(shows(hca_port_best_lanes));

            unsigned on_wire = fabric.on_wire;
            run_polls_unawaited(20);
            ck_assert_uint_eq(fabric.on_wire, on_wire);
            flap();
        }
    tear_down();
}

START_TEST(a_mute_switch_is_not_awaited_for_long_and_is_asked_ever_more_rarely)
{
    set_up();
    fabric.lost_on_wire = ALWAYS;
    ck_assert_uint_ge(polls_awaited(), 7);
    ck_assert_uint_eq(fabric.on_wire, 4);
    run_polls_unawaited(POLLS_PER_HOUR);
    ck_assert_uint_eq(fabric.on_wire, 10);

    fabric.lost_on_wire = 0;
    run_polls_unawaited(POLLS_PER_HOUR);
    ck_assert(shows(hca_port_best_lanes));
    tear_down();
}

START_TEST(signs_of_an_m_key_bring_hours_of_quiet_whatever_the_link_does)
{
    static const struct {
        atomic_uint *fate;
        unsigned protection, traps;
    } cases[] = {{&fabric.lost_on_wire, 2, 1}, {&fabric.ignored_locally, 0, 4}, {&fabric.refused_locally, 0, 2}};

    FOREACH (one, cases) {
        unsigned traps = one->traps;

        set_up();
        fabric.protection = one->protection;
        *one->fate = ALWAYS;
        polls_awaited();
        flap();
        run_polls_unawaited(6 * POLLS_PER_HOUR - 2);
        ck_assert_uint_eq(fabric.unanswered, traps);
        poll_collector(&polling);
        ck_assert_uint_eq(fabric.unanswered, traps + 1);
        tear_down();
    }
}

START_TEST(a_key_that_protects_only_sets_explains_no_silence)
{
    set_up();
    fabric.protection = fabric.lost_on_wire = 1;
    polls_awaited();
    ck_assert(shows(hca_port_best_lanes));
    tear_down();
}

START_TEST(one_refusal_may_be_an_accident_of_the_firmware)
{
    set_up();
    fabric.refused_locally = 1;
    ck_assert(polls_awaited() > 0 && shows(hca_port_best_lanes));
    tear_down();
}

START_TEST(a_program_that_has_yet_to_listen_is_awaited_for_a_while)
{
    set_up_without_program();
    ck_assert_uint_ge(polls_awaited(), 7);
    run_polls_unawaited(POLLS_PER_HOUR);
    start_program();
    run_polls_unawaited(LONGEST_BACKOFF);
    ck_assert(shows(hca_port_best_lanes));
    tear_down();
}

START_TEST(a_single_poll_awaits_a_lost_answer_and_not_a_key_or_a_privilege)
{
    static const struct {
        bool has_program;
        unsigned lost_on_wire, ignored_locally, busy;
        bool is_awaited, is_known;
    } cases[] = {
        {true, .is_known = true},
        {true, .lost_on_wire = 1, .is_awaited = true},
        {true, .busy = 1, .is_awaited = true},
        {true, .ignored_locally = 1, .is_known = true},
        {true, .ignored_locally = ALWAYS},
        {false},
    };

    FOREACH (one, cases) {
        set_up_without_program();
        if (one->has_program)
            start_program();
        fabric.lost_on_wire = one->lost_on_wire;
        fabric.ignored_locally = one->ignored_locally;
        fabric.busy = one->busy;
        polling.poll.is_only = true;
        poll_collector(&polling);
        ck_assert(shows(fact_port_survey_awaited) == one->is_awaited && shows(hca_port_best_lanes) == one->is_known);
        tear_down();
    }
}

SUITE("survey", an_answer_that_is_lost_or_late_is_awaited_until_it_comes,
      a_mute_switch_is_not_awaited_for_long_and_is_asked_ever_more_rarely,
      signs_of_an_m_key_bring_hours_of_quiet_whatever_the_link_does, a_key_that_protects_only_sets_explains_no_silence,
      one_refusal_may_be_an_accident_of_the_firmware, a_program_that_has_yet_to_listen_is_awaited_for_a_while,
      a_single_poll_awaits_a_lost_answer_and_not_a_key_or_a_privilege)
