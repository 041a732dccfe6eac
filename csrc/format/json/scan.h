/* Passes over the plain runs of JSON text, many bytes at a time. Padding must follow the text. */
#ifndef WEIR_FORMAT_JSON_SCAN_H
#define WEIR_FORMAT_JSON_SCAN_H

#include "base/text.h"
#include "base/word.h"

/*
 * The first byte of a string, from `at` on, that needs a look: a quote, a backslash, a control
 * character or a byte outside ASCII. If there is none before `end`, a place that is not before it.
 */
typedef const char *JsonStringScan(const char *at, const char *end);

/* The fastest that this processor can run. */
JsonStringScan *json_string_scan(void);

/* The first byte from `at` on that is no digit, of which there must be one. */
static inline const char *json_skip_digits(const char *at) {
  for (;; at += WORD_BYTES) {
    Word values = word_load(at) ^ WORD_OF('0');
    /* A carry can only spoil the bytes after the first mark. */
    Word marks = ((values + WORD_OF(0x80 - 10)) | values) & WORD_OF(0x80);
    if (marks != 0)
      return at + word_first(marks);
  }
}

static inline bool json_is_line_end(char byte) {
  return byte == '\n' || byte == '\r';
}

static inline bool json_is_blank(char byte) {
  return byte == ' ' || byte == '\t';
}

static inline bool json_is_space(char byte) {
  return json_is_blank(byte) || json_is_line_end(byte);
}

/* A place in a text, counted from 0. LF, CRLF and CR each end a line. */
typedef struct JsonPlace {
  int64_t line, column;
  bool after_cr;
} JsonPlace;

void json_place_advance(JsonPlace *place, Text text);

#endif
