/* What a conversion gives up, whatever the room seems to be. Each includes those before it. */
#pragma once

enum thrift {
    THRIFT_NONE,
    THRIFT_NO_LINES,
    THRIFT_SHORT_TIMELINE,
    THRIFT_NO_TIMELINE,
    THRIFT_NO_NAMES,
};
