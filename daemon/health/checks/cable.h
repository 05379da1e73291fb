/* What the checks on a link's physical layer share. A bond has a cable for each interface. */
#pragma once

#include "daemon/health/subject.h"

/* The interface that a sample is about; NULL where it comes from an InfiniBand port itself. */
static inline const char *interface_of(struct fact fact)
{
    return fact_label(fact, "interface");
}

/* The first sample of a family about the same cable as that interface, which may be NULL. */
struct fact cable_fact(const struct subject *s, const struct family *family, const char *interface);
bool is_about_cable(const struct subject *s, struct fact fact, const char *interface);

/* NULL if it is not known just now. */
const char *cable_serial(const struct subject *s, const char *interface);

/* " The cable with serial S connects mlx5_0:1 to leaf-01 port 6.", or as much of that as is known. */
struct words cable_words(const struct subject *s, const char *interface, const char *serial);

/* " The kernel says of eth0 that no cable is plugged in.", for each interface without a link; or nothing. */
struct words missing_link_words(const struct subject *s);
#define WHY_NO_LINK(s) (missing_link_words(s).text)
