"""Runs a program that cannot open netlink sockets, as under systemd's RestrictAddressFamilies=. For x86-64."""

import ctypes
import errno
import os
import socket
import struct
import sys

LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
SYSCALL_NUMBER, FIRST_ARGUMENT, SOCKET = 0, 16, 41
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.EAFNOSUPPORT
PR_SET_SECCOMP, FILTER = 22, 2

steps = [(LOAD, 0, 0, SYSCALL_NUMBER), (JUMP_IF_EQUAL, 0, 3, SOCKET), (LOAD, 0, 0, FIRST_ARGUMENT),
         (JUMP_IF_EQUAL, 0, 1, socket.AF_NETLINK), (RETURN, 0, 0, FAIL), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(PR_SET_SECCOMP, FILTER, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
