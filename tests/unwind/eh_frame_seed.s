/* The fuzzer's first input: a search table for one function, with its CIE and FDE. */
	.data
header:	.byte 1, 0x1b, 0x03, 0x3b
	.long cie - header - 4, 1
	.long 0, fde - header
cie:	.long fde - cie - 4, 0
	.byte 1
	.asciz "zPLR"
	.byte 1, 0x78, 16		/* the factors, and the return register */
	.byte 7, 0x9b, 0, 0, 0, 0, 0x1b, 0x1b
	.byte 0x0c, 7, 8, 0x90, 1	/* the CFA is sp + 8, with the return address below it */
fde:	.long end - fde - 4, fde + 4 - cie
	.long header - ., 64
	.byte 4, 0, 0, 0, 0
	.byte 0x41, 0x0e, 16, 0x86, 2, 0x0a		/* push fp; remember */
	.byte 0x58, 0x10, 6, 2, 0x76, 0, 0x0f, 3, 0x76, 0x78, 6	/* realign */
	.byte 0x58, 0x0b				/* restore */
end:
