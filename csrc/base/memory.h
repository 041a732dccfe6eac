/*
 * The C library's allocator, with every block charged to an account. A block goes to the account
 * that its thread has entered, and remembers it, so any thread may resize or free it.
 */
#ifndef WEIR_BASE_MEMORY_H
#define WEIR_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* As malloc, calloc, realloc, strdup and free. They also fail where an account's cap is passed. */
void *memory_alloc(size_t size);
void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t size);
char *memory_copy_string(const char *string);
void memory_free(void *block);

typedef struct Account Account;

/* It has no cap. NULL without memory. */
Account *account_new(void);

/* Gives it up, as this thread's too. It lasts until its last block has been freed. */
void account_close(Account *account);

/* Charges this thread's next blocks to an account, or for NULL to none, as a thread must end. */
void account_enter(Account *account);

Account *account_entered(void);

size_t account_bytes(const Account *account);

void account_set_cap(Account *account, size_t cap);

/* Whether the cap has refused a block since the last call; it is then put in `*cap`. */
bool account_take_refusal(Account *account, size_t *cap);

#endif
