; A guard becomes a branch again, unless it never fails.
; RUN: inline-checks

; CHECK: br i1 %bad,
; CHECK: call void @llvm.trap()
; CHECK-NOT: call
define void @f(i1 %bad) {
  call void @"guard of llvm.trap"(i1 %bad)
  call void @"guard of llvm.trap"(i1 false)
  ret void
}

define internal void @"guard of llvm.trap"(i1 %fails) noinline {
  br i1 %fails, label %failed, label %passed
failed:
  call void @llvm.trap()
  unreachable
passed:
  ret void
}
