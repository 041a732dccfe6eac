/* A run of bytes that someone else owns, and what can be asked of it without a locale. */
#ifndef WEIR_BASE_TEXT_H
#define WEIR_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct Text {
  const char *bytes; /* may hold NULs, and need not end in one */
  size_t length;
} Text;

static inline Text text_of(const char *string) {
  return (Text){string, strlen(string)};
}

static inline bool text_equal(Text a, Text b) {
  return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

/* Orders by unsigned bytes: negative, zero or positive. */
int text_compare(Text a, Text b);

/* Whether two names differ at most in the case of Latin, Greek and Cyrillic letters. */
bool text_equal_in_any_case(Text a, Text b);

typedef struct Excerpt {
  char string[96];
} Excerpt;

/* The text as a message shows it: in quotes, cut short, with control bytes escaped. */
Excerpt text_excerpt(Text text);

/*
 * The edits that turn one name into the other, in any case of ASCII letters: a byte added, removed
 * or changed, or two swapped. Only the first 80 bytes count.
 */
size_t text_distance(Text a, Text b);

#endif
