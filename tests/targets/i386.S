/* A 32-bit program that needs no 32-bit library: it says that it is ready, and sleeps. */
    .globl _start
_start:
    mov $4, %eax /* write */
    mov $1, %ebx
    mov $word, %ecx
    mov $6, %edx
    int $0x80
1:  mov $29, %eax /* pause */
    int $0x80
    jmp 1b
word:
    .ascii "ready\n"
