# Linkage, sections, constructors and thread-local storage, across objects and a shared library.
# stdout: early late plain main bye
set -e
"$CC" -fPIC -shared library.c -o libshared.so
"$CC" -fcommon -ffunction-sections -fdata-sections -c other.c
"$CC" -fcommon -pthread main.c other.o -L. -lshared -Wl,-rpath,"$PWD" -Wl,--gc-sections,-z,text,--fatal-warnings
nm a.out >names
if grep -q never_used names || nm -D libshared.so | grep -q private; then exit 1; fi
readelf -lW a.out | grep -q 'GNU_STACK.* RW '
