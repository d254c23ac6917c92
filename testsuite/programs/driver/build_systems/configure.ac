AC_INIT([sums], [1])
AC_PROG_CC
AC_OPENMP
AC_CHECK_HEADER([openacc.h], [], [AC_MSG_ERROR([no openacc.h])])
AC_CHECK_FUNC([memcpy], [], [AC_MSG_ERROR([no memcpy])])
AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([any function is found])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
