/* It lives in symbolize/, which needs it too and may not use export/. */
#pragma once

#include "symbolize/base/memory.h"
