/* _Noreturn (C17 7.23). */
#ifndef __FERRY_STDNORETURN_H
#define __FERRY_STDNORETURN_H

#define noreturn _Noreturn

#endif
