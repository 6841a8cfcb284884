/* The C half of main.go. */
void c_sleep(void);
void c_spin(void);
void c_work(void);
void c_call_back(void);
/* How many threads have come to sleep or spin. */
int c_arrived(void);
