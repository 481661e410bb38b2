; Null is cast into the shared space, and back.
; Upstream: not reported
; Answer: keep-addresses-generic
; RUN: opt -passes=infer-address-spaces

; CHECK: addrspacecast (ptr null to ptr addrspace(3))
define ptr @f(i1 %has, ptr addrspace(3) %shared) {
  %generic = addrspacecast ptr addrspace(3) %shared to ptr
  %found = select i1 %has, ptr %generic, ptr null
  ret ptr %found
}
