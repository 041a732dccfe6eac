#include "format/xlsx/text.h"

#include <stdio.h>

#include "base/utf8.h"

enum { ESCAPE_LENGTH = sizeof "_x0000_" - 1 };

/* The UTF-16 unit of an escape at the front, or -1. */
static long read_escape(Text text) {
  static const char digits[] = "0123456789abcdef";
  if (text.length < ESCAPE_LENGTH || !text_starts_with(text, text_of("_x")) ||
      text.bytes[ESCAPE_LENGTH - 1] != '_')
    return -1;
  long unit = 0;
  for (int i = 2; i < ESCAPE_LENGTH - 1; i++) {
    const char *digit = text.bytes[i] >= '0' ? strchr(digits, text.bytes[i] | 0x20) : NULL;
    if (digit == NULL)
      return -1;
    unit = unit * 16 + (digit - digits);
  }
  return unit;
}

/* Takes the one or two escapes of a code point. Half a pair is no code point, and stays. */
static long take_escaped(Text *text) {
  long high = read_escape(*text);
  if (high < 0xD800 || high > 0xDFFF) {
    *text = text_after(*text, high < 0 ? 0 : ESCAPE_LENGTH);
    return high;
  }
  long low = read_escape(text_after(*text, ESCAPE_LENGTH));
  if (high > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
    return -1;
  *text = text_after(*text, 2 * ESCAPE_LENGTH);
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

void xlsx_unescape(Buffer *bytes, size_t start) {
  char *to =
      bytes->length > start ? memchr(bytes->bytes + start, '_', bytes->length - start) : NULL;
  if (to == NULL)
    return;
  for (Text rest = text_after(buffer_text(bytes), (size_t)(to - bytes->bytes)); rest.length > 0;) {
    long point = take_escaped(&rest);
    if (point >= 0) {
      to += utf8_encode((uint32_t)point, to);
    } else {
      *to++ = rest.bytes[0];
      rest = text_after(rest, 1);
    }
  }
  bytes->length = (size_t)(to - bytes->bytes);
}

/* The code point at the front if it takes an escape, or -1. */
static long find_unfit(Text text) {
  unsigned char byte = (unsigned char)text.bytes[0];
  /* The escape of what follows six such bytes would start with the seventh. */
  if (byte == '_' && text.length >= ESCAPE_LENGTH) {
    char closed[ESCAPE_LENGTH];
    memcpy(closed, text.bytes, ESCAPE_LENGTH);
    Text next = text_after(text, ESCAPE_LENGTH - 1);
    if (next.bytes[0] != '_' && find_unfit(next) >= 0)
      closed[ESCAPE_LENGTH - 1] = '_';
    return read_escape((Text){closed, ESCAPE_LENGTH}) >= 0 ? byte : -1;
  }
  if (byte == 0xEF && text.bytes[1] == '\xBF' && (text.bytes[2] | 1) == '\xBF')
    return 0xFFFE + (text.bytes[2] & 1);
  return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' ? byte : -1;
}

static const char *entity_of(char byte) {
  return byte == '&'    ? "&amp;"
         : byte == '<'  ? "&lt;"
         : byte == '>'  ? "&gt;"
         : byte == '\r' ? "&#13;"
                        : NULL;
}

void xlsx_escape(Text text, Buffer *bytes) {
  size_t plain = 0;
  while (plain < text.length) {
    char escape[2 * ESCAPE_LENGTH + 8];
    const char *spelling = entity_of(text.bytes[plain]);
    long unfit = find_unfit(text_after(text, plain));
    if (unfit >= 0 && snprintf(escape, sizeof escape, "_x%04lX_", unfit) > 0)
      spelling = escape;
    if (spelling == NULL) {
      plain++;
      continue;
    }
    buffer_append(bytes, text.bytes, plain);
    buffer_append(bytes, spelling, strlen(spelling));
    text = text_after(text, plain + (unfit > 0xFF ? 3 : 1));
    plain = 0;
  }
  buffer_append(bytes, text.bytes, plain);
}
