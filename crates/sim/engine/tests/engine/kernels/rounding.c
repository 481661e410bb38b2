// The host's own double-precision arithmetic, in each rounding mode.
#include <fenv.h>
#include <math.h>

double compute(char operation, char mode, double a, double b, double c, int* inexact) {
    fesetround(mode == 'z' ? FE_TOWARDZERO : mode == 'm' ? FE_DOWNWARD : mode == 'p' ? FE_UPWARD : FE_TONEAREST);
    feclearexcept(FE_ALL_EXCEPT);
    volatile double x = a, y = b, z = c, result;
    switch (operation) {
        case '+': result = x + y; break;
        case '-': result = x - y; break;
        case '*': result = x * y; break;
        case '/': result = x / y; break;
        case 'r': result = sqrt(x); break;
        default: result = fma(x, y, z);
    }
    *inexact = fetestexcept(FE_INEXACT);
    fesetround(FE_TONEAREST);
    return result;
}
