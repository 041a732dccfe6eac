/* UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing past U+10FFFF. */
#ifndef WEIR_BASE_UTF8_H
#define WEIR_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum { UTF8_MAX_WIDTH = 4 };

#define UTF8_BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Reads one code point from `length` > 0 bytes. Returns its width, or 0 if it is not valid. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *point);

/* Writes one code point and returns its width. */
size_t utf8_encode(uint32_t point, char bytes[UTF8_MAX_WIDTH]);

/* The length of the longest valid prefix. */
size_t utf8_valid_prefix(const char *bytes, size_t length);

#endif
