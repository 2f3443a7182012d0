
/* AXI4-Lite byte addresses. To load a model: set HOLD in CONTROL, wait for WRITABLE in STATUS, write, clear HOLD.
 * kernsil.rtl.reload_writes gives the writes. A region of over one word has WORDS entries of BITS bits,
 * STRIDE bytes apart. Write an entry 32 bits at a time, lowest first. REG_ID reads as ID. */
${defines}