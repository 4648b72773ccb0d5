/* The Makefile reads the version from here too. */
#pragma once

#define VERSION "0.2.0"
#define VERSION_DATE "2026-12-31"
