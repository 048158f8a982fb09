/* Names for the addresses in instructions. */
#pragma once

#include "analyzer/symbols/function_code.h"

/* What an operand's address is the address of, or NULL. The caller frees it. */
char *instruction_operand_name(struct load_object *object, const struct instruction *instruction);
