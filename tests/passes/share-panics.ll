; 32 calls of one panic function become one, whose argument depends on the way there.
; RUN: share-panics

; CHECK-LABEL: define void @f
; CHECK-NOT: call
; CHECK: [[LINE:%.*]] = phi i32 [ 0, %b0 ], [ 1, %b1 ], {{.*}} [ 31, %b31 ]
; CHECK-NEXT: call void @panic(i32 [[LINE]])
; CHECK-NEXT: unreachable
define void @panic(i32 %line) {
  unreachable
}

define void @f(i32 %which) {
  switch i32 %which, label %b0 [
    i32 1, label %b1  i32 2, label %b2  i32 3, label %b3  i32 4, label %b4
    i32 5, label %b5  i32 6, label %b6  i32 7, label %b7  i32 8, label %b8
    i32 9, label %b9  i32 10, label %b10  i32 11, label %b11  i32 12, label %b12
    i32 13, label %b13  i32 14, label %b14  i32 15, label %b15  i32 16, label %b16
    i32 17, label %b17  i32 18, label %b18  i32 19, label %b19  i32 20, label %b20
    i32 21, label %b21  i32 22, label %b22  i32 23, label %b23  i32 24, label %b24
    i32 25, label %b25  i32 26, label %b26  i32 27, label %b27  i32 28, label %b28
    i32 29, label %b29  i32 30, label %b30  i32 31, label %b31
  ]
b0: call void @panic(i32 0) unreachable
b1: call void @panic(i32 1) unreachable
b2: call void @panic(i32 2) unreachable
b3: call void @panic(i32 3) unreachable
b4: call void @panic(i32 4) unreachable
b5: call void @panic(i32 5) unreachable
b6: call void @panic(i32 6) unreachable
b7: call void @panic(i32 7) unreachable
b8: call void @panic(i32 8) unreachable
b9: call void @panic(i32 9) unreachable
b10: call void @panic(i32 10) unreachable
b11: call void @panic(i32 11) unreachable
b12: call void @panic(i32 12) unreachable
b13: call void @panic(i32 13) unreachable
b14: call void @panic(i32 14) unreachable
b15: call void @panic(i32 15) unreachable
b16: call void @panic(i32 16) unreachable
b17: call void @panic(i32 17) unreachable
b18: call void @panic(i32 18) unreachable
b19: call void @panic(i32 19) unreachable
b20: call void @panic(i32 20) unreachable
b21: call void @panic(i32 21) unreachable
b22: call void @panic(i32 22) unreachable
b23: call void @panic(i32 23) unreachable
b24: call void @panic(i32 24) unreachable
b25: call void @panic(i32 25) unreachable
b26: call void @panic(i32 26) unreachable
b27: call void @panic(i32 27) unreachable
b28: call void @panic(i32 28) unreachable
b29: call void @panic(i32 29) unreachable
b30: call void @panic(i32 30) unreachable
b31: call void @panic(i32 31) unreachable
}
