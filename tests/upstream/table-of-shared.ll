; An initializer holds addresses in shared memory.
; Upstream: not reported to LLVM; https://github.com/NVlabs/cuda-oxide/pull/1203 has met it
; Answer: allocate-shared
; RUN: opt -passes=simplifycfg<switch-to-lookup>

; CHECK: @switch.table.f = {{.*}} @a
@a = internal addrspace(3) global i32 undef
@b = internal addrspace(3) global i32 undef
@c = internal addrspace(3) global i32 undef

define ptr addrspace(3) @f(i32 %stage) {
  switch i32 %stage, label %never [ i32 0, label %first  i32 1, label %second  i32 2, label %third ]
first:
  br label %done
second:
  br label %done
third:
  br label %done
never:
  unreachable
done:
  %buffer = phi ptr addrspace(3) [ @a, %first ], [ @b, %second ], [ @c, %third ]
  ret ptr addrspace(3) %buffer
}
