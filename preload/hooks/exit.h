#pragma once

/* Registers our exit handlers, once. They run last if this comes before any other registration. */
void exit_register_handlers(void);
