// flags: -std=c2x -Wall -Werror
#include "check.h"
#include <stdarg.h>
#include <stddef.h>

enum small : unsigned char { LOW, HIGH = 255 };
enum wide { BIG = 1ll << 40 };
constexpr int length = 0b11 * 1'000;
static_assert(length == 3000);
static thread_local bool flag = true;

[[nodiscard]] static int first(...)
{
    va_list list;
    va_start(list);
    int value = va_arg(list, int);
    va_end(list);
    return value;
}

static int unnamed(int, int kept) { return kept; }

int main()
{
    [[maybe_unused]] alignas(32) int cells[length] = {};
    auto half = 0.5f;
    const int fixed = 1;
    typeof_unqual(fixed) loose = fixed;
    int *nothing = nullptr;
    CHECK(sizeof(enum small) + sizeof HIGH + sizeof BIG + sizeof half, 14);
    CHECK(first(7) + unnamed(0, ++loose) + flag + !nothing + cells[2999], 11);
    CHECK(_Generic(u8'a', unsigned char: 1, default: 0) + _Generic(false, bool: 1, default: 0), 2);
    switch (loose) {
    case 2:
        loose++;
        [[fallthrough]];
    case 3:
        int declared = loose;
        CHECK(declared, 3);
    default:
    }
    return failures != 0;
}
