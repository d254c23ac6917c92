_Thread_local int in_library = 10;
static _Thread_local _Alignas(64) long private_count;
extern _Thread_local int in_program;
int library_data = 1;

__attribute__((visibility("hidden"))) int private_function(void) { return ++private_count; }
int interposed(void) { return 1; }
int from_library(void) { return in_library + in_program + private_function() + library_data + interposed(); }
