int tentative;
int overridden(void) { return 2; }
int never_used(void) { return 3; }
void set_tentative(void) { tentative = 4; }
