/* gsvheap's report, in Prometheus's text format. */
#ifndef SERVER_METRICS_H
#define SERVER_METRICS_H

/* A string from malloc, or NULL. */
char *metrics_text(void);

#endif
