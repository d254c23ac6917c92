// provides: frexpf ldexpf scalbnf scalblnf logbf ilogbf nextafterf nanf
// provides: __fpclassifyf __isnanf __isinff __finitef __signbitf isnanf isinff finitef
#define SINGLE
#include "../representation.c"
