/* Succeeds if the kernel lets this user load a tracing program that reads the kernel's memory. That
 * takes the same rights as pmp's programs, and fails likewise under lockdown or a seccomp filter.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The headers of older kernels lack these. */
enum { RAW_TRACEPOINT = 17, PROBE_READ_KERNEL = 113 };

int main(void)
{
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = PROBE_READ_KERNEL},
        {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr program;
    memset(&program, 0, sizeof(program));
    program.prog_type = RAW_TRACEPOINT;
    program.insns = (uintptr_t)code;
    program.insn_cnt = sizeof(code) / sizeof(*code);
    program.license = (uintptr_t) "GPL";
    return syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program)) < 0;
}
