; The printer crashes.
; Upstream: https://github.com/llvm/llvm-project/pull/222240
; Answer: legalize-variables
; RUN: not llc

; CHECK: PLEASE submit a bug report
@gain = addrspace(1) global half 1.5
