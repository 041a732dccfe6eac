#include "base/text.h"

#include <stdio.h>

#include "base/utf8.h"

int text_compare(Text a, Text b) {
  size_t shared = a.length < b.length ? a.length : b.length;
  int order = shared == 0 ? 0 : memcmp(a.bytes, b.bytes, shared);
  return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

/* Covers the letters whose two cases are equally long in UTF-8. */
static uint32_t lower_case(uint32_t letter) {
  static const struct {
    uint32_t first, last, stride, offset;
  } capitals[] = {
      {'A', 'Z', 1, 32},     {0xC0, 0xD6, 1, 32},   {0xD8, 0xDE, 1, 32},   {0x100, 0x12E, 2, 1},
      {0x132, 0x136, 2, 1},  {0x139, 0x147, 2, 1},  {0x14A, 0x176, 2, 1},  {0x179, 0x17D, 2, 1},
      {0x391, 0x3AB, 1, 32}, {0x400, 0x40F, 1, 80}, {0x410, 0x42F, 1, 32},
  };
  for (size_t i = 0; i < sizeof capitals / sizeof *capitals && letter >= capitals[i].first; i++) {
    if (letter <= capitals[i].last && (letter - capitals[i].first) % capitals[i].stride == 0)
      return letter + capitals[i].offset;
  }
  return letter;
}

/* Moves past one character, and returns it in lower case. A stray byte comes after them all. */
static uint32_t take_in_lower_case(Text *text) {
  enum { PAST_UNICODE = 0x110000 };
  uint32_t point = 0;
  size_t width = utf8_decode(text->bytes, text->length, &point);
  point = width > 0 ? lower_case(point) : PAST_UNICODE + (uint32_t)(unsigned char)text->bytes[0];
  *text = text_after(*text, width > 0 ? width : 1);
  return point;
}

int text_compare_in_any_case(Text a, Text b) {
  if (a.length != b.length)
    return a.length < b.length ? -1 : 1;
  while (a.length > 0) {
    uint32_t left = take_in_lower_case(&a), right = take_in_lower_case(&b);
    if (left != right)
      return left < right ? -1 : 1;
  }
  return 0;
}

static bool is_control(uint32_t point) {
  return point < ' ' || (point >= 0x7F && point < 0xA0);
}

Excerpt text_excerpt(Text text) {
  Excerpt excerpt = {"\""};
  const size_t room = sizeof excerpt.string - sizeof "\\xFF...\"";
  size_t at = 0, used = 1;
  while (at < text.length && used <= room) {
    uint32_t point = 0;
    size_t width = utf8_decode(text.bytes + at, text.length - at, &point);
    if (width == 0 || is_control(point)) {
      used += (size_t)sprintf(excerpt.string + used, "\\x%02X", (unsigned char)text.bytes[at++]);
    } else {
      memcpy(excerpt.string + used, text.bytes + at, width);
      used += width;
      at += width;
    }
  }
  (void)sprintf(excerpt.string + used, "%s\"", at < text.length ? "..." : "");
  return excerpt;
}

static bool is_same_letter(char a, char b) {
  return a == b || ((a | 0x20) == (b | 0x20) && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

static size_t least(size_t a, size_t b) {
  return a < b ? a : b;
}

size_t text_distance(Text a, Text b) {
  enum { LONGEST = 80 };
  size_t height = least(a.length, LONGEST), width = least(b.length, LONGEST);
  size_t rows[3][LONGEST + 1] = {{0}};
  for (size_t i = 0; i <= height; i++) {
    size_t *row = rows[i % 3], *previous = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
    for (size_t j = 0; j <= width; j++) {
      row[j] = i + j;
      if (i > 0 && j > 0)
        row[j] = least(least(previous[j], row[j - 1]) + 1,
                       previous[j - 1] + !is_same_letter(a.bytes[i - 1], b.bytes[j - 1]));
      if (i > 1 && j > 1 && is_same_letter(a.bytes[i - 1], b.bytes[j - 2]) &&
          is_same_letter(a.bytes[i - 2], b.bytes[j - 1]))
        row[j] = least(row[j], before[j - 2] + 1);
    }
  }
  return rows[height % 3][width];
}

bool text_is_slip_for(Text typed, Text meant) {
  return text_distance(typed, meant) <= least(2, typed.length / 3);
}

bool text_is_near(Text typed, Text meant) {
  size_t shorter = least(typed.length, meant.length), edits = text_distance(typed, meant);
  bool is_cut_short = shorter >= 3 && text_equal_in_any_case((Text){typed.bytes, shorter},
                                                             (Text){meant.bytes, shorter});
  return is_cut_short || (edits < shorter && edits <= (typed.length + 2) / 3) ||
         text_is_slip_for(typed, meant);
}
