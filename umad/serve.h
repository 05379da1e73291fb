/* Answers the requests on one connection. */
#pragma once

/* Call it first of all. */
void serve_init(void);

/* Returns, with the port closed, when the client is done, falls silent or breaks the rules. Thread-safe. */
void serve(int connection);
