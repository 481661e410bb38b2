; An index is computed in 32 bits, and a hash is not.
; RUN: specialize,narrow-indices

; CHECK-LABEL: define {{.*}} @"k$specialized"(
; CHECK: icmp {{.*}} i32
; CHECK: mul nuw nsw i32
; CHECK-LABEL: define {{.*}} @"hash$specialized"(
; CHECK: mul {{.*}}i64 {{.*}}, 2654435761
define ptx_kernel void @k(ptr readonly byval([16 x i8]) align 8 "ptx-frozen"="0:4" "ptx-sizes"="8:1" %x,
    ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y, i64 "ptx-sizes"="0:0" %k,
    ptr readonly byval([32 x i8]) align 8 %hidden) "ptx-specializable"="3" {
start:
  %input = load ptr, ptr %x
  %x.8 = getelementptr i8, ptr %x, i64 8
  %length = load i64, ptr %x.8
  %output = load ptr, ptr %y
  %y.8 = getelementptr i8, ptr %y, i64 8
  %n = load i64, ptr %y.8
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %any = zext i32 %tid to i64
  %i = call i64 @__ptx_coordinate(i32 0, i32 0, i64 %any)
  %is_inside = icmp ult i64 %i, %n
  br i1 %is_inside, label %body, label %done
body:
  %at = mul i64 %i, %k
  %from = getelementptr inbounds [4 x i8], ptr %input, i64 %at
  %value = load i32, ptr %from, align 4
  %to = getelementptr inbounds [4 x i8], ptr %output, i64 %i
  store i32 %value, ptr %to
  br label %done
done:
  ret void
}

define ptx_kernel void @hash(ptr readonly byval([16 x i8]) align 8 "ptx-frozen"="0:4" "ptx-sizes"="8:1" %x,
    ptr readonly byval([16 x i8]) align 8 "ptx-views"="0:0" "ptx-sizes"="8:1" %y, i64 "ptx-sizes"="0:0" %k,
    ptr readonly byval([32 x i8]) align 8 %hidden) "ptx-specializable"="3" {
start:
  %input = load ptr, ptr %x
  %x.8 = getelementptr i8, ptr %x, i64 8
  %length = load i64, ptr %x.8
  %output = load ptr, ptr %y
  %y.8 = getelementptr i8, ptr %y, i64 8
  %n = load i64, ptr %y.8
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %any = zext i32 %tid to i64
  %i = call i64 @__ptx_coordinate(i32 0, i32 0, i64 %any)
  %is_inside = icmp ult i64 %i, %n
  br i1 %is_inside, label %body, label %done
body:
  %hash = mul i64 %i, 2654435761
  %at = urem i64 %hash, %k
  %from = getelementptr inbounds [4 x i8], ptr %input, i64 %at
  %value = load i32, ptr %from, align 4
  %to = getelementptr inbounds [4 x i8], ptr %output, i64 %i
  store i32 %value, ptr %to
  br label %done
done:
  ret void
}

declare i64 @__ptx_coordinate(i32, i32, i64) nounwind willreturn memory(none)
declare i1 @__ptx_covers(i32, i64, i64) nounwind willreturn memory(none)
declare void @panic(i64) noreturn
