BUILD ?= build
CFLAGS ?= -O2 -g
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)

# Lifted arithmetic must round as Lua's does, so no operations are fused.
REQUIRED_CFLAGS = -std=c11 -D_XOPEN_SOURCE=700 -fPIC -fvisibility=hidden -ffp-contract=off \
  -Icsrc $(LUA_CFLAGS)
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
LIBS = -luv -lz -lm

SOURCES = $(wildcard csrc/*/*.c)
OBJECTS = $(SOURCES:csrc/%.c=$(BUILD)/objects/%.o)

export LUA_PATH = $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;;
export LUA_CPATH = $(abspath $(BUILD))/?.so;;

all: $(BUILD)/weir/core.so

$(BUILD)/weir/core.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/objects/%.o: csrc/%.c
	@mkdir -p $(@D)
	$(CC) $(REQUIRED_CFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

test: all
	busted $(SPECS)

clean:
	rm -rf $(BUILD)

.PHONY: all test clean

-include $(OBJECTS:.o=.d)
