// provides: ferry_acc_on_device ferry_acc_on_device_h_
/* For calls that the compiler does not fold: through a pointer, or under -fno-builtin. */

enum { NOT_HOST = 4, NVIDIA = 5 };

int ferry_acc_on_device(int type) { return type == NOT_HOST || type == NVIDIA; }

/* Fortran passes by reference. */
int ferry_acc_on_device_h_(const int *type) { return ferry_acc_on_device(*type); }
