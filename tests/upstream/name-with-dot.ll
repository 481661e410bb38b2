; PTX allows no dot in a name.
; Upstream: not reported
; Answer: src/link/names.rs
; RUN: llc

; CHECK: .u32 a.b
@a.b = addrspace(1) global i32 1
