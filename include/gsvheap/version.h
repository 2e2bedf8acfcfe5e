#ifndef GSVHEAP_VERSION_H
#define GSVHEAP_VERSION_H

#include <gsvheap/detail.h>

#define GSV_VERSION_MAJOR 0
#define GSV_VERSION_MINOR 2
#define GSV_VERSION_PATCH 0
#define GSV_VERSION_STRING "0.2.0"
#define GSV_VERSION_NUMBER (GSV_VERSION_MAJOR * 10000 + GSV_VERSION_MINOR * 100 + GSV_VERSION_PATCH)

GSV_DETAIL_BEGIN

/* The GSV_VERSION_STRING of the library that is loaded. */
GSV_API const char *gsv_version(void);

GSV_DETAIL_END

#endif
