; PTX has no such type.
; Upstream: https://github.com/llvm/llvm-project/pull/222240
; Answer: legalize-variables
; RUN: llc

; CHECK: .u24 colour
@colour = addrspace(1) global i24 197121
