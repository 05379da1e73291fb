/* The file of --web.config.file, in the format of Prometheus's exporter-toolkit. No error quotes a secret. */
#pragma once

#include "daemon/web/passwords.h"
#include "daemon/web/tls.h"

/* Connections keep the one that they began with, so it counts its references. */
struct web_config {
    unsigned references;
    struct document document; /* has the error, after any failure */
    struct tls tls;
    struct users users;
    const struct item *headers; /* a map, or NULL */
    struct digest fingerprint;  /* of all that was read, and of the error if reading failed */
};

struct web_config *web_config_new(void);
struct web_config *web_config_ref(struct web_config *config);
void web_config_unref(struct web_config *config);

/* Checks the text, and opens no file. `name` must outlive the configuration. */
int web_config_parse(struct web_config *config, const char *name, const void *data, size_t size);

/* Parses the file and reads those that it names. It may block. Follow it with tls_prepare(). */
int web_config_read(struct web_config *config, const char *path);
