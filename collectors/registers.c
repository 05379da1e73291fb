#include "collectors/registers.h"

#include "lib/mad/pma.h"
#include "lib/phy/registers.h"
#include "lib/util/log.h"

#define TRIES_BEFORE_GIVING_UP 3

uint64_t register_access_sign(UNUSED struct collection *c, struct port *port)
{
    return port->memory.registers.access;
}

uint64_t register_doubts_sign(UNUSED struct collection *c, struct port *port)
{
    return port->memory.registers.silences;
}

static bool may_have_registers(struct port *port)
{
    struct device *device = port->device;

    return device->traits->has_vendor_registers && device->host->live && !device->is_virtual &&
           device->role != ROLE_MANAGEMENT && port_link_layer(port) == LAYER_INFINIBAND && !device_is_subdevice(device);
}

bool registers_may_open(struct port *port)
{
    return port->memory.registers.access != REGISTERS_CLOSED && may_have_registers(port) && mad_suits(port);
}

static int get_at_own_lid(struct mad_session *session, enum mad_query query, struct mad_data *ret)
{
    if (!mad_poll_has_time(session->port))
        return -ECANCELED;

    int lid = pma_is_reachable(session->port) ? port_current_lid(session->port) : 0;

    return lid_is_unicast(lid) ? mad_get(session, query, (uint16_t)lid, ret) : -ENOLINK;
}

/* A key can protect the registers and not the capability bit, so one of them is read too. */
static int try_registers(struct mad_session *session)
{
    struct mad_data data;
    int r = mad_poll_has_time(session->port) ? mad_open(session) : -ECANCELED;

    if (r == 0)
        r = get_at_own_lid(session, VENDOR_GENERAL_INFO, &data);
    if (r == 0)
        r = offers_registers(&data) ? get_at_own_lid(session, REGISTER_BIT_ERRORS, &data) : -EOPNOTSUPP;
    return r < 0 ? r : bit_errors_parse(&data, &(struct bit_errors){0});
}

/* A port that used to answer gets a second try, and more for as long as its performance agent is silent too. */
static bool is_refusal(const struct collection *c, struct mad_session *session, int result)
{
    if (result != -ETIMEDOUT && result != -EBADMSG)
        return result == -EOPNOTSUPP;
    return !session->port->memory.registers.has_answered ||
           (c->failures > 0 && get_at_own_lid(session, PMA_CLASS_INFO, &(struct mad_data){0}) == 0);
}

void find_register_access(struct collection *c, struct port *port)
{
    struct register_access *registers = &port->memory.registers;

    if (!may_have_registers(port))
        return;
    if (!mad_suits(port)) {
        registers->access = REGISTERS_CLOSED;
        return;
    }
    if (!pma_is_reachable(port) ||
        (registers->access == REGISTERS_OPEN && registers->silences_when_tried == registers->silences))
        return;

    MAD_SESSION(session, port);
    int r = try_registers(&session);
    if (r == 0) {
        *registers = (struct register_access){REGISTERS_OPEN, true, registers->silences, registers->silences};
    } else if (r == -ECANCELED) {
        retry(c, RETRY_NEXT_POLL);
    } else if (is_refusal(c, &session, r)) {
        log_once(LOG_INFO,
                 "%s: port %d does not tell of its physical layer (%s); such ports are left alone for %d hours",
                 c->device->name, port->number,
                 r == -ETIMEDOUT ? "no answer, perhaps for want of a vendor key" : error_text(r), REGISTER_QUIET_HOURS);
        registers->access = REGISTERS_CLOSED;
        registers->has_answered = false;
        retry(c, RETRY_AFTER_QUIET);
    } else {
        if (r == -EACCES || c->failures > 0)
            registers->access = REGISTERS_CLOSED;
        retry(c, r == -EACCES ? RETRY_WHEN_ALLOWED : RETRY_BACKING_OFF);
    }
}

int read_register(struct port *port, enum mad_query query, struct mad_data *ret)
{
    struct register_access *registers = &port->memory.registers;

    if (registers->access != REGISTERS_OPEN || !may_have_registers(port))
        return -ENOLINK;
    /* Each Get that a new key ignores may be a trap, so none follows until access has been tried again. */
    if (registers->silences_when_tried != registers->silences)
        return -ECANCELED;

    MAD_SESSION(session, port);
    int r = get_at_own_lid(&session, query, ret);
    if (r == -ETIMEDOUT || r == -EACCES)
        registers->silences++;
    return r;
}

bool got_register(struct collection *c, int result, const char *what)
{
    bool keeps_failing = (result == -ETIMEDOUT || result == -EBADMSG) && c->failures + 1 >= TRIES_BEFORE_GIVING_UP;

    if (result == -ENODATA || result == -ENOMEDIUM)
        return false;
    if (result == -ENOLINK) {
        retry(c, RETRY_ON_CHANGE);
    } else if (result == -ECANCELED || result == -EACCES) {
        retry(c, RETRY_NEXT_POLL);
    } else if (result == -EOPNOTSUPP || keeps_failing) {
        log_once(LOG_INFO, "%s: port %d does not give %s (%s); such registers are left out, and rarely tried again",
                 c->device->name, c->port->number, what, error_text(result));
        /* A reply that makes no sense raises no trap, and costs no more than a good one. */
        retry(c, result == -EBADMSG ? RETRY_BACKING_OFF : RETRY_AFTER_QUIET);
    } else {
        return got(c, result, what);
    }
    return false;
}
