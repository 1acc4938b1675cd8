/* A payload is code and constants, with its entry first. */
ENTRY(payload_main)

SECTIONS
{
	.text 0 : { *(.text.entry) *(.text .text.* .rodata .rodata.*) }
	.data : { *(.data .data.* .bss .bss.* .got .got.*) }
	/DISCARD/ : { *(.note.* .comment .eh_frame) }
}

ASSERT(SIZEOF(.data) == 0, "a payload cannot have variables or relocations")
