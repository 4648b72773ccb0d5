// about: A plug-in opened with RTLD_DEEPBIND keeps one block and frees the host's messages.
// truth: plugin_start keeps 70000 B. Nothing from make_message is live at the end.
// plugin: consumer.so -DPLUGIN
// exit: 0
// leak: plugin_start 70000
// leak: make_message 0
// finding: none
#include <dlfcn.h>

#include "tests/cases/case.h"

#ifdef PLUGIN
NOINLINE void plugin_start(void)
{
    CHECK(sink = malloc(70000));
}

NOINLINE void plugin_consume(void **messages, int count)
{
    while (count--)
        free(messages[count]);
}
#else
enum { MESSAGES = 200 };

NOINLINE void *make_message(void)
{
    void *message = malloc(5000);
    CHECK(message);
    return message;
}

int main(void)
{
    void *plugin = dlopen("./consumer.so", RTLD_NOW | RTLD_DEEPBIND), *messages[MESSAGES];
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "plugin_start"))();
    for (int i = 0; i < MESSAGES; i++)
        messages[i] = make_message();
    ((void (*)(void **, int))dlsym(plugin, "plugin_consume"))(messages, MESSAGES);
    SAY("done");
    return 0;
}
#endif
