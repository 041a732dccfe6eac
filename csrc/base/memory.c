#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct Account {
  atomic_size_t bytes, cap;
  atomic_size_t holders; /* its maker, its blocks, and the threads that have entered it */
  atomic_bool has_refused;
};

/* What stands before each block. */
typedef struct Header {
  _Alignas(max_align_t) Account *account;
  size_t size; /* its own too */
} Header;

static _Thread_local Account *entered;

static void hold(Account *account) {
  if (account != NULL)
    account->holders++;
}

static void let_go(Account *account) {
  if (account != NULL && --account->holders == 0)
    free(account);
}

static void refund(Account *account, size_t size) {
  if (account != NULL)
    account->bytes -= size;
}

static bool charge(Account *account, size_t size) {
  if (account == NULL)
    return true;
  size_t bytes = account->bytes;
  while (bytes + size <= account->cap) {
    if (atomic_compare_exchange_weak(&account->bytes, &bytes, bytes + size))
      return true;
  }
  account->has_refused = true;
  return false;
}

static bool is_sane(size_t count, size_t size) {
  return size == 0 || count <= SIZE_MAX / 4 / size;
}

static void *allocate(size_t count, size_t size, bool is_zeroed) {
  Header made = {entered, sizeof made + count * size};
  if (!is_sane(count, size) || !charge(made.account, made.size))
    return NULL;
  Header *header = is_zeroed ? calloc(1, made.size) : malloc(made.size);
  if (header == NULL) {
    refund(made.account, made.size);
    return NULL;
  }
  hold(made.account);
  *header = made;
  return header + 1;
}

void *memory_alloc(size_t size) {
  return allocate(1, size, false);
}

void *memory_zeroed(size_t count, size_t size) {
  return allocate(count, size, true);
}

void *memory_resize(void *block, size_t size) {
  if (block == NULL)
    return memory_alloc(size);
  Header old = ((Header *)block)[-1];
  size_t wanted = sizeof old + size, growth = wanted > old.size ? wanted - old.size : 0;
  if (!is_sane(1, size) || (growth > 0 && !charge(old.account, growth)))
    return NULL;
  Header *header = realloc((Header *)block - 1, wanted);
  refund(old.account, header == NULL ? growth : old.size + growth - wanted);
  if (header == NULL)
    return NULL;
  header->size = wanted;
  return header + 1;
}

char *memory_copy_string(const char *string) {
  size_t size = strlen(string) + 1;
  char *copy = memory_alloc(size);
  return copy == NULL ? NULL : memcpy(copy, string, size);
}

void memory_free(void *block) {
  if (block == NULL)
    return;
  Header *header = (Header *)block - 1;
  refund(header->account, header->size);
  let_go(header->account);
  free(header);
}

Account *account_new(void) {
  Account *account = malloc(sizeof *account);
  if (account != NULL)
    *account = (Account){.cap = SIZE_MAX, .holders = 1};
  return account;
}

void account_close(Account *account) {
  if (account != NULL && entered == account) {
    entered = NULL;
    account->holders--;
  }
  let_go(account);
}

void account_enter(Account *account) {
  Account *left = entered;
  if (account == left)
    return;
  hold(account);
  entered = account;
  let_go(left);
}

Account *account_entered(void) {
  return entered;
}

size_t account_bytes(const Account *account) {
  return account->bytes;
}

void account_set_cap(Account *account, size_t cap) {
  account->cap = cap;
  account->has_refused = false;
}

bool account_take_refusal(Account *account, size_t *cap) {
  *cap = account->cap;
  return atomic_exchange(&account->has_refused, false);
}
