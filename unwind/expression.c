#include "unwind/expression.h"

#include <dwarf.h>

enum { STACK_WORDS = 8, MAX_OPERATIONS = 128 };

/* Every error fails the cursor, which ends the run. */
struct evaluation {
    struct cursor code;
    const uint8_t *start;
    const struct registers *registers;
    struct stack_bounds *bounds;
    unsigned depth;
    uint64_t stack[STACK_WORDS];
};

static void push(struct evaluation *run, uint64_t value)
{
    if (run->depth < STACK_WORDS)
        run->stack[run->depth++] = value;
    else
        cursor_fail(&run->code);
}

static uint64_t pop(struct evaluation *run)
{
    return run->depth ? run->stack[--run->depth] : cursor_fail(&run->code);
}

static uint64_t peek(struct evaluation *run, uint64_t index)
{
    return index < run->depth ? run->stack[run->depth - 1 - index] : cursor_fail(&run->code);
}

/* Moves the top of the stack below the `count - 1` words under it. */
static void rotate(struct evaluation *run, unsigned count)
{
    if (count > run->depth) {
        cursor_fail(&run->code);
        return;
    }
    for (unsigned i = run->depth - 1; i > run->depth - count; i--) {
        uint64_t upper = run->stack[i];
        run->stack[i] = run->stack[i - 1];
        run->stack[i - 1] = upper;
    }
}

static uint64_t register_plus_offset(struct evaluation *run, uint64_t number)
{
    uintptr_t value;
    return registers_get(run->registers, number, &value) ? value + cursor_sleb(&run->code)
                                                         : cursor_fail(&run->code);
}

static uint64_t load(struct evaluation *run, uint64_t address)
{
    uintptr_t value;
    return bounds_read(run->bounds, address, &value) ? value : cursor_fail(&run->code);
}

static void branch(struct evaluation *run, bool taken)
{
    uint64_t distance = cursor_signed(&run->code, 2);
    uint64_t target = (uint64_t)(run->code.at - run->start) + (taken ? distance : 0);
    if (run->code.failed || target > (uint64_t)(run->code.end - run->start))
        cursor_fail(&run->code);
    else
        run->code.at = run->start + target;
}

static uint64_t binary(struct evaluation *run, unsigned opcode)
{
    uint64_t right = pop(run), left = pop(run);
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        return cursor_fail(&run->code);
    }
}

/* The result of an operation that pushes one word. */
static uint64_t compute(struct evaluation *run, unsigned opcode)
{
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31)
        return opcode - DW_OP_lit0;
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
        return register_plus_offset(run, opcode - DW_OP_breg0);
    if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned index = opcode - DW_OP_const1u, bytes = 1u << index / 2;
        return index % 2 ? cursor_signed(&run->code, bytes) : cursor_unsigned(&run->code, bytes);
    }
    switch (opcode) {
    case DW_OP_constu:
    case DW_OP_consts:
        return cursor_leb128(&run->code, opcode == DW_OP_consts);
    case DW_OP_bregx:
        return register_plus_offset(run, cursor_uleb(&run->code));
    case DW_OP_dup:
        return peek(run, 0);
    case DW_OP_over:
        return peek(run, 1);
    case DW_OP_pick:
        return peek(run, cursor_unsigned(&run->code, 1));
    case DW_OP_deref:
        return load(run, pop(run));
    case DW_OP_neg:
        return -pop(run);
    case DW_OP_not:
        return ~pop(run);
    case DW_OP_plus_uconst: {
        uint64_t addend = cursor_uleb(&run->code);
        return pop(run) + addend;
    }
    default:
        return binary(run, opcode);
    }
}

bool expression_evaluate(struct cursor code, const struct registers *registers,
                         struct stack_bounds *bounds, const uintptr_t *initial, uintptr_t *result)
{
    struct evaluation run = {
        .code = code, .start = code.at, .registers = registers, .bounds = bounds};
    if (initial)
        push(&run, *initial);
    for (unsigned count = 0; cursor_left(&run.code); count++) {
        unsigned opcode = *run.code.at++;
        if (count == MAX_OPERATIONS)
            return false;
        if (opcode == DW_OP_drop)
            pop(&run);
        else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
            rotate(&run, opcode == DW_OP_swap ? 2 : 3);
        else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
            branch(&run, opcode == DW_OP_skip || pop(&run));
        else if (opcode != DW_OP_nop)
            push(&run, compute(&run, opcode));
    }
    *result = pop(&run);
    return !run.code.failed;
}
