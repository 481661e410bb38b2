; `ptxas` parses only `generic(table)+-4`.
; Upstream: not reported
; Answer: src/link/text.rs
; RUN: llc

; CHECK: generic(table)-4
@table = addrspace(1) global [8 x i8] zeroinitializer
@before = addrspace(1) global ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @table to ptr), i64 -4)
