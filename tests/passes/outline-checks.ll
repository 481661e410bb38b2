; Of 130 checks, which unrolling makes, the first 16 stay branches.
; RUN: llvm-default,outline-checks

; CHECK-COUNT-16: br i1 %passes
; CHECK-COUNT-114: call void @"guard of llvm.trap"(i1
; CHECK-NOT: br i1 %passes
; CHECK: define internal void @"guard of llvm.trap"(i1 [[FAILS:%.*]])
; CHECK: br i1 [[FAILS]], label %failed, label %passed
define void @f(ptr %flags) {
start:
  br label %check
check:
  %i = phi i32 [ 0, %start ], [ %j, %next ]
  %passes = load volatile i1, ptr %flags
  br i1 %passes, label %next, label %failure
next:
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, 130
  br i1 %more, label %check, label %done, !llvm.loop !0
done:
  ret void
failure:
  call void @llvm.trap()
  unreachable
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.full"}}
