/* An STM32F405, as QEMU's netduinoplus2 has it. The pairs are loaded into the end of its flash. */
MEMORY {
    FLASH : ORIGIN = 0x08000000, LENGTH = 896K
    PAIRS : ORIGIN = 0x080e0000, LENGTH = 128K
    RAM : ORIGIN = 0x20000000, LENGTH = 128K
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) . = ALIGN(4); } > RAM
    /DISCARD/ : { *(.ARM.exidx*) }
}

ASSERT(SIZEOF(.data) == 0, "nothing sets up initialized variables")

pairs = ORIGIN(PAIRS);
flash_start = ORIGIN(FLASH);
flash_end = ORIGIN(FLASH) + SIZEOF(.text);
ram_start = ORIGIN(RAM);
stack_bottom = ADDR(.bss) + SIZEOF(.bss);
stack_top = ORIGIN(RAM) + LENGTH(RAM);
