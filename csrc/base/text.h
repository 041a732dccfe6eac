/* A run of bytes that someone else owns, and what can be asked of it without a locale. */
#ifndef WEIR_BASE_TEXT_H
#define WEIR_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

typedef struct Text {
  const char *bytes; /* may hold NULs, and need not end in one */
  size_t length;
} Text;

static inline Text text_of(const char *string) {
  return (Text){string, strlen(string)};
}

/* 0, 1, 2, 4 or 8 bytes as a number. Each has a type of its own, or GCC would go by the stack. */
static ALWAYS_INLINE uint64_t text_load(const char *bytes, size_t width) {
  uint64_t eight = 0;
  uint32_t four = 0;
  uint16_t two = 0;
  if (width < 2)
    return width == 1 ? (unsigned char)*bytes : 0;
  memcpy(width == 8 ? (void *)&eight : width == 4 ? (void *)&four : &two, bytes, width);
  return eight | four | two;
}

/* Compares the two ends, `width` bytes of each, which cover texts of up to twice that. */
static ALWAYS_INLINE bool text_ends_equal(Text a, Text b, size_t width) {
  size_t last = a.length - width;
  return ((text_load(a.bytes, width) ^ text_load(b.bytes, width)) |
          (text_load(a.bytes + last, width) ^ text_load(b.bytes + last, width))) == 0;
}

/* Most keys and names are short, and take no call. */
static ALWAYS_INLINE bool text_of_same_length_equal(Text a, Text b) {
  if (a.length >= 8)
    return a.length <= 16 ? text_ends_equal(a, b, 8) : memcmp(a.bytes, b.bytes, a.length) == 0;
  if (a.length >= 4)
    return text_ends_equal(a, b, 4);
  return a.length >= 2 ? text_ends_equal(a, b, 2) : a.length == 0 || *a.bytes == *b.bytes;
}

static inline bool text_equal(Text a, Text b) {
  return a.length == b.length && text_of_same_length_equal(a, b);
}

/* What is left after the first `length` bytes. */
static inline Text text_after(Text text, size_t length) {
  return (Text){text.bytes + length, text.length - length};
}

static inline bool text_starts_with(Text text, Text prefix) {
  return text.length >= prefix.length && text_equal((Text){text.bytes, prefix.length}, prefix);
}

/* Moves past the prefix if the text has it, and says whether it had. */
static inline bool text_take_prefix(Text *text, Text prefix) {
  bool has_prefix = text_starts_with(*text, prefix);
  if (has_prefix)
    *text = text_after(*text, prefix.length);
  return has_prefix;
}

static inline bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

static inline bool is_one_of(char byte, const char *set) {
  return byte != '\0' && strchr(set, byte) != NULL;
}

/* Orders by unsigned bytes: negative, zero or positive. */
int text_compare(Text a, Text b);

/* An order of names, shortest first, that ignores the case of Latin, Greek and Cyrillic letters. */
int text_compare_in_any_case(Text a, Text b);

static inline bool text_equal_in_any_case(Text a, Text b) {
  return a.length == b.length && text_compare_in_any_case(a, b) == 0;
}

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

/* Whether a name is so near another that it was most likely meant as that. */
bool text_is_slip_for(Text typed, Text meant);

/* Whether a name is near enough to another to be worth a "did you mean". */
bool text_is_near(Text typed, Text meant);

#endif
