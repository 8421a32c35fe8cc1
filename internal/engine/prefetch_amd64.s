#include "go_asm.h"
#include "textflag.h"

// func prefetchFootprint(f *Footprint)
TEXT ·prefetchFootprint(SB), NOSPLIT, $0-8
	MOVQ f+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 const_cacheLine(AX)
	RET

// func prefetch(f *Footprint)
TEXT ·prefetch(SB), NOSPLIT, $0-8
	MOVQ f+0(FP), AX
	LEAQ Footprint__size(AX), BX

span:
	MOVQ (AX), CX
	MOVQ CX, DX
	ANDQ $(const_cacheLine-1), DX
	JEQ  done

line:
	PREFETCHT0 (CX)
	ADDQ $const_cacheLine, CX
	DECQ DX
	JNE  line
	ADDQ $8, AX
	CMPQ AX, BX
	JCS  span

done:
	RET
