/** From the kernel's audit.h and system call tables. */
const ARCHITECTURES: Partial<Record<string, { audit: number; clone: number; unshare: number; keys: number[] }>> = {
  x64: { audit: 0xc000003e, clone: 56, unshare: 272, keys: [248, 249, 250] },
  arm64: { audit: 0xc00000b7, clone: 220, unshare: 97, keys: [217, 218, 219] },
};
const CLONE3 = 435;
const CLONE_NEWUSER = 0x10000000;
const X32_CALLS = 0x40000000;

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];
const [ALLOW, EPERM, ENOSYS] = [0x7fff0000, 0x50001, 0x50026];

type Instruction = [code: number, skip_if_true: number, skip_if_false: number, value: number];

/**
 * A classic BPF program for seccomp. It refuses new user namespaces, in which a command could step away from the mounts
 * that protect a file and then delete it, and the kernel's keyrings, which hold the user's credentials. clone3 hides its
 * flags from the filter, so it is reported missing, and libc falls back on clone. Undefined on other processors.
 */
export function seccomp_filter(): Buffer | undefined {
  const calls = ARCHITECTURES[process.arch];
  if (!calls) return undefined;
  const answer_if = (test: number, value: number, answer: number): Instruction[] => [
    [test, 0, 1, value],
    [RETURN, 0, 0, answer],
  ];
  const program: Instruction[] = [
    [LOAD, 0, 0, ARCHITECTURE],
    [IF_EQUAL, 1, 0, calls.audit],
    [RETURN, 0, 0, ENOSYS],
    [LOAD, 0, 0, NUMBER],
    ...answer_if(IF_AT_LEAST, X32_CALLS, ENOSYS),
    ...[CLONE3, ...calls.keys].flatMap((call) => answer_if(IF_EQUAL, call, ENOSYS)),
    [IF_EQUAL, 1, 0, calls.clone],
    [IF_EQUAL, 0, 3, calls.unshare],
    [LOAD, 0, 0, FIRST_ARGUMENT],
    ...answer_if(IF_ANY_BIT, CLONE_NEWUSER, EPERM),
    [RETURN, 0, 0, ALLOW],
  ];
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, skip_if_true, skip_if_false, value], index) => {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([skip_if_true, skip_if_false], index * 8 + 2);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}
