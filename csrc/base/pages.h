#ifndef WEIR_BASE_PAGES_H
#define WEIR_BASE_PAGES_H

#include <stddef.h>

/* Asks for huge pages under an allocation, if it is large: they make random access much cheaper. */
void pages_prefer_huge(void *allocation, size_t size);

#endif
