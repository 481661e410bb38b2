; Waits get a check only where a panic could leave them waiting.
; RUN: stop-waiters

; CHECK-LABEL: @early
; CHECK: shfl.sync
; CHECK: activemask{{.*}}exit;
; CHECK-NEXT: shfl.sync
; CHECK-NEXT: barrier.red.popc
; CHECK: exit;
define ptx_kernel void @early(i1 %ok, ptr %hidden) "ptx-stops" {
  br i1 %ok, label %go, label %panic
go:
  call void asm sideeffect "// ptx-device\0Ashfl.sync", ""()
  call void asm sideeffect "// ptx-device\0Ashfl.sync", ""()
  call void asm sideeffect "barrier.sync $0;", "r"(i32 1) "ptx-barrier"
  ret void
panic:
  call void @__ptx_exit()
  unreachable
}

; CHECK-LABEL: @late
; CHECK-NEXT: barrier.sync
; CHECK-NEXT: br i1
define ptx_kernel void @late(i1 %ok, ptr %hidden) "ptx-stops" {
  call void asm sideeffect "barrier.sync $0;", "r"(i32 1) "ptx-barrier"
  br i1 %ok, label %go, label %panic
go:
  ret void
panic:
  call void @__ptx_exit()
  unreachable
}

; CHECK-LABEL: @loops
; CHECK: spin:
; CHECK: exit;
; CHECK-NEXT: load atomic
; CHECK: counted:
; CHECK-NOT: exit;
; CHECK: ret void
define ptx_kernel void @loops(i1 %ok, ptr %flag, i32 %n, ptr %hidden) "ptx-stops" {
entry:
  br i1 %ok, label %spin, label %panic
spin:
  %seen = load atomic i32, ptr %flag acquire, align 4
  %is_set = icmp ne i32 %seen, 0
  br i1 %is_set, label %start, label %spin
start:
  br label %counted
counted:
  %i = phi i32 [ 0, %start ], [ %next, %counted ]
  %ticket = atomicrmw add ptr %flag, i32 1 monotonic
  %place = getelementptr i32, ptr %flag, i32 %ticket
  store i32 %i, ptr %place
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %counted, label %done
done:
  ret void
panic:
  call void @__ptx_exit()
  unreachable
}

declare void @__ptx_exit()
