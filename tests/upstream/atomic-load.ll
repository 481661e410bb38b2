; Instruction selection crashes.
; Upstream: https://github.com/SemiAnalysisAI/FuzzX/blob/825484f/NVPTX/README.md, bug 017
; Answer: keep-loads-coherent
; RUN: not llc

; CHECK: Running pass 'NVPTX DAG->DAG Pattern Instruction Selection'
define ptx_kernel void @k(ptr noalias readonly %flag, ptr %out) {
  %value = load atomic i32, ptr %flag acquire, align 4
  store i32 %value, ptr %out
  ret void
}
