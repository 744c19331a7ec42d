/* The configuration's JSON Schema, for editors. It has each key's type, range and default, but no rule between keys. */
#ifndef BB_CONFIG_SCHEMA_H
#define BB_CONFIG_SCHEMA_H

#include <jansson.h>

/* For the caller to release. */
json_t *bb_config_schema(void);

#endif
